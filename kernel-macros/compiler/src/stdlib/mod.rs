//! The part of Rust's `core` that kernels can call, written in the kernel language itself.
//!
//! Each method in `source/` gives Rust's result on top of bare intrinsics, so every back end and
//! the constant folder get it alike. rustc never sees these files, which lets them be looser than
//! Rust: `impl<T> T` covers all scalars, and a literal can have any scalar type.
//!
//! An expansion parses only the members that it uses. To find them by their text, each starts on
//! a line of its own, at the indentation that rustfmt would give it.

pub mod numeric;
mod standard;
mod traits;

pub use standard::StandardTrait;
pub use traits::Trait;

const SOURCES: [&str; 9] = [
    include_str!("source/atomic.rs"),
    include_str!("source/float.rs"),
    include_str!("source/integer.rs"),
    include_str!("source/matrix.rs"),
    include_str!("source/number.rs"),
    include_str!("source/option.rs"),
    include_str!("source/sequence.rs"),
    include_str!("source/transcendental.rs"),
    include_str!("source/vector.rs"),
];

const TRAITS: &str = include_str!("source/traits.rs");

const DERIVATIVES: &str = include_str!("source/derivatives.rs");

/// The modules of [`DERIVATIVES`], each of which is one member.
pub const SLOPES: &str = "mod slopes";
pub const GATES: &str = "mod gates";

/// A free item, one member of an `impl`, or a trait with its `impl`s.
#[derive(Clone, Debug)]
pub struct Member {
    /// The `impl`'s type without its arguments, such as `Option` or `[T]`. Empty for a free item.
    pub owner: &'static str,
    pub name: &'static str,
    header: &'static str,
    /// From the member's first line to the end of its file.
    text: &'static str,
}

impl Member {
    pub fn source(&self) -> String {
        if let Some(standard) = StandardTrait::named(self.name) {
            let is_wanted = |rest: &&str| rest.split(['<', ':', ' ']).next() == Some(self.name);
            let declared = TRAITS.split("\ntrait ").find(is_wanted).unwrap_or_default();
            let items = standard.operator_source().unwrap_or_else(|| format!("trait {declared}"));
            return format!("mod standard {{ {items} }}");
        }
        let text = match self.name {
            SLOPES | GATES => &DERIVATIVES[DERIVATIVES.find(self.name).unwrap_or_default()..],
            _ => self.text,
        };
        let (mut source, mut depth) = (self.header.to_owned(), 0);
        for line in text.lines() {
            source.extend(["\n", line]);
            depth += line.matches(['{', '[', '(']).count();
            depth -= line.matches(['}', ']', ')']).count();
            if depth == 0 && line.ends_with(['}', ';']) {
                break;
            }
        }
        if self.header.is_empty() { source } else { source + "}" }
    }
}

pub fn members() -> Vec<Member> {
    let whole = standard::STANDARD_TRAITS.iter().map(|it| it.name).chain([SLOPES, GATES]);
    let mut members =
        Vec::from_iter(whole.map(|name| Member { owner: "", name, header: "", text: "" }));
    for source in SOURCES {
        let (mut header, mut text) = ("", source);
        while let Some((line, rest)) = text.split_once('\n') {
            if line.starts_with("impl") {
                header = line;
            } else if line == "}" {
                header = "";
            } else if let Some(name) = member_name(line, header) {
                let owner = header.split_once("> ").or(header.split_once(' '));
                let owner = owner.map_or("", |(_, owner)| owner);
                let owner = owner.trim_end_matches(" {").split('<').next().unwrap_or_default();
                members.push(Member { owner, name, header, text });
            }
            text = rest;
        }
    }
    members
}

fn member_name(line: &'static str, header: &str) -> Option<&'static str> {
    let line = if header.is_empty() { line } else { line.strip_prefix("    ")? };
    let rest = ["fn ", "const ", "enum ", "struct "]
        .iter()
        .find_map(|keyword| line.strip_prefix(keyword))?;
    rest.split(['<', '(', ':', ' ']).next()
}
