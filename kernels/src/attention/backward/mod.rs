//! The gradients of attention, which recompute the scores from each row's totals.
//!
//! One pass owns queries and goes through the keys, and another owns keys and goes through the
//! queries. So no two invocations add to one gradient, and the bits are the same in every run.

pub(crate) mod by_blocks;
pub(crate) mod by_tiles;
mod pass;

use kernel_runtime::prelude::*;

use super::Attention;
use super::inputs::{Inputs, Sizes, in_quads, write_heads};
use super::plan::{self, Variant};
use super::problem::normaliser;
use crate::call::{Call, pooled_all};
use crate::forced::piece;
use crate::{Real, Tensor};
use by_blocks::backward_by_blocks;
use by_tiles::backward_by_tiles;
use pass::{Pass, Summary};

/// The most lines that a launch goes through. Some drivers end loops after 65,535 rounds in all.
const MOST_OTHERS: usize = 8192;

/// The invocations that share a row in [`summarise_rows`].
#[device]
const SUMMERS: usize = 4;

#[kernel(workgroup_size = [SUMMERS, 16])]
pub(crate) fn summarise_rows(
    quads: usize,
    totals: &[[f32; 2]],
    y: &[Vec4<f32>],
    grad: &[Vec4<f32>],
    summaries: &mut [Summary],
) {
    let parts: &mut [[f32; SUMMERS]; 16] = shared();
    let (row, line) = (global_id().y.min(summaries.len() - 1), local_id().y);
    let own = (row * quads + local_id().x..(row + 1) * quads).step_by(SUMMERS);
    parts[line][local_id().x] = own.map(|c| y[c].dot(grad[c])).sum();
    barrier();
    if row == global_id().y && local_id().x == 0 {
        let ([max, total], mean) = (totals[row], parts[line].into_iter().sum());
        summaries[row] = Summary { max, normaliser: normaliser(total), mean };
    }
}

/// The gradients of `q`, `k` and `v`, from that of the result of [`attention`](fn@crate::attention).
///
/// It repeats the forward pass, so only the inputs need be kept. Memory is linear in the sequence.
/// A mask gets no gradient.
///
/// # Errors
///
/// If `grad` and `q` differ in shape, or as for the forward pass.
pub fn attention_backward<T: Real>(
    grad: &Tensor<T>,
    q: &Tensor<T>,
    k: &Tensor<T>,
    v: &Tensor<T>,
    options: Attention,
) -> Result<[Tensor<T>; 3], Error> {
    pooled_all(q.device(), |grads| attention_backward_into(grad, q, k, v, options, grads))
}

/// [`attention_backward`], into your [outputs](crate#outputs).
pub fn attention_backward_into<T: Real>(
    grad: &Tensor<T>,
    q: &Tensor<T>,
    k: &Tensor<T>,
    v: &Tensor<T>,
    options: Attention,
    [grad_q, grad_k, grad_v]: [&mut Tensor<T>; 3],
) -> Result<(), Error> {
    let call = Call::new("attention_backward", q);
    let sizes = Sizes::of(call, q, k, v, &options)?;
    call.check_shape("the gradient", grad, q.shape())?;
    let padded = [sizes.batch, sizes.key_heads, sizes.keys, sizes.dim.next_multiple_of(4)];
    call.check_widened("k, as `f32`,", &padded)?;
    let grad_q = call.output(grad_q, q.shape())?;
    let (grad_k, grad_v) = (call.output(grad_k, k.shape())?, call.output(grad_v, k.shape())?);
    if q.is_empty() || k.is_empty() {
        return [grad_q, grad_k, grad_v].into_iter().try_for_each(|y| y.open()?.fill(T::ZERO));
    }
    let _operation = call.profile(|| {
        let flops = [10, sizes.batch, sizes.heads, sizes.visible_pairs(&options), sizes.dim];
        (flops, [3 * q.bytes(), 2 * k.bytes(), 2 * v.bytes()])
    });

    let inputs =
        Inputs::new(call, sizes, &q.to_dtype()?, [&k.to_dtype()?, &v.to_dtype()?], &options)?;
    let grad = in_quads(&grad.to_dtype::<f32>()?.contiguous()?)?;
    let grad = grad.view()?.cast()?;
    let backward = Backward { summaries: summarise(&inputs, grad)?, inputs: &inputs, grad };
    write_heads(grad_q, |grad_q| backward.run::<false>(grad_q, call.device.empty(0)?.view_mut()))?;
    write_heads(grad_k, |grad_k| write_heads(grad_v, |grad_v| backward.run::<true>(grad_k, grad_v)))
}

fn summarise(inputs: &Inputs<f32>, grad: View<Vec4<f32>>) -> Result<Buffer<Summary>, Error> {
    let (device, quads) = (grad.device(), inputs.problem.quads);
    let rows = grad.len() / quads;
    let (mut totals, mut y, mut summaries) =
        (device.empty(rows)?, device.empty(grad.len())?, device.empty(rows)?);
    plan::attend(inputs, totals.view_mut(), y.view_mut())?;
    summarise_rows::launch(
        device,
        Grid::threads([SUMMERS, rows]),
        quads,
        &totals,
        &y,
        grad,
        &mut summaries,
    )?;
    Ok(summaries)
}

struct Backward<'a> {
    inputs: &'a Inputs<f32>,
    grad: View<'a, Vec4<f32>>,
    summaries: Buffer<Summary>,
}

impl Backward<'_> {
    /// Writes the gradients of the queries or, if `OF_KEYS`, of the keys and the values.
    fn run<const OF_KEYS: bool>(
        &self,
        mut first: ViewMut<Vec4<f32>>,
        mut second: ViewMut<Vec4<f32>>,
    ) -> Result<(), Error> {
        let (inputs, grad, summaries, device) =
            (self.inputs, self.grad, &self.summaries, self.grad.device());
        let (problem, mask) = (inputs.problem, inputs.mask.storage());
        let [q, k, v] = [&inputs.q, &inputs.k, &inputs.v].map(|x| x.storage().cast::<Vec4<f32>>());
        let (q, k, v) = (q?, k?, v?);
        let (owned, others) =
            if OF_KEYS { (problem.keys, problem.rows()) } else { (problem.rows(), problem.keys) };
        let most = piece(MOST_OTHERS, 50);
        for start in (0..others).step_by(most) {
            let pass = Pass { problem, start, end: others.min(start + most) };
            macro_rules! launch {
                ($kernel:ident $(<$($generic:literal),*>)?, $lines:expr) => {{
                    let grid = Grid::groups([owned.div_ceil($lines), inputs.key_heads]);
                    $kernel::launch::<OF_KEYS, $($($generic),*)?>(
                        device, grid, pass, q, k, v, grad, mask, summaries, &mut first, &mut second,
                    )
                }};
            }
            use Variant::*;
            match (Variant::choose(device, &problem).0, problem.quads) {
                (GpuPrefill | GpuDecode, ..=16) => launch!(backward_by_tiles<8, 16, 2, 4, 2>, 32),
                (GpuPrefill | GpuDecode, _) => launch!(backward_by_tiles<16, 8, 2, 2, 4>, 16),
                (SoftwarePrefill | SoftwareDecode, ..=16) => {
                    launch!(backward_by_tiles<8, 1, 4, 2, 2>, 4)
                }
                (SoftwarePrefill | SoftwareDecode, _) => {
                    launch!(backward_by_tiles<8, 1, 2, 2, 8>, 2)
                }
                (CpuPrefill | CpuDecode, _) => launch!(backward_by_blocks, super::by_blocks::LANES),
            }?;
        }
        Ok(())
    }
}
