//! Rust expressions for one 32-bit word of a value.

use super::shape::{Shape, UNIFORM};
use crate::ir::{Constant, Scalar, Type};

/// A `u32` with lane 0's word, or `S` if its shape is varying.
#[derive(Clone)]
pub struct Term {
    pub text: String,
    pub shape: Shape,
}

pub fn word_count(ty: Type) -> u32 {
    ty.lanes() * ty.scalar().bits().div_ceil(32)
}

/// With the low word first.
pub fn words_of(constant: Constant) -> Vec<u32> {
    let low = constant.bits as u32;
    match constant.scalar {
        Scalar::Bool => vec![low.wrapping_neg()],
        scalar if scalar.bits() == 64 => vec![low, (constant.bits >> 32) as u32],
        _ => vec![low],
    }
}

/// The terms as operands of something of this shape, with commas between.
pub fn list<'a>(terms: impl IntoIterator<Item = &'a Term>, shape: Shape) -> String {
    Vec::from_iter(terms.into_iter().map(|term| term.as_shape(shape))).join(", ")
}

impl Term {
    pub fn new(text: impl Into<String>, shape: Shape) -> Self {
        Self { text: text.into(), shape }
    }

    pub fn constant(word: u32) -> Self {
        Self::new(format!("{word}u32"), UNIFORM)
    }

    pub fn lanes(&self) -> String {
        match self.shape {
            Shape::Varying => self.text.clone(),
            UNIFORM => format!("S::splat(simd, {})", self.text),
            Shape::Linear(step) => format!("S::ramp(simd, {}, {step})", self.text),
        }
    }

    /// As an operand of something that is no less varying than the term.
    pub fn as_shape(&self, shape: Shape) -> String {
        if shape == Shape::Varying { self.lanes() } else { self.text.clone() }
    }

    /// A method call whose result has this shape.
    pub fn call(&self, method: &str, arguments: &[&Self], shape: Shape) -> Self {
        let arguments = list(arguments.iter().copied(), shape);
        Self::new(format!("{}.{method}({arguments})", self.as_shape(shape)), shape)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.call("add_u32", &[other], self.shape.plus(other.shape))
    }

    pub fn times(&self, factor: u32) -> Self {
        match factor {
            1 => self.clone(),
            _ => self.call("mul_u32", &[&Self::constant(factor)], self.shape.times(factor)),
        }
    }
}
