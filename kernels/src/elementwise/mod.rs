//! Operations on each element, with broadcasting and any strides.

mod broadcast;
#[cfg(test)]
mod tests;

use std::array;

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::tensor::Walk;
use crate::work::work;
use broadcast::{Operand, common_shape};

/// Writes this invocation's `W` results.
#[device]
fn zip_with<const W: usize>(
    walks: [Walk; 2],
    a: &[[f32; W]],
    b: &[[f32; W]],
    y: &mut [[f32; W]],
    apply: impl Fn(f32, f32) -> f32,
) {
    let i = global_id().x;
    if i < y.len() {
        let (a, b) = (a[walks[0].place(i)], b[walks[1].place(i)]);
        y[i] = array::from_fn(|lane| apply(a[lane], b[lane]));
    }
}

/// `x · sigmoid(x)`, in a form whose `exp` cannot overflow.
#[device]
fn swish(x: f32) -> f32 {
    let small = (-x.abs()).exp();
    x * if x < 0.0 { small } else { 1.0 } / (1.0 + small)
}

#[kernel(workgroup_size = 64, instances(W = [1, 4]))]
fn add_elements<const W: usize>(
    walks: [Walk; 2],
    a: &[[f32; W]],
    b: &[[f32; W]],
    y: &mut [[f32; W]],
) {
    zip_with(walks, a, b, y, |a, b| a + b);
}

#[kernel(workgroup_size = 64, instances(W = [1, 4]))]
fn mul_elements<const W: usize>(
    walks: [Walk; 2],
    a: &[[f32; W]],
    b: &[[f32; W]],
    y: &mut [[f32; W]],
) {
    zip_with(walks, a, b, y, |a, b| a * b);
}

#[kernel(workgroup_size = 64, instances(W = [1, 4]))]
fn swiglu_elements<const W: usize>(
    walks: [Walk; 2],
    gate: &[[f32; W]],
    up: &[[f32; W]],
    y: &mut [[f32; W]],
) {
    zip_with(walks, gate, up, y, |gate, up| swish(gate) * up);
}

#[kernel(workgroup_size = 64, instances(W = [1, 4]))]
fn silu_elements<const W: usize>(walk: Walk, x: &[[f32; W]], y: &mut [[f32; W]]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = x[walk.place(i)].map(swish);
    }
}

/// The body of an operation on two tensors. It is a macro because a kernel is not a value.
macro_rules! binary {
    ($name:literal, $kernel:ident, flops = $flops:literal, $a:ident, $b:ident) => {{
        fn launch<const W: usize>(
            a: Operand<W>,
            b: Operand<W>,
            y: ViewMut<f32>,
        ) -> Result<(), Error> {
            let (device, grid) = (y.device(), Grid::threads(y.len() / W));
            $kernel::launch::<W>(device, grid, [a.walk, b.walk], a.values, b.values, y.cast()?)
        }
        $a.same_device($name, $b)?;
        let shape = common_shape($name, $a.shape(), $b.shape())?;
        let mut y = Tensor::output($name, $a.device(), &shape)?;
        let _operation = $a
            .device()
            .operation($name, || work(&[$flops, y.len()], [$a.bytes(), $b.bytes(), y.bytes()]));
        let (a, b) = (Operand::new($a, y.layout())?, Operand::new($b, y.layout())?);
        match (a.in_quads(), b.in_quads()) {
            (Some(a), Some(b)) => launch(a, b, y.view_mut()?)?,
            _ => launch(a, b, y.view_mut()?)?,
        }
        Ok(y)
    }};
}

/// `a + b`, with broadcasting.
///
/// # Errors
///
/// If the shapes do not broadcast.
pub fn add(a: &Tensor<f32>, b: &Tensor<f32>) -> Result<Tensor<f32>, Error> {
    binary!("add", add_elements, flops = 1, a, b)
}

/// `a · b` for each element, with broadcasting.
///
/// # Errors
///
/// If the shapes do not broadcast.
pub fn mul(a: &Tensor<f32>, b: &Tensor<f32>) -> Result<Tensor<f32>, Error> {
    binary!("mul", mul_elements, flops = 1, a, b)
}

/// `silu(gate) · up` in one launch, with broadcasting.
///
/// # Errors
///
/// If the shapes do not broadcast.
pub fn swiglu(gate: &Tensor<f32>, up: &Tensor<f32>) -> Result<Tensor<f32>, Error> {
    binary!("swiglu", swiglu_elements, flops = 5, gate, up)
}

/// `x · sigmoid(x)`.
///
/// # Errors
///
/// If the device cannot hold the result, or has failed.
pub fn silu(x: &Tensor<f32>) -> Result<Tensor<f32>, Error> {
    fn launch<const W: usize>(x: Operand<W>, y: ViewMut<f32>) -> Result<(), Error> {
        let grid = Grid::threads(y.len() / W);
        silu_elements::launch::<W>(y.device(), grid, x.walk, x.values, y.cast()?)
    }
    let mut y = Tensor::output("silu", x.device(), x.shape())?;
    let _operation = x.device().operation("silu", || work(&[4, y.len()], [x.bytes(), y.bytes()]));
    let x = Operand::new(x, y.layout())?;
    match x.in_quads() {
        Some(x) => launch(x, y.view_mut()?)?,
        None => launch(x, y.view_mut()?)?,
    }
    Ok(y)
}
