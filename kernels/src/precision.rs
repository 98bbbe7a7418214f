//! How far an operation may round its inputs.

/// What a matmul or attention may round to be faster, as with PyTorch's
/// `set_float32_matmul_precision`. Sums are `f32` at each level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Precision {
    /// An `f32` input keeps all its bits.
    #[default]
    Highest,
    /// On a GPU's tensor cores, an `f32` input keeps its range and 11 significant bits, as with TF32.
    /// Each term of a sum is then off by at most 2⁻⁹ of itself.
    High,
    /// As [`Precision::High`]. With a [`Quantized`](crate::Quantized) weight, the CPU device also rounds
    /// the rows to 8-bit integers, and a GPU may do that with up to 8 rows. A value is then off by at most 1/254 of the greatest
    /// in its block of 32, and a block that reaches 2¹²⁶ gives NaN.
    Medium,
}
