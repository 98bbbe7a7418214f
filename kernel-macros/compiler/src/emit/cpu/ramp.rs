//! Indices whose steps are known only at run time, such as `i * stride` or `i.min(last)`.
//!
//! Beside each varying value that leads to an index, the code computes a `Ramp` from scalars.

use super::shape::{Shape, UNIFORM};
use super::writer::Writer;
use crate::ir::*;

impl Writer<'_> {
    pub fn ramp(&self, operand: Operand) -> Option<String> {
        match (operand, self.term(operand)) {
            (_, term) if let Shape::Linear(step) = term.shape => {
                Some(format!("Ramp::new({}, {step})", term.text))
            }
            (Operand::Value(value), _) => self.ramps.names.get(&value).cloned(),
            _ => None,
        }
    }

    pub fn define_ramp(&mut self, result: ValueId, op: Op, operands: &[Operand]) {
        if self.ramps.leading_to_indices.contains(&result)
            && self.shapes.of(Operand::Value(result)) == Shape::Varying
            && let Some(ramp) = self.ramp_after(op, operands, self.module.values[result.0].ty)
        {
            let name = self.fresh("r");
            self.text.declare(&name, "Ramp");
            self.text.line(format!("{name} = {ramp};"));
            self.ramps.names.insert(result, name);
        }
    }

    fn ramp_after(&self, op: Op, operands: &[Operand], ty: Type) -> Option<String> {
        use BinaryOp::{Add, Div, Mul, Rem, Sub};
        let is_integer = |ty| matches!(ty, Type::Scalar(Scalar::U32 | Scalar::I32));
        if !is_integer(ty)
            || !operands.iter().all(|&operand| is_integer(self.module.type_of(operand)))
        {
            return None;
        }
        let with_uniform = |method: &str, a, b| {
            let b = Some(self.term(b)).filter(|b| b.shape == UNIFORM)?;
            Some(format!("{}.{method}({})", self.ramp(a)?, b.text))
        };
        let either_way =
            |method, a, b| with_uniform(method, a, b).or_else(|| with_uniform(method, b, a));
        match (op, operands) {
            (Op::Copy | Op::Convert | Op::Bitcast, &[a]) => self.ramp(a),
            (Op::Binary(Add), &[a, b]) => {
                Some(format!("{}.plus({})", self.ramp(a)?, self.ramp(b)?))
            }
            (Op::Binary(Sub), &[a, b]) => {
                Some(format!("{}.minus({})", self.ramp(a)?, self.ramp(b)?))
            }
            (Op::Binary(Mul), &[a, b]) => either_way("times", a, b),
            _ if ty.scalar() != Scalar::U32 => None,
            (Op::Math(Math::Min), &[a, b]) => either_way("at_most::<S>", a, b),
            (Op::Binary(Div), &[a, b]) => with_uniform("quotient::<S>", a, b),
            (Op::Binary(Rem), &[a, b]) => with_uniform("remainder::<S>", a, b),
            _ => None,
        }
    }
}
