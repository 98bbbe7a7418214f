//! A batch whose entries each have their own adapter.

use kernel_runtime::Error;

use super::adapter::{adding, product};
use crate::call::{Call, FINITE, pooled, write};
use crate::embedding::gather;
use crate::matmul::Weight;
use crate::{Real, Tensor, Writable};

/// The adapter index that tells [`lora_batched`] to apply no adapter to an entry of the batch.
pub const NO_ADAPTER: u32 = u32::MAX;

/// Computes [`lora`](fn@crate::lora) with a separately chosen adapter for each entry along the first axis of
/// `x`.
///
/// `a` is `[adapters, rank, in]`, and `b` is `[adapters, out, rank]`. `indices` holds an adapter index or
/// [`NO_ADAPTER`] for each entry, and any other out-of-range index gives NaN. To mix ranks, pad the adapters
/// with zeros. To mix scales, multiply them into `b`.
///
/// # Errors
///
/// If the shapes are incompatible, or `scale` is not finite.
pub fn lora_batched<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    indices: &Tensor<u32>,
) -> Result<Tensor<T>, Error> {
    pooled(x.device(), |y| lora_batched_into(x, weight, a, b, scale, indices, y))
}

/// Like [`lora_batched`], but writes to the [output](crate#outputs) that you pass.
pub fn lora_batched_into<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    indices: &Tensor<u32>,
    y: &mut impl Writable<T>,
) -> Result<(), Error> {
    let call = Call::new("lora_batched", x);
    let shapes = [x.shape(), weight.operand(call)?.shape, a.shape(), b.shape(), indices.shape()];
    let (batch, tokens, [count, rank, outputs, inputs]) = match shapes {
        [&[batch, ref tokens @ .., width], &[outputs, inputs], &[count, rank, _], _, _]
            if (width, shapes[2], shapes[3], shapes[4])
                == (inputs, &[count, rank, inputs], &[count, outputs, rank], &[batch]) =>
        {
            (batch, tokens, [count, rank, outputs, inputs])
        }
        [x, weight, a, b, indices] => {
            return Err(call.refuse(format!(
                "x is {x:?}, the weight {weight:?}, a {a:?}, b {b:?} and the indices \
                 {indices:?}, but they must be [batch, .., in], [out, in], [adapters, rank, in], \
                 [adapters, out, rank] and [batch]"
            )));
        }
    };
    [a, b].into_iter().try_for_each(|x| call.check_device(x))?;
    call.check_setting("the scale", scale, FINITE)?;

    // Each entry's matrix, transposed.
    let chosen = |all: &Tensor<T>, [rows, columns]: [usize; 2]| {
        let table = all.reshape(&[count, rows * columns])?;
        let own = pooled(call.device, |own| gather(call, indices, &table, Some(NO_ADAPTER), own))?;
        own.reshape(&[batch, rows, columns])?.transpose(1, 2)
    };
    let sequences = x.reshape(&[batch, tokens.iter().product(), inputs])?;
    let down = product(call, &sequences, &chosen(a, [rank, inputs])?, scale)?;
    let update = product(call, &down, &chosen(b, [outputs, rank])?, 1.0)?;
    let update = update.reshape(&[&[batch], tokens, &[outputs]].concat())?;
    write(call.name, y, |y| adding(call, 1.0, &update)?.run((x, weight, true), y))
}
