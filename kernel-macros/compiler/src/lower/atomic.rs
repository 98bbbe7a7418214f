//! Operations on atomics, in shared memory and in buffers.

use super::lowerer::{Flow, Lowerer};
use super::value::{At, Value};
use crate::infer::Ty;
use crate::ir::{self, Access, AtomicOp, Location, Math, Op, Operand};
use crate::syntax::ast::Builtin;

impl Lowerer<'_, '_> {
    pub fn atomic(&mut self, op: AtomicOp, ty: &Ty, at: &At, values: &[Value]) -> Flow<Value> {
        if !ty.is(Builtin::Atomic) {
            return self.ill_typed();
        }
        let (own, element) = (self.atomic_register(ty)?, ty.argument(0));
        let (location, register, mut operands) = match at {
            At::Variable { id, indices } => (Location::Variable(*id), own, indices.clone()),
            At::Element(element) => {
                let buffer = &self.builder.module.buffers[element.buffer];
                if !buffer.is_writable && op == AtomicOp::Load {
                    return self.load_element(*element, &ty.argument(0));
                } else if !buffer.is_writable {
                    return self.fail(format!(
                        "this modifies an atomic in the read-only buffer `{}`: declare it as \
                         `&mut [{}]`, so that the launch knows that the kernel writes to it",
                        buffer.name,
                        self.types.show(&self.elements[element.buffer])
                    ));
                }
                // All of a buffer's words have one type in the shader.
                let storage = self.storage(element.buffer)?;
                let location = element.location(Access::Whole(storage.into()));
                (location, storage, vec![element.index, element.offset])
            }
            At::Value(Value::Absent) => return self.zero(&element),
            _ => return self.ill_typed(),
        };
        // The orderings are `()`.
        for value in values {
            if let Value::Leaf(value) = value {
                operands.push(self.builder.bitcast(*value, register));
            }
        }
        let old = match op {
            AtomicOp::Store => {
                self.builder.push(None, Op::Atomic(op, location), &operands);
                return Ok(Value::unit());
            }
            AtomicOp::Min if own != register => self.keep_signed(Math::Min, location, &operands)?,
            AtomicOp::Max if own != register => self.keep_signed(Math::Max, location, &operands)?,
            _ => self.builder.emit(Op::Atomic(op, location), &operands, register),
        };
        let held = self.register(self.scalar(&element)?);
        Ok(self.builder.bitcast(old, held).into())
    }

    /// A signed minimum or maximum in an unsigned word.
    fn keep_signed(&mut self, math: Math, word: Location, operands: &[Operand]) -> Flow<Operand> {
        let &[index, offset, value] = operands else { return self.ill_typed() };
        Ok(self.builder.update_atomic(word, &[index, offset], ir::Scalar::I32, |builder, old| {
            let value = builder.bitcast(value, ir::Scalar::I32);
            builder.math(math, &[old, value])
        }))
    }
}
