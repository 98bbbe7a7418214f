//! How the GEMV reads B through a driver: an invocation takes a few columns, and a part of each round.

use kernel_runtime::device;

pub use on_device::{Floats, Int8Dots};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::format::{Format, load4};
    use crate::matmul::loops::factor::accumulate;
    use crate::matmul::loops::gemv::{Team, Weights};
    use crate::quantized::block::{BLOCK, Scales, bytes};
    use crate::tile::{Load, Matrix, Spread};

    /// `TEAMS` teams that are spread through a workgroup of `SIZE`, so that neighbours read neighbouring columns.
    pub struct Interleaved<const SIZE: usize, const TEAMS: usize>;

    impl<const SIZE: usize, const TEAMS: usize> Team for Interleaved<SIZE, TEAMS> {
        const THREADS: usize = SIZE;
        const STAGED: usize = 2048;
        const IS_FOR_CPU: bool = false;

        fn columns<const C: usize>(_: usize, _: usize, _: usize) -> Spread {
            Spread {
                first: group_id().y * TEAMS * C + local_index() % TEAMS * 4,
                run: 4,
                gap: 4 * TEAMS,
            }
        }

        fn sum<const R: usize, const C: usize>(mut own: [[f32; C]; R]) -> ([[f32; C]; R], bool) {
            if TEAMS == SIZE {
                return (own, true);
            }
            // In each round, the upper half of those that remain hands its sums to the lower half.
            workgroup::with_shared(R * C * (SIZE / 2), |handed: &mut [f32]| {
                let place = |i: usize, j: usize, index: usize| {
                    (i * C + j) * (SIZE / 2) + index % (SIZE / 2)
                };
                for half in (1..=(SIZE / TEAMS).ilog2()).map(|round| SIZE >> round) {
                    if (half..2 * half).contains(&local_index()) {
                        #[unroll]
                        for n in 0..R * C {
                            handed[place(n / C, n % C, local_index())] = own[n / C][n % C];
                        }
                    }
                    barrier();
                    if local_index() < half {
                        own = from_fn(|i| {
                            from_fn(|j| own[i][j] + handed[place(i, j, local_index() + half)])
                        });
                    }
                }
            });
            (own, local_index() < TEAMS)
        }

        fn total(len: usize, term: impl Fn(usize) -> Vec2<f32>) -> Vec2<f32> {
            workgroup::sum(
                (local_index()..len).step_by(SIZE).fold(Vec2::ZERO, |sum, k| sum + term(k)),
            )
        }
    }

    /// Any weight, widened to `f32`.
    pub struct Floats<'a, const SIZE: usize, const TEAMS: usize> {
        pub(crate) weight: Matrix<'a>,
    }

    impl<const SIZE: usize, const TEAMS: usize> Weights<4, 4> for Floats<'_, SIZE, TEAMS> {
        type Team = Interleaved<SIZE, TEAMS>;
        // Two blocks each, so that enough loads are under way.
        const ROUND: usize = 8 * SIZE / TEAMS;

        fn add<const R: usize>(
            &self,
            sums: [[f32; 4]; R],
            a: impl Fn(usize, usize) -> [f32; 4],
            columns: Spread,
            [k, depth]: [usize; 2],
        ) -> [[f32; 4]; R] {
            let b = self.weight.select(group_id().z).with_columns(depth);
            let mut sums = sums.map(|row| [Vec4::from_array(row)]);
            #[unroll]
            for j in [0, SIZE / TEAMS].map(|half| half + local_index() / TEAMS % (SIZE / TEAMS)) {
                let block = b.transposed().block([k + 4 * j, columns.first]);
                accumulate(&mut sums, |i| a(i, j), [block]);
            }
            sums.map(|[row]| row.to_array())
        }
    }

    const THREADS: usize = 256;

    /// A weight of 4 or 8 bits with no minima, for one row that is rounded to 8 bits. A team's invocation takes a block.
    pub struct Int8Dots<'a> {
        pub(crate) weight: Matrix<'a>,
    }

    impl Weights<8, 4> for Int8Dots<'_> {
        type Team = Interleaved<THREADS, 8>;
        const ROUND: usize = 4 * THREADS;

        fn add<const R: usize>(
            &self,
            sums: [[f32; 8]; R],
            a: impl Fn(usize, usize) -> [f32; 4],
            columns: Spread,
            [k, depth]: [usize; 2],
        ) -> [[f32; 8]; R] {
            let b = self.weight.select(group_id().z).with_columns(depth);
            let (levels, peak) = round_block(a(0, local_index()).into());
            let dots = |bits: usize, column: usize| {
                let (start, quad) = b.quantized_block([column, k + local_index() / 8 * BLOCK]);
                let mut dots = Vec4::<i32>::ZERO;
                #[unroll]
                for (n, level) in levels.into_iter().enumerate() {
                    let words = b.quantized_words(start, quad, n * bits / 8);
                    dots +=
                        words.map(|word| packed::dot_i8x4(bytes(bits, [word, 0], 4 * n), level));
                }
                let scales = load4(b.vectors, Format::Bf16, 2 * (start + 4 * bits) + quad);
                let scale = |first| Scales { format: b.format, first, second: 0.0 }.at(0);
                dots.as_vec4()
                    * (peak * (1.0 / (127.0 * 128.0)))
                    * b.format.of_scales().widen4(scales).map(scale)
            };
            let both = |bits: usize| [0, 1].map(|half| dots(bits, columns.at(4 * half)));
            let added = if b.format.bits() == 8 { both(8) } else { both(4) };
            from_fn(|i| from_fn(|j| sums[i][j] + added[j / 4][j % 4]))
        }
    }

    /// Eight neighbours each bring four values of a block. All get its bytes, and what 127 stands for.
    fn round_block(own: Vec4<f32>) -> ([u32; 8], f32) {
        workgroup::with_shared(THREADS / 4, |slots: &mut [[u32; 8]]| {
            let (block, place) = (local_index() / 8, local_index() % 8);
            // As integers, magnitudes have the same order, and NaN is the greatest.
            slots[block][place] = own.map(|value| value.abs().to_bits()).max_element();
            barrier();
            let peaks = slots[block];
            let bits = (0..8).fold(1e-30f32.to_bits(), |most, n| peaks[n].max(most));
            let peak = f32::from_bits(bits);
            let levels =
                (own * (127.0 / peak)).map(|level| (level + 12_582_912.0).to_bits() & 0xff);
            slots[THREADS / 8 + block][place] =
                levels.x | levels.y << 8 | levels.z << 16 | levels.w << 24;
            barrier();
            // From 2¹²⁶, a driver may flush the reciprocal to zero.
            (slots[THREADS / 8 + block], if bits < 0x7e80_0000 { peak } else { f32::NAN })
        })
    }
}
