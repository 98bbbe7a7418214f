//! Folding an adapter into its weight.

use kernel_runtime::Error;

use super::adapter::{Adapter, adding};
use crate::call::{Call, write};
use crate::{Real, Tensor, Writable};

/// Adds `scale·b·a` to `weight`, after which [`linear`](crate::linear) gives what
/// [`lora`](fn@crate::lora) gave. The weight may have another type.
///
/// # Errors
///
/// If the shapes do not fit together, or `scale` is not finite. In a
/// [recording](crate::Device::record), each of whose replays would merge it again.
pub fn lora_merge<W: Real, T: Real>(
    weight: &mut impl Writable<W>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<(), Error> {
    let call = Call::new("lora_merge", a).cutting();
    merge(Adapter::new(call, weight.__target().shape(), a, b, scale)?, 1.0, weight)
}

/// Undoes [`lora_merge`], but for the rounding of the weight's type.
///
/// # Errors
///
/// As for [`lora_merge`].
pub fn lora_unmerge<W: Real, T: Real>(
    weight: &mut impl Writable<W>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<(), Error> {
    let call = Call::new("lora_unmerge", a).cutting();
    merge(Adapter::new(call, weight.__target().shape(), a, b, scale)?, -1.0, weight)
}

fn merge<W: Real, T: Real>(
    adapter: Adapter<T>,
    sign: f32,
    weight: &mut impl Writable<W>,
) -> Result<(), Error> {
    let Adapter { call, a, b, scale } = adapter;
    call.require(!call.device.is_recording(), || {
        "it cannot be recorded, since each replay would apply the adapter again".into()
    })?;
    let before = weight.__target().snapshot();
    write(call.name, weight, |y| adding(call, sign * scale, &before)?.run((b, a, false), y))
}
