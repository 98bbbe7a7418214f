//! A batch of matmuls as four axes, and how it is cut into pieces that fit one launch.

use std::array::from_fn;
use std::ops::Range;

use kernel_runtime::Device;

use super::loops::factor::FactorLayout;
use super::loops::pack::STEPS;
use crate::format::Format;
use crate::quantized::block::{BLOCK, PANEL};

/// The most steps of K in one launch. Some drivers end loops after 65,535 rounds in all.
const MAX_DEPTH: usize = 1 << 16;

/// The most values in a packed copy of A, which pads K and so may be far larger than A.
const MAX_PACKED_ROWS: usize = 1 << 24;

/// The most partial sums that are kept at a time.
const MAX_PARTIAL_SUMS: usize = 1 << 26;

/// A binding may start 256 bytes before its view, which is rounded out to whole vectors.
const BINDING_SLACK: usize = 256 + 32;

/// The tensors that an epilogue can read.
pub const INPUTS: usize = 4;

/// The positions of A, B, the output and the epilogue's inputs in the arrays below.
pub const A: usize = 0;
pub const B: usize = 1;
pub const C: usize = 2;
pub const FIRST_INPUT: usize = 3;
/// How many there are.
pub const OPERANDS: usize = FIRST_INPUT + INPUTS;

/// One index of a matmul, and how far a step along it moves in each operand.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub len: usize,
    pub strides: [usize; OPERANDS],
}

impl Axis {
    pub const UNIT: Self = Self { len: 1, strides: [0; OPERANDS] };

    /// Takes the first operands' strides. An axis of length 1 gets zeros, which spoil no alignment.
    pub fn new(len: usize, strides: &[usize]) -> Self {
        let strides = from_fn(|operand| strides.get(operand).copied().unwrap_or(0));
        if len == 1 { Self::UNIT } else { Self { len, strides } }
    }

    /// This axis and the next inner one as a single axis, if their steps are even in all operands.
    pub fn merge(self, inner: Self) -> Option<Self> {
        if inner.len == 1 {
            return Some(self);
        }
        let continues = self.len == 1 || self.strides == inner.strides.map(|step| step * inner.len);
        continues.then(|| Self { len: self.len * inner.len, strides: inner.strides })
    }
}

/// `c[batch, row, column]` is the sum over `depth` of `a[batch, row, depth] * b[batch, depth,
/// column]`. No axis is empty.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub offsets: [usize; OPERANDS],
    pub batch: Axis,
    pub rows: Axis,
    pub columns: Axis,
    pub depth: Axis,
    /// Its first column and its first step of K, for a B that strides cannot describe.
    pub origin: [usize; 2],
    /// If it is not 0, each so many steps of K make a matrix of the output, in place of the batch.
    pub split_len: usize,
}

/// The largest piece that one launch takes.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Multiply-adds.
    pub work: u64,
    /// In elements.
    pub spans: [usize; OPERANDS],
    /// If so, B is cut only between its panels and its blocks.
    pub is_quantized: bool,
}

impl Budget {
    pub fn new(device: &Device, formats: [Format; 2]) -> Self {
        let (limits, is_quantized) = (device.info().limits, formats[B].is_quantized());
        let bytes = usize::try_from(limits.max_binding_bytes).unwrap_or(usize::MAX);
        let size = |operand: usize| formats.get(operand).map_or(4, |format| format.size());
        let mut spans =
            from_fn(|operand| (bytes.saturating_sub(BINDING_SLACK) / size(operand)).max(1));
        if is_quantized {
            // It is bound whole.
            spans[B] = usize::MAX;
        }
        Self { work: limits.max_launch_work, spans, is_quantized }
    }
}

impl Problem {
    /// The elements of `operand` from the first that the problem touches to the last.
    pub fn span(&self, operand: usize) -> Range<usize> {
        let reach = |axis: Axis| (axis.len - 1) * axis.strides[operand];
        let start = self.offsets[operand];
        // Each split has an output of its own.
        let splits = if operand == C { (self.splits() - 1) * self.batch.strides[C] } else { 0 };
        start..start + self.axes().map(reach).iter().sum::<usize>() + splits + 1
    }

    /// The same outputs as Bᵀ·Aᵀ, for swapped operands.
    pub fn transposed(mut self) -> Self {
        for axis in [&mut self.batch, &mut self.rows, &mut self.columns, &mut self.depth] {
            axis.strides.swap(A, B);
        }
        self.offsets.swap(A, B);
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    /// The most steps of K for one launch.
    pub fn longest_depth(&self, budget: Budget) -> usize {
        // K may fill half of a binding, which leaves the other half for the lines.
        let fitting =
            |operand: usize| budget.spans[operand] / 2 / self.depth.strides[operand].max(1);
        let mut steps = self.depth.len.min(MAX_DEPTH);
        if [A, B].iter().any(|&operand| self.span(operand).len() > budget.spans[operand]) {
            steps = steps.min(fitting(A)).min(fitting(B));
            steps = steps.max(if budget.is_quantized { BLOCK } else { 1 }).min(self.depth.len);
        }
        if steps < self.depth.len { 1 << steps.ilog2() } else { steps }
    }

    /// Problems over consecutive ranges of K, whose sum is this one.
    pub fn along_k(self, steps: usize) -> impl Iterator<Item = Self> {
        self.cut(3, steps)
    }

    /// Two problems that each make a part of the output, if `steps` of K are over `budget`, or
    /// the `partial_len` partial sums are.
    pub fn halves(self, budget: Budget, steps: usize, partial_len: usize) -> Option<[Self; 2]> {
        let (part, axes) = (self.narrow(3, 0..steps), self.axes());
        let work =
            part.axes().iter().fold(1, |work: u64, axis| work.saturating_mul(axis.len as u64));
        let is_whole = |&axis: &usize| budget.is_quantized && axis == 2 && axes[2].len <= PANEL;
        let cuttable = (0..3).filter(|axis| !is_whole(axis));
        let widest = match (0..OPERANDS).find(|&x| part.span(x).len() > budget.spans[x]) {
            Some(operand) => cuttable.max_by_key(|&i| (axes[i].len - 1) * axes[i].strides[operand]),
            None if work > budget.work || partial_len > budget.spans[C].min(MAX_PARTIAL_SUMS) => {
                cuttable.max_by_key(|&i| axes[i].len)
            }
            None => None,
        };
        self.halve(widest?)
    }

    /// As [`Self::halves`], if a packed copy of `steps` of A would be too large.
    pub fn halves_to_pack(self, budget: Budget, steps: usize) -> Option<[Self; 2]> {
        let rows = self.batch.len.saturating_mul(self.rows.len);
        let len = rows.saturating_mul(steps.next_multiple_of(STEPS));
        let outermost = if self.batch.len > 1 { 0 } else { 1 };
        self.halve(outermost).filter(|_| len > budget.spans[A].min(MAX_PACKED_ROWS))
    }

    /// Problems of at most this many matrices and columns, each after the index of its first matrix.
    pub fn parts(self, matrices: usize, columns: usize) -> impl Iterator<Item = (usize, Self)> {
        let parts = (0..).step_by(matrices).zip(self.cut(0, matrices));
        parts.flat_map(move |(first, part)| part.cut(2, columns).map(move |part| (first, part)))
    }

    /// The size of the output.
    pub fn len(&self) -> usize {
        self.batch.len * self.rows.len * self.columns.len
    }

    /// The same problem into a row-major output of its own, with no other inputs.
    pub fn packed(mut self) -> Self {
        let mut stride = 1;
        for axis in [&mut self.columns, &mut self.rows, &mut self.batch] {
            axis.strides[C..].fill(0);
            axis.strides[C] = stride;
            stride *= axis.len;
        }
        self.offsets[C..].fill(0);
        self
    }

    /// The problem of one matrix in at most so many splits, whose outputs lie `stride` apart.
    pub fn split(mut self, splits: usize, stride: usize) -> Self {
        if splits > 1 {
            self.split_len = self.depth.len.div_ceil(splits).next_multiple_of(32);
            self.batch.strides = self.depth.strides.map(|step| step * self.split_len);
            self.batch.strides[C] = stride;
        }
        self
    }

    pub fn splits(&self) -> usize {
        if self.split_len > 0 { self.depth.len.div_ceil(self.split_len) } else { 1 }
    }

    /// The matrices of the output.
    pub fn matrices(&self) -> usize {
        self.batch.len * self.splits()
    }

    /// Of A and of B.
    pub fn layouts(&self) -> [FactorLayout; 2] {
        [(A, self.rows), (B, self.columns)].map(|(operand, lines)| FactorLayout {
            lines: lines.len,
            depth: self.depth.len,
            split_len: self.split_len,
            batch_stride: self.batch.strides[operand],
            line_stride: lines.strides[operand],
            depth_stride: self.depth.strides[operand],
        })
    }

    /// Along the batch, the rows and the columns.
    pub fn strides(&self, operand: usize) -> [usize; 3] {
        [self.batch, self.rows, self.columns].map(|axis| axis.strides[operand])
    }

    fn axes(&self) -> [Axis; 4] {
        [self.batch, self.rows, self.columns, self.depth]
    }

    fn halve(self, axis: usize) -> Option<[Self; 2]> {
        let len = self.axes()[axis].len;
        // A power of two keeps tiles whole and views aligned.
        let middle = len.next_power_of_two() / 2;
        (len > 1).then(|| [self.narrow(axis, 0..middle), self.narrow(axis, middle..len)])
    }

    fn cut(self, axis: usize, most: usize) -> impl Iterator<Item = Self> {
        let len = self.axes()[axis].len;
        (0..len).step_by(most).map(move |first| self.narrow(axis, first..len.min(first + most)))
    }

    fn narrow(self, axis: usize, range: Range<usize>) -> Self {
        let mut axes = self.axes();
        let strides = axes[axis].strides;
        axes[axis] = Axis::new(range.len(), &strides);
        let offsets = from_fn(|i| self.offsets[i] + range.start * strides[i]);
        let [batch, rows, columns, depth] = axes;
        let origin = from_fn(|i| self.origin[i] + if axis == 2 + i { range.start } else { 0 });
        Self { offsets, batch, rows, columns, depth, origin, ..self }
    }
}
