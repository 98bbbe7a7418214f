//! Bounds the depth of the syntax tree before a recursive parser builds it.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::diagnostic::{Result, fail};
use crate::limits;

/// A bracket costs the parser several frames, an operator one.
const BRACKET_COST: usize = 6;

pub fn check(tokens: &TokenStream) -> Result<()> {
    check_from(tokens.clone(), 0)
}

fn check_from(tokens: TokenStream, outer: usize) -> Result<()> {
    let mut depth = outer;
    // After `|` or `<`, a comma may be inside a closure's or a type's parameters.
    let mut commas_end_operands = true;
    let (mut after_block, mut after_equals) = (false, false);
    for token in tokens {
        let (starts_afresh, cost) = match &token {
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => (true, 0),
                ',' => (commas_end_operands, 0),
                '>' if after_equals => (true, 0),
                '#' | '\'' => (after_block, 0),
                ':' | '.' => (false, 0),
                other => {
                    commas_end_operands &= !matches!(other, '|' | '<');
                    (false, 1)
                }
            },
            TokenTree::Ident(ident) => (after_block && ident != "else" && ident != "as", 1),
            TokenTree::Literal(_) => (false, 1),
            TokenTree::Group(group) => (false, usize::from(!is_doc(group))),
        };
        if starts_afresh {
            (depth, commas_end_operands) = (outer, true);
        }
        depth += cost;
        if depth > limits::TOKEN_NESTING {
            let message = "this is too long or too deeply nested for a kernel: split it up with \
                           `let` or helper functions";
            return fail(token.span(), message);
        }
        after_equals = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '=');
        after_block = false;
        if let TokenTree::Group(group) = token {
            check_from(group.stream(), depth + BRACKET_COST)?;
            after_block = group.delimiter() == Delimiter::Brace;
        }
    }
    Ok(())
}

/// Each line of a doc comment is a group, and a long comment nests nothing.
fn is_doc(group: &proc_macro2::Group) -> bool {
    let mut tokens = group.stream().into_iter();
    group.delimiter() == Delimiter::Bracket
        && matches!(tokens.next(), Some(TokenTree::Ident(name)) if name == "doc")
        && matches!(tokens.next(), Some(TokenTree::Punct(punct)) if punct.as_char() == '=')
}
