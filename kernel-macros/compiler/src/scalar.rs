//! Rust's scalar types, as a kernel sees them.

/// A scalar type of the source language. `usize` and `isize` have 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    Usize,
    I8,
    I16,
    I32,
    I64,
    Isize,
    F16,
    Bf16,
    F32,
    F64,
}

use Scalar::*;

const NAMES: [(Scalar, &str); 15] = [
    (Bool, "bool"),
    (U8, "u8"),
    (U16, "u16"),
    (U32, "u32"),
    (U64, "u64"),
    (Usize, "usize"),
    (I8, "i8"),
    (I16, "i16"),
    (I32, "i32"),
    (I64, "i64"),
    (Isize, "isize"),
    (F16, "f16"),
    (Bf16, "bf16"),
    (F32, "f32"),
    (F64, "f64"),
];

impl Scalar {
    pub fn from_name(name: &str) -> Option<Self> {
        NAMES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn bits(self) -> u32 {
        match self {
            Bool | U8 | I8 => 8,
            U16 | I16 | F16 | Bf16 => 16,
            U32 | I32 | Usize | Isize | F32 => 32,
            U64 | I64 | F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F16 | Bf16 | F32 | F64)
    }

    pub fn is_integer(self) -> bool {
        self != Bool && !self.is_float()
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64 | Isize)
    }

    /// The unsigned integer of the same width.
    pub fn unsigned(self) -> Self {
        match self {
            Bool | U8 | I8 => U8,
            U16 | I16 | F16 | Bf16 => U16,
            U32 | I32 | F32 => U32,
            U64 | I64 | F64 => U64,
            Usize | Isize => Usize,
        }
    }

    /// The signed integer of the same width.
    pub fn signed(self) -> Self {
        match self.unsigned() {
            U8 => I8,
            U16 => I16,
            U32 => I32,
            U64 => I64,
            _ => Isize,
        }
    }

    /// The least and the greatest value of an integer type.
    pub fn integer_range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed_integer() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }
}
