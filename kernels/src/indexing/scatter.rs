//! Writing at indices.

use kernel_runtime::Error;

use super::segments::Scatter;
use super::{along, cut_to};
use crate::call::{Call, all_or_nothing_if, operation};
use crate::parallel::scan::Fold;
use crate::pointwise::{Input, Output, Words};
use crate::{Numeric, Scalar, Tensor};

operation! {
    /// `x`, with each element of `source` written where `ids` says: for an `axis` of 1,
    /// `y[i][ids[i][j]] = source[i][j]`. Of several for one place, the last stays. An
    /// [index out of range](crate#indices) writes nothing.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or `ids` does not fit in `source`, or in `x` on the other axes.
    fn scatter, scatter_into<T: Scalar>(x: &Tensor<T>, axis: isize, ids: &Tensor<u32>, source: &Tensor<T>) -> y: T =
        |call: Call| combine(call, None, x, x.layout().axis(call.name, axis)?, (ids, source), y)
}

operation! {
    /// As [`scatter`](fn@scatter), but the elements are added. The bits are the same in every run.
    ///
    /// # Errors
    ///
    /// As for that.
    fn scatter_add, scatter_add_into<T: Numeric>(x: &Tensor<T>, axis: isize, ids: &Tensor<u32>, source: &Tensor<T>) -> y: T =
        |call: Call| combine(call, Some(Fold::sum(T::DTYPE)), x, x.layout().axis(call.name, axis)?, (ids, source), y)
}

operation! {
    /// `x`, with slice `i` of `source` along `axis` added to its slice `ids[i]`. The bits are the same in
    /// every run. An [index out of range](crate#indices) adds nothing.
    ///
    /// # Errors
    ///
    /// If there is no such axis, `ids` has several, or `source` does not have one slice of `x` for each index.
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
    call.check_copy::<u32>("the result, in 32 bits,", x.shape())?;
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
