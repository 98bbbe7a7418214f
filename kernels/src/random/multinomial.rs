//! Drawing indices with given weights.

use kernel_runtime::prelude::*;

use super::generator::{Distribution, Generator};
use crate::call::Call;
use crate::{
    Real, Tensor, cumsum, isfinite, keepdim, log, max, mean, min, round, topk, where_cond,
};

/// `running` has the running sums of each row's weights, as integers that add up to about 2³¹.
#[kernel(workgroup_size = 64)]
pub(crate) fn find_drawn(
    running: Strided<u32, 2>,
    least: &[f32],
    mean: &[f32],
    mut drawn: StridedMut<u32, 2>,
) {
    let (row, len) = (group_id().y, running.shape()[1]);
    if let Some(slot) = drawn.get_mut([row, global_id().x]) {
        let total = running[[row, len - 1]];
        let (target, mut low, mut high) =
            (((u64::from(*slot) * u64::from(total)) >> 32) as u32, 0, len);
        while low < high {
            let middle = low + (high - low) / 2;
            (low, high) =
                if running[[row, middle]] <= target { (middle + 1, high) } else { (low, middle) };
        }
        *slot = if least[row] >= 0.0 && mean[row].is_finite() && total > 0 {
            low as u32
        } else {
            u32::MAX
        };
    }
}

/// Samples `count` indices along the last axis with probabilities proportional to `weights`, like
/// `torch.multinomial`.
///
/// The weights need not add up to 1. Without `replacement`, no index is drawn twice from the same row.
///
/// An impossible draw gives `u32::MAX`, which is an [out-of-range index](crate#indices). This happens if a row
/// has a negative or non-finite weight, or has no positive weight left.
///
/// # Errors
///
/// If `weights` has no axes or its last axis is empty, or if `count` exceeds that axis without `replacement`.
pub fn multinomial<T: Real>(
    weights: &Tensor<T>,
    count: usize,
    replacement: bool,
    generator: &mut Generator,
) -> Result<Tensor<u32>, Error> {
    let call = Call::new("multinomial", weights);
    let (&len, outer) = weights.shape().split_last().unwrap_or((&0, &[]));
    call.require(len > 0 && (replacement || count <= len), || {
        format!(
            "cannot draw {count} samples from weights of {:?}: the last axis must not be \
             empty, and without replacement it needs a weight for each sample",
            weights.shape()
        )
    })?;
    let (rows, shape) = (weights.len() / len, [outer, &[count]].concat());
    call.check_copy::<u32>("the result", &shape)?;
    let _operation = call.profile(|| ([weights.len()], [weights.bytes()]));
    let weights = weights.to_dtype::<f32>()?;
    if !replacement {
        // The greatest of the logarithms plus Gumbel noise are such draws.
        return generator.with(
            call,
            (Distribution::Gumbel, 0),
            weights.shape(),
            |noise: Tensor| {
                let (keys, drawn) = topk(&(log(&weights)? + noise)?, count, -1)?;
                let is_sound = isfinite(&(&keys + keys.narrow(-1, 0, count.min(1))?)?)?;
                where_cond(&is_sound, drawn, u32::MAX)
            },
        );
    }
    generator.with(call, (Distribution::Bits, 0), &shape, |mut drawn: Tensor<u32>| {
        // Unlike those of floats, running sums of integers never fall, and skip each weight of 0.
        let (least, weights) = (min(&weights, -1)?, (&weights / max(&weights, keepdim(-1))?)?);
        let mean = mean(&weights, keepdim(-1))?;
        let shares =
            round(&((&weights / &mean)? * (2f32.powi(31) / len as f32))?)?.to_dtype::<u32>()?;
        let running = cumsum(&shares, -1)?;
        let (running, slots) =
            (running.view()?.shaped([rows, len])?, drawn.view_mut()?.shaped_mut([rows, count])?);
        find_drawn::launch(
            call.device,
            Grid::threads([count, rows]),
            running,
            least.view()?,
            mean.view()?,
            slots,
        )?;
        Ok(drawn)
    })
}
