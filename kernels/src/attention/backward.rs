//! The backward pass: its calls and its launches.

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use super::Attention;
use super::forward::attend;
use super::inputs::{Inputs, heads, in_fours, typed};
use super::kernel::backward::{Gradients, Pass, Summary, summarise_rows};
use super::kernel::cpu_backward::cpu_backward;
use super::kernel::scores::Problem;
use super::plan::{self, Plan};
use super::table::{BACKWARD, Backward, Launch, Shape};
use crate::call::{Call, pooled_all, write_all};
use crate::erased::{Erased, ErasedMut};
use crate::tile::{Direct, Registers};
use crate::{Real, Tensor, Writable};

/// The backward pass of [`attention`](fn@crate::attention), which returns the gradients of `q`, `k` and `v`.
///
/// It recomputes the forward pass, so you only need to keep the inputs. Memory use is linear in the sequence
/// length. It computes no gradient for a mask.
///
/// # Errors
///
/// If `grad` does not have the shape of attention's result, the keys are paged, or as for the forward pass.
pub fn attention_backward<T: Real>(
    grad: &Tensor<T>,
    q: &Tensor<T>,
    k: &Tensor<T>,
    v: &Tensor<T>,
    options: Attention,
) -> Result<[Tensor<T>; 3], Error> {
    pooled_all(q.device(), |grads| attention_backward_into(grad, q, k, v, options, grads))
}

/// Like [`attention_backward`], but writes to the [outputs](crate#outputs) that you pass.
pub fn attention_backward_into<T: Real>(
    grad: &Tensor<T>,
    q: &Tensor<T>,
    k: &Tensor<T>,
    v: &Tensor<T>,
    options: Attention,
    grads: [&mut impl Writable<T>; 3],
) -> Result<(), Error> {
    let call = Call::new("attention_backward", q);
    write_all(call.name, grads, |grads| backward(call, [grad, q, k, v], None, &options, grads))
}

/// The backward pass of attention, using a saved result and log-sum-exp.
///
/// `saved` is what [`attention_with_lse`](crate::attention_with_lse) returned for the same arguments. Unlike
/// [`attention_backward`], this does not recompute the forward pass.
///
/// # Errors
///
/// As for [`attention_backward`], or if `saved` does not have the shapes that the forward pass returns.
pub fn attention_backward_with_lse<T: Real>(
    grad: &Tensor<T>,
    [q, k, v]: [&Tensor<T>; 3],
    saved: (&Tensor<T>, &Tensor),
    options: Attention,
) -> Result<[Tensor<T>; 3], Error> {
    pooled_all(q.device(), |grads| {
        attention_backward_with_lse_into(grad, [q, k, v], saved, options, grads)
    })
}

/// Like [`attention_backward_with_lse`], but writes to the [outputs](crate#outputs) that you pass.
pub fn attention_backward_with_lse_into<T: Real>(
    grad: &Tensor<T>,
    [q, k, v]: [&Tensor<T>; 3],
    saved: (&Tensor<T>, &Tensor),
    options: Attention,
    grads: [&mut impl Writable<T>; 3],
) -> Result<(), Error> {
    let call = Call::new("attention_backward_with_lse", q);
    write_all(call.name, grads, |grads| {
        backward(call, [grad, q, k, v], Some(saved), &options, grads)
    })
}

fn backward<T: Real>(
    call: Call,
    [grad, q, k, v]: [&Tensor<T>; 4],
    saved: Option<(&Tensor<T>, &Tensor)>,
    options: &Attention,
    [grad_q, grad_k, grad_v]: [&mut Tensor<T>; 3],
) -> Result<(), Error> {
    call.require(options.pages.is_none(), || {
        "the backward pass does not support paged keys and values".into()
    })?;
    let mut inputs = Inputs::new(call, q, [k, v], options)?;
    inputs.sizes.is_repeated = true;
    let (shape @ [batch, head_count, queries, value_dim], dim) =
        (inputs.shape, inputs.sizes.dims[0]);
    let rows = [batch, head_count, queries, 2];
    call.check_shape("the gradient", grad, &shape)?;
    if let Some((y, log_sum_exp)) = saved {
        call.check_shape("the result", y, &shape)?;
        call.check_shape("the log-sum-exp", log_sum_exp, &rows)?;
    }
    for (what, x) in [
        ("q, as `f32`,", q),
        ("k, as `f32`,", k),
        ("v, as `f32`,", v),
        ("the result, as `f32`,", grad),
    ] {
        call.check_copy::<f32>(what, x.shape())?;
    }
    let grad_q = call.output(grad_q, q.shape())?;
    let (grad_k, grad_v) = (call.output(grad_k, k.shape())?, call.output(grad_v, v.shape())?);
    if inputs.is_empty() {
        return [grad_q, grad_k, grad_v].into_iter().try_for_each(|y| y.open()?.fill(T::ZERO));
    }
    let _operation = call.profile(|| {
        (
            inputs.flops(6 * dim + 4 * value_dim),
            [grad.bytes(), 2 * q.bytes(), 2 * k.bytes(), 2 * v.bytes()],
        )
    });

    let [q, grad, k, v] = [q, grad, k, v].map(|x| in_fours(call, x));
    let lines = [q?, grad?, k?, v?];
    let [q, grad, k, v] = lines.each_ref();
    let summaries = match saved {
        Some((y, log_sum_exp)) => {
            summarise(&inputs, &in_fours(call, y)?, grad, &log_sum_exp.copy()?)?
        }
        None => {
            let (mut y, mut log_sum_exp) =
                (Tensor::<f32>::empty(call.device, &shape)?, Tensor::empty(call.device, &rows)?);
            attend(
                &inputs,
                (q, k, v),
                ErasedMut::new(y.view_mut()?)?,
                Some(log_sum_exp.view_mut()?.cast()?),
            )?;
            summarise(&inputs, &in_fours(call, &y)?, grad, &log_sum_exp)?
        }
    };

    let is_cpu = call.device.info().kind == DeviceKind::Cpu;
    let wide: Vec<Tensor> =
        lines.iter().filter(|_| is_cpu).map(Tensor::to_dtype).collect::<Result<_, _>>()?;
    let [q, grad, k, v] =
        [0, 1, 2, 3].map(|n| wide.get(n).map_or(lines[n].erased(), Tensor::erased));
    let passes = Passes { inputs: &inputs, rows: [q?, grad?], keys: [k?, v?], summaries };
    grad_q.write_as_f32(|mut grad_q| {
        grad_k.write_as_f32(|mut grad_k| {
            grad_v.write_as_f32(|mut grad_v| {
                BACKWARD.launch(
                    call.device,
                    (&inputs.sizes, &inputs.class(T::FORMAT)),
                    &mut |shape| {
                        passes.run::<false>(shape, grad_q.reborrow(), None)?;
                        passes.run::<true>(shape, grad_k.reborrow(), Some(grad_v.reborrow()))
                    },
                )
            })
        })
    })
}

fn summarise<Y: Real, T: Real>(
    inputs: &Inputs,
    y: &Tensor<Y>,
    grad: &Tensor<T>,
    log_sum_exp: &Tensor,
) -> Result<Buffer<Summary>, Error> {
    let (device, problem, y, grad) = (y.device(), inputs.problem, y.erased()?, grad.erased()?);
    let mut summaries = device.empty(problem.heads.len * problem.rows())?;
    let (launch, rows): (fn(_, _, _, _, _, _, _, _) -> _, usize) = match device.info().kind {
        DeviceKind::Cpu | DeviceKind::Software => (summarise_rows::launch::<Direct<1>, 4>, 4),
        _ => (summarise_rows::launch::<Registers<8, 8, 16>, 4>, 32),
    };
    let grid = Grid::groups([problem.rows().div_ceil(rows), problem.heads.len]);
    let (y, grad, log_sum_exp) = (
        heads(&y, problem.group)?,
        heads(&grad, problem.group)?,
        log_sum_exp.view()?.cast::<[f32; 2]>()?,
    );
    launch(
        device,
        grid,
        inputs.scores(problem)?,
        inputs.sequences()?,
        y,
        grad,
        log_sum_exp,
        summaries.view_mut(),
    )?;
    Ok(summaries)
}

struct Passes<'a> {
    inputs: &'a Inputs<'a>,
    rows: [Erased<'a>; 2],
    keys: [Erased<'a>; 2],
    summaries: Buffer<Summary>,
}

impl Passes<'_> {
    /// Writes the gradients of the queries or, if `OF_KEYS`, of the keys and the values.
    fn run<const OF_KEYS: bool>(
        &self,
        shape: &Shape<Backward>,
        mut first: ViewMut<f32>,
        mut second: Option<ViewMut<f32>>,
    ) -> Result<(), Error> {
        let (device, dims) = (self.inputs.call.device, self.inputs.sizes.dims);
        let whole @ Problem { keys, window, group, is_causal, .. } = self.inputs.problem;
        let (rows, dots) = (whole.rows(), dims[0] + dims[1]);
        let (lines, others, all_others, width, sums) = match OF_KEYS {
            true => (
                keys,
                [if is_causal { window.saturating_mul(group) } else { rows }, group],
                rows,
                dims[0].max(dims[1]),
                2,
            ),
            false => (rows, [window, 1], keys, dims[0], 1),
        };
        let plan = Plan::new(
            device,
            whole,
            shape,
            plan::Pass {
                lines,
                others,
                all_others,
                width,
                dots,
                sums,
                run: usize::MAX,
                merges: false,
            },
        );
        for (problem, [y, z]) in plan.pieces().flat_map(|piece| plan.launches(piece)) {
            let grid = Grid::groups([problem.lines.len.div_ceil(shape.tile[0]), y, z]);
            let pass = Host::<Pass> {
                scores: self.inputs.scores(problem)?,
                summaries: self.summaries.view(),
            };
            let second = second.as_mut().map(ViewMut::reborrow);
            let gradients = Host::<Gradients> { first: first.reborrow(), second, dims };
            let rows = [heads(&self.rows[0], group)?, heads(&self.rows[1], group)?];
            let keys = [heads(&self.keys[0], 1)?, heads(&self.keys[1], 1)?];
            let [own, others] = if OF_KEYS { [keys, rows] } else { [rows, keys] };
            if let Launch::Tiles(launch) = shape.launch {
                launch(device, grid, pass, [own, others], gradients)?;
                continue;
            }
            let is_usual = own[0].dim == own[1].dim && own[0].dim <= 256;
            let launch = if is_usual {
                cpu_backward::launch::<OF_KEYS, 64, false>
            } else {
                cpu_backward::launch::<OF_KEYS, 256, true>
            };
            let (own, others) =
                ([typed(own[0])?, typed(own[1])?], [typed(others[0])?, typed(others[1])?]);
            launch(device, grid, pass, own, others, gradients)?;
        }
        Ok(())
    }
}
