//! Works out at build time what an operation gives, where its result is exact.

use super::{BinaryOp, Constant, Math, Op, Operand, Scalar, Type};

/// The result of `op`, if it is a constant or one of the operands.
pub fn fold(op: Op, operands: &[Operand], ty: Type) -> Option<Operand> {
    if let (Op::Select, &[condition, then, otherwise]) = (op, operands) {
        return match (condition.integer(), ty, then.integer(), otherwise.integer()) {
            (Some(holds), ..) => Some(if holds != 0 { then } else { otherwise }),
            (_, Type::Scalar(Scalar::Bool), Some(1), Some(0)) => Some(condition),
            _ => (then == otherwise).then_some(then),
        };
    }
    let Type::Scalar(scalar) = ty else { return None };
    match (op, operands) {
        (_, &[Operand::Constant(a)]) => unary(op, a, scalar).map(Operand::from),
        (_, &[Operand::Constant(a), Operand::Constant(b)]) => binary(op, a, b).map(Operand::from),
        (Op::Math(Math::MulAdd), &[a, b, c]) => {
            mul_add([a.constant()?, b.constant()?, c.constant()?], scalar).map(Operand::from)
        }
        (Op::Binary(op), &[a, b]) => identity(op, a, b),
        _ => None,
    }
}

fn unary(op: Op, a: Constant, scalar: Scalar) -> Option<Constant> {
    let sign = 1 << (a.scalar.bits() - 1);
    let float = |value| Constant::from_float(scalar, value);
    let integer = |value| Constant::from_integer(scalar, value);
    Some(match (op, a.scalar.is_float()) {
        (Op::Bitcast, _) => Constant::from_bits(scalar, a.bits),
        (Op::Negate, true) => Constant::from_bits(scalar, a.bits ^ sign),
        (Op::Math(Math::Abs), true) => Constant::from_bits(scalar, a.bits & !sign),
        (Op::Convert, true) => float(a.float()),
        (Op::Math(Math::Floor), true) => float(a.float().floor()),
        (Op::Math(Math::Ceil), true) => float(a.float().ceil()),
        (Op::Math(Math::Trunc), true) => float(a.float().trunc()),
        (Op::Math(Math::RoundTiesEven), true) => float(a.float().round_ties_even()),
        (Op::Math(Math::Sqrt), true) => float(a.float().sqrt()),
        (Op::Convert, false) => integer(a.integer()),
        (Op::Negate, false) => integer(-a.integer()),
        (Op::Not, false) => integer(!a.integer()),
        (Op::Math(Math::Abs), false) => integer(a.integer().abs()),
        (Op::Math(Math::CountOnes), false) => integer(a.bits.count_ones().into()),
        (Op::Math(Math::LeadingZeros), false) => integer((a.bits as u32).leading_zeros().into()),
        (Op::Math(Math::TrailingZeros), false) => integer((a.bits as u32).trailing_zeros().into()),
        (Op::Math(Math::ReverseBits), false) => integer((a.bits as u32).reverse_bits().into()),
        _ => return None,
    })
}

fn mul_add(terms: [Constant; 3], scalar: Scalar) -> Option<Constant> {
    let [a, b, c] = terms.map(Constant::float);
    let result = match scalar {
        Scalar::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Scalar::F64 => a.mul_add(b, c),
        _ => return None,
    };
    Some(Constant::from_float(scalar, result))
}

fn binary(op: Op, a: Constant, b: Constant) -> Option<Constant> {
    let is_float = a.scalar.is_float();
    let order = if is_float {
        a.float().partial_cmp(&b.float())
    } else {
        Some(a.integer().cmp(&b.integer()))
    };
    let op = match op {
        Op::Math(Math::Min) => return Some(if order?.is_le() { a } else { b }),
        Op::Math(Math::Max) => return Some(if order?.is_ge() { a } else { b }),
        Op::Binary(op) => op,
        _ => return None,
    };
    let holds = match op {
        BinaryOp::Eq => order.is_some_and(|order| order.is_eq()),
        BinaryOp::Ne => order.is_none_or(|order| order.is_ne()),
        BinaryOp::Lt => order.is_some_and(|order| order.is_lt()),
        BinaryOp::Le => order.is_some_and(|order| order.is_le()),
        BinaryOp::Gt => order.is_some_and(|order| order.is_gt()),
        BinaryOp::Ge => order.is_some_and(|order| order.is_ge()),
        _ if is_float => {
            return float(op, a.float(), b.float()).map(|x| Constant::from_float(a.scalar, x));
        }
        _ => {
            return integer(op, a.integer(), b.integer())
                .map(|x| Constant::from_integer(a.scalar, x));
        }
    };
    Some(Constant::from_integer(Scalar::Bool, holds.into()))
}

/// `f64` has over twice the digits of `f32`, so rounding its result gives the `f32` result.
fn float(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    let value = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::Rem => a % b,
        _ => return None,
    };
    // The sign of a new NaN depends on the processor, and builds must not.
    Some(if value.is_nan() { f64::NAN } else { value })
}

fn integer(op: BinaryOp, a: i128, b: i128) -> Option<i128> {
    match op {
        BinaryOp::Add => Some(a + b),
        BinaryOp::Sub => Some(a - b),
        BinaryOp::Mul => Some(a.wrapping_mul(b)),
        BinaryOp::Div => a.checked_div(b),
        BinaryOp::Rem => a.checked_rem(b),
        BinaryOp::BitAnd => Some(a & b),
        BinaryOp::BitOr => Some(a | b),
        BinaryOp::BitXor => Some(a ^ b),
        BinaryOp::Shl => a.checked_shl(b.try_into().ok()?),
        BinaryOp::Shr => a.checked_shr(b.try_into().ok()?),
        _ => None,
    }
}

/// Integers and `bool`s only: with floats, even `x + 0.0` is not always `x`.
fn identity(op: BinaryOp, a: Operand, b: Operand) -> Option<Operand> {
    use BinaryOp::*;
    let is = |operand: Operand, scalar| {
        operand.constant().is_some_and(|constant| constant.scalar == scalar)
    };
    let is_unsigned = is(b, Scalar::U32) || is(b, Scalar::U64);
    match (op, a.integer(), b.integer()) {
        (Add | Sub | BitOr | BitXor | Shl | Shr, _, Some(0)) | (Mul | Div, _, Some(1)) => Some(a),
        (Add | BitOr | BitXor, Some(0), _) | (Mul, Some(1), _) => Some(b),
        (Mul | BitAnd, Some(0), _) => Some(a),
        (Mul | BitAnd, _, Some(0)) => Some(b),
        (BitAnd, Some(1), _) | (BitOr, _, Some(1))
            if is(a, Scalar::Bool) || is(b, Scalar::Bool) =>
        {
            Some(b)
        }
        (BitAnd, _, Some(1)) | (BitOr, Some(1), _)
            if is(a, Scalar::Bool) || is(b, Scalar::Bool) =>
        {
            Some(a)
        }
        (Lt, _, Some(0)) if is_unsigned => Some(false.into()),
        (Ge, _, Some(0)) if is_unsigned => Some(true.into()),
        _ => None,
    }
}
