//! Which keys a row sees, with what scores, and where its result goes.

use kernel_runtime::device;

pub use on_device::{Problem, Results, Row, Scores, Sequences, Span, normaliser, weight};

#[device]
mod on_device {
    use std::f32::consts::LOG2_E;

    use kernel_runtime::prelude::*;

    use crate::format::Sink;

    #[derive(Clone, Copy)]
    pub struct Span {
        pub first: usize,
        pub len: usize,
    }

    /// The sizes of a call, and the part of it that a launch takes.
    #[derive(Clone, Copy)]
    pub struct Problem {
        pub key_heads: usize,
        /// The query heads for each key head.
        #[specialize]
        pub group: usize,
        pub queries: usize,
        /// The most that a sequence has.
        pub keys: usize,
        pub value_dim: usize,
        pub is_causal: bool,
        /// The most keys that a query sees.
        pub window: usize,
        /// The launch's key heads, counted through all batches.
        pub heads: Span,
        /// Its rows, or the keys whose gradients it computes.
        pub lines: Span,
        pub slices: usize,
        /// The split at the grid's start, and the length of each. They divide what one workgroup meets.
        pub first_split: usize,
        pub split_len: usize,
    }

    impl Problem {
        pub fn rows(self) -> usize {
            self.queries * self.group
        }

        /// This workgroup's key head, counted through all batches.
        pub fn head(self) -> usize {
            self.heads.first + group_id().y
        }

        /// Its batch, and its key head in that.
        pub fn place(self) -> [usize; 2] {
            [self.head() / self.key_heads, self.head() % self.key_heads]
        }

        /// The index in `[batch, heads, seq]` of one of its rows.
        pub fn result(self, row: usize) -> usize {
            (self.head() * self.group + row % self.group) * self.queries + row / self.group
        }

        /// The end of the keys that a row sees, of a sequence of `length`.
        pub fn end(self, row: usize, length: usize) -> usize {
            let later = self.queries - 1 - row.min(self.rows() - 1) / self.group;
            length.saturating_sub(if self.is_causal { later } else { 0 })
        }

        /// The start and the end of the keys that any row from `first` to `last` sees.
        pub fn keys_seen(self, [first, last]: [usize; 2], length: usize) -> [usize; 2] {
            [self.end(first, length).saturating_sub(self.window), self.end(last, length)]
        }

        pub fn split(self) -> usize {
            self.first_split + group_id().z / self.slices
        }

        pub fn slice(self) -> usize {
            group_id().z % self.slices
        }

        /// This workgroup's split of a range.
        pub fn split_of(self, [start, end]: [usize; 2]) -> [usize; 2] {
            let start = start + (self.split() * self.split_len).min(end - start);
            [start, start + self.split_len.min(end - start)]
        }
    }

    /// What a row's scores depend on.
    #[derive(Clone, Copy)]
    pub struct Row {
        /// That of the keys that it sees.
        pub end: u32,
        /// The mask's element for its first key.
        pub mask: u32,
    }

    impl Row {
        pub fn end(self) -> usize {
            self.end as usize
        }
    }

    pub struct Scores<'a> {
        pub problem: Problem,
        pub scale: f32,
        #[specialize]
        pub soft_cap: Option<f32>,
        #[specialize]
        pub mask: Option<&'a [u32]>,
        /// If so the mask's elements are bytes, and otherwise `f32`s.
        pub mask_is_boolean: bool,
        pub mask_first: usize,
        pub mask_strides: [usize; 4],
    }

    impl Scores<'_> {
        /// Past the last row, that one is taken again.
        pub fn row(&self, row: usize, length: usize) -> Row {
            let (problem, strides) = (self.problem, self.mask_strides);
            let (row, [batch, key_head]) = (row.min(problem.rows() - 1), problem.place());
            let head = key_head * problem.group + row % problem.group;
            let mask = batch * strides[0] + head * strides[1] + row / problem.group * strides[2];
            Row { end: problem.end(row, length) as u32, mask: (self.mask_first + mask) as u32 }
        }

        /// The score of a dot product, and its derivative. It is `-∞` if the key is masked, or is not
        /// before `end`.
        pub fn score(&self, dot: f32, row: Row, [key, end]: [usize; 2]) -> (f32, f32) {
            let (mut value, mut scale, mut slope) = (dot, self.scale, self.scale);
            if let Some(cap) = self.soft_cap {
                (value, scale) = ((dot * (self.scale / cap)).tanh(), cap);
                slope *= 1.0 - value * value;
            }
            let bias = self.mask.map_or(0.0, |mask| {
                let at = row.mask as usize + key.min(self.problem.keys - 1) * self.mask_strides[3];
                // No branch: SwiftShader's compiler is exponential in those of a loop.
                bias(mask[at >> (2 * usize::from(self.mask_is_boolean))], at, self.mask_is_boolean)
            });
            let start = row.end().saturating_sub(self.problem.window);
            let is_seen = key.wrapping_sub(start) < end.min(row.end()).saturating_sub(start);
            let (score, hidden) = (value.mul_add(scale, bias), f32::NEG_INFINITY);
            (if is_seen { score } else { hidden }, slope)
        }
    }

    fn bias(word: u32, at: usize, is_boolean: bool) -> f32 {
        let of_byte = if (word >> (at % 4 * 8)) & 0xff == 0 { f32::NEG_INFINITY } else { 0.0 };
        if is_boolean { of_byte } else { f32::from_bits(word) }
    }

    /// How long each sequence is, and where its keys lie. With no page table, each has one page.
    pub struct Sequences<'a> {
        pub lengths: Option<Strided<'a, u32, 1>>,
        pub pages: Option<Strided<'a, u32, 2>>,
        pub page_size: usize,
        pub page_count: usize,
    }

    /// Neighbouring keys, from `first` up to `end`.
    #[derive(Clone, Copy)]
    pub struct Keys {
        pub first: usize,
        pub end: usize,
        /// Their batch or their page, and their key head.
        pub place: [usize; 2],
        /// The index of the first in that.
        pub token: usize,
    }

    impl Sequences<'_> {
        /// That of this workgroup's sequence, which may be out of range.
        fn given_length(&self, problem: Problem) -> usize {
            self.lengths.map_or(problem.keys, |lengths| lengths[[problem.place()[0]]] as usize)
        }

        pub fn length(&self, problem: Problem) -> usize {
            self.given_length(problem).min(problem.keys)
        }

        /// Calls `visit` for this split's keys that any row from the first to the last of `rows` sees,
        /// at most `size` at a time. Gives 0, or NaN if the length or a page is out of range.
        pub fn each_block(
            &self,
            problem: Problem,
            (rows, size): ([usize; 2], usize),
            mut visit: impl FnMut(Keys),
        ) -> f32 {
            let [start, end] = problem.split_of(problem.keys_seen(rows, self.length(problem)));
            let ([batch, head], mut is_sound) =
                (problem.place(), self.given_length(problem) <= problem.keys);
            for index in start / self.page_size..end.div_ceil(self.page_size) {
                let page = self.pages.map_or(batch, |pages| pages[[batch, index]] as usize);
                is_sound &= page < self.page_count;
                let (base, place) = (index * self.page_size, [page.min(self.page_count - 1), head]);
                let (start, end) = (start.max(base), end.min(base + self.page_size));
                for first in (start..end).step_by(size) {
                    visit(Keys { first, end: end.min(first + size), place, token: first - base });
                }
            }
            if is_sound { 0.0 } else { f32::NAN }
        }
    }

    /// The output, or else each split's results for the launch's rows, which `merge` joins.
    pub struct Results<'a> {
        pub sink: Sink<'a>,
        /// For splits, where each row's greatest score and total weight lie, after all the results.
        pub statistics: Option<usize>,
    }

    impl Results<'_> {
        /// The index of a row's result, unless the row is past the launch's.
        pub fn index(&self, problem: Problem, row: usize) -> Option<usize> {
            let Problem { heads, lines, .. } = problem;
            let index = match self.statistics {
                Some(_) => {
                    (problem.split() * heads.len + group_id().y) * lines.len + (row - lines.first)
                }
                None => problem.result(row),
            };
            if row < lines.first + lines.len { Some(index) } else { None }
        }

        pub fn store_statistics(&mut self, problem: Problem, row: usize, [max, total]: [f32; 2]) {
            if let Some(first) = self.statistics
                && let Some(index) = self.index(problem, row)
                && problem.slice() == 0
            {
                [self.sink.singles[first + 2 * index], self.sink.singles[first + 2 * index + 1]] =
                    [max, total];
            }
        }
    }

    /// The softmax weight of `score` when the greatest score is `max`, before normalising.
    ///
    /// A `max` starts at `f32::MIN`, so that a masked key's weight is 0 and not NaN.
    pub fn weight(score: f32, max: f32) -> f32 {
        native::exp2((score - max) * LOG2_E)
    }

    /// What turns a weighted sum into a mean. A row that saw no key becomes zeros.
    pub fn normaliser(total_weight: f32) -> f32 {
        if total_weight == 0.0 { 0.0 } else { total_weight.recip() }
    }
}
