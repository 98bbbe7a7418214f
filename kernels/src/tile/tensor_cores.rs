//! The schedule for a GPU's tensor cores.
//!
//! The subgroups form two columns. Each holds *fragments*, the hardware's own small matrices, whose
//! elements no shader can reach. So the finished sums cross shared memory to the tile's registers.

use kernel_runtime::device;

pub use on_device::TensorCores;

#[device]
mod on_device {
    use std::array::from_fn;
    use std::marker::PhantomData;

    use kernel_runtime::cooperative::{Accumulator, Left, Right};
    use kernel_runtime::prelude::*;

    use crate::tile::load::{Block, Load};
    use crate::tile::range::{Scaling, magnitude, power_of_two};
    use crate::tile::schedule::{Schedule, with_shared_tile};
    use crate::tile::staging::{Stage, staged_loop};

    /// The most rows of sums that cross shared memory at a time.
    const BAND: usize = 64;

    /// A schedule that multiplies on tensor cores (cooperative matrices), in `F`×`F` fragments of `T`.
    ///
    /// It stages `STEP` values of K at a time in shared memory. `T` is `f16` or `f32`, `F` is 16 or 8, and
    /// accumulation uses `f32`.
    ///
    /// With `f16`, an operand keeps 11 significant bits and its whole range: values that do not fit in `f16`
    /// are multiplied in `f32`, which is slower. In [`Tile::mma_tile`](crate::tile::Tile::mma_tile), values of
    /// operand A under 2⁻²⁸ of the largest in their row may be treated as zeros.
    ///
    /// A tile must have 64 or 128 rows. Its number of columns must be at most `16 * F` and a multiple of
    /// `STEP`, which is 32 or 64. The kernel needs the matching `COOPERATIVE_MATRIX` feature, and must store
    /// only after its last barrier.
    pub struct TensorCores<T, const F: usize, const Y: usize, const X: usize, const STEP: usize>(
        PhantomData<T>,
    );

    /// A subgroup's sums, of which a small tile or many subgroups use only some.
    struct Fragments<const F: usize> {
        sums: [[Accumulator<F>; 8]; 4],
        /// What undoes the operands' scales.
        scale: f32,
    }

    impl<T: Float, const F: usize, const DOWN: usize, const ACROSS: usize, const STEP: usize>
        Schedule for TensorCores<T, F, DOWN, ACROSS, STEP>
    {
        const Y: usize = DOWN;
        const X: usize = ACROSS;
        // Sums then cross shared memory in whole vectors.
        const COLUMN_RUN: usize = if 4 * ACROSS <= STEP { 4 } else { 1 };

        // So the invocations of a row are sure to be neighbours in a subgroup.
        fn index() -> usize {
            (subgroup::id() * subgroup::size() + subgroup::lane()) % (DOWN * ACROSS)
        }

        fn mma<const R: usize, const C: usize>(
            sums: &mut [[f32; C]; R],
            a: &impl Load,
            b: &impl Load,
            depth: usize,
        ) {
            let fragments = Self::multiply((sums, [1.0; R]), a, b, depth);
            Self::add((sums, [1.0; R]), fragments);
        }

        fn mma_tile<const R: usize, const C: usize, const K: usize>(
            sums: &mut [[f32; C]; R],
            a: [[f32; K]; R],
            b: &impl Load,
        ) {
            // Each row is scaled so that its greatest value is near the greatest of `f16`.
            let own = a.map(|row| (0..K).fold(0, |peak, j| magnitude(row[j]).max(peak)));
            let peaks = Self::across_subgroup(own, |a, b| a.max(b));
            let exponents = peaks.map(|peak| (14 + 127 - (peak >> 23) as i32).min(126));
            let a = from_fn(|i| a[i].map(|value| value * power_of_two(exponents[i])));
            let unscale = exponents.map(|exponent| power_of_two(-exponent));
            let fragments = with_shared_tile::<Self, R, K, _>(a, |a| {
                Self::multiply((sums, unscale), a, b, K * ACROSS)
            });
            Self::add((sums, unscale), fragments);
        }

        fn across_row<const R: usize>(
            own: [f32; R],
            combine: impl Fn(f32, f32) -> f32,
        ) -> [f32; R] {
            Self::across_subgroup(own, combine)
        }
    }

    impl<T: Float, const F: usize, const DOWN: usize, const ACROSS: usize, const STEP: usize>
        TensorCores<T, F, DOWN, ACROSS, STEP>
    {
        /// AMD's subgroups have 32 lanes or 64. Only Apple's GPUs, with 32, have the smaller matrices.
        const MOST_LANES: usize = 4 * F;

        fn across_subgroup<N: Number, const R: usize>(
            mut own: [N; R],
            combine: impl Fn(N, N) -> N,
        ) -> [N; R] {
            subgroup::require_size(ACROSS, Self::MOST_LANES);
            #[unroll]
            for bit in 0..ACROSS.ilog2() {
                own = own.map(|value| combine(value, subgroup::shuffle_xor(value, 1 << bit)));
            }
            own
        }

        /// Calls `f` with the index of each row of this subgroup's fragments, of a tile of `rows`.
        /// It also gets the first row of the tile that any subgroup has at that index, and this one's.
        fn each_row(rows: usize, mut f: impl FnMut(usize, usize, usize)) {
            let height = DOWN * ACROSS / 2 / subgroup::size() * F;
            #[unroll]
            for i in 0..rows / (DOWN * ACROSS / 2 / Self::MOST_LANES * F) {
                if i * height < rows {
                    f(i, i * height, (i * height / F + subgroup::id() / 2) % (rows / F) * F);
                }
            }
        }

        /// The first column of this subgroup's fragment `j`.
        fn column(j: usize) -> usize {
            (2 * j + subgroup::id() % 2) * F
        }

        /// The terms that have an outlier go straight to `sums`, times their row's factor.
        fn multiply<const R: usize, const C: usize>(
            (sums, factors): (&mut [[f32; C]; R], [f32; R]),
            a: &impl Load,
            b: &impl Load,
            depth: usize,
        ) -> Fragments<F> {
            const {
                assert!(R * DOWN == 64 || R * DOWN == 128, "`TensorCores` needs 64 or 128 rows");
                assert!(STEP == 32 || STEP == 64, "`TensorCores` needs a `STEP` of 32 or 64");
                assert!(
                    (C * ACROSS).is_multiple_of(STEP),
                    "`TensorCores` needs `C * X` to be a multiple of `STEP`"
                );
                assert!(C * ACROSS <= 16 * F, "`TensorCores` needs `C * X <= 16 * F`");
                assert!(2 * R <= ACROSS, "`TensorCores` needs `2 * R <= X`");
                assert!(
                    ACROSS <= STEP && DOWN * ACROSS <= 512,
                    "`TensorCores` needs `X <= STEP` and `Y * X <= 512`"
                );
                assert!(
                    DOWN.is_power_of_two() && ACROSS.is_power_of_two() && DOWN <= BAND,
                    "`TensorCores` needs `Y` and `X` to be powers of two, and `Y <= 64`"
                );
            };
            let mut fragments = [[Accumulator::<F>::zero(); 8]; 4];
            subgroup::require_size(DOWN * ACROSS / 2 / (BAND / F), Self::MOST_LANES);
            let (rows, columns) = (R * DOWN, C * ACROSS);
            let ranges = Scaling::of::<T>(a, b);
            let is_checked = ranges[0].is_checked;
            // A bit for each step that has an outlier. Steps far apart share one.
            let marks: &mut [AtomicU32; 8] = shared();
            if is_checked {
                if Self::index() < 8 {
                    marks[Self::index()].store(0, Ordering::Relaxed);
                }
                barrier();
            }

            // Sixteen bytes after each row keep the rows in different banks.
            let stride = STEP + if T::MAX.to_f32() == f32::MAX { 4 } else { 8 };
            let put =
                |memory: &mut [T], [operand, step]: [usize; 2], at: [usize; 2], block: Block| {
                    let block = ranges[operand].fit(block, || {
                        marks[step / 32 % 8].fetch_or(1 << (step % 32), Ordering::Relaxed);
                    });
                    #[unroll]
                    for i in 0..16 {
                        let start = (operand * rows + at[0]) * stride + at[1] / 4 * 4;
                        memory[start + (i / 4 * stride + i % 4)] =
                            native::narrow(block[i / 4][i % 4]);
                    }
                };
            let stage = Stage { rows: [rows, columns], step: STEP, run: 8 };
            workgroup::with_shared((rows + columns) * stride, |memory: &mut [T]| {
                staged_loop::<Self, _>(stage, memory, (a, b, depth), put, |memory| {
                    #[unroll]
                    for k in (0..STEP).step_by(F) {
                        let rights: [Option<Right<T, F>>; 8] = from_fn(|j| {
                            let start =
                                Self::column(0) * stride + ((rows + 2 * j * F) * stride + k);
                            if 2 * j * F < columns {
                                Some(Right::load_transposed(&memory[start..], stride))
                            } else {
                                None
                            }
                        });
                        Self::each_row(rows, |i, _, row| {
                            let left = Left::load(&memory[row * stride + k..], stride);
                            #[unroll]
                            for j in 0..columns / (2 * F) {
                                if let Some(right) = rights[j] {
                                    fragments[i][j] = fragments[i][j].add_product(left, right);
                                }
                            }
                        });
                    }
                });
            });

            if is_checked {
                for step in 0..depth.div_ceil(STEP) {
                    if marks[step / 32 % 8].load(Ordering::Relaxed) >> (step % 32) & 1 == 1 {
                        for k in step * STEP..depth.min((step + 1) * STEP) {
                            Self::add_outliers((sums, factors), (a, b, k), ranges);
                        }
                    }
                }
            }
            Fragments {
                sums: fragments,
                scale: power_of_two(-ranges[0].exponent - ranges[1].exponent),
            }
        }

        fn add_outliers<const R: usize, const C: usize>(
            (sums, mut factors): (&mut [[f32; C]; R], [f32; R]),
            (a, b, k): (&impl Load, &impl Load, usize),
            ranges: [Scaling; 2],
        ) {
            // Loops that rotate their arrays keep this rare path short, and the arrays in registers.
            let mut rights = [0.0; C];
            for j in 0..C {
                let next = b.get([Self::columns(0).at(j), k]);
                rights = from_fn(|j| if j + 1 < C { rights[j + 1] } else { next });
            }
            let are_outliers = rights.map(|value| ranges[1].is_outlier(value));
            for i in 0..R {
                let left = a.get([Self::rows(0).at(i), k]);
                let is_missing = |j: usize| ranges[0].is_outlier(left) | are_outliers[j];
                let row = from_fn(|j| {
                    sums[0][j] + if is_missing(j) { left * factors[0] * rights[j] } else { 0.0 }
                });
                *sums = from_fn(|i| if i + 1 < R { sums[i + 1] } else { row });
                factors = from_fn(|i| factors[(i + 1) % R]);
            }
        }

        /// Moves the fragments through shared memory, a band of rows by `STEP` columns at a time.
        fn add<const R: usize, const C: usize>(
            (sums, factors): (&mut [[f32; C]; R], [f32; R]),
            fragments: Fragments<F>,
        ) {
            let (stride, count) = (STEP + 8, STEP / (2 * F));
            let own = Self::rows(0).first * stride + Self::columns(0).first;
            workgroup::with_shared(BAND * stride, |memory: &mut [f32]| {
                #[unroll]
                for band in 0..R * DOWN / BAND {
                    #[unroll]
                    for strip in 0..C * ACROSS / STEP {
                        if band + strip > 0 {
                            barrier();
                        }
                        Self::each_row(R * DOWN, |i, top, row| {
                            if top / BAND == band {
                                #[unroll]
                                for j in 0..count {
                                    let place =
                                        &mut memory[row % BAND * stride + Self::column(j)..];
                                    fragments.sums[i][strip * count + j].store(place, stride);
                                }
                            }
                        });
                        barrier();
                        #[unroll]
                        for i in 0..BAND / DOWN {
                            #[unroll]
                            for j in 0..STEP / ACROSS {
                                let (row, column) =
                                    (band * (BAND / DOWN) + i, strip * (STEP / ACROSS) + j);
                                let value = memory
                                    [own + (i * DOWN * stride + Self::columns(0).offset(j))]
                                    * factors[row];
                                sums[row][column] += value * fragments.scale;
                            }
                        }
                    }
                }
            });
        }
    }
}
