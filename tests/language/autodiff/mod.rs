//! Derivatives with known values. The random programs of `differential` cover control flow more widely.

use kernel_runtime::autodiff::*;
use kernel_runtime::prelude::*;
use kernel_tests::assert_close;

/// Runs `$body` in a kernel for each of `$inputs`, and gives all the floats that it makes.
macro_rules! run {
    ($device:expr, $inputs:expr, |$x:ident: $input:ty| -> [f32; $count:literal] $body:block) => {{
        #[kernel(workgroup_size = 16)]
        fn run(inputs: &[$input], outputs: &mut [[f32; $count]]) {
            if let Some(&$x) = inputs.get(global_id().x) {
                outputs[global_id().x] = $body;
            }
        }
        $crate::support::map(&$device, &$inputs, |device, grid, x, y| {
            run::launch(device, grid, x, y)
        })?
    }};
}

mod edges;
mod loops;
mod parameters;

#[device]
#[derive(Clone, Copy)]
struct Body {
    at: Vec2<f32>,
    charge: Option<f32>,
    count: u32,
    stretch: Mat2,
}

#[test]
fn a_gradient_has_the_type_of_its_input_and_captures_are_constant() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [3.0f32], |x: f32| -> [f32; 10] {
        let body = Body {
            at: vec2(x, 2.0),
            charge: (x > 0.0).then_some(x),
            count: 5,
            stretch: Mat2::IDENTITY,
        };
        let (y, grad) = value_and_grad(
            |b| (b.stretch * b.at).x * x + b.charge.unwrap_or(0.0).powi(2) * b.count as f32,
            body,
        );
        let ([first, second], count) = (grad.stretch.columns, grad.count as f32);
        let (_, same) = value_and_grad(|p| p * x, x);
        [
            y,
            grad.at.x,
            grad.at.y,
            grad.charge.unwrap_or(-1.0),
            count,
            first.x,
            first.y,
            second.x,
            second.y,
            same,
        ]
    });
    assert_eq!(found, [[54.0, 3.0, 0.0, 30.0, 0.0, 9.0, 0.0, 6.0, 0.0, 3.0]]);
    Ok(())
}

#[test]
fn only_the_variant_that_is_returned_has_a_gradient() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [-3.0f32, 2.0], |x: f32| -> [f32; 2] {
        let either = |a: f32, b: f32| if x > 0.0 { Ok(a) } else { Err(b) };
        [
            vjp(|x| (x > 0.0).then_some(x * x), x, Some(1.0)).1,
            vjp(|x| either(2.0 * x, 3.0 * x), x, either(1.0, 1.0)).1,
        ]
    });
    assert_eq!(found, [[0.0, 3.0], [4.0, 2.0]]);
    Ok(())
}

#[device]
fn cube<T: Float>(x: T) -> T {
    -(x * x).abs() * -x.max(T::ONE)
}

#[test]
fn half_floats_have_derivatives_through_their_roundings() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [3.0f32], |x: f32| -> [f32; 4] {
        let narrow = value_and_grad(cube, f16::from_f32(x)).1;
        let brain = jvp(cube, bf16::from_f32(x), bf16::from_f32(2.0)).1;
        let through = value_and_grad(|x: f32| bf16::from_f32(x * 1.001).to_f32(), x).1;
        [narrow.to_f32(), brain.to_f32(), through, value_and_grad(cube, 2.0f32).1]
    });
    assert_eq!(found, [[27.0, 54.0, 1.001, 12.0]]);
    Ok(())
}

#[test]
fn doubles_keep_their_digits() -> Result<(), Error> {
    #[kernel(workgroup_size = 1)]
    fn slopes(x: &mut [f64]) {
        x[1] = value_and_grad(|x: f64| x * x / 3.0 + f64::from(x as f32), x[0]).1;
    }
    let device = device_or_skip!();
    let mut x = device.upload(&[0.1, 0.0])?;
    match slopes::launch(&device, Grid::groups(1), &mut x) {
        Ok(()) => assert!((x.to_vec()?[1] - 16.0 / 15.0).abs() < 1e-14),
        refused => crate::support::assert_unsupported(refused, "F64"),
    }
    Ok(())
}

/// Quake's approximation, whose bits have no derivative.
#[device]
fn rough_inverse_root(x: f32) -> f32 {
    custom_jvp(
        |x| f32::from_bits(0x5f37_59df - (x.to_bits() >> 1)),
        |x, _, dx| -0.5 * dx * x.powf(-1.5),
        x,
    )
}

#[device]
fn swapped(pair: (f32, f32), scale: f32) -> Vec2<f32> {
    custom_jvp(|(a, b)| vec2(a, b) * scale, |_, _, (da, db)| vec2(db, 2.0 * da), pair)
}

#[test]
fn a_function_can_have_its_own_derivative_or_none() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [4.0f32], |x: f32| -> [f32; 9] {
        let slope = |x: f32| value_and_grad(rough_inverse_root, x).1;
        let (_, (a, b, scale)) =
            vjp(|(a, b, s)| swapped((a, b), s), (x, 1.0f32, 3.0f32), vec2(1.0, 10.0));
        let along = jvp(|x| swapped((x, 3.0 * x), 1.0), x, 1.0).1;
        let stopped = value_and_grad(|x| x * stop_gradient(x.sin().hypot(x.cos()) * x), x).1;
        [
            slope(x),
            jvp(rough_inverse_root, x, 2.0).1,
            value_and_grad(slope, x).1,
            a,
            b,
            scale,
            along.x,
            along.y,
            stopped,
        ]
    });
    assert_close(&found[0], &[-0.0625, -0.125, 3.0 / 128.0, 20.0, 1.0, 14.0, 3.0, 2.0, 4.0], 1e-5);
    assert_eq!(swapped((1.0, 2.0), stop_gradient(3.0)), vec2(3.0, 6.0));
    Ok(())
}

#[test]
fn a_derivative_may_be_that_of_a_smoother_function() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [3.0f32], |x: f32| -> [f32; 2] {
        let smooth = |x: f32| x.max(0.0) * x;
        let surrogate = |x: f32| custom_jvp(f32::signum, |x, _, dx| jvp(smooth, x, dx).1, x);
        let noise = |x: f32| x * (x.round().to_bits() >> 30) as f32;
        [value_and_grad(surrogate, x).1, value_and_grad(noise, x).1]
    });
    assert_eq!(found, [[6.0, 1.0]]);
    Ok(())
}

/// `x⁴ + sin(x)` for a positive `x`, by way of a loop and a branch.
#[device]
fn winding(x: f32, count: u32) -> f32 {
    let mut power = x;
    for _ in 1..count {
        power *= if x > -1.0 { x } else { x.sqrt() };
    }
    power + x.sin()
}

#[test]
fn derivatives_nest_in_either_mode() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [0.0f32, 1.5], |x: f32| -> [f32; 4] {
        let count = 4 + u32::from(x > 9.0);
        let reverse = |x: f32| value_and_grad(|x| winding(x, count), x).1;
        let forward = |x: f32| jvp(|x| winding(x, count), x, 1.0).1;
        // The inner derivative is 1, whatever the outer one does with `x`.
        let confusing = |x: f32| x * value_and_grad(|y| x + y, x).1;
        let third = jvp(|x| jvp(forward, x, 1.0).1, x, 1.0).1;
        [
            jvp(reverse, x, 1.0).1,
            value_and_grad(reverse, x).1,
            third,
            value_and_grad(confusing, x).1,
        ]
    });
    for (found, x) in found.iter().zip([0.0f64, 1.5]) {
        let second = 12.0 * x * x - x.sin();
        assert_close(found, &[second, second, 24.0 * x - x.cos(), 1.0], 1e-5);
    }
    Ok(())
}

#[test]
#[cfg(not(target_arch = "wasm32"))]
#[should_panic = "the host cannot run `value_and_grad`"]
fn the_host_says_that_it_cannot_differentiate() {
    value_and_grad(cube, 1.0f32);
}
