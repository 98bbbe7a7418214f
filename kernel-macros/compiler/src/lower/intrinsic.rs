//! The operations that the compiler's library and the runtime's built-ins rest on.

use super::cast::is_half;
use super::lowerer::{Context, Flow, Lowerer};
use super::value::{At, Value};
use crate::infer::{Instance, Ty};
use crate::ir::{self, AtomicOp, BinaryOp, Input, Math, Native, Op, Operand, Subgroup};
use crate::limits::webgpu::SUBGROUP_LANES;
use crate::scalar::Scalar;

impl Lowerer<'_, '_> {
    pub fn intrinsic(
        &mut self,
        name: &str,
        instance: &Instance,
        arguments: &[Value],
    ) -> Flow<Value> {
        let (parameters, result) = self.types.signature(instance)?;
        let owner = instance.generics.first().cloned().unwrap_or_else(Ty::error);
        match (name, arguments) {
            (_, [Value::Iter(iter)]) if name == "len" => Ok(iter.length.into()),
            (_, [Value::Iter(iter), rest @ ..]) => {
                self.iterator_intrinsic(name, &owner, iter, rest.first())
            }
            ("len", [Value::Reference(sequence)]) => self.length(sequence).map(Value::from),
            ("element", [Value::Reference(sequence), Value::Leaf(index)]) => {
                self.index(sequence, *index).map(Value::reference)
            }
            ("from_fn", [make]) => self.build(&result, |lowerer, index, _| {
                lowerer.apply(make, vec![Operand::from(index as u32).into()])
            }),
            ("uniform_load", [Value::Reference(place)]) => self.uniform_load(place),
            ("with_scratch", [length, work]) => self.with_scratch(owner, length, work),
            ("require_subgroup_size", &[Value::Leaf(least), Value::Leaf(most)]) => {
                self.require_subgroup_size([least, most])
            }
            ("prefetch", [Value::Reference(sequence), Value::Leaf(index)]) => {
                if let At::Element(element) = self.index(sequence, *index)?.at {
                    let op = Op::Native(Native::Prefetch(element.buffer));
                    self.builder.push(None, op, &[element.index, element.offset]);
                }
                Ok(Value::unit())
            }
            ("look_up", [indices, table]) => {
                let words = [vec![indices.clone()], self.parts(table)?].concat();
                let words = words.iter().map(|word| self.leaf(word)).collect::<Flow<Vec<_>>>()?;
                Ok(self.builder.emit(Op::Native(Native::LookUp), &words, ir::Scalar::U32).into())
            }
            ("to_le_bytes", &[Value::Leaf(value)]) => self.bytes_of(self.scalar(&owner)?, value),
            ("from_le_bytes", [bytes]) => self.with_bytes(self.scalar(&owner)?, bytes),
            ("assemble", [lanes]) => {
                self.parts(lanes).and_then(|lanes| self.assemble(&result, lanes))
            }
            ("bit_width" | "mantissa_digits" | "is_float" | "is_signed_integer", []) => {
                Ok(property(name, self.scalar(&owner)?).into())
            }
            _ if name.starts_with("matrix_") => self.matrix_intrinsic(name, &result, arguments),
            (_, [Value::Reference(atomic), values @ ..])
                if let Some(op) = AtomicOp::from_intrinsic(name) =>
            {
                self.atomic(op, &atomic.ty, &atomic.at, values)
            }
            (_, []) => self.launch_intrinsic(name, &result),
            _ => {
                let operands = arguments
                    .iter()
                    .map(|argument| self.leaf(argument))
                    .collect::<Flow<Vec<_>>>()?;
                self.scalar_intrinsic(name, self.scalar(&parameters[0])?, &operands, &result)
                    .map(Value::from)
            }
        }
    }

    /// Makes a helper that is being tried as a function be inlined instead.
    pub fn needs_kernel(&self) -> Flow<()> {
        match self.context {
            Context::Kernel => Ok(()),
            _ => self.fail("this is known only when a kernel runs, so a constant cannot use it"),
        }
    }

    fn launch_intrinsic(&mut self, name: &str, result: &Ty) -> Flow<Value> {
        self.needs_kernel()?;
        let mut axes = |input: fn(usize) -> Input| {
            self.builder.compose(&[0, 1, 2].map(|axis| Operand::Input(input(axis))))
        };
        Ok(Value::Leaf(match name {
            "global_id" => axes(Input::GlobalId),
            "local_id" => axes(Input::LocalId),
            "group_id" => axes(Input::GroupId),
            "group_count" => axes(Input::GroupCount),
            "workgroup_size" => {
                self.builder.compose(&self.builder.module.workgroup_size.map(Operand::from))
            }
            "local_index" => Operand::Input(Input::LocalIndex),
            "subgroup_lane" => Operand::Input(Input::SubgroupLane),
            "subgroup_size" => Operand::Input(Input::SubgroupSize),
            "subgroup_id" => Operand::Input(Input::SubgroupId),
            "subgroup_count" => Operand::Input(Input::SubgroupCount),
            "shared" => return self.shared(result.argument(0)).map(Value::reference),
            "barrier" => {
                self.builder.push(None, Op::Barrier, &[]);
                return Ok(Value::unit());
            }
            _ => return self.ill_typed(),
        }))
    }

    fn scalar_intrinsic(
        &mut self,
        name: &str,
        scalar: Scalar,
        operands: &[Operand],
        result: &Ty,
    ) -> Flow<Operand> {
        let Some(ty) = self.leaf_type(result)? else { return self.ill_typed() };
        let (math, subgroup) = (Math::from_intrinsic(name), Subgroup::from_intrinsic(name));
        let is_inexact = name == "only_f32" || matches!(math, Some(Math::Exp | Math::Exp2));
        match name {
            _ if is_inexact && scalar == Scalar::F64 => self.fail(
                "GPUs have no transcendental functions of `f64`: cast the value to `f32` first",
            ),
            "only_f32" => Ok(operands[0]),
            "to_bits" => Ok(self.bits_of(scalar, operands[0])),
            "from_bits" => Ok(self.with_bits(self.scalar(result)?, operands[0])),
            "narrow" if ty == ir::Scalar::F16.into() && operands[0].constant().is_none() => {
                Ok(self.builder.convert(operands[0], ty.scalar()))
            }
            "narrow" => self.cast(operands[0], scalar, self.scalar(result)?),
            _ if let Some(op) = Native::from_intrinsic(name) => {
                Ok(self.builder.emit(Op::Native(op), operands, ty))
            }
            "convert" => Ok(self.builder.convert(operands[0], ty.scalar())),
            _ if is_half(scalar) => {
                let values = if subgroup.is_some() { 1 } else { operands.len() };
                let mut wide = operands.to_vec();
                wide[..values]
                    .iter_mut()
                    .for_each(|operand| *operand = self.widen(scalar, *operand));
                let wide = self.scalar_intrinsic(name, Scalar::F32, &wide, &Scalar::F32.into())?;
                self.round_to(scalar, wide)
            }
            _ => {
                let value = match (math, subgroup) {
                    (Some(Math::Min | Math::Max), _) if scalar == Scalar::Bool => {
                        let op = if name == "min" { BinaryOp::BitAnd } else { BinaryOp::BitOr };
                        self.builder.binary(op, operands[0], operands[1])
                    }
                    (Some(math), _) => self.builder.emit(Op::Math(math), operands, ty),
                    (_, Some(op)) => self.subgroup(op, scalar, operands, ty)?,
                    _ => return self.ill_typed(),
                };
                self.check_folded(|| name.into(), value, operands);
                let may_overflow = subgroup.is_some() || math == Some(Math::Abs);
                Ok(if may_overflow { self.wrap(scalar, value) } else { value })
            }
        }
    }

    fn subgroup(
        &mut self,
        mut op: Subgroup,
        scalar: Scalar,
        operands: &[Operand],
        ty: ir::Type,
    ) -> Flow<Operand> {
        self.needs_kernel()?;
        if scalar.bits() > 32 {
            return self.fail(format!(
                "subgroup operations take scalars of at most 32 bits, not `{}`: split the value \
                 into 32-bit parts",
                scalar.name()
            ));
        }
        let mut operands = operands.to_vec();
        match operands.get_mut(1) {
            Some(lane) if lane.constant().is_some() => {
                *lane = self.builder.binary(BinaryOp::Rem, *lane, SUBGROUP_LANES)
            }
            // WGSL broadcasts only from a constant lane.
            Some(_) if op == Subgroup::Broadcast => op = Subgroup::Shuffle,
            _ => {}
        }
        Ok(self.builder.emit(Op::Subgroup(op), &operands, ty))
    }
}

fn property(name: &str, scalar: Scalar) -> Operand {
    match (name, scalar) {
        ("is_float", _) => scalar.is_float().into(),
        ("is_signed_integer", _) => scalar.is_signed_integer().into(),
        ("mantissa_digits", Scalar::Bf16) => half::bf16::MANTISSA_DIGITS.into(),
        ("mantissa_digits", Scalar::F16) => half::f16::MANTISSA_DIGITS.into(),
        ("mantissa_digits", Scalar::F32) => f32::MANTISSA_DIGITS.into(),
        ("mantissa_digits", Scalar::F64) => f64::MANTISSA_DIGITS.into(),
        _ => scalar.bits().into(),
    }
}
