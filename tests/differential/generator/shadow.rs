//! Names that hide, or are hidden by, others of the same spelling.
//!
//! Where a user's trait would win, the build must fail, so those cases are in `tests/errors`.

use std::collections::BTreeSet;

use crate::code::Code;
use crate::scope::Generator;
use crate::types::Ty;

impl Generator {
    /// A trait with some of the methods that `code` calls. rustc reaches each after the real one.
    pub fn rival_trait(&mut self, code: &str) -> String {
        let is_name = |name: &&str| {
            name.starts_with(char::is_lowercase)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let calls = code.split('.').filter_map(|rest| Some(rest.split_once('(')?.0));
        let mut members = String::from("const MIN: () = (); const MAX: () = ();");
        for name in BTreeSet::from_iter(calls.filter(is_name)) {
            let receiver = self.pick(&["&self", "&mut self", ""]);
            members += &format!(" fn {name}({receiver}) {{}}");
        }
        let types = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "Record"];
        let impls: String = types.map(|ty| format!(" impl Rival for {ty} {{}}")).concat();
        format!("trait Rival {{ {members} }}{impls}\n")
    }

    /// An integer that depends on which of two things a name means.
    pub fn shadowing(&mut self, ty: &Ty, depth: usize) -> Code {
        let (a, b) = (self.expression(ty, depth), self.expression(ty, depth));
        let name = self.pick(&["min", "max", "swap", "from_fn", "vec2", "mix", "barrier"]);
        let own = format!("fn {name}(a: {ty}, b: {ty}) -> {ty} {{ a ^ b >> 1 }}");
        let inner = match self.rng.u32(0..4) {
            0 => format!("{own} {name}(a, b)"),
            1 => format!(
                "let {name} = |a: {ty}, _: {ty}| a; {name}(b, a) ^ {{ {own} {name}(a, b) }}"
            ),
            2 => format!(
                "fn max(a: {ty}, _: {ty}) -> {ty} {{ a }} max(a, b) ^ {{ use std::cmp::max; max(a, b) }}"
            ),
            _ => {
                let name = self.pick(&["E", "PI", "LIMIT", "MAX"]);
                format!(
                    "const {name}: {ty} = 5; (a ^ {name}) & {{ const {name}: {ty} = 9; b | {name} }}"
                )
            }
        };
        Code::grouped(format!("{{ let (a, b) = ({a}, {b}); {{ {inner} }} }}"))
    }
}
