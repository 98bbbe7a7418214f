//! The launches of the forward pass.

use kernel_runtime::prelude::*;

use super::inputs::{Inputs, heads, in_fours, typed};
use super::kernel::cpu_decode::cpu_decode;
use super::kernel::cpu_prefill::cpu_prefill;
use super::kernel::merge::merge_splits;
use super::kernel::scores::{Problem, Results};
use super::plan::{Pass, Plan};
use super::table::{FORWARD, Forward, Launch, Shape};
use crate::erased::{Erased, ErasedMut};
use crate::{Real, Tensor};

/// Writes the results of inputs that are not empty, and perhaps each row's log-sum-exp.
pub fn attend<T: Real, K: Real>(
    inputs: &Inputs,
    (q, k, v): (&Tensor<T>, &Tensor<K>, &Tensor<K>),
    mut y: ErasedMut,
    mut log_sum_exp: Option<ViewMut<[f32; 2]>>,
) -> Result<(), Error> {
    let (call, device) = (inputs.call, inputs.call.device);
    let (q, k, v) = (in_fours(call, q)?, in_fours(call, k)?, in_fours(call, v)?);
    let tensors = [q.erased()?, k.erased()?, v.erased()?];
    FORWARD.launch(device, (&inputs.sizes, &inputs.class(K::FORMAT)), &mut |shape| {
        run::<K>(inputs, &tensors, shape, &mut y, log_sum_exp.as_mut().map(ViewMut::reborrow))
    })
}

fn run<K: Real>(
    inputs: &Inputs,
    tensors: &[Erased; 3],
    shape: &Shape<Forward>,
    y: &mut ErasedMut,
    mut log_sum_exp: Option<ViewMut<[f32; 2]>>,
) -> Result<(), Error> {
    let (device, whole @ Problem { keys, window, value_dim, .. }) =
        (inputs.call.device, inputs.problem);
    let pass = Pass {
        lines: whole.rows(),
        others: [window, 1],
        all_others: keys,
        width: value_dim,
        dots: inputs.sizes.dims[0],
        sums: 1,
        run: inputs.page_size().unwrap_or(usize::MAX),
        merges: true,
    };
    let plan = Plan::new(device, whole, shape, pass);
    let results_of = |piece: Problem| plan.splits * piece.heads.len * piece.lines.len;
    let merges = plan.splits > 1 || log_sum_exp.is_some();
    let most = plan.pieces().next().filter(|_| merges).map_or(0, results_of);
    let mut partial = device.empty::<f32>(most * (value_dim + 2))?;

    for piece in plan.pieces() {
        let statistics = results_of(piece) * value_dim;
        for (problem, grid) in plan.launches(piece) {
            let mut splits = ErasedMut::new(partial.view_mut())?;
            let sink = if merges { splits.all()? } else { y.all()? };
            let results = Host::<Results> { sink, statistics: merges.then_some(statistics) };
            launch::<K>(inputs, tensors, shape, (problem, grid), results)?;
        }
        if merges {
            let grid = Grid::threads([value_dim, piece.heads.len, piece.lines.len]);
            let log_sum_exp = log_sum_exp.as_mut().map(ViewMut::reborrow);
            merge_splits::launch(
                device,
                grid,
                piece,
                plan.splits,
                statistics,
                &partial,
                log_sum_exp,
                y.all()?,
            )?;
        }
    }
    Ok(())
}

fn launch<'a, K: Real>(
    inputs: &'a Inputs,
    [q, k, v]: &'a [Erased; 3],
    shape: &Shape<Forward>,
    (problem, [y, z]): (Problem, [usize; 2]),
    results: Host<'a, Results<'static>>,
) -> Result<(), Error> {
    let (device, scores, sequences) =
        (inputs.call.device, inputs.scores(problem)?, inputs.sequences()?);
    let [q, k, v] = [heads(q, problem.group)?, heads(k, 1)?, heads(v, 1)?];
    let grid = Grid::groups([problem.lines.len.div_ceil(shape.tile[0]), y, z]);
    match shape.launch {
        Launch::Tiles(launch) => launch(device, grid, scores, sequences, [q, k, v], results),
        Launch::CpuDecode => cpu_decode::launch::<K>(
            device,
            grid,
            scores,
            sequences,
            typed(q)?,
            typed(k)?,
            typed(v)?,
            results,
        ),
        Launch::CpuPrefill => {
            let launch = if k.dim.max(v.dim) <= 256 {
                cpu_prefill::launch::<K, 64>
            } else {
                cpu_prefill::launch::<K, 256>
            };
            launch(device, grid, scores, sequences, q, typed(k)?, typed(v)?, results)
        }
    }
}
