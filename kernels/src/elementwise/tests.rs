use kernel_tests::{assert_close, device, widen};

use super::*;
use crate::testing::sample;

fn silu_f64(x: f64) -> f64 {
    x / (1.0 + (-x).exp())
}

/// The elements of `x`, repeated to fill `shape`.
fn stretched(x: &Tensor, shape: &[usize]) -> Result<Vec<f64>, Error> {
    let values = widen(&x.to_vec()?);
    let element = |mut rest: usize| {
        let (mut index, mut stride) = (0, 1);
        for (size, own) in shape.iter().rev().zip(x.shape().iter().rev()) {
            index += rest % size % own * stride;
            (rest, stride) = (rest / size, stride * own);
        }
        values[index]
    };
    Ok((0..shape.iter().product()).map(element).collect())
}

fn check(a: &Tensor, b: &Tensor, shape: &[usize]) -> Result<(), Error> {
    let (left, right) = (stretched(a, shape)?, stretched(b, shape)?);
    let compare = |y: Tensor, reference: fn(f64, f64) -> f64| {
        assert_eq!(y.shape(), shape);
        let expected = Vec::from_iter(left.iter().zip(&right).map(|(&a, &b)| reference(a, b)));
        y.to_vec().map(|y| assert_close(&y, &expected, 2e-6))
    };
    compare(add(a, b)?, |a, b| a + b)?;
    compare(mul(a, b)?, |a, b| a * b)?;
    compare(swiglu(a, b)?, |a, b| silu_f64(a) * b)?;
    let expected = Vec::from_iter(widen(&a.to_vec()?).into_iter().map(silu_f64));
    assert_close(&silu(a)?.to_vec()?, &expected, 2e-6);
    Ok(())
}

#[test]
fn shapes_broadcast() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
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
        check(&sample(&device, 1, a, 4.0).0, &sample(&device, 2, b, 4.0).0, shape)?;
    }
    Ok(())
}

#[test]
fn views_need_no_alignment() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    for width in [16, 17] {
        let (x, _) = sample(&device, 1, &[8, width], 4.0);
        let left = x.narrow(1, 0, 8)?;
        for right in [x.narrow(1, 8, 8)?, x.narrow(1, 1, 8)?, left.transpose(0, 1)?] {
            check(&right, &left, &[8, 8])?;
        }
    }
    Ok(())
}

#[test]
fn silu_stays_finite_far_from_zero() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let values = [100.0, -100.0, 1e4, -1e4, -13.24, 20.6, 0.0];
    let y = silu(&Tensor::from_slice(&device, &values, &[7])?)?;
    assert_close(&y.to_vec()?, &values.map(|x| silu_f64(x.into())), 1e-6);
    Ok(())
}
