//! The types of a random program.

use std::fmt;

use crate::code::{Code, list};
use crate::scope::Generator;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Bool,
    Integer(&'static str),
    /// Always a multiple of a quarter within ±256, so that every device computes it exactly.
    Float(&'static str),
    Vector(Box<Ty>, usize),
    Array(Box<Ty>, usize),
    Tuple(Vec<Ty>),
    Option(Box<Ty>),
    /// The program's struct, with these fields.
    Record(Vec<Ty>),
    /// `enum Mode { A, B = 5, C }`.
    Mode,
    /// `enum Shape { Empty, One(..), Two { first, second } }`, with these three fields.
    Shape(Vec<Ty>),
}

pub const U32: Ty = Ty::Integer("u32");
pub const F32: Ty = Ty::Float("f32");
pub const LANES: [&str; 4] = ["x", "y", "z", "w"];

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Bool => write!(f, "bool"),
            Ty::Integer(name) | Ty::Float(name) => write!(f, "{name}"),
            Ty::Vector(lane, count) => write!(f, "Vec{count}<{lane}>"),
            Ty::Array(element, length) => write!(f, "[{element}; {length}]"),
            Ty::Tuple(fields) => write!(f, "({})", list(fields)),
            Ty::Option(inner) => write!(f, "Option<{inner}>"),
            Ty::Record(_) => write!(f, "Record"),
            Ty::Mode => write!(f, "Mode"),
            Ty::Shape(_) => write!(f, "Shape"),
        }
    }
}

impl Ty {
    pub fn is_signed(&self) -> bool {
        matches!(self, Ty::Integer(name) if name.starts_with('i'))
    }

    pub fn is_half(&self) -> bool {
        matches!(self, Ty::Float("f16" | "bf16"))
    }

    /// A `u32` that depends on all of `value`, which must be free of effects.
    pub fn digest(&self, value: &Code) -> Code {
        let combine = |parts: Vec<Code>| {
            let mix = |all, part| Code::atom(format!("mix({all}, {part})"));
            parts.into_iter().fold(Code::atom("7u32"), mix)
        };
        let fields = |fields: &[Ty], prefix: &str| {
            combine(
                fields
                    .iter()
                    .enumerate()
                    .map(|(i, ty)| ty.digest(&value.then(format!(".{prefix}{i}"))))
                    .collect(),
            )
        };
        let named = |ty: &Ty, name: &str| ty.digest(&Code::atom(name));
        match self {
            Ty::Integer("u64" | "i64") => {
                Code::binary(value, "^", &Code::binary(value, ">>", &Code::atom("32"))).cast("u32")
            }
            Ty::Bool | Ty::Integer(_) | Ty::Mode => value.cast("u32"),
            Ty::Float(_) => Code::binary(&value.then(".to_f32()"), "*", &Code::atom("4.0"))
                .cast("i32")
                .cast("u32"),
            Ty::Vector(part, count) | Ty::Array(part, count) => {
                combine((0..*count).map(|i| part.digest(&value.then(format!("[{i}]")))).collect())
            }
            Ty::Tuple(parts) => fields(parts, ""),
            Ty::Record(parts) => fields(parts, "f"),
            Ty::Option(inner) => {
                value.then(format!(".map_or(3u32, |inner| {})", named(inner, "inner")))
            }
            Ty::Shape(parts) => Code::grouped(format!(
                "match {value} {{ Shape::Empty => 1u32, Shape::One(only) => {}, Shape::Two {{ first, second }} => mix({}, {}) }}",
                named(&parts[0], "only"),
                named(&parts[1], "first"),
                named(&parts[2], "second"),
            )),
        }
    }
}

impl Generator {
    pub fn integer_type(&mut self) -> Ty {
        let names = ["u32", "u32", "u32", "i32", "i32", "u8", "i8", "u16", "i16", "u64", "i64"];
        Ty::Integer(self.pick(&names))
    }

    pub fn float_type(&mut self) -> Ty {
        let names = ["f32", "f32", "f32", "f32", "f16", "bf16", "f64"];
        Ty::Float(self.pick(&names[..if self.has_f64 { 7 } else { 6 }]))
    }

    pub fn number_type(&mut self) -> Ty {
        if self.one_in(3) { self.float_type() } else { self.integer_type() }
    }

    fn vector_type(&mut self) -> Ty {
        let lane = if self.one_in(3) { F32 } else { self.integer_type() };
        Ty::Vector(Box::new(lane), self.rng.usize(2..=4))
    }

    pub fn any_type(&mut self, depth: usize) -> Ty {
        match self.rng.u32(if depth == 0 { 0..7 } else { 0..16 }) {
            0 => Ty::Bool,
            1..7 => self.number_type(),
            7 | 8 => self.vector_type(),
            9 | 10 => Ty::Array(Box::new(self.any_type(depth - 1)), self.rng.usize(1..=5)),
            11 => Ty::Tuple((0..self.rng.usize(2..=3)).map(|_| self.any_type(depth - 1)).collect()),
            12 => Ty::Option(Box::new(self.any_type(depth - 1))),
            _ => self.pick(&self.declared.clone()),
        }
    }

    /// A type that a buffer can hold.
    pub fn element_type(&mut self) -> Ty {
        match self.rng.u32(0..4) {
            0 => self.vector_type(),
            1 => Ty::Array(Box::new(self.number_type()), self.pick(&[1, 2, 3, 4, 6, 8])),
            _ => self.number_type(),
        }
    }
}
