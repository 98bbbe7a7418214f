//! Reading at indices.

use kernel_runtime::prelude::*;

use super::{along, cut_to};
use crate::call::{Call, operation};
use crate::dtype::DType;
use crate::pointwise::access::{Reading, Source, Target};
use crate::pointwise::{Input, Output};
use crate::tensor::{Flat, Layout};
use crate::{Scalar, Tensor};

/// The axis that the indices pick from.
#[device]
#[derive(Clone, Copy)]
pub(crate) struct Picked {
    len: usize,
    stride: usize,
    /// What an index out of range gives.
    missing: u32,
}

/// `x` repeats its first slice along the picked axis, to the shape of `y`.
#[kernel(workgroup_size = 64, instances(W = [1, 4]))]
pub(crate) fn gather_elements<const W: usize>(
    axis: Picked,
    x: Source<W>,
    ids: Flat<u32>,
    mut y: Target<W>,
) {
    let i = global_id().x;
    if i < y.len() {
        let id = ids[i] as usize;
        let words = x.beyond(i, id.min(axis.len - 1) * axis.stride);
        y.set(i, if id < axis.len { words } else { [axis.missing; W] });
    }
}

operation! {
    /// Gathers the elements at `ids` along `axis`, like `torch.gather`.
    ///
    /// For an `axis` of 1, `y[i][j] = x[i][ids[i][j]]`. The result has the shape of `ids`. An
    /// [out-of-range index](crate#indices) gives NaN, or 0 in a type without NaN.
    ///
    /// # Errors
    ///
    /// If there is no such axis, `ids` and `x` have different numbers of axes, or `ids` is larger than `x` on
    /// any other axis.
    fn gather, gather_into<T: Scalar>(x: &Tensor<T>, axis: isize, ids: &Tensor<u32>) -> y: T =
        |call: Call| pick(call, x, x.layout().axis(call.name, axis)?, ids, y)
}

operation! {
    /// Selects the slices along `axis` at the indices in the vector `ids`, like `torch.index_select`.
    ///
    /// An [out-of-range index](crate#indices) gives NaN, or 0 in a type without NaN.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or `ids` has more than one axis.
    fn index_select, index_select_into<T: Scalar>(x: &Tensor<T>, axis: isize, ids: &Tensor<u32>) -> y: T = |call: Call| {
        let axis = x.layout().axis(call.name, axis)?;
        pick(call, x, axis, &along(call, ids, x, axis)?, y)
    }
}

fn pick<T: Scalar>(
    call: Call,
    x: &Tensor<T>,
    axis: usize,
    ids: &Tensor<u32>,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let (x, y) = (cut_to(call, "the tensor", x, ids, Some(axis))?, call.output(y, ids.shape())?);
    let _operation = call.profile(|| ([0], [ids.bytes(), y.bytes(), y.bytes()]));
    let missing = match T::DTYPE {
        DType::F32 => f32::NAN.to_bits(),
        DType::F16 => f16::NAN.to_bits().into(),
        DType::Bf16 => bf16::NAN.to_bits().into(),
        _ => 0,
    };
    let (layout, raw) = (*y.layout(), T::DTYPE.raw());
    if x.is_empty() || ids.is_empty() {
        return Input::constant(missing).copy_to(call, layout, Output::new(y.open()?, raw)?);
    }
    let picked = Picked { len: x.shape()[axis], stride: x.strides()[axis], missing };
    let x = Input::tensor(&x, raw)?.read_as(x.layout().narrow(call.name, axis, 0, 1)?);
    let mut y = Output::new(y.open()?, raw)?;
    if !launch::<4>(picked, &x, ids, layout, &mut y)? {
        launch::<1>(picked, &x, ids, layout, &mut y)?;
    }
    Ok(())
}

/// Tells whether the layouts allow `W` elements at a time.
fn launch<const W: usize>(
    axis: Picked,
    x: &Input,
    ids: &Tensor<u32>,
    layout: Layout,
    y: &mut Output,
) -> Result<bool, Error> {
    let (device, walk) = (ids.device(), ids.layout().walk());
    let walk = if W == 1 {
        Some(walk)
    } else {
        walk.in_repeats(W).filter(|_| axis.stride.is_multiple_of(W))
    };
    let x =
        x.source::<W>(layout, ids.storage().cast()?)?.filter(|x| x.reading == Reading::Adjacent);
    let (Some(walk), Some(x), Some(y)) = (walk, x, y.target::<W>()) else { return Ok(false) };
    let (axis, grid) =
        (Picked { stride: axis.stride / W, ..axis }, Grid::threads(layout.len() / W));
    gather_elements::launch::<W>(device, grid, axis, x, walk.over(ids.storage()), y).map(|()| true)
}
