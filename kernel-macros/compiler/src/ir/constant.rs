//! Scalars that are known at build time.

use half::f16;

use super::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub scalar: Scalar,
    /// Zero above the scalar's width.
    pub bits: u64,
}

impl Constant {
    pub fn from_bits(scalar: Scalar, bits: u64) -> Self {
        Self { scalar, bits: bits & (u64::MAX >> (64 - scalar.bits())) }
    }

    /// Wraps to an integer type, and rounds to a float type.
    pub fn from_integer(scalar: Scalar, value: i128) -> Self {
        match scalar {
            Scalar::F32 => Self::from_bits(scalar, (value as f32).to_bits().into()),
            Scalar::F16 | Scalar::F64 => Self::from_float(scalar, value as f64),
            _ => Self::from_bits(scalar, value as u64),
        }
    }

    /// Rounds to a float type, and truncates to an integer type.
    pub fn from_float(scalar: Scalar, value: f64) -> Self {
        let bits = match scalar {
            Scalar::F16 => f16::from_f64(value).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            Scalar::F64 => value.to_bits(),
            _ => value as i128 as u64,
        };
        Self::from_bits(scalar, bits)
    }

    /// The value of an integer or a `bool`.
    pub fn integer(self) -> i128 {
        match self.scalar {
            Scalar::I32 => (self.bits as i32).into(),
            Scalar::I64 => (self.bits as i64).into(),
            _ => self.bits.into(),
        }
    }

    /// Whether WGSL can state it. A browser refuses an infinity or a NaN, and may take -0 for 0.
    pub fn has_literal(self) -> bool {
        !self.scalar.is_float() || self.float().is_finite() && self.float().to_bits() != 1 << 63
    }

    /// The value of a float.
    pub fn float(self) -> f64 {
        match self.scalar {
            Scalar::F16 => f16::from_bits(self.bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }
}
