//! PyTorch's rules for the shapes of a matrix product.

use super::product::{Axis, Product};

/// The size and stride of each axis of a factor.
pub type Dimensions = Vec<(usize, usize)>;

/// A product of two tensors whose shapes agree.
pub struct Shapes {
    /// The shape of the result.
    pub output: Vec<usize>,
    batches: Vec<Axis>,
    rows: Axis,
    columns: Axis,
    depth: Axis,
}

impl Shapes {
    /// Matches the axes of two factors, or says why they do not match.
    pub fn new(mut a: Dimensions, mut b: Dimensions) -> Result<Self, String> {
        // A vector is one row on the left and one column on the right, which the result lacks.
        let column = if b.len() > 1 { b.pop() } else { None };
        let (Some(a_depth), Some(b_depth)) = (a.pop(), b.pop()) else {
            return Err("each needs at least one dimension".into());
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
                (1, len) => Axis::new(len, [0, b.1, stride]),
                (len, 1) => Axis::new(len, [a.1, 0, stride]),
                (len, other) if len == other => Axis::new(len, [a.1, b.1, stride]),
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
            rows: Axis::new(m.0, [m.1, 0, n.0]),
            columns: Axis::new(n.0, [0, n.1, 1]),
            depth: Axis::new(a_depth.0, [a_depth.1, b_depth.1, 0]),
        })
    }

    /// Products that fill the output between them. No axis may be empty.
    ///
    /// Batch axes merge with one another and with the rows where their strides allow. A launch
    /// takes the longest one that is left, and the others are counted through here.
    pub fn products(&self) -> impl Iterator<Item = Product> + use<> {
        let (mut rows, mut outer) = (self.rows, Vec::<Axis>::new());
        for &axis in self.batches.iter().rev() {
            if let Some(merged) = axis.merge(rows).filter(|merged| merged.strides[1] == 0) {
                rows = merged;
            } else if let Some(merged) = outer.last().and_then(|&inner| axis.merge(inner)) {
                outer.pop();
                outer.push(merged);
            } else {
                outer.push(axis);
            }
        }
        outer.sort_by_key(|axis| axis.len);
        let (batch, columns, depth) = (outer.pop().unwrap_or(Axis::UNIT), self.columns, self.depth);

        (0..outer.iter().map(|axis| axis.len).product()).map(move |mut index: usize| {
            let mut offsets = [0; 3];
            for axis in &outer {
                offsets = std::array::from_fn(|i| offsets[i] + index % axis.len * axis.strides[i]);
                index /= axis.len;
            }
            Product { offsets, batch, rows, columns, depth }
        })
    }
}
