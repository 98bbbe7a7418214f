//! A batch of products as four axes, and how it is cut into pieces that fit one launch.

use std::ops::Range;

/// The most multiply-adds in one launch: a tenth of a second on a slow GPU. Windows resets a GPU
/// that one dispatch holds for two seconds.
const MAX_WORK: u64 = 1 << 34;

/// The most steps of K in one launch. Some drivers end loops after 65,535 rounds in all.
const MAX_DEPTH: usize = 1 << 16;

/// A binding may start this many bytes before its view.
const BINDING_SLACK: usize = 256;

/// The positions of A, B and the output in the arrays below.
pub const A: usize = 0;
pub const B: usize = 1;
pub const C: usize = 2;

/// One index of a product, and how far a step along it moves in A, B and the output.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub len: usize,
    pub strides: [usize; 3],
}

impl Axis {
    pub const UNIT: Self = Self { len: 1, strides: [0; 3] };

    /// An axis of length 1 gets strides of 0, so that they never spoil an alignment.
    pub fn new(len: usize, strides: [usize; 3]) -> Self {
        if len == 1 { Self::UNIT } else { Self { len, strides } }
    }

    /// This axis and the next inner one as a single axis, if their steps are even in all three.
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
pub struct Product {
    pub offsets: [usize; 3],
    pub batch: Axis,
    pub rows: Axis,
    pub columns: Axis,
    pub depth: Axis,
}

/// The largest piece that one launch takes.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub work: u64,
    pub depth: usize,
    /// Elements of A, B and the output.
    pub spans: [usize; 3],
}

impl Budget {
    /// For a device's `max_binding_bytes`, and a B of `T`.
    pub fn new<T>(binding_bytes: u64) -> Self {
        let bytes = usize::try_from(binding_bytes).unwrap_or(usize::MAX);
        let span = |size: usize| (bytes.saturating_sub(BINDING_SLACK) / size).max(1);
        Self { work: MAX_WORK, depth: MAX_DEPTH, spans: [4, size_of::<T>(), 4].map(span) }
    }
}

impl Product {
    /// The elements of `operand` from the first that the product touches to the last.
    pub fn span(&self, operand: usize) -> Range<usize> {
        let reach = |axis: Axis| (axis.len - 1) * axis.strides[operand];
        let start = self.offsets[operand];
        start..start + self.axes().map(reach).iter().sum::<usize>() + 1
    }

    /// The same outputs as Bᵀ·Aᵀ, for swapped factors.
    pub fn transposed(self) -> Self {
        let swap = |[a, b, c]: [usize; 3]| [b, a, c];
        let axes = self.axes().map(|axis| Axis { strides: swap(axis.strides), ..axis });
        let [batch, columns, rows, depth] = axes;
        Self { offsets: swap(self.offsets), batch, rows, columns, depth }
    }

    /// Products over consecutive ranges of K, whose sum is this one.
    pub fn slabs(self, budget: Budget) -> impl Iterator<Item = Self> {
        // K may fill half of a binding, which leaves the other half for the lines.
        let fitting =
            |operand: usize| budget.spans[operand] / 2 / self.depth.strides[operand].max(1);
        let mut steps = self.depth.len.min(budget.depth);
        if [A, B].iter().any(|&operand| self.span(operand).len() > budget.spans[operand]) {
            steps = steps.min(fitting(A)).min(fitting(B)).max(1);
        }
        if steps < self.depth.len {
            steps = 1 << steps.ilog2();
        }
        let len = self.depth.len;
        (0..len).step_by(steps).map(move |first| self.narrow(3, first..len.min(first + steps)))
    }

    /// Two products that each make a part of the output, if this slab is over `budget`.
    pub fn halves(self, budget: Budget) -> Option<[Self; 2]> {
        let axes = self.axes();
        let work = axes.iter().fold(1, |work: u64, axis| work.saturating_mul(axis.len as u64));
        let widest = match (A..=C).find(|&operand| self.span(operand).len() > budget.spans[operand])
        {
            Some(operand) => (0..3).max_by_key(|&i| (axes[i].len - 1) * axes[i].strides[operand]),
            None if work > budget.work => (0..3).max_by_key(|&i| axes[i].len),
            None => None,
        };
        let axis = widest.filter(|&axis| axes[axis].len > 1)?;
        // A power of two keeps tiles whole and views aligned.
        let (len, middle) = (axes[axis].len, axes[axis].len.next_power_of_two() / 2);
        Some([self.narrow(axis, 0..middle), self.narrow(axis, middle..len)])
    }

    /// Products of at most this many matrices and columns, with offsets from this one's.
    pub fn parts(self, matrices: usize, columns: usize) -> impl Iterator<Item = Self> {
        let cut = |whole: Self, axis: usize, most: usize| {
            let len = whole.axes()[axis].len;
            (0..len)
                .step_by(most)
                .map(move |first| whole.narrow(axis, first..len.min(first + most)))
        };
        cut(Self { offsets: [0; 3], ..self }, 0, matrices)
            .flat_map(move |part| cut(part, 2, columns))
    }

    fn axes(&self) -> [Axis; 4] {
        [self.batch, self.rows, self.columns, self.depth]
    }

    fn narrow(self, axis: usize, range: Range<usize>) -> Self {
        let mut axes = self.axes();
        let strides = axes[axis].strides;
        axes[axis] = Axis::new(range.len(), strides);
        let offsets = std::array::from_fn(|i| self.offsets[i] + range.start * strides[i]);
        let [batch, rows, columns, depth] = axes;
        Self { offsets, batch, rows, columns, depth }
    }
}
