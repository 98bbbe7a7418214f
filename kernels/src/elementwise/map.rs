//! Applying a function to the elements that stand at the same place in several tensors.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use crate::call::Call;
use crate::tensor::{Flat, FlatView, Layout, Walk, all};
use crate::{Real, Tensor};

/// The kernel of every elementwise operation, which instantiates it with its own function.
#[kernel(workgroup_size = 64)]
pub fn map<T: Float, P: Copy, const W: usize, const N: usize>(
    apply: impl Fn([f32; N], P) -> f32,
    parameters: P,
    inputs: [Flat<[T; W]>; N],
    y: &mut [[T; W]],
) {
    let i = global_id().x;
    if i < y.len() {
        let values = inputs.map(|input| input[i]);
        let at = |lane: usize| values.map(|value| value[lane].to_f32());
        y[i] = from_fn(|lane| T::from_f32(apply(at(lane), parameters)));
    }
}

/// Launches a kernel that takes `W` elements at a time.
pub trait LaunchMap<'a, T: Real, const W: usize, const N: usize>:
    FnOnce(Grid, [FlatView<'a, T, W>; N], ViewMut<[T; W]>) -> Result<(), Error>
{
}

impl<'a, T: Real, const W: usize, const N: usize, F> LaunchMap<'a, T, W, N> for F where
    F: FnOnce(Grid, [FlatView<'a, T, W>; N], ViewMut<[T; W]>) -> Result<(), Error>
{
}

/// Checks that `inputs` broadcast together, and maps them to `y`.
pub fn broadcast<'a, T: Real, const N: usize>(
    call: Call,
    inputs: [&'a Tensor<T>; N],
    y: &mut Tensor<T>,
    in_quads: impl LaunchMap<'a, T, 4, N>,
    singly: impl LaunchMap<'a, T, 1, N>,
) -> Result<(), Error> {
    inputs.iter().try_for_each(|x| call.check_device(x))?;
    let y = call.output(y, &call.broadcast(&inputs.map(Tensor::shape))?)?;
    let _operation =
        call.profile(|| ([y.len()], [inputs.map(Tensor::bytes).iter().sum(), y.bytes()]));
    launch_map(inputs, (*y.layout(), y.open()?), in_quads, singly)
}

/// Maps `inputs`, which must broadcast to `y`, four elements at a time if their layouts allow it.
fn launch_map<'a, T: Real, const N: usize>(
    inputs: [&'a Tensor<T>; N],
    (layout, y): (Layout, ViewMut<T>),
    in_quads: impl LaunchMap<'a, T, 4, N>,
    singly: impl LaunchMap<'a, T, 1, N>,
) -> Result<(), Error> {
    let walks = inputs.map(|x| x.layout().broadcast(layout).walk());
    if let Some(walks) = all(walks.map(|walk| walk.in_runs(4)))
        && let Ok(inputs) = flatten(inputs, walks)
        && y.view().cast::<[T; 4]>().is_ok()
    {
        return in_quads(Grid::threads(y.len() / 4), inputs, y.cast()?);
    }
    singly(Grid::threads(y.len()), flatten(inputs, walks)?, y.cast()?)
}

fn flatten<T: Real, const W: usize, const N: usize>(
    inputs: [&Tensor<T>; N],
    walks: [Walk; N],
) -> Result<[FlatView<'_, T, W>; N], Error> {
    let mut views = [inputs[0].storage().cast()?; N];
    for (view, x) in views.iter_mut().zip(inputs).skip(1) {
        *view = x.storage().cast()?;
    }
    Ok(from_fn(|n| walks[n].over(views[n])))
}
