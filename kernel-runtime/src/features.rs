//! Optional abilities of a device.

use std::fmt;
use std::ops::BitOr;

/// A set of optional features that a device supports or a kernel needs.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features(u32);

impl Features {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Subgroup (warp) operations, such as shuffles and ballots.
    pub const SUBGROUPS: Self = Self(1);
    /// Arithmetic on `f16`.
    pub const F16: Self = Self(1 << 1);
    /// Arithmetic on `f64`.
    pub const F64: Self = Self(1 << 2);
    /// Native arithmetic on `u64` and `i64`. Without it, a kernel emulates them with pairs of 32-bit words.
    pub const INT64: Self = Self(1 << 3);
    /// Tensor-core (cooperative matrix) multiplication of 8×8 `f32` matrices, accumulated in `f32`.
    pub const COOPERATIVE_MATRIX_F32_8: Self = Self(1 << 4);
    /// Tensor-core (cooperative matrix) multiplication of 8×8 `f16` matrices, accumulated in `f32`.
    pub const COOPERATIVE_MATRIX_F16_8: Self = Self(1 << 5);
    /// Tensor-core (cooperative matrix) multiplication of 16×16 `f32` matrices, accumulated in `f32`.
    pub const COOPERATIVE_MATRIX_F32_16: Self = Self(1 << 6);
    /// Tensor-core (cooperative matrix) multiplication of 16×16 `f16` matrices, accumulated in `f32`.
    pub const COOPERATIVE_MATRIX_F16_16: Self = Self(1 << 7);
    /// Buffers of 16-bit integers. Without it, a kernel uses atomics to store a single `bf16`, `u16` or `i16`.
    pub const INT16: Self = Self(1 << 8);

    /// The features that are in either set.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether every feature of `other` is in this set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The features of this set that are not in `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(crate) const fn has_matrices(self) -> bool {
        let of_8 = Self::COOPERATIVE_MATRIX_F32_8.union(Self::COOPERATIVE_MATRIX_F16_8);
        let of_16 = Self::COOPERATIVE_MATRIX_F32_16.union(Self::COOPERATIVE_MATRIX_F16_16);
        self.0 & of_8.union(of_16).0 != 0
    }
}

/// In the order of the bits.
const NAMES: [&str; 9] = [
    "SUBGROUPS",
    "F16",
    "F64",
    "INT64",
    "COOPERATIVE_MATRIX_F32_8",
    "COOPERATIVE_MATRIX_F16_8",
    "COOPERATIVE_MATRIX_F32_16",
    "COOPERATIVE_MATRIX_F16_16",
    "INT16",
];

impl BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::NONE {
            return f.pad("NONE");
        }
        let names: Vec<&str> = (0..NAMES.len())
            .filter(|bit| self.contains(Self(1 << bit)))
            .map(|bit| NAMES[bit])
            .collect();
        f.pad(&names.join(" | "))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::Features;

    #[test]
    fn sets_print_by_name() {
        assert_eq!(Features::NONE.to_string(), "NONE");
        let set = Features::COOPERATIVE_MATRIX_F16_16 | Features::F16;
        assert_eq!(set.to_string(), "F16 | COOPERATIVE_MATRIX_F16_16");
    }

    #[test]
    fn containing_means_every_member() {
        assert!(Features::F16.contains(Features::NONE));
        assert!(!Features::F16.contains(Features::F16 | Features::F64));
    }
}
