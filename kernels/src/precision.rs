//! How far an operation may round its inputs.

/// How much a matmul, a convolution or attention may round its inputs to run faster.
///
/// It works like PyTorch's `set_float32_matmul_precision`. Accumulation uses `f32` at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Precision {
    /// `f32` inputs are not rounded.
    #[default]
    Highest,
    /// A GPU may round `f32` inputs for its tensor cores (cooperative matrices). As with TF32, they keep their
    /// range and 11 significant bits. Each term of a dot product then has a relative error of at most 2⁻⁹.
    High,
    /// Allows what [`Precision::High`] does, and also 8-bit activations with a [`Quantized`](crate::Quantized)
    /// weight.
    ///
    /// The CPU device rounds any number of input rows to 8-bit integers, and a GPU may do so for up to 8 rows.
    /// The error of a value is then at most 1/254 of the largest magnitude in its block of 32, and a block that
    /// reaches 2¹²⁶ gives NaN.
    Medium,
}
