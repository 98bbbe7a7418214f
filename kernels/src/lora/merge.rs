//! Folding an adapter into its weight.

use kernel_runtime::Error;

use super::adapter::{Adapter, adding};
use crate::call::{Call, write};
use crate::{Real, Tensor, Writable};

/// Merges a LoRA adapter into `weight` by adding `scale·b·a`.
///
/// Afterwards, [`linear`](crate::linear) computes what [`lora`](fn@crate::lora) did before. The weight may have
/// a different element type from the adapter.
///
/// # Errors
///
/// If the shapes are incompatible, or `scale` is not finite. It also fails in a
/// [recording](crate::Device::record), because each replay would merge the adapter again.
pub fn lora_merge<W: Real, T: Real>(
    weight: &mut impl Writable<W>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<(), Error> {
    let call = Call::new("lora_merge", a).cutting();
    merge(Adapter::new(call, weight.__target().shape(), a, b, scale)?, 1.0, weight)
}

/// Subtracts `scale·b·a` from `weight`, which undoes [`lora_merge`] apart from rounding to the weight's type.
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
        "this call cannot be recorded, because each replay would apply the adapter again".into()
    })?;
    let before = weight.__target().snapshot();
    write(call.name, weight, |y| adding(call, sign * scale, &before)?.run((b, a, false), y))
}
