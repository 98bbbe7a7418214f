//! Buffers of parameters, whose reads add to a gradient when they are reversed.

use super::layout::stored_as;
use super::lowerer::{Flow, Lowerer};
use super::value::{At, Element, Gradient, Place, Value};
use crate::infer::Ty;
use crate::ir::{self, Access, BinaryOp, Location, Op, Operand, Rule};
use crate::scalar::Scalar;
use crate::syntax::ast::Builtin;

impl Lowerer<'_, '_> {
    pub fn requires_grad(&mut self, values: &Place, gradient: &Place) -> Flow<Value> {
        let Some(&level) = self.levels.last() else {
            return self.fail(
                "this call is outside any differentiated function: call `requires_grad` inside the \
                 function that you pass to `backward`, `value_and_grad` or `vjp`",
            );
        };
        let (At::Slice { base, start, length }, element) = (&values.at, values.ty.argument(0))
        else {
            return self.not_a_buffer();
        };
        let At::Buffer(buffer, None) = **base else { return self.not_a_buffer() };
        let (count, bytes) = self.parameter_layout(&element)?;
        let (location, first) = match self.index(gradient, 0.into())?.at {
            At::Element(first) if self.elements[first.buffer].is(Builtin::Atomic) => {
                (first.location(Access::Whole(ir::Scalar::U32.into())), first.index)
            }
            At::Variable { id, indices } if let [first] = indices[..] => {
                (Location::Variable(id), first)
            }
            _ => {
                return self.fail(
                    "a gradient must be a buffer of `AtomicF32`, a `shared()` array of them, or a \
                     slice of either",
                );
            }
        };
        let needed = self.builder.binary(BinaryOp::Mul, *length, count);
        self.check_range(None, gradient, [0.into(), needed])?;
        let skipped = self.builder.binary(BinaryOp::Mul, *start, count);
        let shift = self.builder.binary(BinaryOp::Sub, first, skipped);
        self.parameter_buffers += 1;
        let base =
            Box::new(At::Buffer(buffer, Some(Gradient { level, location, shift, count, bytes })));
        let at = At::Slice { base, start: *start, length: *length };
        Ok(Value::reference(Place { ty: values.ty.clone(), at }))
    }

    fn not_a_buffer<T>(&self) -> Flow<T> {
        self.fail(
            "`requires_grad` takes only a buffer, or a slice of one, that it has not already \
             marked: to differentiate with respect to other data, pass it as the argument of \
             `value_and_grad`",
        )
    }

    /// How many numbers an element has, and the bytes of each.
    fn parameter_layout(&self, element: &Ty) -> Flow<(u32, u32)> {
        let (size, mut types) = (self.layout(element)?.size, Vec::new());
        let count = self.types.scalar_count(element, self.span())? as u32;
        self.scalar_types(element, &mut types)?;
        let fits = |bytes| size == count * bytes && types.iter().all(|it| it.bits() == 8 * bytes);
        match [2, 4].into_iter().find(|&bytes| fits(bytes)) {
            Some(bytes) if types.iter().any(|scalar| scalar.is_float()) => Ok((count, bytes)),
            _ => self.fail(format!(
                "the gradient of `{}` cannot be accumulated in `AtomicF32`s: the type must hold \
                 floats, and its numbers must be all 32-bit or all 16-bit",
                self.types.show(element)
            )),
        }
    }

    fn scalar_types(&self, ty: &Ty, found: &mut Vec<Scalar>) -> Flow<()> {
        match ty.as_scalar().or(stored_as(self.types, ty)) {
            Some(scalar) => found.push(scalar),
            None if ty.length().is_some() => self.scalar_types(&ty.argument(0), found)?,
            None => self
                .types
                .fields(ty)?
                .iter()
                .try_for_each(|(_, it)| self.scalar_types(it, found))?,
        }
        Ok(())
    }

    /// Loads from an element of a buffer that `requires_grad` has marked.
    pub fn load_parameter(&mut self, element: Element, gradient: Gradient, ty: &Ty) -> Flow<Value> {
        let value = self.load_element(Element { gradient: None, ..element }, ty)?;
        if !self.levels.contains(&gradient.level) {
            return Ok(value);
        }
        let builder = &mut self.builder;
        let before = builder.binary(BinaryOp::Mul, element.index, gradient.count);
        let within = builder.binary(BinaryOp::Div, element.offset, gradient.bytes);
        let first = builder.binary(BinaryOp::Add, before, within);
        let first = builder.binary(BinaryOp::Add, first, gradient.shift);
        let op = Op::Derivative(gradient.level, Rule::Parameter(gradient.location));
        let mut marked = Vec::new();
        for ((scalar, value), position) in self.scalars(ty, &value)?.into_iter().zip(0u32..) {
            marked.push(if scalar.is_some_and(|scalar| scalar.is_float()) {
                let mut operands = vec![value, self.builder.binary(BinaryOp::Add, first, position)];
                operands.extend(
                    matches!(gradient.location, Location::Buffer(..)).then_some(Operand::from(0)),
                );
                self.builder.emit(op, &operands, self.builder.type_of(value))
            } else {
                value
            });
        }
        self.of_scalars(ty, &mut marked.into_iter())
    }
}
