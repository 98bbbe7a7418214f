//! Tiles: blocks of a matrix that a workgroup loads, multiplies, maps, reduces and stores together.
//!
//! A kernel says what to compute with [`Tile`]s, and its [`Schedule`] says how: on [`TensorCores`] (cooperative
//! matrices), in [`Registers`] with operands staged in shared memory, or with [`Direct`] loads from the
//! buffers. An operand is any type that implements [`Load`], such as a [`Strided`](kernel_runtime::Strided)
//! view or a [`Matrix`]. The library's own matmul and attention are written with this module.
//!
//! ```
//! use kernels::runtime::prelude::*;
//! use kernels::tile::{Registers, Schedule, Tile};
//!
//! /// 16×16 invocations, each with 4×4 values, make a tile of 64×64.
//! #[kernel(workgroup_size = 256)]
//! fn relu_matmul(a: Strided<f32, 2>, b: Strided<f32, 2>, mut c: StridedMut<f32, 2>) {
//!     let mut tile = Tile::<Registers<16, 16, 16>, 4, 4>::zeros([group_id().y * 64, group_id().x * 64]);
//!     tile.mma(&a, &b);
//!     tile.map(|sum, _| sum.max(0.0)).store(&mut c);
//! }
//! # fn main() {}
//! ```

mod direct;
mod load;
mod matrix;
mod range;
mod registers;
mod schedule;
mod staging;
mod tensor_cores;

use kernel_runtime::device;

pub use direct::Direct;
pub use load::{Block, Load, Window, Words};
pub use matrix::Matrix;
pub(crate) use matrix::describe;
pub use on_device::Tile;
pub use registers::Registers;
pub(crate) use schedule::each_value;
pub use schedule::{Schedule, Spread};
pub use tensor_cores::TensorCores;

#[device]
mod on_device {
    use std::array::from_fn;
    use std::marker::PhantomData;

    use kernel_runtime::prelude::*;

    use super::{Load, Schedule, Window, each_value};

    /// A block of a matrix that a workgroup holds in registers, with `R` rows by `C` columns of `f32` in each
    /// invocation (thread).
    ///
    /// The whole tile has `R * S::Y` rows and `C * S::X` columns. It knows its position in a larger matrix, and
    /// may extend past that matrix's edges. The workgroup must have `S::THREADS` invocations along x, and all
    /// of them must reach each call that multiplies or reduces.
    pub struct Tile<S, const R: usize, const C: usize> {
        /// The values that this invocation holds. [`Tile::rows`] and [`Tile::columns`] give their indices.
        pub values: [[f32; C]; R],
        origin: [usize; 2],
        schedule: PhantomData<S>,
    }

    impl<S: Schedule, const R: usize, const C: usize> Tile<S, R, C> {
        /// The number of rows in the whole tile.
        pub const ROWS: usize = R * S::Y;
        /// The number of columns in the whole tile.
        pub const COLUMNS: usize = C * S::X;

        /// A tile of zeros whose first row and column are `origin`, each a multiple of 4.
        pub fn zeros(origin: [usize; 2]) -> Self {
            const {
                assert!(
                    C.is_multiple_of(S::COLUMN_RUN),
                    "the schedule needs `C` to be a multiple of 4"
                )
            };
            assert!(
                workgroup_size().x == S::THREADS,
                "the schedule needs {} invocations along the workgroup's x axis",
                S::THREADS
            );
            assert!(
                (origin[0] | origin[1]) & 3 == 0,
                "a tile's origin {origin:?} must be multiples of 4"
            );
            Self { values: [[0.0; C]; R], origin, schedule: PhantomData }
        }

        /// Loads the tile of `source` whose first row and column are `origin`, with zeros past the edges of
        /// `source`.
        pub fn load(source: &impl Load, origin: [usize; 2]) -> Self {
            Self::zeros(origin).map(|_, at| source.get(at))
        }

        /// The indices of this invocation's rows in the larger matrix.
        pub fn rows(&self) -> [usize; R] {
            from_fn(|i| S::rows(self.origin[0]).at(i))
        }

        /// The indices of this invocation's columns in the larger matrix.
        pub fn columns(&self) -> [usize; C] {
            from_fn(|j| S::columns(self.origin[1]).at(j))
        }

        /// Accumulates this tile's part of the matmul `a·b`, over all of K.
        pub fn mma(&mut self, a: &impl Load, b: &impl Load) {
            let ([row, column], depth) = (self.origin, a.shape()[1]);
            if depth > 0 {
                let (a, b) = (Window::new(a, [row, 0]), Window::transposed(b, [column, 0]));
                S::mma(&mut self.values, &a, &b, depth);
            }
        }

        /// Accumulates `a·b` like [`Tile::mma`], but operand A is a tile with the same rows as this one. The
        /// column indices of `a` select the rows of `b`.
        pub fn mma_tile<const K: usize>(&mut self, a: &Tile<S, R, K>, b: &impl Load) {
            let b = Window::transposed(b, [self.origin[1], a.origin[1]]);
            S::mma_tile(&mut self.values, a.values, &b);
        }

        /// Makes a tile of `f(value, [row, column])`. It also calls `f` for positions past the larger matrix's
        /// edges.
        #[must_use]
        pub fn map(&self, f: impl Fn(f32, [usize; 2]) -> f32) -> Self {
            let (rows, columns) = (self.rows(), self.columns());
            self.with(from_fn(|i| from_fn(|j| f(self.values[i][j], [rows[i], columns[j]]))))
        }

        /// Makes a tile by applying `f` to each value and the value at the same position in `other`.
        #[must_use]
        pub fn zip(&self, other: &Self, f: impl Fn(f32, f32) -> f32) -> Self {
            self.with(from_fn(|i| from_fn(|j| f(self.values[i][j], other.values[i][j]))))
        }

        /// Makes a tile of `f(value, r)`, where `r` is the element of `each_row` for the value's row.
        #[must_use]
        pub fn map_rows<T: Copy>(&self, each_row: [T; R], f: impl Fn(f32, T) -> f32) -> Self {
            self.with(from_fn(|i| self.values[i].map(|value| f(value, each_row[i]))))
        }

        /// Reduces each of this invocation's rows across the whole tile. The values are combined in any order,
        /// so `combine` must be associative and commutative.
        pub fn reduce_rows(&self, combine: impl Fn(f32, f32) -> f32) -> [f32; R] {
            let own = self.values.map(|row| (1..C).fold(row[0], |all, j| combine(all, row[j])));
            S::across_row(own, combine)
        }

        /// Calls `f` with each of this invocation's values and its `[row, column]`.
        pub fn for_each(&self, f: impl FnMut(f32, [usize; 2])) {
            each_value(self.values, [S::rows(self.origin[0]), S::columns(self.origin[1])], f);
        }

        /// Rounds the values to `T` and stores them in `target`, skipping those that lie outside it.
        pub fn store<T: Float>(&self, target: &mut StridedMut<T, 2>) {
            self.for_each(|value, at| {
                if let Some(place) = target.get_mut(at) {
                    *place = T::from_f32(value);
                }
            });
        }

        fn with(&self, values: [[f32; C]; R]) -> Self {
            Self { values, origin: self.origin, schedule: PhantomData }
        }
    }
}
