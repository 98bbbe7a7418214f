//! A user's own operations and kernels, from the library's macros and helpers.

use kernel_tests::{assert_close, device, widen};
use kernels::helpers::{Factor, FactorLayout, accumulate, group_max, group_min, group_sum};
use kernels::runtime::prelude::*;
use kernels::{Activation, Tensor};

use crate::support::{assert_refused, random};

#[device]
fn blend(x: f32, y: f32, mask: f32, activation: Activation, scale: f32) -> f32 {
    scale * activation.apply(if mask > 0.0 { x } else { y })
}

// The macros have constants of these names.
#[allow(dead_code)]
type R = u32;
#[allow(dead_code)]
type W = u32;

kernels::elementwise!(#[cfg(any())] fn absent(x) = missing, into = absent_into, backward = absent_backward;);

// `y` and `call` are also names inside the macro.
kernels::elementwise!(fn choose(x, y, call; activation: Activation, scale: f32) = blend, into = choose_into;);

#[test]
fn an_elementwise_operation_broadcasts_and_names_itself() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    for width in [3, 8] {
        let [x, y, mask] = [&[2, width][..], &[width], &[2, 1]]
            .map(|shape| random::<f32>(&device, shape).unwrap());
        let (xs, ys, masks) = (x.to_vec()?, y.to_vec()?, mask.to_vec()?);
        let on_host =
            |i: usize| blend(xs[i], ys[i % width], masks[i / width], Activation::Gelu, 2.0);
        let result = choose(&x, &y, &mask, Activation::Gelu, 2.0)?;
        assert_close(&result.to_vec()?, &widen(&Vec::from_iter((0..2 * width).map(on_host))), 1e-6);
        let refused =
            choose_into(&x, &y, &x.transpose(0, 1)?, Activation::Relu, 1.0, &mut x.clone());
        assert_refused(refused, &["choose", "do not broadcast"]);
    }
    Ok(())
}

#[device]
fn weighted(x: f32, grad: f32, y: f32, power: i32) -> f32 {
    if y > 0.0 { x.powi(power) * grad } else { y }
}

// `grad` is also a name inside the macro.
kernels::elementwise!(#[allow(dead_code)] fn weigh(x, grad, y; power: i32) = weighted, backward = weigh_backward;);

#[test]
fn a_derived_backward_pass_sums_over_the_broadcast_axes() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    for (rows, width) in [(2, 3), (5, 8), (0, 4)] {
        let [grad, x, scale, mask] = [&[rows, width][..], &[rows, width], &[width], &[rows, 1]]
            .map(|shape| random::<f32>(&device, shape).unwrap());
        let [grads, xs, scales, masks] =
            [&grad, &x, &scale, &mask].map(|it| widen(&it.to_vec().unwrap()));
        let mut expected = [vec![0.0; rows * width], vec![0.0; width], vec![0.0; rows]];
        for (i, (grad, x)) in grads.iter().zip(&xs).enumerate() {
            if masks[i / width] > 0.0 {
                expected[0][i] = grad * 3.0 * x * x * scales[i % width];
                expected[1][i % width] += grad * x.powi(3);
            } else {
                expected[2][i / width] += grad;
            }
        }
        let found = weigh_backward(&grad, &x, &scale, &mask, 3)?;
        for ((found, expected), input) in found.iter().zip(&expected).zip([&x, &scale, &mask]) {
            assert_eq!(found.shape(), input.shape());
            assert_close(&found.to_vec()?, expected, 1e-5);
        }
        let refused = weigh_backward(&scale, &x, &scale, &mask, 3);
        assert_refused(refused, &["weigh_backward", "the gradient"]);
    }
    Ok(())
}

#[test]
fn the_macros_work_inside_a_function_with_the_fewest_arguments() -> Result<(), Error> {
    #[device]
    fn square(x: f32) -> f32 {
        x * x
    }
    kernels::elementwise!(fn squares(x) = square, backward = squares_backward;);
    kernels::epilogue!(fn squared_product() = square;);

    let Some(device) = device() else { return Ok(()) };
    let x = Tensor::from_slice(&device, &[1.0, -2.0].map(bf16::from_f32), &[2])?;
    assert_eq!(widen(&squares(&x)?.to_vec()?), [1.0, 4.0]);
    assert_eq!(widen(&squares_backward(&x, &x)?.to_vec()?), [2.0, 8.0]);
    assert_eq!(widen(&squared_product(&x, &x)?.to_vec()?), [25.0]);
    assert_refused(squared_product(&x, &x.narrow(0, 0, 1)?), &["squared_product", "2 and 1"]);
    Ok(())
}

/// The least, the greatest and the sum of the first column of `a·bᵀ`, a row for each invocation.
#[kernel(workgroup_size = 16)]
fn summarise(layouts: [FactorLayout; 2], a: &[[f32; 1]], b: &[[f16; 4]], y: &mut [[f32; 3]]) {
    let a = Factor::<f32, 1, false>::new(a, layouts[0], 0);
    let b = Factor::<f16, 4, true>::new(b, layouts[1], 1);
    let mut tile = [[Vec4::ZERO]];
    for depth in (0..a.depth()).step_by(4) {
        accumulate(&mut tile, |_| a.run(local_index(), depth), [b.block(0, depth)]);
    }
    let own = tile[0][0].x;
    let all = [
        group_min::<f32, 16, false>(own),
        group_max::<f32, 16, false>(own),
        group_sum::<f32, 16, false>(own),
    ];
    if local_index() == 0 {
        y[0] = all;
    }
}

#[test]
fn a_kernel_can_use_the_librarys_loaders_and_reductions() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let (a, b) =
        (random::<f32>(&device, &[16, 7])?, random::<f16>(&device, &[2, 7, 4])?.transpose(1, 2)?);
    let layouts = [FactorLayout::of(&a)?, FactorLayout::of(&b)?.across_lines().unwrap()];
    let mut y = device.zeros(1)?;
    summarise::launch(
        &device,
        Grid::groups(1),
        layouts,
        a.storage().cast()?,
        b.storage().cast()?,
        &mut y,
    )?;

    let column = widen(&b.to_vec()?)[28..35].to_vec();
    let dots = Vec::from_iter(
        widen(&a.to_vec()?)
            .chunks(7)
            .map(|row| row.iter().zip(&column).map(|(a, b)| a * b).sum::<f64>()),
    );
    let expected = [f64::min, f64::max, |a, b| a + b]
        .map(|combine| dots.iter().copied().reduce(combine).unwrap());
    assert_close(&y.to_vec()?[0], &expected, 1e-5);
    Ok(())
}

/// Copies the second matrix of a batch, one vec4 for each workgroup.
#[kernel(workgroup_size = 1)]
fn copy_second(layout: FactorLayout, a: &[[f32; 4]], y: &mut [[f32; 4]]) {
    let a = Factor::<f32, 4, false>::new(a, layout, 1);
    y[group_id().y * group_count().x + group_id().x] = a.run(group_id().y, 4 * group_id().x);
}

#[test]
fn a_k_major_operand_is_loaded_in_vec4s() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let values = Vec::from_iter((0..48u8).map(f32::from));
    let a = Tensor::from_slice(&device, &values, &[2, 3, 8])?;
    let (layout, mut y) = (FactorLayout::of(&a)?.along_lines().unwrap(), device.zeros(6)?);
    copy_second::launch(&device, Grid::groups([2, 3]), layout, a.storage().cast()?, &mut y)?;
    assert_eq!(y.to_vec()?.concat(), values[24..]);

    assert!(FactorLayout::of(&a.narrow(2, 0, 7)?)?.along_lines().is_none());
    assert!(FactorLayout::of(&a.transpose(1, 2)?)?.along_lines().is_none());
    Ok(())
}
