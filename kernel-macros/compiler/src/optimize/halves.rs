//! Moves an `f16` or a `bf16` as it is, where the code widens it to `f32` and rounds it back.
//!
//! Generic code does that for every copy. The value is the same, though a NaN may keep more bits.

use super::simplify::Simplifier;
use crate::ir::*;

/// How many `if`s deep a value is followed.
const CHOICES: usize = 2;

impl Simplifier<'_> {
    pub fn move_half(&mut self, op: Op, operands: &[Operand], ty: Type) -> Option<Operand> {
        match (op, operands) {
            (Op::Call(index), &[wide]) => {
                let half = self.module.functions[index].rounds_to?;
                self.is_half(half, wide, CHOICES).then(|| self.bits_of(half, wide))?
            }
            // From an `f16`'s bits to the `f32` that they came from.
            (Op::Extract(0), &[pair]) => {
                let [bits] = self.made_by(Op::Math(Math::UnpackF16), pair)?;
                let [pair] = self.made_by(Op::Math(Math::PackF16), bits)?;
                let [wide, _] = self.made_by(Op::Compose, pair)?;
                self.is_half(Half::F16, wide, CHOICES).then_some(wide)
            }
            (Op::Convert, &[wide]) if ty == Scalar::F16.into() => self
                .made_by(op, wide)
                .map(|[half]| half)
                .filter(|&it| self.module.type_of(it) == ty),
            _ => None,
        }
    }

    /// The word, or the native `f16`, that an `f32` was widened from.
    fn source(&self, half: Half, wide: Operand) -> Option<Operand> {
        match half {
            Half::Bf16 => {
                let [shifted] = self.made_by(Op::Bitcast, wide)?;
                let is_word = self.module.type_of(shifted) == Scalar::U32.into();
                (is_word && self.ranges.zeros(shifted) >= 16).then_some(shifted)
            }
            Half::F16 if let Some([native]) = self.made_by(Op::Convert, wide) => {
                (self.module.type_of(native) == Scalar::F16.into()).then_some(native)
            }
            Half::F16 => {
                let [pair] = self.made_by(Op::Extract(0), wide)?;
                self.made_by(Op::Math(Math::UnpackF16), pair).map(|[bits]| bits)
            }
        }
    }

    /// Whether the type holds this `f32` exactly.
    fn is_half(&self, half: Half, wide: Operand, choices: usize) -> bool {
        match self.made_by(Op::Select, wide) {
            Some([_, a, b]) => {
                choices > 0 && [a, b].iter().all(|&it| self.is_half(half, it, choices - 1))
            }
            None => {
                wide.constant().is_some_and(|it| it.bits == 0) || self.source(half, wide).is_some()
            }
        }
    }

    fn bits_of(&mut self, half: Half, wide: Operand) -> Option<Operand> {
        if let Some([condition, a, b]) = self.made_by(Op::Select, wide) {
            let choices = [condition, self.bits_of(half, a)?, self.bits_of(half, b)?];
            return Some(self.compute(Op::Select, &choices, Scalar::U32));
        }
        let Some(source) = self.source(half, wide) else { return Some(0.into()) };
        if half == Half::Bf16 {
            return Some(self.binary(BinaryOp::Shr, source, 16.into()));
        } else if self.module.type_of(source) == Scalar::U32.into() {
            return Some(self.binary(BinaryOp::BitAnd, source, 0xffff.into()));
        }
        let pair = [wide, Constant::from_bits(Scalar::F32, 0).into()];
        let pair = self.compute(Op::Compose, &pair, Type::Vector(Scalar::F32, 2));
        Some(self.compute(Op::Math(Math::PackF16), &[pair], Scalar::U32))
    }
}
