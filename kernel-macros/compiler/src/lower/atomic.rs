//! Operations on atomics, in shared memory and in buffers.

use std::mem;

use super::lowerer::{Flow, Lowerer};
use super::value::{At, Value};
use crate::infer::Ty;
use crate::ir::{self, Access, AtomicOp, BinaryOp, Location, Math, Op, Operand, Statement};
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
                        "this changes an atomic in `{}`: take that buffer as `&mut [{}]`, so that \
                         a launch knows that it is written",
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

    /// A signed minimum or maximum in an unsigned word, by exchanges until nobody has come between.
    fn keep_signed(&mut self, math: Math, word: Location, operands: &[Operand]) -> Flow<Operand> {
        let &[index, offset, value] = operands else { return self.ill_typed() };
        let (builder, unsigned) = (&mut self.builder, ir::Scalar::U32);
        let (site, label) = (builder.site, builder.module.new_label());
        let seen = builder.module.new_local("", unsigned.into(), site);
        builder.block.push(Statement::Declare(seen));
        let first = builder.emit(Op::Atomic(AtomicOp::Load, word), &[index, offset], unsigned);
        builder.store(seen, &[], first);

        let outer = mem::take(&mut builder.block);
        let old = builder.load(seen, &[]);
        let signed = [old, value].map(|operand| builder.bitcast(operand, ir::Scalar::I32));
        let kept = builder.math(math, &signed);
        let new = builder.bitcast(kept, unsigned);
        let exchange = Op::Atomic(AtomicOp::CompareExchange, word);
        let found = builder.emit(exchange, &[index, offset, old, new], unsigned);
        let condition = builder.binary(BinaryOp::Eq, found, old);
        let (then, otherwise) = (vec![Statement::Break(label)], Vec::new());
        builder.block.push(Statement::If { condition, then, otherwise, site });
        builder.store(seen, &[], found);
        let body = mem::replace(&mut builder.block, outer);

        builder.block.push(Statement::Loop { label, counter: None, body, site });
        Ok(builder.load(seen, &[]))
    }
}
