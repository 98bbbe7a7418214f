//! The GEMV: for a few rows of A, where reading B is all the work.
//!
//! A workgroup stages the rows in shared memory, a chunk of K at a time, and normalises them on the
//! way if it is asked to. Each *team* of its invocations then takes groups of `C` columns. How B is
//! read, and which team suits that, is up to its [`Weights`].

use kernel_runtime::device;

pub use on_device::{Gemv, SWEEP, Team, Weights, rms_scales};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::format::Values;
    use crate::matmul::loops::epilogue::{Epilogue, MainLoop, Output};
    use crate::matmul::loops::factor::split_depth;
    use crate::tile::{Matrix, Spread};

    /// The values of K in a round that sweeps.
    pub const SWEEP: usize = 8;

    /// A, in the form that a device reads fastest.
    pub trait Rows<const W: usize> {
        /// The values from `[row, k]`, of this workgroup's matrix of `depth` columns.
        fn run(&self, at: [usize; 2], depth: usize) -> [f32; W];
    }

    impl Rows<1> for Values<'_> {
        fn run(&self, [row, k]: [usize; 2], _: usize) -> [f32; 1] {
            [self.get([group_id().z, row, k])]
        }
    }

    impl Rows<4> for Matrix<'_> {
        fn run(&self, at: [usize; 2], depth: usize) -> [f32; 4] {
            self.select(group_id().z).with_columns(depth).four_of_row(at).to_array()
        }
    }

    /// The invocations that divide K among them.
    pub trait Team {
        /// The size of the workgroup.
        const THREADS: usize;
        /// The values of A that it stages at a time.
        const STAGED: usize;
        /// Whether it is for the CPU device.
        const IS_FOR_CPU: bool = true;

        /// The columns of one of this team's `groups`, of `len` in all.
        fn columns<const C: usize>(group: usize, groups: usize, len: usize) -> Spread;

        /// The team's sums, and whether this invocation is the one to store them.
        fn sum<const R: usize, const C: usize>(own: [[f32; C]; R]) -> ([[f32; C]; R], bool);

        /// The sum of `term` over `0..len`, for each invocation of the workgroup.
        fn total(len: usize, term: impl Fn(usize) -> Vec2<f32>) -> Vec2<f32> {
            let mut own = Vec2::ZERO;
            for k in (subgroup::lane()..len).step_by(subgroup::size().min(Self::THREADS)) {
                own += term(k);
            }
            own.map(subgroup::sum)
        }
    }

    /// B, as `[N, K]`.
    pub trait Weights<const C: usize, const W: usize> {
        /// The team that reads it fastest.
        type Team: Team;
        /// The values of K in a round, a power of two.
        const ROUND: usize;
        /// Whether each round goes through all of a team's groups, and not the other way round.
        const SWEEPS: bool = false;

        /// Adds this invocation's terms of the round from `k`, of `depth` in all. `a(i, j)` is the
        /// `j`th run of `W` values from there in row `i`, with zeros past the end.
        fn add<const R: usize>(
            &self,
            sums: [[f32; C]; R],
            a: impl Fn(usize, usize) -> [f32; W],
            columns: Spread,
            k_and_depth: [usize; 2],
        ) -> [[f32; C]; R];
    }

    /// A workgroup takes `R` rows, and each of its teams at most `G` groups of columns.
    pub struct Gemv<A, B, const R: usize, const C: usize, const G: usize, const W: usize> {
        pub(crate) a: A,
        pub(crate) b: B,
        pub(crate) depth: usize,
        pub(crate) split_len: usize,
        pub(crate) groups: usize,
    }

    impl<
        A: Rows<W>,
        B: Weights<C, W>,
        const R: usize,
        const C: usize,
        const G: usize,
        const W: usize,
    > MainLoop for Gemv<A, B, R, C, G, W>
    {
        const THREADS: usize = <B::Team as Team>::THREADS;
        const IS_FOR_CPU: bool = <B::Team as Team>::IS_FOR_CPU;

        fn run<F: Fn(f32, [f32; N]) -> f32, const N: usize>(
            self,
            epilogue: &Epilogue<F, N>,
            output: &mut Output,
        ) {
            let ([rows, len], row) = (output.shape, group_id().x * R);
            let depth = split_depth(self.depth, self.split_len, group_id().z);
            let a = |i: usize, k: usize| self.a.run([(row + i).min(rows - 1), k], depth);
            let (chunk, groups) =
                ((<B::Team as Team>::STAGED / R).max(B::ROUND), self.groups.min(G));
            let columns = |group: usize| <B::Team as Team>::columns::<C>(group, groups, len);
            let mut scales = [[1.0; 2]; R];
            if let Some(eps) = epilogue.eps() {
                scales = from_fn(|i| rms_scales::<B::Team, W>(depth, eps, |k| a(i, k)));
            }

            let (mut sums, runs) = ([[[0.0; C]; R]; G], chunk / W);
            workgroup::with_shared(R * runs, |staged: &mut [[f32; W]]| {
                for first in (0..depth).step_by(chunk) {
                    if first > 0 {
                        barrier();
                    }
                    let rounds = (depth - first).min(chunk).div_ceil(B::ROUND);
                    for step in 0..(rounds * B::ROUND).div_ceil(Self::THREADS * W) {
                        let j = step * Self::THREADS + local_index();
                        let (k, mut values) = (first + j * W, [[0.0; W]; R]);
                        if k < depth {
                            values = from_fn(|i| a(i, k));
                            if epilogue.eps().is_some() {
                                let weights: [f32; W] = from_fn(|n| {
                                    epilogue.norm_weight(if n == 0 {
                                        k
                                    } else {
                                        (k + n).min(depth - 1)
                                    })
                                });
                                values = from_fn(|i| {
                                    from_fn(|n| {
                                        values[i][n] * scales[i][0] * scales[i][1] * weights[n]
                                    })
                                });
                            }
                        }
                        if runs >= Self::THREADS || j < runs {
                            #[unroll]
                            for (i, values) in values.into_iter().enumerate() {
                                staged[i * runs + j % runs] = values;
                            }
                        }
                    }
                    barrier();
                    let start = |round: usize| round % (chunk / B::ROUND) * (B::ROUND / W);
                    let place = |round: usize| [first + start(round) * W, depth];
                    let a =
                        |round: usize, i: usize, j: usize| staged[start(round) + (i * runs + j)];
                    if B::SWEEPS {
                        for round in 0..rounds {
                            let own: [[_; SWEEP]; R] = from_fn(|i| from_fn(|j| a(round, i, j)));
                            each::<G>(groups, |group| {
                                let a = |i: usize, j: usize| own[i][j];
                                sums[group] =
                                    self.b.add(sums[group], a, columns(group), place(round));
                            });
                        }
                    } else {
                        each::<G>(groups, |group| {
                            let mut own = sums[group];
                            for round in 0..rounds {
                                own = self.b.add(
                                    own,
                                    |i, j| a(round, i, j),
                                    columns(group),
                                    place(round),
                                );
                            }
                            sums[group] = own;
                        });
                    }
                }
            });
            each::<G>(groups, |group| {
                let (sums, stores) = <B::Team as Team>::sum(sums[group]);
                if stores {
                    epilogue.store(sums, [Spread::every(row, 1), columns(group)], output);
                }
            });
        }
    }

    /// With one group, the sums stay in registers.
    fn each<const G: usize>(groups: usize, mut f: impl FnMut(usize)) {
        if G == 1 {
            f(0);
        } else {
            for group in 0..groups {
                f(group);
            }
        }
    }

    /// Two factors whose product normalises a row, also if its squares overflow.
    pub fn rms_scales<T: Team, const W: usize>(
        len: usize,
        eps: f32,
        row: impl Fn(usize) -> [f32; W],
    ) -> [f32; 2] {
        const SHIFT: u32 = 80 << 23;
        let squares = |value: f32| {
            let smaller = f32::from_bits(value.abs().to_bits().saturating_sub(SHIFT));
            vec2(value * value, smaller * smaller)
        };
        let means = T::total(len.div_ceil(W), |index| {
            let values = row(index * W);
            (1..W).fold(squares(values[0]), |sum, n| sum + squares(values[n]))
        }) / len as f32;
        match means.x.is_finite() {
            true => [1.0, (means.x + eps).sqrt().recip()],
            false => [f32::from_bits(1.0f32.to_bits() - SHIFT), means.y.sqrt().recip()],
        }
    }
}
