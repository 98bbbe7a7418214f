use super::device;

use super::support::{Outcome, check, check_gradient, for_types, sample, values};
use kernels::*;

fn sigmoid_f64(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// By a series whose terms are all positive.
fn gelu_f64(x: f64) -> f64 {
    let inside = x.clamp(-9.0, 9.0);
    let terms = (1..300).scan(inside, |term, n| {
        Some(std::mem::replace(term, *term * inside * inside / f64::from(2 * n + 1)))
    });
    x * (0.5 + terms.sum::<f64>() * (-0.5 * inside * inside).exp() / std::f64::consts::TAU.sqrt())
}

fn gelu_tanh_f64(x: f64) -> f64 {
    0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

fn map(values: &[f64], function: fn(f64) -> f64) -> Vec<f64> {
    values.iter().copied().map(function).collect()
}

/// The elements of `x`, repeated to fill `shape`.
fn stretched<T: Real>(x: &Tensor<T>, shape: &[usize]) -> Vec<f64> {
    let values = values(x);
    let element = |mut rest: usize| {
        let (mut index, mut stride) = (0, 1);
        for (size, own) in shape.iter().rev().zip(x.shape().iter().rev()) {
            index += rest % size % own * stride;
            (rest, stride) = (rest / size, stride * own);
        }
        values[index]
    };
    (0..shape.iter().product()).map(element).collect()
}

fn check_pair<T: Real>(a: &Tensor<T>, b: &Tensor<T>, shape: &[usize]) -> Outcome {
    let (left, right) = (stretched(a, shape), stretched(b, shape));
    let compare = |y: Tensor<T>, reference: fn(f64, f64) -> f64| {
        assert_eq!(y.shape(), shape);
        check(&y, &Vec::from_iter(left.iter().zip(&right).map(|(&a, &b)| reference(a, b))), 2e-6);
    };
    compare(add(a, b)?, |a, b| a + b);
    compare(sub(a, b)?, |a, b| a - b);
    compare(mul(a, b)?, |a, b| a * b);
    compare(div(a, b)?, |a, b| a / b);
    compare(swiglu(a, b)?, |a, b| a * sigmoid_f64(a) * b);
    check(&a.to_dtype::<f32>()?, &values(a), 0.0);
    check(&a.to_dtype::<f16>()?, &values(a), 0.0);
    check(&a.to_dtype::<bf16>()?, &values(a), 0.0);
    Ok(())
}

#[test]
fn shapes_broadcast_and_views_need_no_alignment() -> Outcome {
    fn test<T: Real>(device: &Device) -> Outcome {
        let cases: [[&[usize]; 3]; 8] = [
            [&[], &[], &[]],
            [&[131], &[131], &[131]],
            [&[5, 68], &[5, 68], &[5, 68]],
            [&[3, 1, 8], &[5, 8], &[3, 5, 8]],
            [&[4, 1], &[4], &[4, 4]],
            [&[], &[2, 4], &[2, 4]],
            [&[0, 4], &[1, 4], &[0, 4]],
            [&[2, 1, 2, 1, 2, 1, 2, 1], &[3, 1, 3, 1, 3, 1, 3], &[2, 3, 2, 3, 2, 3, 2, 3]],
        ];
        for [a, b, shape] in cases {
            check_pair::<T>(&sample(device, 1, a, 4.0).0, &sample(device, 2, b, 4.0).0, shape)?;
        }
        for width in [16, 17] {
            let (x, _) = sample::<T>(device, 1, &[8, width], 4.0);
            let left = x.narrow(1, 0, 8)?;
            for right in [x.narrow(1, 8, 8)?, x.narrow(1, 1, 8)?, left.transpose(0, 1)?] {
                check_pair(&right, &left, &[8, 8])?;
            }
        }
        Ok(())
    }
    let Some(device) = device() else { return Ok(()) };
    for_types!(&device, test(&device))
}

type Forward<T> = fn(&Tensor<T>) -> Outcome<Tensor<T>>;
type Backward<T> = fn(&Tensor<T>, &Tensor<T>) -> Outcome<Tensor<T>>;

/// Each with its reference, and whether its backward takes the output.
type Case<T> = (Forward<T>, Backward<T>, fn(f64) -> f64, bool);

fn activations<T: Real>() -> [Case<T>; 6] {
    [
        (relu, relu_backward, |x| x.max(0.0), false),
        (gelu, gelu_backward, gelu_f64, false),
        (gelu_tanh, gelu_tanh_backward, gelu_tanh_f64, false),
        (silu, silu_backward, |x| x * sigmoid_f64(x), false),
        (sigmoid, sigmoid_backward, sigmoid_f64, true),
        (tanh, tanh_backward, f64::tanh, true),
    ]
}

#[test]
fn activations_and_their_gradients_match_the_reference() -> Outcome {
    fn test<T: Real>(device: &Device, len: usize) -> Outcome {
        let [(x, xs), (grad, grads), (up, ups)] = [(1, 6.0), (2, 1.0), (3, 1.0)]
            .map(|(seed, scale)| sample::<T>(device, seed, &[len], scale));
        for (forward, backward, reference, takes_output) in activations::<T>() {
            let y = forward(&x)?;
            check(&y, &map(&xs, reference), 2e-6);
            // A saved output has been rounded.
            let (saved, slack) =
                if takes_output { (&y, 2.0 * super::support::rounding::<T>()) } else { (&x, 0.0) };
            check_gradient(
                &backward(&grad, saved)?,
                (&xs, &grads),
                |x| map(x, reference),
                2e-6 + slack,
            );
        }
        let gated = |gate: &[f64], up: &[f64]| {
            (0..len).map(|i| gate[i] * sigmoid_f64(gate[i]) * up[i]).collect()
        };
        let [grad_gate, grad_up] = swiglu_backward(&grad, &x, &up)?;
        check_gradient(&grad_gate, (&xs, &grads), |gate| gated(gate, &ups), 2e-6);
        check_gradient(&grad_up, (&ups, &grads), |up| gated(&xs, up), 2e-6);
        Ok(())
    }
    let Some(device) = device() else { return Ok(()) };
    [131, 132].into_iter().try_for_each(|len| for_types!(&device, test(&device, len)))
}

#[test]
fn activations_stay_finite_far_from_zero_and_pass_nan_on() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let far = [100.0, -100.0, 1e4, -1e4, -13.24, 20.6, 1e30, -1e30];
    let (x, ones) = (Tensor::from_slice(&device, &far, &[8])?, Tensor::full(&device, &[8], 1.0)?);
    let nan = Tensor::full(&device, &[8], f32::NAN)?;
    for (forward, backward, reference, takes_output) in activations::<f32>() {
        let (y, is_gate) = (forward(&x)?, reference(-1e30) == 0.0 || reference(1e30) > 1.0);
        let limit = |x: f64| if x < -50.0 && is_gate { 0.0 } else { reference(x) };
        check(&y, &Vec::from_iter(values(&x).into_iter().map(limit)), 1e-6);
        let slopes = far.map(|x| if x > 0.0 && !takes_output { 1.0 } else { 0.0 });
        check(&backward(&ones, if takes_output { &y } else { &x })?, &slopes, 3e-5);
        assert!(values(&forward(&nan)?).iter().all(|y| y.is_nan()));
    }
    Ok(())
}
