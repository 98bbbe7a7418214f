//! Hides values from a shader compiler's float algebra, with a zero that it cannot know.
//!
//! WGSL has no strict mode, and wgpu leaves Metal's fast math on. An optimiser may then reorder sums,
//! and take it that no infinity or NaN occurs, even in a test of the bits.

use super::expression::{Expression, binary, call};
use super::spelling;
use super::writer::Writer;
use crate::ir::*;

/// The member of `params` that the runtime sets to 0.
pub const MEMBER: &str = "hidden_zero";

/// Whether comparing a float's bits with this tells if it is finite, infinite or NaN.
pub fn is_infinity_bits(constant: Constant) -> bool {
    match constant.scalar {
        Scalar::U32 => [
            half::f16::INFINITY.to_bits().into(),
            half::bf16::INFINITY.to_bits().into(),
            f32::INFINITY.to_bits().into(),
        ]
        .contains(&constant.bits),
        Scalar::U64 => constant.bits == f64::INFINITY.to_bits(),
        _ => false,
    }
}

impl Writer<'_, '_> {
    /// The same value. `ty` is unsigned, or a float.
    pub fn hidden(&self, value: &Expression, ty: Type) -> Expression {
        let zero = Expression::primary(format!("params.{MEMBER}"));
        let with_zero = |bits: &Expression, ty: Type| {
            let is_word = ty == Scalar::U32.into();
            let zero = if is_word {
                zero.clone()
            } else {
                call(&spelling::ty(ty), std::slice::from_ref(&zero))
            };
            Expression { split: None, ..binary(BinaryOp::BitXor, ty.scalar(), bits, &zero) }
        };
        let bitcast = |value, ty| call(&format!("bitcast<{}>", spelling::ty(ty)), &[value]);
        match ty {
            Type::Scalar(Scalar::F32) | Type::Vector(..) => {
                let bits = match ty {
                    Type::Vector(_, lanes) => Type::Vector(Scalar::U32, lanes),
                    _ => Scalar::U32.into(),
                };
                bitcast(with_zero(&bitcast(value.clone(), bits), bits), ty)
            }
            // A device may have no integer of their width.
            Type::Scalar(scalar @ (Scalar::F16 | Scalar::F64)) => {
                let one = with_zero(&Expression::primary("1u".into()), Scalar::U32.into());
                let one = call(&spelling::scalar(scalar), &[one]);
                Expression { split: None, ..binary(BinaryOp::Mul, scalar, value, &one) }
            }
            _ => with_zero(value, ty),
        }
    }
}
