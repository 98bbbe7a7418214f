//! Conversions between scalars, with Rust's results.

use half::{bf16, f16};

use super::lowerer::{Flow, Lowerer};
use super::value::Value;
use crate::infer::{Head, Ty};
use crate::ir::{self, BinaryOp, Constant, Math, Op, Operand};
use crate::scalar::Scalar;

impl Lowerer<'_, '_> {
    pub fn cast_value(&mut self, value: Value, from: &Ty, to: &Ty) -> Flow<Value> {
        match (from.head, &value) {
            _ if from == to => Ok(value),
            (_, Value::Reference(_)) if to.as_scalar().is_none() => Ok(value),
            (Head::Data(id), Value::Parts(parts)) if self.types.shape(id)?.is_enum => {
                let tag = self.part_types(from)?.swap_remove(0);
                self.cast_value(parts[0].clone(), &tag, to)
            }
            _ => Ok(self.cast(self.leaf(&value)?, self.scalar(from)?, self.scalar(to)?)?.into()),
        }
    }

    pub fn cast(&mut self, value: Operand, from: Scalar, to: Scalar) -> Flow<Operand> {
        if from == to {
            Ok(value)
        } else if is_half(from) {
            let wide = self.widen(from, value);
            self.cast(wide, Scalar::F32, to)
        } else if is_half(to) {
            let wide = self.cast(value, from, Scalar::F32)?;
            self.round_to(to, wide)
        } else if from.is_float() && to.is_integer() {
            self.call_std("saturate_to", &[from, to], &[value])
        } else if to == Scalar::Bool {
            self.ill_typed()
        } else {
            let register = self.register(to);
            let converted = self.builder.convert(value, register);
            let is_within = || {
                let ((low, high), (least, most)) = (from.integer_range(), to.integer_range());
                from == Scalar::Bool || least <= low && high <= most
            };
            Ok(if to.is_float() || is_within() { converted } else { self.wrap(to, converted) })
        }
    }

    /// Brings a narrow integer back into its range, after arithmetic on its 32-bit register.
    pub fn wrap(&mut self, scalar: Scalar, value: Operand) -> Operand {
        if !scalar.is_integer() || scalar.bits() >= 32 {
            return value;
        }
        let spare = 32 - scalar.bits();
        if scalar.is_signed_integer() {
            let high = self.builder.binary(BinaryOp::Shl, value, spare);
            self.builder.binary(BinaryOp::Shr, high, spare)
        } else {
            self.builder.binary(BinaryOp::BitAnd, value, u32::MAX >> spare)
        }
    }

    /// A half float as an `f32`.
    pub fn widen(&mut self, half: Scalar, value: Operand) -> Operand {
        let wide = match (half, value.constant()) {
            (Scalar::Bf16, _) => {
                let bits = self.builder.binary(BinaryOp::Shl, value, 16);
                self.builder.bitcast(bits, ir::Scalar::F32)
            }
            (_, Some(constant)) => {
                Constant::from_float(ir::Scalar::F32, f16::from_bits(constant.bits as u16).to_f64())
                    .into()
            }
            _ if self.f16.is_native => self.builder.convert(value, ir::Scalar::F32),
            _ => self.unpack_f16(value),
        };
        self.proportional(wide, value, 1.0)
    }

    fn unpack_f16(&mut self, bits: Operand) -> Operand {
        let pair = self.builder.emit(
            Op::Math(Math::UnpackF16),
            &[bits],
            ir::Type::Vector(ir::Scalar::F32, 2),
        );
        self.builder.extract(pair, 0)
    }

    /// The half float nearest to an `f32`. WGSL's own conversion may round either way, and a
    /// driver may skip it if the value is widened again.
    pub fn round_to(&mut self, half: Scalar, value: Operand) -> Flow<Operand> {
        let rounding = if half == Scalar::F16 { "to_f16_bits" } else { "to_bf16_bits" };
        let bits =
            self.at_depth(0, |lowerer| lowerer.call_std(rounding, &[Scalar::F32], &[value]))?;
        let rounded = self.with_bits(half, bits);
        Ok(self.proportional(rounded, value, 1.0))
    }

    /// The scalar's bits, as the unsigned integer of its width.
    pub fn bits_of(&mut self, scalar: Scalar, value: Operand) -> Operand {
        let unsigned = self.register(scalar.unsigned());
        match (self.register(scalar), value.constant()) {
            (ir::Scalar::F16, Some(constant)) => {
                Constant::from_bits(unsigned, constant.bits).into()
            }
            (ir::Scalar::F16, None) => {
                let pair =
                    [self.widen(scalar, value), Constant::from_bits(ir::Scalar::F32, 0).into()];
                let pair = self.builder.compose(&pair);
                self.builder.emit(Op::Math(Math::PackF16), &[pair], unsigned)
            }
            _ => {
                let bits = self.builder.bitcast(value, unsigned);
                if scalar.is_signed_integer() { self.wrap(scalar.unsigned(), bits) } else { bits }
            }
        }
    }

    /// The scalar that has these bits.
    pub fn with_bits(&mut self, scalar: Scalar, bits: Operand) -> Operand {
        match (self.register(scalar), bits.constant()) {
            (ir::Scalar::F16, Some(constant)) => {
                Constant::from_bits(ir::Scalar::F16, constant.bits).into()
            }
            (ir::Scalar::F16, None) => {
                let wide = self.unpack_f16(bits);
                self.builder.convert(wide, ir::Scalar::F16)
            }
            (register, _) => {
                let value = self.builder.bitcast(bits, register);
                if scalar.is_signed_integer() { self.wrap(scalar, value) } else { value }
            }
        }
    }

    /// The scalar's bytes, the least significant first.
    pub fn bytes_of(&mut self, scalar: Scalar, value: Operand) -> Flow<Value> {
        let bits = self.bits_of(scalar, value);
        let byte = |shift| {
            let low = self.builder.binary(BinaryOp::Shr, bits, shift);
            self.cast(low, scalar.unsigned(), Scalar::U8).map(Value::from)
        };
        (0..scalar.bits()).step_by(8).map(byte).collect::<Flow<Vec<_>>>().map(Value::from)
    }

    pub fn with_bytes(&mut self, scalar: Scalar, bytes: &Value) -> Flow<Value> {
        let mut bits = self.integer_literal(0, scalar.unsigned())?;
        for (byte, shift) in self.parts(bytes)?.iter().zip((0u32..).step_by(8)) {
            let byte = self.cast(self.leaf(byte)?, Scalar::U8, scalar.unsigned())?;
            let placed = self.builder.binary(BinaryOp::Shl, byte, shift);
            bits = self.builder.binary(BinaryOp::BitOr, bits, placed);
        }
        Ok(self.with_bits(scalar, bits).into())
    }

    pub fn float_literal(&mut self, digits: &str, scalar: Scalar) -> Flow<Operand> {
        let (Ok(single), Ok(double)) = (digits.parse::<f32>(), digits.parse::<f64>()) else {
            return self.ill_typed();
        };
        let bits = match scalar {
            Scalar::F16 => f16::from_f64(double).to_bits().into(),
            Scalar::Bf16 => bf16::from_f64(double).to_bits().into(),
            Scalar::F32 => single.to_bits().into(),
            Scalar::F64 => double.to_bits(),
            _ => return self.ill_typed(),
        };
        Ok(Constant::from_bits(self.register(scalar), bits).into())
    }

    pub fn integer_literal(&mut self, value: i128, scalar: Scalar) -> Flow<Operand> {
        if scalar.is_float() {
            return self.float_literal(&value.to_string(), scalar);
        }
        let constant = Constant::from_integer(self.register(scalar), value);
        Ok(self.wrap(scalar, constant.into()))
    }
}

pub fn is_half(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F16 | Scalar::Bf16)
}
