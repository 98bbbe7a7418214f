//! The gradients of attention, which recompute the scores from each row's totals.
//!
//! One pass owns queries and goes through the keys, and another owns keys and goes through the
//! queries. So no two invocations add to one gradient, and the bits are the same in every run.

pub(crate) mod by_blocks;
pub(crate) mod by_tiles;
mod pass;

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use super::Attention;
use super::by_blocks::LANES;
use super::dots::tile_dots;
use super::inputs::{Inputs, Sizes, in_quads, padded_dim, write_heads};
use super::pieces::{SLICE, Tile, max_work, spans, within_loop_cap};
use super::plan::{self, Variant};
use super::problem::{Piece, Problem, Span, normaliser};
use crate::call::{Call, pooled_all, write_all};
use crate::forced::piece;
use crate::{Real, Tensor, Writable};
use by_blocks::backward_by_blocks;
use by_tiles::backward_by_tiles;
use pass::{Pass, Summary, lines_met};

/// A workgroup takes `X` rows. Their means are summed as the weights' gradients will be, so the two
/// cancel exactly where one key has all the weight.
#[kernel(workgroup_size = [X, Y], cpu = Y == 1, instances((X, Y) = [(8, 8), (16, 1)]))]
pub(crate) fn summarise_rows<const X: usize, const Y: usize>(
    quads: usize,
    totals: &[[f32; 2]],
    y: &[Vec4<f32>],
    grad: &[Vec4<f32>],
    summaries: &mut [Summary],
) {
    let slab: &mut [Vec4<f32>; 144] = shared();
    let (row, lane, rows) = (global_id().x, local_id().x, summaries.len());
    let at = |line: usize, c: usize| (group_id().x * X + line).min(rows - 1) * quads + c;
    let [[mean]] = tile_dots::<X, Y, 1, 1>(
        slab,
        quads,
        |line, _, c| y[at(if Y == 1 { lane } else { line }, c)],
        |line, c| grad[at(line, c)],
    );
    if row < rows && (Y == 1 || local_id().y == lane) {
        let [max, total] = totals[row];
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
/// If `grad` and that result differ in shape, or as for the forward pass.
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
    grads: [&mut impl Writable<T>; 3],
) -> Result<(), Error> {
    write_all("attention_backward", grads, |grads| backward(grad, q, k, v, options, grads))
}

fn backward<T: Real>(
    grad: &Tensor<T>,
    q: &Tensor<T>,
    k: &Tensor<T>,
    v: &Tensor<T>,
    options: Attention,
    [grad_q, grad_k, grad_v]: [&mut Tensor<T>; 3],
) -> Result<(), Error> {
    let call = Call::new("attention_backward", q);
    let sizes = Sizes::of(call, q, k, v, &options)?;
    call.check_shape("the gradient", grad, &sizes.result())?;
    let padded = |dim| [sizes.batch, sizes.key_heads, sizes.keys, padded_dim(dim)];
    call.check_widened("k, as `f32`,", &padded(sizes.dim))?;
    call.check_widened("v, as `f32`,", &padded(sizes.value_dim))?;
    let grad_q = call.output(grad_q, q.shape())?;
    let (grad_k, grad_v) = (call.output(grad_k, k.shape())?, call.output(grad_v, v.shape())?);
    if sizes.is_empty() {
        return [grad_q, grad_k, grad_v].into_iter().try_for_each(|y| y.open()?.fill(T::ZERO));
    }
    let _operation = call.profile(|| {
        let each = 6 * sizes.dim + 4 * sizes.value_dim;
        let flops = [each, sizes.batch, sizes.heads, sizes.visible_pairs(&options)];
        (flops, [grad.bytes(), 2 * q.bytes(), 2 * k.bytes(), 2 * v.bytes()])
    });

    let inputs =
        Inputs::new(call, sizes, &q.to_dtype()?, [&k.to_dtype()?, &v.to_dtype()?], &options)?;
    let grad = in_quads(&grad.to_dtype::<f32>()?.contiguous()?)?;
    let grad = grad.view()?.cast()?;
    let backward = Backward { summaries: summarise(&inputs, grad)?, inputs: &inputs, grad };
    write_heads(grad_q, |grad_q| backward.run::<false>(grad_q, call.device.empty(0)?.view_mut()))?;
    write_heads(grad_k, |grad_k| write_heads(grad_v, |grad_v| backward.run::<true>(grad_k, grad_v)))
}

#[inline]
fn summarise(inputs: &Inputs<f32>, grad: View<Vec4<f32>>) -> Result<Buffer<Summary>, Error> {
    let (device, quads) = (grad.device(), inputs.problem.value_quads);
    let rows = grad.len() / quads;
    let (mut totals, mut y, mut summaries) =
        (device.empty(rows)?, device.empty(grad.len())?, device.empty(rows)?);
    plan::attend(inputs, totals.view_mut(), y.view_mut())?;
    let grid = Grid::threads(rows);
    match device.info().kind {
        DeviceKind::Cpu | DeviceKind::Software => {
            summarise_rows::launch::<16, 1>(device, grid, quads, &totals, &y, grad, &mut summaries)
        }
        _ => summarise_rows::launch::<8, 8>(device, grid, quads, &totals, &y, grad, &mut summaries),
    }?;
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
        use Variant::*;
        let variant = Variant::choose(device, &problem, true).0;
        let (width, slice) = match variant {
            CpuPrefill | CpuDecode => (problem.widest(), problem.widest()),
            _ => (if OF_KEYS { problem.widest() } else { problem.quads }, SLICE),
        };
        for slice in spans(width, slice) {
            macro_rules! launch {
                ($kernel:ident<$($generic:literal),*>, $lines:expr) => {
                    passes(device, Problem { slice, ..problem }, OF_KEYS, $lines).into_iter().try_for_each(|pass| {
                        let grid = Grid::groups([pass.owned.len.div_ceil($lines), pass.problem.piece.heads.len]);
                        $kernel::launch::<OF_KEYS, $($generic),*>(
                            device, grid, pass, q, k, v, grad, mask, summaries, &mut first, &mut second,
                        )
                    })
                };
            }
            match (variant, slice.len) {
                (GpuPrefill | GpuDecode, ..=16) => launch!(backward_by_tiles<8, 16, 2, 4, 2>, 32),
                (GpuPrefill | GpuDecode, _) => launch!(backward_by_tiles<16, 8, 2, 2, 4>, 16),
                (SoftwarePrefill | SoftwareDecode, ..=16) => {
                    launch!(backward_by_tiles<8, 1, 4, 2, 2>, 4)
                }
                (SoftwarePrefill | SoftwareDecode, _) => {
                    launch!(backward_by_tiles<8, 1, 2, 2, 8>, 2)
                }
                (CpuPrefill | CpuDecode, ..=64) if problem.quads == problem.value_quads => {
                    launch!(backward_by_blocks<64, false>, LANES)
                }
                (CpuPrefill | CpuDecode, _) => launch!(backward_by_blocks<256, true>, LANES),
            }?;
        }
        Ok(())
    }
}

/// The launches for one slice, of a kernel whose workgroups own `lines` rows or, if `of_keys`, keys.
fn passes(device: &Device, problem: Problem, of_keys: bool, lines: usize) -> Vec<Pass> {
    let sums = problem.slice.len * if of_keys { 2 } else { 1 };
    let tile = Tile::new(lines, problem.quads + problem.value_quads + sums);
    // The most lines that meet one workgroup's.
    let others = |owned: Span| {
        let (from, to) = lines_met(problem, of_keys, owned.first, owned.last());
        let band = (problem.window + lines).saturating_mul(if of_keys { problem.share } else { 1 });
        (to - from).min(if problem.causal { band } else { usize::MAX })
    };
    let max_work = max_work(device);
    let fits = |piece: Piece, most| tile.work(piece, others(piece.lines).min(most)) <= max_work;

    let owned = Span { first: 0, len: if of_keys { problem.keys } else { problem.rows() } };
    let (whole, most) =
        (Piece { lines: owned, ..problem.piece }, piece(within_loop_cap(&problem), 50));
    // Shorter passes leave each launch enough workgroups.
    let most = if fits(whole, most) { most } else { most.min(tile.longest()) };
    let passes_of = |Piece { heads, lines: owned }| {
        let problem = Problem { piece: Piece { heads, ..problem.piece }, ..problem };
        // The first pass also writes the zeros of lines that meet nothing.
        let rounds = spans(others(owned).max(1), most);
        rounds.map(move |Span { first, len }| Pass {
            problem,
            owned,
            start: first,
            end: first + len,
        })
    };
    tile.cut(whole, &|piece| fits(piece, most)).into_iter().flat_map(passes_of).collect()
}
