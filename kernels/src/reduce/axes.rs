//! The axes that a reduction takes.

use kernel_runtime::{Error, Storable};

use crate::Tensor;
use crate::call::Call;

/// The axes to reduce: one such as `-1`, several such as `[0, 2]`, or `None` for all of them.
///
/// The reduced axes are removed from the result, unless you wrap them in [`keepdim`]. An empty list reduces
/// nothing.
#[derive(Clone, Debug)]
pub struct Axes {
    listed: Option<Vec<isize>>,
    are_kept: bool,
}

/// Keeps the reduced axes in the result with a size of 1, so that it broadcasts to the input. This is PyTorch's
/// `keepdim=True`.
pub fn keepdim(axes: impl Into<Axes>) -> Axes {
    Axes { are_kept: true, ..axes.into() }
}

impl From<Option<isize>> for Axes {
    fn from(axis: Option<isize>) -> Self {
        Self { listed: axis.map(|axis| vec![axis]), are_kept: false }
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        Some(axis).into()
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self { listed: Some(axes.into()), are_kept: false }
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

/// Axes that a tensor is known to have.
pub(crate) struct Reduced {
    /// A bit for each.
    pub bits: u32,
    /// How many elements make one result.
    pub len: usize,
    /// Of the result.
    pub shape: Vec<usize>,
}

impl Axes {
    pub(crate) fn of<T: Storable>(&self, call: Call, x: &Tensor<T>) -> Result<Reduced, Error> {
        let mut bits = if self.listed.is_some() { 0 } else { u32::MAX };
        for &axis in self.listed.iter().flatten() {
            let index = x.layout().axis(call.name, axis)?;
            call.require(bits >> index & 1 == 0, || {
                format!("axis {index} of {:?} is named twice", x.shape())
            })?;
            bits |= 1 << index;
        }
        let (mut len, mut shape) = (1, Vec::new());
        for (axis, &size) in x.shape().iter().enumerate() {
            if bits >> axis & 1 == 0 {
                shape.push(size);
            } else {
                len *= size;
                shape.extend(self.are_kept.then_some(1));
            }
        }
        Ok(Reduced { bits, len, shape })
    }
}

impl Reduced {
    /// The last axes, and then the others, if only a copy of `x` could bring them all together.
    pub fn in_two_steps<T: Storable>(&self, x: &Tensor<T>) -> Option<[Self; 2]> {
        let rank = x.shape().len();
        let start = (0..rank).rfind(|&axis| self.bits >> axis & 1 == 0)? + 1;
        let (earlier, len): (_, usize) =
            (self.bits & !(u32::MAX << start), x.shape()[start..].iter().product());
        (len >= 16 && self.len > len && x.is_contiguous()).then(|| {
            let last = Self { bits: self.bits ^ earlier, len, shape: x.shape()[..start].into() };
            [last, Self { bits: earlier, len: self.len / len, shape: self.shape.clone() }]
        })
    }

    /// `x` with the axes side by side, and its shape as `[outer, len, inner]` around them.
    pub fn gather<T: Storable>(&self, x: &Tensor<T>) -> (Tensor<T>, [usize; 3]) {
        let (rank, is_reduced) = (x.shape().len(), |axis: usize| self.bits >> axis & 1 == 1);
        let end = (0..rank).rfind(|&axis| is_reduced(axis)).map_or(rank, |last| last + 1);
        let mut order = Vec::from_iter(0..rank);
        order[..end].sort_by_key(|&axis| is_reduced(axis));
        let outer =
            (0..end).filter(|&axis| !is_reduced(axis)).map(|axis| x.shape()[axis]).product();
        (
            x.with_layout(x.layout().permute(&order)),
            [outer, self.len, x.shape()[end..].iter().product()],
        )
    }
}
