//! Results at the extremes of size, and refusals. Each variant is tested inside the library.

use kernel_tests::{assert_close, device, fresh_device, random};
use kernels::{Attention, Error, Rope, Tensor};

use crate::support::assert_refused;

#[test]
fn a_row_of_a_million_is_reduced_whole() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let len = 1_000_000;
    let mut values = random::<f32>(1, len);
    values[len - 2] = 3.0;
    let x = Tensor::from_slice(&device, &values, &[len])?;
    assert_eq!(kernels::argmax(&x, 0)?.to_vec()?, [999_998]);

    // Scaled so that the mean is 1, which makes the tolerance a relative one.
    let mean = values.iter().map(|&x| f64::from(x).exp()).sum::<f64>() / len as f64;
    let expected = Vec::from_iter(values.iter().map(|&x| f64::from(x).exp() / mean));
    let actual = Vec::from_iter(kernels::softmax(&x, -1)?.to_vec()?.iter().map(|p| p * 1e6));
    assert_close(&actual, &expected, 1e-5);
    Ok(())
}

#[test]
fn a_middle_axis_can_be_reduced() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let logits = [1.0, 3.0, 3.0, 1.0, 1.0, 4.0, 1.0, 1.0].map(f32::ln);
    let x = Tensor::from_slice(&device, &logits, &[2, 2, 2])?;
    let expected = [0.25, 0.75, 0.75, 0.25, 0.5, 0.8, 0.5, 0.2];
    assert_close(&kernels::softmax(&x, -2)?.to_vec()?, &expected, 1e-6);
    let indices = kernels::argmax(&x, 1)?;
    assert_eq!((indices.shape(), indices.to_vec()?), (&[2, 2][..], vec![1, 0, 0, 0]));
    Ok(())
}

#[test]
fn an_empty_axis_gives_the_right_shape() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let zeros = |shape: &[usize]| Tensor::<f32>::zeros(&device, shape);
    for shape in [[0, 2, 3, 4], [1, 0, 3, 4], [1, 2, 0, 4], [1, 2, 3, 0]] {
        let x = zeros(&shape)?;
        for y in [
            kernels::softmax(&x, -1)?,
            kernels::rms_norm(&x, &zeros(&shape[3..])?, 1e-5)?,
            kernels::rope(&x, Rope::new(1e4))?,
            kernels::attention(&x, &x, &x, Attention::new())?,
            kernels::silu(&x)?,
            kernels::add(&x, &x)?,
        ] {
            assert_eq!((y.shape(), y.to_vec()?.len()), (&shape[..], 0));
        }
    }
    assert_eq!(kernels::argmax(&zeros(&[0, 3])?, 1)?.shape(), [0]);
    let ids = Tensor::zeros(&device, &[2])?;
    assert_eq!(kernels::embedding(&ids, &zeros(&[3, 0])?)?.shape(), [2, 0]);
    assert!(kernels::embedding(&ids, &zeros(&[0, 1])?)?.to_vec()?.iter().all(|x| x.is_nan()));
    let (q, none) = (zeros(&[1, 1, 2, 1])?, zeros(&[1, 1, 0, 1])?);
    assert_eq!(kernels::attention(&q, &none, &none, Attention::new())?.to_vec()?, [0.0; 2]);
    Ok(())
}

#[test]
fn attention_reads_a_cache_where_it_lies() -> Result<(), Error> {
    let Some(device) = fresh_device() else { return Ok(()) };
    let q = Tensor::zeros(&device, &[1, 4, 1, 64])?;
    let filled = Tensor::zeros(&device, &[1, 2, 1024, 64])?.narrow(2, 0, 1000)?;
    let before = device.memory_stats().peak_bytes;
    kernels::attention(&q, &filled, &filled, Attention::new().causal())?;
    assert!(device.memory_stats().peak_bytes - before < before / 8);
    Ok(())
}

#[test]
fn wrong_arguments_are_named() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let zeros = |shape: &[usize]| Tensor::<f32>::zeros(&device, shape);
    let (x, three) = (zeros(&[2, 4])?, zeros(&[3])?);
    assert_refused(kernels::add(&x, &three), &["add", "[2, 4]", "[3]"]);
    assert_refused(kernels::mul(&three, &x), &["mul", "[2, 4]", "[3]"]);
    assert_refused(kernels::softmax(&x, -3), &["softmax", "[2, 4]", "-3"]);
    assert_refused(kernels::argmax(&zeros(&[2, 0])?, 1), &["argmax", "[2, 0]"]);
    assert_refused(kernels::rms_norm(&x, &three, 1e-5), &["rms_norm", "[2, 4]", "[3]"]);
    assert_refused(kernels::rms_norm(&three, &three, f32::NAN), &["rms_norm", "NaN"]);
    assert_refused(
        kernels::embedding(&Tensor::zeros(&device, &[1])?, &three),
        &["embedding", "[3]"],
    );

    let rope = |options| kernels::rope(&x, options);
    assert_refused(kernels::rope(&zeros(&[2, 3])?, Rope::new(1e4)), &["rope", "[2, 3]"]);
    assert_refused(rope(Rope::new(-1.0)), &["rope", "theta is -1"]);
    assert_refused(rope(Rope::new(1e4).start(usize::MAX)), &["rope", "position"]);
    assert_refused(rope(Rope::with_inverse_frequencies(&[1.0])), &["rope", "2 pairs"]);
    assert_refused(rope(Rope::with_inverse_frequencies(&[1.0, f32::NAN])), &["rope", "NaN"]);

    let q = zeros(&[1, 4, 2, 8])?;
    let attention = |k: &Tensor, v: &Tensor| kernels::attention(&q, k, v, Attention::new());
    for shape in [&[1, 3, 2, 8][..], &[1, 0, 2, 8], &[2, 4, 2, 8], &[1, 4, 2, 4], &[4, 2, 8]] {
        let (k, text) = (zeros(shape)?, format!("{shape:?}"));
        assert_refused(attention(&k, &k), &["attention", "[1, 4, 2, 8]", &text]);
        assert_refused(attention(&q, &k), &["attention", &text]);
    }
    let wide = zeros(&[1, 1, 1, 257])?;
    let result = kernels::attention(&wide, &wide, &wide, Attention::new());
    assert!(matches!(result, Err(Error::Unsupported { .. })));
    Ok(())
}

#[test]
fn tensors_of_two_devices_are_refused() -> Result<(), Error> {
    let (Some(first), Some(second)) = (device(), fresh_device()) else { return Ok(()) };
    let (a, b) = (Tensor::zeros(&first, &[1, 2])?, Tensor::zeros(&second, &[1, 2])?);
    assert_refused(kernels::add(&a, &b), &["add", "different devices"]);

    let options = Rope::new(1e4);
    kernels::rope(&a, options.clone())?;
    kernels::rope(&b, options).map(drop)
}
