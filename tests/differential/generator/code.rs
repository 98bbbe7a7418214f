//! Rust source with no more parentheses than it needs, so that precedence is tested too.

use std::fmt;

pub struct Code {
    text: String,
    precedence: u8,
}

const ATOM: u8 = 12;
const UNARY: u8 = 11;

fn precedence(operator: &str) -> u8 {
    match operator {
        "*" | "/" | "%" => 9,
        "+" | "-" => 8,
        "<<" | ">>" => 7,
        "&" => 6,
        "^" => 5,
        "|" => 4,
        "&&" => 2,
        "||" => 1,
        _ => 3,
    }
}

impl Code {
    /// A path, a call or anything else that a `.` can follow.
    pub fn atom(text: impl Into<String>) -> Self {
        Self { text: text.into(), precedence: ATOM }
    }

    /// A block, a cast or a struct literal, which would confuse the parser in some places.
    pub fn grouped(text: impl fmt::Display) -> Self {
        Self::atom(format!("({text})"))
    }

    pub fn unary(operator: &str, operand: &Code) -> Self {
        Self { text: format!("{operator}{}", operand.at_least(UNARY)), precedence: UNARY }
    }

    pub fn binary(left: &Code, operator: &str, right: &Code) -> Self {
        let precedence = precedence(operator);
        let is_comparison = precedence == 3;
        let left = left.at_least(precedence + u8::from(is_comparison));
        Self { text: format!("{left} {operator} {}", right.at_least(precedence + 1)), precedence }
    }

    pub fn cast(&self, ty: impl fmt::Display) -> Self {
        Self::grouped(format!("{} as {ty}", self.at_least(UNARY)))
    }

    /// This, and then a field, an index or a method call.
    pub fn then(&self, suffix: impl fmt::Display) -> Self {
        Self::atom(format!("{}{suffix}", self.at_least(ATOM)))
    }

    fn at_least(&self, precedence: u8) -> String {
        if self.precedence >= precedence { self.text.clone() } else { format!("({})", self.text) }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
