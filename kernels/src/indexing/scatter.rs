//! Writing at indices.

use kernel_runtime::Error;

use super::segments::Scatter;
use super::{along, cut_to};
use crate::call::{Call, all_or_nothing_if, operation};
use crate::parallel::scan::Fold;
use crate::pointwise::{Input, Output, Words};
use crate::{Numeric, Scalar, Tensor};

operation! {
    /// A copy of `x` with the elements of `source` written at `ids` along `axis`, like `torch.scatter`.
    ///
    /// For an `axis` of 1, `y[i][ids[i][j]] = source[i][j]`. If an index repeats, the last write wins. An
    /// [out-of-range index](crate#indices) writes nothing.
    ///
    /// # Errors
    ///
    /// If there is no such axis, the numbers of axes differ, or `ids` is larger than `source` on any axis or
    /// larger than `x` on any axis except `axis`.
    fn scatter, scatter_into<T: Scalar>(x: &Tensor<T>, axis: isize, ids: &Tensor<u32>, source: &Tensor<T>) -> y: T =
        |call: Call| combine(call, None, x, x.layout().axis(call.name, axis)?, (ids, source), y)
}

operation! {
    /// A copy of `x` with the elements of `source` added at `ids` along `axis`, like `torch.scatter_add`.
    ///
    /// It indexes as [`scatter`](fn@scatter) does, and the result is deterministic.
    ///
    /// # Errors
    ///
    /// As for [`scatter`](fn@scatter).
    fn scatter_add, scatter_add_into<T: Numeric>(x: &Tensor<T>, axis: isize, ids: &Tensor<u32>, source: &Tensor<T>) -> y: T =
        |call: Call| combine(call, Some(Fold::sum(T::DTYPE)), x, x.layout().axis(call.name, axis)?, (ids, source), y)
}

operation! {
    /// A copy of `x` with slice `i` of `source` added to slice `ids[i]` along `axis`, like `torch.index_add`.
    ///
    /// The result is deterministic. An [out-of-range index](crate#indices) adds nothing.
    ///
    /// # Errors
    ///
    /// If there is no such axis, `ids` has more than one axis, or `source` does not have the shape of `x` with
    /// one slice for each index.
    fn index_add, index_add_into<T: Numeric>(x: &Tensor<T>, axis: isize, ids: &Tensor<u32>, source: &Tensor<T>) -> y: T =
        |call: Call| {
            let axis = x.layout().axis(call.name, axis)?;
            let ids = along(call, ids, x, axis)?;
            call.check_shape("the source", source, ids.shape())?;
            combine(call, Some(Fold::sum(T::DTYPE)), x, axis, (&ids, source), y)
        }
}

fn combine<T: Scalar>(
    call: Call,
    fold: Option<Fold>,
    x: &Tensor<T>,
    axis: usize,
    (ids, source): (&Tensor<u32>, &Tensor<T>),
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let (part, source) = (
        cut_to(call, "the tensor", x, ids, Some(axis))?,
        cut_to(call, "the source", source, ids, None)?,
    );
    let y = call.output(y, x.shape())?;
    call.check_copy::<u32>("the result, widened to 32 bits,", x.shape())?;
    let _operation =
        call.profile(|| ([source.len()], [ids.bytes(), source.bytes(), x.bytes(), y.bytes()]));
    let (shape @ [_, count, inner], layout) = (ids.layout().around(axis), *y.layout());
    let (ids, source) = (ids.reshape(&shape)?, Words::new(call, &source)?);
    let scatter = Scatter { fold, count, len: x.shape()[axis], inner };
    all_or_nothing_if(y.has_elements(), call.device, || {
        y.write_as_words(|mut y| {
            Input::tensor(x, T::DTYPE)?.copy_to(
                call,
                layout,
                Output::new(y.reborrow(), T::DTYPE.wide())?,
            )?;
            if part.shape() == x.shape() {
                return scatter.run(&ids, source.view()?, y);
            }
            // The indices reach only a corner of `x`.
            let mut corner = Tensor::<u32>::empty(call.device, part.shape())?;
            corner.view_mut()?.copy_from(Words::new(call, &part)?.view()?)?;
            scatter.run(&ids, source.view()?, corner.view_mut()?)?;
            let place = (0..)
                .zip(part.shape())
                .try_fold(layout, |place, (axis, &len)| place.narrow(call.name, axis, 0, len))?;
            corner.copy_to(place.walk(), y)
        })
    })
}
