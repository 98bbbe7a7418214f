//! Keeping a shader from overflowing the stack. naga recurses along chains of operators, of
//! `else if`s and of declarations, and limits none of them.

use super::text::Text;
use crate::Error;

/// In a browser the engine's own stack is the bound, and no program can make that larger.
const MAX_CHAIN: usize = if cfg!(target_arch = "wasm32") { 100 } else { 1000 };
const MAX_DECLARATIONS: usize = 2000;

pub(super) fn check_depth(text: &Text<'_>) -> Result<(), Error> {
    // The links of the chain so far: inside the innermost bracket, and outside each bracket.
    let (mut links, mut outside, mut declarations) = (0, Vec::new(), 0);
    let (code, mut braces) = (text.code.as_bytes(), 0usize);
    for (at, &byte) in code.iter().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => {
                links += usize::from(byte == b'[');
                braces += usize::from(byte == b'{');
                outside.push(links);
            }
            b')' | b']' => links = outside.pop().unwrap_or(0),
            b'}' => {
                braces = braces.saturating_sub(1);
                let before = outside.pop().unwrap_or(0);
                let goes_on = text.code[at + 1..].trim_start().starts_with("else");
                links = if goes_on { before + 1 } else { outside.last().copied().unwrap_or(0) };
            }
            b',' | b';' => links = outside.last().copied().unwrap_or(0),
            _ => links += usize::from(b"+-*/%&|^<>!~.".contains(&byte)),
        }
        declarations += usize::from(braces == 0 && matches!(byte, b';' | b'}'));
        let excess = match (links, declarations) {
            (MAX_CHAIN.., _) => format!("{MAX_CHAIN} operators or branches in one chain"),
            (_, count) if count > MAX_DECLARATIONS => format!("{MAX_DECLARATIONS} declarations"),
            _ => continue,
        };
        return Err(text.error(at..at + 1, format!("the shader reaches the limit of {excess}")));
    }
    Ok(())
}
