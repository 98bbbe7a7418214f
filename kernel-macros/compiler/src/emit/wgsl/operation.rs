//! The expression for each of the IR's operations.

use super::expression::{Binding, Expression, binary, call};
use super::writer::Writer;
use super::{hidden, spelling};
use crate::infer::LANE_NAMES;
use crate::ir::*;

impl Writer<'_, '_> {
    pub fn operand(&mut self, operand: Operand) -> Expression {
        match operand {
            Operand::Input(input) => Expression::primary(self.globals.input(input)),
            Operand::Value(value) => (self.waiting.remove(&value)).unwrap_or_else(|| {
                Expression::primary(self.names.get(&value).cloned().unwrap_or_default())
            }),
            Operand::Constant(constant) => self.constant(constant),
        }
    }

    pub fn operands(&mut self, operands: &[Operand]) -> Vec<Expression> {
        operands.iter().map(|operand| self.operand(*operand)).collect()
    }

    fn constant(&mut self, constant: Constant) -> Expression {
        if let Some(text) = spelling::literal(constant) {
            let binding = if text.starts_with('-') { Binding::Unary } else { Binding::Primary };
            return Expression { is_constant: true, ..Expression::new(text, binding) };
        }
        let bits = Expression::primary(format!("{:#x}u", (constant.float() as f32).to_bits()));
        let bits = self.hidden(&bits, Scalar::U32.into());
        let value = call("bitcast<f32>", &[bits]);
        if constant.scalar == Scalar::F32 {
            value
        } else {
            call(&spelling::scalar(constant.scalar), &[value])
        }
    }

    /// The expression for an instruction that gives a value of `ty`.
    pub fn expression(&mut self, op: Op, operands: &[Operand], ty: Type) -> Expression {
        if let Some(location) = op.location() {
            return self.read(op, location, operands, ty);
        }
        let mut values = self.operands(operands);
        if let (Op::Binary(op), &[_, Operand::Constant(bits)]) = (op, operands)
            && op.is_comparison()
            && hidden::is_infinity_bits(bits)
        {
            values[1] = self.hidden(&values[1], bits.scalar.into());
        }
        let is_constant =
            !matches!(ty, Type::Matrix(_)) && values.iter().all(|value| value.is_constant);
        let divides = matches!(op, Op::Binary(BinaryOp::Div | BinaryOp::Rem))
            && operands[1].integer() == Some(0);
        if let Some(last) = values.last_mut()
            && (divides
                || is_constant
                    && !matches!(op, Op::Copy | Op::Compose | Op::Call(_) | Op::Subgroup(_)))
        {
            *last = self.fixed(last);
        }
        let prefixed = |symbol: &str| {
            Expression::new(
                symbol.to_owned() + &values[0].at_least(Binding::Primary),
                Binding::Unary,
            )
        };
        match op {
            Op::Copy => values.swap_remove(0),
            Op::Negate => prefixed("-"),
            Op::Not => prefixed(if ty.scalar() == Scalar::Bool { "!" } else { "~" }),
            Op::Binary(op) => {
                binary(op, self.module.type_of(operands[0]).scalar(), &values[0], &values[1])
            }
            Op::Clamp => call("min", &values),
            // In this form, a driver cancels it against the narrowing for a matrix.
            Op::Math(Math::UnpackF16) if self.globals.has_half_matrices => {
                call("vec2<f32>", &[call("bitcast<vec2<f16>>", &values)])
            }
            Op::Math(math) => call(math.wgsl(), &values),
            Op::Subgroup(op) => call(op.wgsl(), &values),
            Op::Bitcast => call(&format!("bitcast<{}>", spelling::ty(ty)), &values),
            Op::Select => {
                call("select", &[values[2].clone(), values[1].clone(), values[0].clone()])
            }
            Op::Extract(lane) => Expression::primary(format!(
                "{}.{}",
                values[0].at_least(Binding::Primary),
                LANE_NAMES[lane]
            )),
            Op::Call(index) => call(&self.globals.functions[index], &values),
            Op::MatrixAddProduct => call("coopMultiplyAdd", &values),
            _ => Expression {
                is_constant: is_constant && op == Op::Compose,
                ..call(&spelling::ty(ty), &values)
            },
        }
    }

    fn read(&mut self, op: Op, location: Location, operands: &[Operand], ty: Type) -> Expression {
        match (op, location) {
            (Op::MatrixLoad { by_rows, .. }, _) => {
                let function =
                    format!("coopLoad{}<{}>", if by_rows { "T" } else { "" }, spelling::ty(ty));
                call(&function, &self.pointer_and_rest(location, operands))
            }
            (Op::Atomic(op, _), Location::Variable(_)) => {
                call(op.wgsl(), &self.pointer_and_rest(location, operands))
            }
            // WGSL has no pointer to a vector's lane.
            (Op::UniformLoad(_), Location::Variable(id)) => {
                let depth = self.module.variables[id.0].dimensions.len();
                let whole = self.element(id, &operands[..depth]);
                let lane = self.subscripts(id, operands, depth);
                Expression::primary(format!("workgroupUniformLoad(&{whole}){lane}"))
            }
            (_, Location::Variable(id)) => Expression {
                is_constant: matches!(self.module.variables[id.0].space, Space::Constant(_))
                    && operands.iter().all(|index| index.constant().is_some()),
                ..Expression::primary(self.element(id, operands))
            },
            (_, Location::Buffer(buffer, access, _)) => {
                let (code, mut values) = (&self.globals.buffers[buffer], self.operands(operands));
                if code.is_bare(op) {
                    return Expression::primary(code.place(&values[0], &values[1], access));
                }
                if !code.takes_offset(access) {
                    values.remove(1);
                }
                call(code.accessor(op), &values)
            }
        }
    }

    /// A pointer to the location's scalar, and then the operands that follow its indices.
    pub fn pointer_and_rest(
        &mut self,
        location: Location,
        operands: &[Operand],
    ) -> Vec<Expression> {
        let (target, rest) = match location {
            Location::Variable(id) => {
                let (indices, rest) =
                    operands.split_at(self.module.variables[id.0].dimensions.len());
                (self.element(id, indices), rest)
            }
            Location::Buffer(buffer, ..) => {
                let (code, index) = (&self.globals.buffers[buffer], self.operand(operands[0]));
                (
                    format!(
                        "{}[params.{} + {}]",
                        code.name,
                        code.offset,
                        index.at_least(Binding::Product)
                    ),
                    &operands[2..],
                )
            }
        };
        [vec![Expression::new(format!("&{target}"), Binding::Unary)], self.operands(rest)].concat()
    }

    pub fn element(&mut self, id: VariableId, indices: &[Operand]) -> String {
        self.variable(id) + &self.subscripts(id, indices, 0)
    }

    /// What selects by all of a variable's `indices` but the first `skipped`.
    fn subscripts(&mut self, id: VariableId, indices: &[Operand], skipped: usize) -> String {
        let variable = &self.module.variables[id.0];
        let lengths = variable.dimensions.iter().copied().chain([variable.element.lanes()]);
        let mut text = String::new();
        for (level, (index, length)) in indices.iter().zip(lengths).enumerate().skip(skipped) {
            let expression = self.operand(*index);
            let is_split =
                matches!(variable.space, Space::Constant(_)) && spelling::is_long(length);
            text += &match index.integer() {
                // Rust allows it where it is never reached, and WGSL nowhere.
                Some(index) if index >= length.into() => {
                    subscript(&self.fixed(&expression), is_split)
                }
                Some(lane) if level == variable.dimensions.len() => {
                    format!(".{}", LANE_NAMES[lane as usize])
                }
                _ => subscript(&expression, is_split),
            };
        }
        text
    }
}

fn subscript(index: &Expression, is_split: bool) -> String {
    if is_split {
        format!("[{0} / {1}u][{0} % {1}u]", index.at_least(Binding::Product), spelling::TABLE_ROW)
    } else {
        format!("[{}]", index.text)
    }
}
