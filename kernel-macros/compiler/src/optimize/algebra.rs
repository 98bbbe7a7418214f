//! Identities that need an operand's definition, its range or its alignment.

use super::simplify::Simplifier;
use crate::analysis::ranges::ranged;
use crate::ir::BinaryOp::*;
use crate::ir::*;

impl Simplifier<'_> {
    /// The operands of the operation that made a value, if that is `op`.
    pub fn made_by<const N: usize>(&self, op: Op, value: Operand) -> Option<[Operand; N]> {
        let definition = self.ranges.definition(value).filter(|definition| definition.op == op)?;
        definition.operands().try_into().ok()
    }

    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        self.compute(Op::Binary(op), &[a, b], self.module.type_of(a))
    }

    /// Something simpler that has the same value.
    pub fn rewrite(&mut self, op: Op, operands: &[Operand], ty: Type) -> Option<Operand> {
        if let Some(moved) = self.move_half(op, operands, ty) {
            return Some(moved);
        }
        match (op, operands) {
            (Op::Select, &[condition, then, otherwise]) => {
                self.truth(condition).map(|holds| if holds { then } else { otherwise })
            }
            (Op::Extract(lane), &[vector]) => {
                let lanes = self.ranges.definition(vector).filter(|it| it.op == Op::Compose)?;
                lanes.operands().get(lane).copied()
            }
            (Op::Compose, &[first, ..]) => {
                let [whole] = self.made_by(Op::Extract(0), first)?;
                let is_own = |(lane, &part)| self.made_by(Op::Extract(lane), part) == Some([whole]);
                let is_same = self.module.type_of(whole) == ty;
                (is_same && operands.iter().enumerate().all(is_own)).then_some(whole)
            }
            (Op::Not | Op::Bitcast, &[a]) => {
                self.made_by(op, a).map(|[inner]| inner).filter(|&it| self.module.type_of(it) == ty)
            }
            _ if !matches!(ranged(ty), Some(Scalar::U32 | Scalar::I32)) => None,
            (Op::Convert, &[a]) => {
                let [inner] = self.made_by(op, a)?;
                let is_word = matches!(self.module.type_of(a).scalar(), Scalar::U32 | Scalar::I32);
                (is_word && self.module.type_of(inner) == ty).then_some(inner)
            }
            (Op::Math(math @ (Math::Min | Math::Max)), &[a, b]) => {
                let is_at_most = |this: &mut Self, a, b| {
                    let definition = Definition::new(Op::Binary(Le), &[a, b])?;
                    let term = this.ranges.evaluate(this.module, &definition, Scalar::Bool);
                    (this.ranges.terms[term].interval.single() == Some(1)).then_some([a, b])
                };
                let [least, most] = is_at_most(self, a, b).or_else(|| is_at_most(self, b, a))?;
                Some(if math == Math::Min { least } else { most })
            }
            (Op::Binary(Add | Sub), &[a, b]) => self.sum(op == Op::Binary(Sub), a, b),
            (Op::Binary(Shl), &[a, count]) if ty.scalar() == Scalar::U32 => {
                let mask = u32::MAX << count.integer()?;
                let [whole, _] = self.made_by(Op::Binary(Shr), a).filter(|[_, by]| *by == count)?;
                Some(self.binary(BitAnd, whole, mask.into()))
            }
            (Op::Binary(op), &[a, Operand::Constant(b)]) if ty.scalar() == Scalar::U32 => {
                self.divide(op, a, b.bits as u32)
            }
            _ => None,
        }
    }

    /// A value as another and a constant that is added to it.
    pub fn split(&self, value: Operand) -> (Operand, i128) {
        let parts = self.ranges.definition(value).and_then(|it| match (it.op, it.operands()) {
            (Op::Binary(Add), &[a, Operand::Constant(b)] | &[Operand::Constant(b), a]) => {
                Some((a, b.integer()))
            }
            (Op::Binary(Sub), &[a, Operand::Constant(b)]) => Some((a, -b.integer())),
            _ => None,
        });
        parts.unwrap_or((value, 0))
    }

    /// Integers wrap, so these hold for all values.
    fn sum(&mut self, subtracts: bool, a: Operand, b: Operand) -> Option<Operand> {
        let scalar = self.module.type_of(a).scalar();
        let constant = |value| Operand::from(Constant::from_integer(scalar, value));
        let (base, offset) = self.split(a);
        if let Some(step) = b.integer().filter(|_| base != a) {
            let offset = Constant::from_integer(
                Scalar::I32,
                if subtracts { offset - step } else { offset + step },
            )
            .integer();
            return Some(self.binary(
                if offset < 0 { Sub } else { Add },
                base,
                constant(offset.abs()),
            ));
        }
        if !subtracts {
            return self
                .made_by(Op::Binary(Sub), a)
                .filter(|[_, taken]| *taken == b)
                .map(|[a, _]| a);
        }
        match (self.split(b), self.made_by(Op::Binary(Add), a)) {
            ((other, other_offset), _) if other == base => Some(constant(offset - other_offset)),
            (_, Some([rest, same] | [same, rest])) if same == b => Some(rest),
            _ => None,
        }
    }

    /// Quotients and remainders of `u32`s, also as shifts and masks.
    fn divide(&mut self, op: BinaryOp, a: Operand, by: u32) -> Option<Operand> {
        let (is_quotient, divisor) = match op {
            Div | Rem if by > 0 => (op == Div, by),
            Shr => (true, 1u32.checked_shl(by)?),
            BitAnd => (false, by.checked_add(1).filter(|divisor| divisor.is_power_of_two())?),
            _ => return None,
        };
        let most = |this: &mut Self, value| this.ranges.interval(this.module, value).high;
        if !is_quotient && most(self, a) < divisor.into() {
            return Some(a);
        }
        if let (Shr, Some([low, count])) = (op, self.made_by(Op::Binary(Shl), a))
            && count == by.into()
        {
            return Some(self.binary(BitAnd, low, (u32::MAX >> by).into()));
        }
        if let Some([left, right]) = self.made_by(Op::Binary(Mul), a)
            && let [factor, same] =
                if left.constant().is_some() { [right, left] } else { [left, right] }
            && same == divisor.into()
            && most(self, factor) <= (u32::MAX / divisor).into()
        {
            return Some(if is_quotient { factor } else { 0.into() });
        }
        let is_multiple =
            |value| divisor.is_power_of_two() && self.ranges.zeros(value) >= divisor.ilog2();
        if !is_quotient && is_multiple(a) {
            return Some(0.into());
        }
        let [whole, rest] = match self.made_by(Op::Binary(Add), a)? {
            [whole, rest] | [rest, whole] if is_multiple(whole) => [whole, rest],
            _ => return None,
        };
        match is_quotient {
            true if most(self, rest) >= divisor.into() => None,
            true => Some(self.binary(op, whole, by.into())),
            false => Some(self.binary(op, rest, by.into())),
        }
    }
}
