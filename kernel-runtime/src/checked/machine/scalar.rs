//! Arithmetic on the bits in a slot, which are zero above their type's width.

use std::fmt;

use half::f16;

/// Unused operands are ignored.
pub type Function = fn(u64, u64, u64) -> u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
}

const NAMES: [(Scalar, &str); 8] = [
    (Scalar::Bool, "bool"),
    (Scalar::U32, "u32"),
    (Scalar::I32, "i32"),
    (Scalar::U64, "u64"),
    (Scalar::I64, "i64"),
    (Scalar::F16, "f16"),
    (Scalar::F32, "f32"),
    (Scalar::F64, "f64"),
];

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, known)| *known == name).map(|(scalar, _)| *scalar)
    }

    pub fn float(bytes: usize) -> Self {
        match bytes {
            2 => Self::F16,
            4 => Self::F32,
            _ => Self::F64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The value of a float. That of any other type is 0, which is no NaN.
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F16 => half_of(bits).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            _ => 0.0,
        }
    }

    /// A number, for a message.
    pub fn show(self, bits: u64) -> String {
        match self {
            Self::F16 | Self::F32 => format!("{:?}", self.value(bits) as f32),
            Self::F64 => format!("{:?}", self.value(bits)),
            Self::I32 => (bits as i32).to_string(),
            Self::I64 => (bits as i64).to_string(),
            _ => bits.to_string(),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[*self as usize].1)
    }
}

fn half_of(bits: u64) -> f32 {
    f16::from_bits(bits as u16).to_f32()
}

fn half_bits(value: f32) -> u64 {
    f16::from_f32(value).to_bits().into()
}

/// The operations that all numbers have. `$of` reads a slot.
macro_rules! numbers {
    ($name:ident, $of:expr) => {
        match $name {
            "eq" => |a, b, _| ($of(a) == $of(b)).into(),
            "ne" => |a, b, _| ($of(a) != $of(b)).into(),
            "lt" => |a, b, _| ($of(a) < $of(b)).into(),
            "le" => |a, b, _| ($of(a) <= $of(b)).into(),
            "gt" => |a, b, _| ($of(a) > $of(b)).into(),
            "ge" => |a, b, _| ($of(a) >= $of(b)).into(),
            "to_bool" => |a, _, _| ($of(a) != $of(0)).into(),
            "to_u32" => |a, _, _| ($of(a) as u32).into(),
            "to_i32" => |a, _, _| ($of(a) as i32 as u32).into(),
            "to_u64" => |a, _, _| $of(a) as u64,
            "to_i64" => |a, _, _| $of(a) as i64 as u64,
            "to_f16" => |a, _, _| f16::from_f64($of(a) as f64).to_bits().into(),
            "to_f32" => |a, _, _| ($of(a) as f32).to_bits().into(),
            "to_f64" => |a, _, _| ($of(a) as f64).to_bits(),
            _ => return None,
        }
    };
}

macro_rules! integers {
    ($function:ident, $ty:ty, $unsigned:ty) => {
        #[allow(trivial_numeric_casts, unused_comparisons, clippy::unnecessary_cast)]
        fn $function(name: &str) -> Option<Function> {
            fn of(bits: u64) -> $ty {
                bits as $ty
            }
            fn bits(value: $ty) -> u64 {
                value as $unsigned as u64
            }
            Some(match name {
                "add" => |a, b, _| bits(of(a).wrapping_add(of(b))),
                "sub" => |a, b, _| bits(of(a).wrapping_sub(of(b))),
                "mul" => |a, b, _| bits(of(a).wrapping_mul(of(b))),
                // The machine has ruled out a divisor of zero.
                "div" => |a, b, _| bits(of(a).wrapping_div(of(b))),
                "rem" => |a, b, _| bits(of(a).wrapping_rem(of(b))),
                "bitand" => |a, b, _| a & b,
                "bitor" => |a, b, _| a | b,
                "bitxor" => |a, b, _| a ^ b,
                "shl" => |a, b, _| bits(of(a).wrapping_shl(b as u32)),
                "shr" => |a, b, _| bits(of(a).wrapping_shr(b as u32)),
                "not" => |a, _, _| bits(!of(a)),
                "negate" => |a, _, _| bits(of(a).wrapping_neg()),
                "abs" => |a, _, _| of(a).abs_diff(0) as u64,
                "min" => |a, b, _| bits(of(a).min(of(b))),
                "max" => |a, b, _| bits(of(a).max(of(b))),
                "count_ones" => |a, _, _| a.count_ones().into(),
                "leading_zeros" => |a, _, _| of(a).leading_zeros().into(),
                "trailing_zeros" => |a, _, _| of(a).trailing_zeros().into(),
                "reverse_bits" => |a, _, _| bits(of(a).reverse_bits()),
                _ => numbers!(name, of),
            })
        }
    };
}

macro_rules! floats {
    ($function:ident, $ty:ty, $of:expr, $bits:expr) => {
        #[allow(trivial_numeric_casts, clippy::unnecessary_cast, clippy::redundant_closure_call)]
        fn $function(name: &str) -> Option<Function> {
            fn of(bits: u64) -> $ty {
                $of(bits)
            }
            fn bits(value: $ty) -> u64 {
                $bits(value)
            }
            Some(match name {
                "add" => |a, b, _| bits(of(a) + of(b)),
                "sub" => |a, b, _| bits(of(a) - of(b)),
                "mul" => |a, b, _| bits(of(a) * of(b)),
                "div" => |a, b, _| bits(of(a) / of(b)),
                "mul_add" => |a, b, c| bits(of(a).mul_add(of(b), of(c))),
                "negate" => |a, _, _| bits(-of(a)),
                "abs" => |a, _, _| bits(of(a).abs()),
                "min" => |a, b, _| bits(of(a).min(of(b))),
                "max" => |a, b, _| bits(of(a).max(of(b))),
                "floor" => |a, _, _| bits(of(a).floor()),
                "ceil" => |a, _, _| bits(of(a).ceil()),
                "trunc" => |a, _, _| bits(of(a).trunc()),
                "round_ties_even" => |a, _, _| bits(of(a).round_ties_even()),
                "sqrt" => |a, _, _| bits(of(a).sqrt()),
                "inverse_sqrt" => |a, _, _| bits(of(a).sqrt().recip()),
                "exp" => |a, _, _| bits(of(a).exp()),
                "exp2" => |a, _, _| bits(of(a).exp2()),
                "ln" => |a, _, _| bits(of(a).ln()),
                "log2" => |a, _, _| bits(of(a).log2()),
                // As on GPUs, which go through the logarithm.
                "pow" => |a, b, _| bits(if of(a) < 0.0 { <$ty>::NAN } else { of(a).powf(of(b)) }),
                "sin" => |a, _, _| bits(of(a).sin()),
                "cos" => |a, _, _| bits(of(a).cos()),
                "tan" => |a, _, _| bits(of(a).tan()),
                "tanh" => |a, _, _| bits(of(a).tanh()),
                _ => numbers!(name, of),
            })
        }
    };
}

integers!(of_u32, u32, u32);
integers!(of_i32, i32, u32);
integers!(of_u64, u64, u64);
integers!(of_i64, i64, u64);
floats!(of_f16, f32, half_of, half_bits);
floats!(of_f32, f32, |bits| f32::from_bits(bits as u32), |value: f32| value.to_bits().into());
floats!(of_f64, f64, f64::from_bits, f64::to_bits);

fn dot(a: u64, b: u64, widen: fn(u8) -> i32) -> u64 {
    let pairs = (a as u32).to_le_bytes().into_iter().zip((b as u32).to_le_bytes());
    (pairs.map(|(a, b)| widen(a) * widen(b)).sum::<i32>() as u32).into()
}

/// `scalar` is the type of the first operand.
pub fn function(name: &str, scalar: Scalar) -> Option<Function> {
    match (name, scalar) {
        ("select", _) => Some(|holds, then, otherwise| if holds != 0 { then } else { otherwise }),
        ("not", Scalar::Bool) => Some(|a, _, _| a ^ 1),
        ("dot_u8", _) => Some(|a, b, _| dot(a, b, i32::from)),
        ("dot_i8", _) => Some(|a, b, _| dot(a, b, |byte| (byte as i8).into())),
        ("low_f16", _) => Some(|a, _, _| half_of(a).to_bits().into()),
        ("high_f16", _) => Some(|a, _, _| half_of(a >> 16).to_bits().into()),
        ("pack_f16", _) => Some(|low, high, _| {
            half_bits(f32::from_bits(low as u32)) | half_bits(f32::from_bits(high as u32)) << 16
        }),
        (_, Scalar::Bool | Scalar::U32) => of_u32(name),
        (_, Scalar::I32) => of_i32(name),
        (_, Scalar::U64) => of_u64(name),
        (_, Scalar::I64) => of_i64(name),
        (_, Scalar::F16) => of_f16(name),
        (_, Scalar::F32) => of_f32(name),
        (_, Scalar::F64) => of_f64(name),
    }
}
