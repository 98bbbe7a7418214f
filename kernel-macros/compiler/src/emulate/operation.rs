//! What replaces each operation on 64-bit integers. Short ones are inlined, and the rest are calls.

use super::word::{Builder, PAIR, Pair, Word};
use crate::ir::*;

/// `from` was the type of the first operand, and `to` that of the result.
pub fn replace(
    builder: &Builder,
    op: Op,
    operands: &[Operand],
    from: Scalar,
    to: Scalar,
) -> Option<Operand> {
    let (wide, pair) = (Wide { builder, is_signed: from == Scalar::I64 }, |x| builder.pair(x));
    Some(match (op, operands) {
        (Op::Convert, &[a]) => wide.convert(a, from, to)?,
        (Op::Not, &[a]) => builder.emit(Op::Not, &[a], PAIR),
        (Op::Negate, &[a]) => wide.binary(BinaryOp::Sub, builder.word(0).zero_extend().into(), a),
        (Op::Math(Math::Abs), &[a]) if wide.is_signed => wide.abs(a),
        (Op::Math(Math::Min), &[a, b]) => Pair::select(wide.less(a, b), pair(a), pair(b)).into(),
        (Op::Math(Math::Max), &[a, b]) => Pair::select(wide.less(a, b), pair(b), pair(a)).into(),
        (Op::Binary(op), &[a, b]) => wide.binary(op, a, b),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
struct Wide<'b> {
    builder: &'b Builder,
    is_signed: bool,
}

impl<'b> Wide<'b> {
    fn binary(self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let pair = |operand| self.builder.pair(operand);
        match op {
            BinaryOp::Add => self.call("add_64", a, b, Pair::plus),
            BinaryOp::Sub => self.call("sub_64", a, b, Pair::minus),
            BinaryOp::Mul => self.call("mul_64", a, b, Pair::times),
            BinaryOp::Div => self.divide(a, b),
            BinaryOp::Rem => {
                let multiple = self.binary(BinaryOp::Mul, self.divide(a, b), b);
                self.binary(BinaryOp::Sub, a, multiple)
            }
            BinaryOp::BitAnd => pair(a).zip(pair(b), |a, b| a & b).into(),
            BinaryOp::BitOr => pair(a).zip(pair(b), |a, b| a | b).into(),
            BinaryOp::BitXor => pair(a).zip(pair(b), |a, b| a ^ b).into(),
            BinaryOp::Shl => self.shift("shl_64", a, b, Pair::shift_left),
            BinaryOp::Shr if self.is_signed => {
                self.shift("shr_i64", a, b, Pair::shift_right_signed)
            }
            BinaryOp::Shr => self.shift("shr_u64", a, b, Pair::shift_right),
            BinaryOp::Eq => pair(a).equals(pair(b)).into(),
            BinaryOp::Ne => (!pair(a).equals(pair(b))).into(),
            BinaryOp::Lt => self.less(a, b).into(),
            BinaryOp::Gt => self.less(b, a).into(),
            BinaryOp::Le => (!self.less(b, a)).into(),
            BinaryOp::Ge => (!self.less(a, b)).into(),
        }
    }

    fn call<R: Into<Operand>>(
        self,
        name: &'static str,
        a: Operand,
        b: Operand,
        define: fn(Pair<'b>, Pair<'b>) -> R,
    ) -> Operand {
        let builder = self.builder;
        builder.call(name, [a, b], |[a, b]| define(builder.pair(a), builder.pair(b)))
    }

    fn less(self, a: Operand, b: Operand) -> Word<'b> {
        self.builder.word(match self.is_signed {
            true => self.call("less_i64", a, b, |a, b| a.flip_sign().is_less(b.flip_sign())),
            false => self.call("less_u64", a, b, Pair::is_less),
        })
    }

    fn abs(self, a: Operand) -> Operand {
        self.builder.call("abs_i64", [a], |[a]| self.builder.pair(a).abs())
    }

    fn divide(self, a: Operand, b: Operand) -> Operand {
        let unsigned = |a, b| self.call("div_u64", a, b, Pair::divide);
        if !self.is_signed {
            return unsigned(a, b);
        }
        let pair = |operand| self.builder.pair(operand);
        self.builder.call("div_i64", [a, b], |[a, b]| {
            let sign = (pair(a).high ^ pair(b).high).sign_mask();
            pair(unsigned(self.abs(a), self.abs(b))).negate_if(sign)
        })
    }

    /// A constant count folds most of a shift away.
    fn shift(
        self,
        name: &'static str,
        value: Operand,
        count: Operand,
        shift: fn(Pair<'b>, Word<'b>) -> Pair<'b>,
    ) -> Operand {
        let builder = self.builder;
        let define = |[value, count]: [Operand; 2]| shift(builder.pair(value), builder.word(count));
        match count {
            Operand::Constant(_) => define([value, count]).into(),
            _ => builder.call(name, [value, count], define),
        }
    }

    fn convert(self, value: Operand, from: Scalar, to: Scalar) -> Option<Operand> {
        use Scalar::*;
        let builder = self.builder;
        let pair = |operand| builder.pair(operand);
        let float = |bits: Word| builder.emit(Op::Bitcast, &[bits.into()], F32);
        Some(match (from, to) {
            (U64 | I64, U64 | I64) => value,
            (U32, _) => builder.word(value).zero_extend().into(),
            (I32, _) => {
                let low = builder.word(builder.emit(Op::Convert, &[value], U32));
                Pair { low, high: low.sign_mask() }.into()
            }
            (_, U32) => pair(value).low.into(),
            (_, I32) => builder.emit(Op::Convert, &[pair(value).low.into()], I32),
            (F32, _) => builder.call("f32_to_64", [value], |[a]| {
                Pair::from_f32_bits(builder.word(builder.emit(Op::Bitcast, &[a], U32)))
            }),
            (U64, F32) => builder.call("u64_to_f32", [value], |[a]| float(pair(a).to_f32_bits())),
            (I64, F32) => builder.call("i64_to_f32", [value], |[a]| {
                float(pair(self.abs(a)).to_f32_bits() | (pair(a).high & (1 << 31)))
            }),
            _ => return None,
        })
    }
}
