//! Cooperative matrices: square tiles that a subgroup multiplies on tensor cores, like CUDA's `wmma` fragments.
//!
//! Tiles are 8×8 or 16×16. The operands are `f32` or `f16`, and the accumulator is `f32`. A kernel needs
//! the matching `COOPERATIVE_MATRIX` constant of [`Features`](crate::Features), which no browser has.
//!
//! A whole subgroup must reach each operation, with the same slice and stride. The slice is part
//! of a buffer of scalars, or of a one-dimensional shared array. A tile that does not fit in it
//! loads as zeros, and is not stored.
//!
//! Each row of a tile must start at a multiple of 16 bytes, which is 4 `f32`s or 8 `f16`s. So each offset and stride
//! must either be written as such a multiple, as `i * 8` is, or come from the kernel's parameters and buffer lengths.
//! The compiler rejects any other, and a launch checks those arguments and the start of each view. The workgroup's
//! size along x must be a multiple of the device's largest subgroup size, and 64 suits every GPU with tensor cores.
//!
//! A kernel that uses these tiles may access its writable buffers only after its last barrier, and may
//! not use atomics on them. The compiler checks this, because Vulkan would reject the shader. To store a
//! single 16-bit number in such a buffer, the kernel needs [`Features::INT16`](crate::Features::INT16).

use std::array::from_fn;

use kernel_macros::builtin;

use crate::Float;

/// A tile of the left operand, A, of a matrix multiplication.
#[builtin(Matrix<0, T, N>)]
#[derive(Clone, Copy, Debug)]
pub struct Left<T, const N: usize>([[T; N]; N]);

/// A tile of the right operand, B, of a matrix multiplication.
#[builtin(Matrix<1, T, N>)]
#[derive(Clone, Copy, Debug)]
pub struct Right<T, const N: usize>([[T; N]; N]);

/// An `f32` tile that accumulates the results of matrix multiplications.
#[builtin(Matrix<2, f32, N>)]
#[derive(Clone, Copy, Debug)]
pub struct Accumulator<const N: usize>([[f32; N]; N]);

fn fits(size: usize, length: usize, stride: usize) -> bool {
    stride.saturating_mul(size.saturating_sub(1)).saturating_add(size) <= length
}

fn load<T: Float, const N: usize>(source: &[T], stride: usize, by_rows: bool) -> [[T; N]; N] {
    let element = |row, column| match (fits(N, source.len(), stride), by_rows) {
        (false, _) => T::ZERO,
        (true, true) => source[row * stride + column],
        (true, false) => source[column * stride + row],
    };
    from_fn(|row| from_fn(|column| element(row, column)))
}

macro_rules! loads {
    ($element:ty) => {
        /// Loads a tile whose rows start `stride` elements apart.
        #[must_use]
        pub fn load(source: &[$element], stride: usize) -> Self {
            Self(load(source, stride, true))
        }

        /// Loads a tile whose columns start `stride` elements apart.
        #[must_use]
        pub fn load_transposed(source: &[$element], stride: usize) -> Self {
            Self(load(source, stride, false))
        }
    };
}

impl<T: Float, const N: usize> Left<T, N> {
    loads!(T);
}

impl<T: Float, const N: usize> Right<T, N> {
    loads!(T);
}

impl<const N: usize> Accumulator<N> {
    loads!(f32);

    /// A tile of zeros.
    #[must_use]
    pub fn zero() -> Self {
        Self([[0.0; N]; N])
    }

    /// Returns `self + left · right`, a matrix multiply-accumulate (MMA).
    #[must_use]
    pub fn add_product<T: Float>(self, left: Left<T, N>, right: Right<T, N>) -> Self {
        let product = |row: usize, column: usize| {
            (0..N).map(move |k| left.0[row][k].to_f32() * right.0[k][column].to_f32())
        };
        Self(from_fn(|row| {
            from_fn(|column| self.0[row][column] + product(row, column).sum::<f32>())
        }))
    }

    /// Stores the tile with its rows `stride` elements apart.
    pub fn store(self, target: &mut [f32], stride: usize) {
        if fits(N, target.len(), stride) {
            for (index, row) in self.0.iter().enumerate() {
                target[index * stride..][..N].copy_from_slice(row);
            }
        }
    }
}
