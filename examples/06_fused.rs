//! Lesson 6: kernel fusion. Replacing several launches with one saves the round trips to memory between them.
//!
//! It shows three ways to build on the library, and checks each against the calls that it replaces.
//! `cargo run --release --example 06_fused`

use kernel_runtime::prelude::*;
use kernels::helpers::group_sum;
use kernels::{Activation, Tensor, add, div, gelu, matmul, mul, sum, tanh};

/// A function of scalars...
#[device]
fn gated_residual(x: f32, gate: f32, residual: f32) -> f32 {
    residual + x * Activation::Gelu.apply(gate)
}

// ...becomes an operation on tensors, with broadcasting, strides and all three element types.
kernels::elementwise! {
    fn gate(x, by, residual) = gated_residual;
}

/// An epilogue is fused into the end of a matmul. Its first argument is an element of the matmul's result.
#[device]
fn soft_cap(product: f32, bias: f32, cap: f32) -> f32 {
    cap * ((product + bias) / cap).tanh()
}

kernels::epilogue! {
    fn capped_matmul(bias; cap: f32) = soft_cap;
}

#[device]
const GROUP: usize = 64;

/// For anything else, write a kernel, which can use the library's helpers. Here a workgroup takes one row
/// of `x` and one of `y`, and finds the multiple of the `y` row that is nearest to the `x` row.
#[kernel(workgroup_size = GROUP)]
fn project_rows(width: usize, x: &[f32], y: &[f32], multiples: &mut [f32]) {
    let start = group_id().x * width;
    let (mut along, mut square) = (0.0f32, 0.0f32);
    for i in (start + local_index()..start + width).step_by(GROUP) {
        along += x[i] * y[i];
        square += y[i] * y[i];
    }
    let [along, square] = [along, square].map(group_sum::<f32, GROUP, false>);
    if local_index() == 0 {
        multiples[group_id().x] = along / square;
    }
}

/// A wrapper checks the shapes, so that the kernel need not.
fn project(x: &Tensor, y: &Tensor) -> Result<Tensor, Error> {
    let (&[rows, width], true) = (x.shape(), x.shape() == y.shape()) else {
        let message = format!("{x:?} and {y:?} must be matrices of one shape");
        return Err(Error::invalid_argument("project", message));
    };
    let (device, x, y) = (x.device(), x.contiguous()?, y.contiguous()?);
    let (grid, mut multiples) = (Grid::groups(rows), Tensor::empty(device, &[rows])?);
    project_rows::launch(device, grid, width, x.view()?, y.view()?, multiples.view_mut()?)?;
    Ok(multiples)
}

fn main() -> Result<(), Error> {
    let device = Device::new()?;
    let mut random = fastrand::Rng::with_seed(6);
    let mut tensor = |shape: &[usize]| {
        let values = (0..shape.iter().product()).map(|_: usize| random.f32() - 0.5);
        Tensor::from_slice(&device, &Vec::from_iter(values), shape)
    };
    let (x, y) = (tensor(&[48, 100])?, tensor(&[48, 100])?);
    let (weight, bias) = (tensor(&[100, 100])?, tensor(&[100])?);
    let cap = Tensor::full(&device, &[], 0.75)?;

    compare("elementwise", &device, &|| gate(&x, &y, &bias), &|| {
        add(&bias, &mul(&x, &gelu(&y)?)?)
    })?;
    compare("epilogue", &device, &|| capped_matmul(&x, &weight, &bias, 0.75), &|| {
        mul(&cap, &tanh(&div(&add(&matmul(&x, &weight)?, &bias)?, &cap)?)?)
    })?;
    compare("kernel", &device, &|| project(&x, &y), &|| {
        div(&sum(&mul(&x, &y)?, -1)?, &sum(&mul(&y, &y)?, -1)?)
    })
}

type Calls<'a> = &'a dyn Fn() -> Result<Tensor, Error>;

/// Checks that both versions agree. It records them first, because a recording can count its launches.
fn compare(name: &str, device: &Device, fused: Calls, apart: Calls) -> Result<(), Error> {
    let ((few, actual), (many, expected)) = (device.record(fused)?, device.record(apart)?);
    few.replay()?;
    many.replay()?;
    assert_eq!(actual.shape(), expected.shape());
    for (actual, expected) in actual.to_vec()?.into_iter().zip(expected.to_vec()?) {
        assert!((actual - expected).abs() < 1e-5, "{name}: {actual} is not {expected}");
    }
    println!("{name}: the same values, and the launches fall from {} to {}", many.len(), few.len());
    Ok(())
}
