//! A kernel's view of its row. The grid has `inner` along x, `outer` along y, and parts along z.

use kernel_runtime::prelude::*;

pub use on_device::{Column, Input, Pass, Row, Strides, rank, scaled};

/// The size of a workgroup that holds several teams.
#[device]
pub const SHARED_GROUP: usize = 64;

/// With elements of so many values, a subgroup's lanes go through each together. The CPU device then
/// checks bounds and options once for all of them.
#[device]
pub const RUN: usize = 64;

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use super::{RUN, SHARED_GROUP};
    use crate::dtype::DType;
    use crate::group::{group_reduce, lanes_in};

    #[derive(Clone, Copy)]
    pub struct Strides {
        pub outer: usize,
        pub inner: usize,
        /// Along a row.
        pub step: usize,
    }

    /// A tensor that is read by rows, `W` values at a time.
    #[derive(Clone, Copy)]
    pub struct Input<'a, T, const W: usize> {
        pub data: &'a [[T; W]],
        pub strides: Strides,
    }

    /// One launch.
    pub struct Pass<'a> {
        pub inner: usize,
        pub len: usize,
        pub part_len: usize,
        pub parts: usize,
        /// With several parts, the reduction that this launch computes. The earlier are stored.
        pub stage: usize,
        /// Of a result with the shape of the inputs.
        pub output: Strides,
        /// The result of each part, for each stage.
        pub partials: &'a mut [u32],
    }

    /// A place in a row: one `lane` of one of the buffer's elements, which hold `W` values each.
    #[derive(Clone, Copy)]
    pub struct Column {
        pub index: usize,
        element: usize,
        lane: usize,
        /// Whether this is the second pass over the row, in which memory would be idle.
        prefetches: bool,
    }

    /// One tensor's values in the row.
    #[derive(Clone, Copy)]
    pub struct Line<'a, T, const W: usize> {
        data: &'a [[T; W]],
        start: usize,
        step: usize,
        /// The distance to the next row, unless all share one.
        next: Option<usize>,
    }

    impl<T: Element, const W: usize> Line<'_, T, W> {
        pub fn get(self, column: Column) -> T {
            let index = self.start + column.element * self.step;
            if W == RUN {
                if column.prefetches
                    && let Some(next) = self.next
                {
                    native::prefetch(
                        &self.data[(index + next / W).min(self.data.len() - 1)],
                        column.lane,
                    );
                }
                return self.data[index][column.lane];
            }
            let values = self.data[index];
            values[column.lane]
        }
    }

    impl<T: Float, const W: usize> Line<'_, T, W> {
        pub fn at(self, column: Column) -> f32 {
            self.get(column).to_f32()
        }

        pub fn at_index(self, index: usize) -> f32 {
            if W == RUN {
                return self.data[self.start + index / W][index % W].to_f32();
            }
            // A whole element, so that the buffer is one of vectors.
            let values = self.data[self.start + index / W * self.step].map(T::to_f32);
            (1..W)
                .fold(values[0], |value, lane| if index % W == lane { values[lane] } else { value })
        }
    }

    /// The row of a team, which is a workgroup of `SIZE`. If that is 1, the team is one invocation
    /// or, with `SUBGROUPS`, one subgroup.
    pub struct Row<'a, const SIZE: usize, const SUBGROUPS: bool, const W: usize> {
        pass: Pass<'a>,
        /// The reductions so far.
        stage: usize,
    }

    impl<'a, const SIZE: usize, const SUBGROUPS: bool, const W: usize> Row<'a, SIZE, SUBGROUPS, W> {
        pub fn new(pass: Pass<'a>) -> Self {
            Self { pass, stage: 0 }
        }

        pub fn len(&self) -> usize {
            self.pass.len
        }

        /// The row's place in a result with one value for each.
        pub fn index(&self) -> usize {
            group_id().y * self.pass.inner + self.inner()
        }

        pub fn line<'b, T: Element>(&self, x: Input<'b, T, W>) -> Line<'b, T, W> {
            Line {
                data: x.data,
                start: self.start(x.strides),
                step: x.strides.step,
                next: Some(x.strides.inner),
            }
        }

        /// A vector that all rows share. Its start is then known to be the same in all lanes.
        pub fn common<'b, T: Float>(&self, x: Input<'b, T, W>) -> Line<'b, T, W> {
            Line { data: x.data, start: 0, step: x.strides.step, next: None }
        }

        pub fn sum(&mut self, term: impl Fn(Column) -> f32) -> f32 {
            f32::from_bits(self.reduce(|column| term(column).to_bits(), add, add_in_subgroup))
        }

        /// It is finite if the values are, even if their sum is not.
        pub fn mean(&mut self, value: impl Fn(Column) -> f32) -> f32 {
            self.rescaling::<false, true>(value, 0.0)
        }

        /// `√(mean(value²) + eps)`, even if the squares are too large or too small for an `f32`.
        pub fn root_mean_square(&mut self, value: impl Fn(Column) -> f32, eps: f32) -> f32 {
            self.rescaling::<true, true>(value, eps)
        }

        /// The L2 norm, for such values too.
        pub fn norm(&mut self, value: impl Fn(Column) -> f32) -> f32 {
            self.rescaling::<true, false>(value, 0.0)
        }

        /// It is NaN if a value is.
        pub fn max(&mut self, value: impl Fn(Column) -> f32) -> f32 {
            let top = self.max_integer(|column| rank(value(column)));
            f32::from_bits(if top < ZERO { ZERO | (ZERO - top) } else { top - ZERO })
        }

        pub fn max_integer(&mut self, value: impl Fn(Column) -> u32) -> u32 {
            self.reduce(value, u32::max, subgroup::max)
        }

        /// Writes a value for each column.
        pub fn write<T: Float>(&self, y: &mut [[T; W]], value: impl Fn(Column) -> f32) {
            if self.is_done() {
                let (start, step) = (self.start(self.pass.output), self.pass.output.step);
                if W == RUN {
                    return self.for_each_in_runs(|column| {
                        y[start + column.element][column.lane] = T::from_f32(value(column))
                    });
                }
                self.for_each(|columns| {
                    let values = columns.map(|column| T::from_f32(value(column)));
                    if self.exists() {
                        y[start + columns[0].element * step] = values;
                    }
                });
            }
        }

        /// Whether its team has all of it.
        pub fn is_whole(&self) -> bool {
            self.pass.parts == 1
        }

        /// [`Self::write`] and [`Self::sum`] in one pass, for a whole row in runs.
        pub fn write_and_sum<T: Float>(
            &self,
            y: &mut [[T; W]],
            term: impl Fn(Column) -> f32,
        ) -> f32 {
            let (start, mut sum) = (self.start(self.pass.output), 0.0);
            self.for_each_in_runs(|column| {
                let value = term(column);
                (y[start + column.element][column.lane], sum) = (T::from_f32(value), sum + value);
            });
            subgroup::sum(sum)
        }

        /// Multiplies what that wrote.
        pub fn scale<T: Float>(&self, y: &mut [[T; W]], factor: f32) {
            let start = self.start(self.pass.output);
            self.for_each_in_runs(|column| {
                y[start + column.element][column.lane] *= T::from_f32(factor)
            });
        }

        /// Writes one value for the row.
        pub fn give<R: Copy>(&self, results: &mut [R], value: R) {
            if self.is_done() && self.leads() && group_id().z == 0 {
                results[self.index()] = value;
            }
        }

        /// Reduces words, of which 0 changes nothing. `in_subgroup` does the same to a subgroup's.
        pub fn reduce(
            &mut self,
            word: impl Fn(Column) -> u32,
            combine: impl Fn(u32, u32) -> u32,
            in_subgroup: impl Fn(u32) -> u32,
        ) -> u32 {
            let all = Self::across(
                self.own_share(word, |_, stored| stored, &combine),
                &combine,
                in_subgroup,
            );
            self.end_stage(all);
            all
        }

        /// Sums the values or their `SQUARES`. If that leaves the range of `f32`, which is rare, it
        /// sums them again times a power of two. A part stores its own mean or root, which is in range.
        fn rescaling<const SQUARES: bool, const AVERAGES: bool>(
            &mut self,
            value: impl Fn(Column) -> f32,
            eps: f32,
        ) -> f32 {
            let Pass { len, part_len, parts, stage: current, .. } = self.pass;
            let weight = |part: usize| match AVERAGES {
                true => (len - part * part_len).min(part_len) as f32,
                false => 1.0,
            };
            let reads_values = parts == 1 || self.stage == current;
            let count = if reads_values || !AVERAGES { weight(group_id().z) } else { len as f32 };
            let eps = if reads_values { eps } else { 0.0 };
            let power = |x: f32| if SQUARES { x * x } else { x };
            let total = |own: u32| f32::from_bits(Self::across(own, add, add_in_subgroup));

            let plain = total(self.own_share(
                |column| power(value(column)).to_bits(),
                |part, stored| (power(f32::from_bits(stored)) * weight(part)).to_bits(),
                add,
            ));
            let is_lost = !plain.is_finite() || SQUARES && plain < (LEAST_EXACT - eps) * count;
            let (unit, back) = if plain.is_finite() { (UP, DOWN) } else { (DOWN, UP) };
            let mut own = 0;
            if is_lost {
                own = self.own_share(
                    |column| power(scaled(value(column), unit)).to_bits(),
                    |part, stored| {
                        (power(scaled(f32::from_bits(stored), unit)) * weight(part)).to_bits()
                    },
                    add,
                );
            }
            // All must take part in this, and they cannot be shown to agree on `is_lost`.
            let again = total(own);

            let finish =
                |sum: f32, eps: f32| if SQUARES { (sum / count + eps).sqrt() } else { sum / count };
            let mut result = finish(plain, eps);
            if is_lost {
                let rescaled = finish(again, scaled(scaled(eps, unit), unit));
                // Unlike a mean, a norm can be infinite.
                result = if AVERAGES { scaled(rescaled, back) } else { rescaled * back };
            }
            self.end_stage(result.to_bits());
            result
        }

        /// Combines this invocation's share of the columns or, in a later launch, of the parts' results.
        fn own_share(
            &self,
            word: impl Fn(Column) -> u32,
            of_part: impl Fn(usize, u32) -> u32,
            combine: impl Fn(u32, u32) -> u32,
        ) -> u32 {
            let Pass { parts, stage: current, .. } = self.pass;
            let mut own = 0;
            if parts == 1 || self.stage == current {
                // Two results take turns, so that a round need not wait for the last.
                let mut other = 0;
                let mut add = |next: u32| (own, other) = (other, combine(own, next));
                if W == RUN {
                    self.for_each_in_runs(|column| add(word(column)));
                } else {
                    self.for_each(|columns| {
                        let words = columns.map(&word);
                        add((1..W).fold(words[0], |all, lane| combine(all, words[lane])));
                    });
                }
                own = combine(own, other);
            } else if self.stage < current {
                for part in (self.member()..parts).step_by(Self::members()) {
                    own = combine(own, of_part(part, self.pass.partials[self.slot(part)]));
                }
            }
            own
        }

        /// Stores the team's result, if it is that of a part.
        fn end_stage(&mut self, all: u32) {
            if self.pass.parts > 1 && self.stage == self.pass.stage && self.leads() {
                let slot = self.slot(group_id().z);
                self.pass.partials[slot] = all;
            }
            self.stage += 1;
        }

        fn slot(&self, part: usize) -> usize {
            let rows = self.pass.inner * group_count().y;
            (self.stage * self.pass.parts + part) * rows + self.index()
        }

        /// Combines the team's words.
        fn across(
            own: u32,
            combine: impl Fn(u32, u32) -> u32,
            in_subgroup: impl Fn(u32) -> u32,
        ) -> u32 {
            match SIZE == 1 && SUBGROUPS {
                true => in_subgroup(own),
                false => group_reduce::<u32, SIZE, SUBGROUPS>(own, in_subgroup, combine),
            }
        }

        /// Visits this invocation's share of its team's part.
        fn for_each(&self, mut visit: impl FnMut([Column; W])) {
            let columns = |element| {
                from_fn(|lane| Column {
                    index: element * W + lane,
                    element,
                    lane,
                    prefetches: false,
                })
            };
            let [mut first, end] = self.elements();
            // On a CPU, the rounds that all members take need no masks.
            if SIZE == 1 && SUBGROUPS && W == 1 {
                for _ in 0..(end - first) / Self::members() {
                    visit(columns(first + self.member()));
                    first += Self::members();
                }
            }
            for element in (first + self.member()..end).step_by(Self::members()) {
                visit(columns(element));
            }
        }

        fn for_each_in_runs(&self, mut visit: impl FnMut(Column)) {
            let ([first, end], prefetches) = (self.elements(), self.stage == 1);
            for element in first..end {
                for step in 0..RUN / Self::members() {
                    let lane = step * Self::members() + self.member();
                    visit(Column { index: element * W + lane, element, lane, prefetches });
                }
            }
        }

        /// The start and the end of its team's part.
        fn elements(&self) -> [usize; 2] {
            let start = group_id().z * self.pass.part_len;
            let len = if SUBGROUPS && !self.exists() { 0 } else { self.pass.len - start };
            [start / W, (start + len.min(self.pass.part_len)) / W]
        }

        fn is_done(&self) -> bool {
            self.pass.parts == 1 || self.pass.stage >= self.stage
        }

        fn start(&self, strides: Strides) -> usize {
            (group_id().y * strides.outer + self.inner() * strides.inner) / W
        }

        /// Teams past the last row repeat it, and write nothing.
        fn inner(&self) -> usize {
            if SIZE == 1 { Self::team().min(self.pass.inner - 1) } else { Self::team() }
        }

        fn exists(&self) -> bool {
            SIZE > 1 || Self::team() < self.pass.inner
        }

        fn team() -> usize {
            match (SIZE, SUBGROUPS) {
                (1, false) => global_id().x,
                (1, true) => group_id().x * subgroup::count() + subgroup::id(),
                _ => group_id().x,
            }
        }

        fn members() -> usize {
            if SIZE == 1 && SUBGROUPS { lanes_in(SHARED_GROUP) } else { SIZE }
        }

        fn member(&self) -> usize {
            match (SIZE, SUBGROUPS) {
                (1, false) => 0,
                (1, true) => subgroup::lane(),
                _ => local_index(),
            }
        }

        fn leads(&self) -> bool {
            self.exists() && self.member() == 0
        }
    }

    /// In a mean below this, a square that was flushed to zero could have mattered.
    const LEAST_EXACT: f32 = 1e-28;

    /// 2⁸⁴, which brings the square of any normal number into range, and the sum of 2³² of those.
    const UP: f32 = 1.934_281_3e25;
    const DOWN: f32 = 1.0 / UP;

    fn add(a: u32, b: u32) -> u32 {
        (f32::from_bits(a) + f32::from_bits(b)).to_bits()
    }

    fn add_in_subgroup(own: u32) -> u32 {
        subgroup::sum(f32::from_bits(own)).to_bits()
    }

    /// `x · factor`, but finite if `x` is. The test also keeps a driver from moving the factor out
    /// of a sum or a square.
    pub fn scaled(x: f32, factor: f32) -> f32 {
        let product = native::min(native::max(x * factor, f32::MIN), f32::MAX);
        if x.is_finite() { product } else { x }
    }

    /// The rank of both zeros.
    const ZERO: u32 = 1 << 31;

    /// An integer that orders floats as PyTorch's `argmax` does, with NaN on top.
    pub fn rank(value: f32) -> u32 {
        DType::F32.rank(value.to_bits())
    }
}
