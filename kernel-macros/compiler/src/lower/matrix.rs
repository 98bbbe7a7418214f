//! Cooperative matrices.

use super::lowerer::{Flow, Lowerer, Stop};
use super::value::{At, Place, Value};
use crate::infer::Ty;
use crate::ir::{self, Access, BinaryOp, Input, Location, Math, Op, Operand, Role, Space};
use crate::scalar::Scalar;

impl Lowerer<'_, '_> {
    pub fn matrix_type(&mut self, ty: &Ty) -> Flow<ir::Matrix> {
        let role = match ty.argument(0).as_const() {
            Some(0) => Role::Left,
            Some(1) => Role::Right,
            _ => Role::Accumulator,
        };
        match (ty.argument(1).as_scalar(), ty.argument(2).as_const()) {
            (Some(Scalar::F16), _) if !self.f16.is_native => Err(Stop::NeedsNativeF16),
            (Some(scalar @ (Scalar::F16 | Scalar::F32)), Some(size @ (8 | 16))) => {
                Ok(ir::Matrix { role, scalar: self.register(scalar), size: size as u32 })
            }
            _ => {
                self.fail("a cooperative matrix must be 8×8 or 16×16, with `f32` or `f16` elements")
            }
        }
    }

    pub fn matrix_intrinsic(
        &mut self,
        name: &str,
        result: &Ty,
        arguments: &[Value],
    ) -> Flow<Value> {
        self.needs_kernel()?;
        match (name, arguments, self.leaf_type(result)?) {
            ("matrix_zero", ..) => self.zero(result),
            ("matrix_reach", [Value::Reference(memory)], _) => Ok(self.tile(memory)?.2.into()),
            (
                "matrix_load",
                [Value::Reference(source), Value::Leaf(stride), Value::Leaf(by_rows)],
                Some(ty),
            ) => {
                let (location, mut operands, _) = self.tile(source)?;
                operands.push(*stride);
                let by_rows = *by_rows == true.into();
                Ok(self.builder.emit(Op::MatrixLoad { location, by_rows }, &operands, ty).into())
            }
            (
                "matrix_store",
                [Value::Leaf(matrix), Value::Reference(target), Value::Leaf(stride)],
                _,
            ) => {
                let (location, mut operands, _) = self.tile(target)?;
                operands.extend([*stride, *matrix]);
                self.builder.push(None, Op::MatrixStore(location), &operands);
                Ok(Value::unit())
            }
            (
                "matrix_add_product",
                &[Value::Leaf(sum), Value::Leaf(left), Value::Leaf(right)],
                Some(ty),
            ) => Ok(self.builder.emit(Op::MatrixAddProduct, &[left, right, sum], ty).into()),
            _ => self.ill_typed(),
        }
    }

    /// Where a slice starts, and how many of its elements really lie within their array.
    fn tile(&mut self, memory: &Place) -> Flow<(Location, Vec<Operand>, Operand)> {
        let (length, first) = (self.length(memory)?, self.index(memory, 0.into())?);
        let (location, indices, start, capacity) = match first.at {
            At::Element(element) if self.elements[element.buffer] == first.ty => {
                let access = Access::Whole(self.storage(element.buffer)?.into());
                let capacity = Operand::Input(Input::Length(element.buffer));
                (
                    element.location(access),
                    vec![element.index, element.offset],
                    element.index,
                    capacity,
                )
            }
            At::Variable { id, indices }
                if let variable @ ir::Variable { space: Space::Shared, .. } =
                    &self.builder.module.variables[id.0]
                    && let (Some(&capacity), Some(&start)) =
                        (variable.dimensions.last(), indices.last()) =>
            {
                (Location::Variable(id), indices, start, capacity.into())
            }
            _ => {
                return self.fail(
                    "a cooperative matrix can be loaded from or stored to only a buffer of scalars \
                     or a `shared()` array",
                );
            }
        };
        let start = self.builder.math(Math::Min, &[start, capacity]);
        let remaining = self.builder.binary(BinaryOp::Sub, capacity, start);
        Ok((location, indices, self.builder.math(Math::Min, &[length, remaining])))
    }
}
