//! Reading and writing at indices that are on the device.

pub mod gather;
pub mod scatter;
pub(crate) mod segments;

use kernel_runtime::{Error, Storable};

use crate::Tensor;
use crate::call::Call;

/// `x` cut to the shape of `ids`, which must be no larger, on all axes but `spared`.
fn cut_to<T: Storable>(
    call: Call,
    what: &str,
    x: &Tensor<T>,
    ids: &Tensor<u32>,
    spared: Option<usize>,
) -> Result<Tensor<T>, Error> {
    call.check_device(ids).and(call.check_device(x))?;
    let (rank, axes) =
        (ids.shape().len(), || (0..ids.shape().len()).filter(|&axis| Some(axis) != spared));
    call.require(
        x.shape().len() == rank && axes().all(|axis| ids.shape()[axis] <= x.shape()[axis]),
        || {
            let axes = spared.map_or(String::new(), |axis| format!(" but {axis}"));
            format!(
                "the indices are {:?}, but must have as many axes as {what}, {:?}, and be no \
                 larger on any axis{axes}",
                ids.shape(),
                x.shape()
            )
        },
    )?;
    axes().try_fold(x.clone(), |x, axis| x.narrow(axis as isize, 0, ids.shape()[axis]))
}

/// A vector of `ids`, repeated to have the shape of `x` on all axes but `axis`.
fn along<T: Storable>(
    call: Call,
    ids: &Tensor<u32>,
    x: &Tensor<T>,
    axis: usize,
) -> Result<Tensor<u32>, Error> {
    call.require(ids.shape().len() <= 1, || {
        format!("the indices are {:?}, but must be a vector", ids.shape())
    })?;
    let (mut own, mut whole) = (vec![1; x.shape().len()], x.shape().to_vec());
    (own[axis], whole[axis]) = (ids.len(), ids.len());
    ids.reshape(&own)?.expand(&whole)
}
