//! The types of values.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    U32,
    I32,
    U64,
    I64,
    /// Only in the variant for devices that compute in `f16`.
    F16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    /// Of a 32-bit number, with 2 to 4 lanes. Those of `f16` only move to and from memory.
    Vector(Scalar, u8),
    Matrix(Matrix),
}

/// A square tile that a subgroup holds together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    pub role: Role,
    pub scalar: Scalar,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Left,
    Right,
    Accumulator,
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::F16 => 16,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }
}

impl Type {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) => scalar,
            Self::Matrix(matrix) => matrix.scalar,
        }
    }

    pub fn lanes(self) -> u32 {
        match self {
            Self::Vector(_, lanes) => lanes.into(),
            _ => 1,
        }
    }

    pub fn bytes(self) -> u32 {
        self.scalar().bits() / 8 * self.lanes()
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}
