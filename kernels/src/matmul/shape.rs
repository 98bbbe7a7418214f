//! PyTorch's rules for the shapes of a matmul.

use super::loops::pack::STEPS;
use super::problem::{A, Axis, B, FIRST_INPUT, OPERANDS, Problem};
use crate::tensor::Layout;

/// The size and stride of each axis of an operand.
pub type Dimensions = Vec<(usize, usize)>;

/// A matmul of two tensors whose shapes agree.
pub struct Shapes {
    /// The shape of the result.
    pub output: Vec<usize>,
    batches: Vec<Axis>,
    rows: Axis,
    columns: Axis,
    depth: Axis,
    /// Whether the result has an axis for the rows, and one for the columns.
    has_axes: [bool; 2],
}

impl Shapes {
    /// Matches the axes of two operands, or says why they do not match.
    pub fn new(a: &Dimensions, b: &Dimensions) -> Result<Self, String> {
        let (mut a, mut b) = (a.clone(), b.clone());
        // A vector is one row on the left and one column on the right, which the result lacks.
        let column = if b.len() > 1 { b.pop() } else { None };
        let (Some(a_depth), Some(b_depth)) = (a.pop(), b.pop()) else {
            return Err("each operand needs at least one dimension".into());
        };
        let row = a.pop();
        if a_depth.0 != b_depth.0 {
            return Err(format!("the inner sizes {} and {} differ", a_depth.0, b_depth.0));
        }

        let (m, n) = (row.unwrap_or((1, 0)), column.unwrap_or((1, 0)));
        let mut batches = Vec::new();
        // An output so large that this saturates is refused when it is allocated.
        let mut stride = m.0.saturating_mul(n.0);
        while !(a.is_empty() && b.is_empty()) {
            let (a, b) = (a.pop().unwrap_or((1, 0)), b.pop().unwrap_or((1, 0)));
            let axis = match (a.0, b.0) {
                (1, len) => Axis::new(len, &[0, b.1, stride]),
                (len, 1) => Axis::new(len, &[a.1, 0, stride]),
                (len, other) if len == other => Axis::new(len, &[a.1, b.1, stride]),
                (len, other) => {
                    return Err(format!("the batch sizes {len} and {other} do not broadcast"));
                }
            };
            stride = stride.saturating_mul(axis.len);
            batches.insert(0, axis);
        }

        let matrix = row.into_iter().chain(column).map(|(len, _)| len);
        Ok(Self {
            output: batches.iter().map(|axis| axis.len).chain(matrix).collect(),
            batches,
            has_axes: [row.is_some(), column.is_some()],
            rows: Axis::new(m.0, &[m.1, 0, n.0]),
            columns: Axis::new(n.0, &[0, n.1, 1]),
            depth: Axis::new(a_depth.0, &[a_depth.1, b_depth.1, 0]),
        })
    }

    pub fn depth(&self) -> usize {
        self.depth.len
    }

    /// Whether there are at most `most` columns, and more rows.
    pub fn is_narrow(&self, most: usize) -> bool {
        self.columns.len <= most && self.columns.len < self.merged().0.len
    }

    /// Whether B can be read in place as if it were A, and that saves more than it costs: packing the
    /// few rows of A instead, and storing the results across their rows.
    pub fn has_few_rows(&self) -> bool {
        let (rows, Self { columns, depth, .. }) = (self.merged().0.len, self);
        let is_k_major = depth.strides[B] == 1 && columns.strides[B].is_multiple_of(STEPS);
        is_k_major && rows > 1 && rows <= depth.len.min(columns.len) / 8
    }

    /// Whether no matrix has more than so many rows or columns.
    pub fn is_small(&self, most: usize) -> bool {
        self.columns.len.max(self.merged().0.len).max(self.depth.len) <= most
    }

    /// Gives the same output from operands of one element each.
    pub fn read_zeros(&mut self) {
        self.output_axes().for_each(|axis| axis.strides[A..=B].fill(0));
        self.depth = Axis::UNIT;
    }

    /// Adds the strides of a tensor that the epilogue reads, which has the output's shape.
    pub fn add_input(&mut self, index: usize, layout: &Layout) {
        for (axis, &stride) in
            self.output_axes().zip(layout.strides()).filter(|(axis, _)| axis.len > 1)
        {
            axis.strides[FIRST_INPUT + index] = stride;
        }
    }

    pub fn swap_inputs(&mut self, a: usize, b: usize) {
        self.output_axes().for_each(|axis| axis.strides.swap(FIRST_INPUT + a, FIRST_INPUT + b));
    }

    /// Problems that fill the output between them. No axis may be empty.
    ///
    /// Batch axes merge with one another and with the rows where their strides allow. A launch
    /// takes the longest one that is left, and the others are counted through here.
    pub fn problems(&self) -> impl ExactSizeIterator<Item = Problem> + use<> {
        let (rows, mut outer) = self.merged();
        outer.sort_by_key(|axis| axis.len);
        let (batch, columns, depth) = (outer.pop().unwrap_or(Axis::UNIT), self.columns, self.depth);

        (0..outer.iter().map(|axis| axis.len).product()).map(move |mut index: usize| {
            let mut offsets = [0; OPERANDS];
            for axis in &outer {
                offsets = std::array::from_fn(|i| offsets[i] + index % axis.len * axis.strides[i]);
                index /= axis.len;
            }
            Problem { offsets, batch, rows, columns, depth, origin: [0; 2], split_len: 0 }
        })
    }

    /// The rows, and the batch axes that are left.
    fn merged(&self) -> (Axis, Vec<Axis>) {
        let (mut rows, mut outer) = (self.rows, Vec::<Axis>::new());
        for &axis in self.batches.iter().rev() {
            if let Some(merged) = axis.merge(rows).filter(|merged| merged.strides[B] == 0) {
                rows = merged;
            } else if let Some(merged) = outer.last().and_then(|&inner| axis.merge(inner)) {
                outer.pop();
                outer.push(merged);
            } else {
                outer.push(axis);
            }
        }
        (rows, outer)
    }

    fn output_axes(&mut self) -> impl Iterator<Item = &mut Axis> {
        let matrix = [&mut self.rows, &mut self.columns].into_iter().zip(self.has_axes);
        self.batches.iter_mut().chain(matrix.filter_map(|(axis, exists)| exists.then_some(axis)))
    }
}
