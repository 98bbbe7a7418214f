//! What no fixture of floats shows: integers, special values, updates in place, and empty tensors.

use kernel_tests::{assert_close, device};
use kernels::*;

use super::vector;
use crate::variants::support::Outcome;

#[test]
fn casts_are_rusts() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let (floats, integers) =
        ([-3e9, -200.7, -0.5, 0.0, 1.9, 255.5, 5e9, f32::NAN], [i32::MIN, -129, -1, 0, 256, 70001]);
    let (x, n) = (vector(&device, &floats), vector(&device, &integers));
    macro_rules! check {
        ($($ty:ty),*) => {$(
            assert_eq!(x.to_dtype::<$ty>()?.to_vec()?, floats.map(|x| x as $ty));
            assert_eq!(n.to_dtype::<$ty>()?.to_dtype::<f32>()?.to_vec()?, integers.map(|n| n as $ty as f32));
        )*};
    }
    check!(u32, i16, u8, i8);
    assert_eq!(x.to_dtype::<bool>()?.to_vec()?, floats.map(|x| x != 0.0));
    assert_eq!(
        n.to_dtype::<bool>()?.to_dtype::<bf16>()?.to_vec()?,
        integers.map(|n| bf16::from(u8::from(n != 0)))
    );
    Ok(())
}

#[test]
fn integers_wrap_and_divide_as_documented() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let (a, b) = (
        &vector(&device, &[7i8, -7, 7, -128, 100, 5]),
        &vector(&device, &[2i8, 2, -2, -1, 100, 0]),
    );
    assert_eq!((a + b)?.to_vec()?, [9, -5, 5, 127, -56, 5]);
    assert_eq!((a / b)?.to_vec()?, [3, -3, -3, -128, 1, 0]);
    assert_eq!((a % b)?.to_vec()?, [1, -1, 1, 0, 0, 0]);
    assert_eq!(floor_divide(a, b)?.to_vec()?, [3, -4, -4, -128, 1, 0]);
    assert_eq!(remainder(a, b)?.to_vec()?, [1, 1, -1, 0, 0, 0]);
    assert_eq!(pow(a, b)?.to_vec()?, [49, 49, 0, 0, 0, 1]);
    assert_eq!(clamp(a, -3, 6)?.to_vec()?, [6, -3, 6, -3, 6, 5]);
    assert_eq!((lt(a, b)? | (!ne(a, b)?)?)?.to_vec()?, [false, true, false, true, true, false]);
    assert_eq!(
        (sum(a, None)?.item()?, min(a, 0)?.item()?, argmax(a, 0)?.item()?, prod(b, 0)?.item()?),
        (-16, -128, 4, 0)
    );
    let large = vector(&device, &[u32::MAX, 16_777_217]);
    assert_eq!(
        (max(&large, 0)?.item()?, (&large - 1)?.to_vec()?),
        (u32::MAX, vec![u32::MAX - 1, 16_777_216])
    );
    Ok(())
}

#[test]
fn a_range_never_holds_its_end() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for count in [9u16, 10, 100, 4096] {
        assert_eq!(
            Tensor::arange(&device, 0.0, 1.0, f32::from(count).recip())?.len(),
            usize::from(count)
        );
    }
    Ok(())
}

#[test]
fn rows_of_any_length_and_step_give_the_hosts_results() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for width in [16, 83, 4100] {
        let [a, b] =
            [2, 1].map(|rows| crate::support::random::<f32>(&device, &[rows, width]).unwrap());
        let (left, right, column) = (a.to_vec()?, b.to_vec()?, a.narrow(1, 0, 1)?);
        let each = |f: &dyn Fn(usize) -> f32| Vec::from_iter((0..2 * width).map(f));
        assert_eq!((&a - &b)?.to_vec()?, each(&|i| left[i] - right[i % width]));
        assert_eq!(
            clamp(&a, &column, 0.25)?.to_vec()?,
            each(&|i| left[i].max(left[i / width * width]).min(0.25))
        );
        assert_eq!(
            flip(&a, 1)?.to_vec()?,
            each(&|i| left[i / width * width + width - 1 - i % width])
        );
        assert_eq!(
            le(&a, &b)?.to_dtype::<bf16>()?.to_dtype::<f32>()?.to_vec()?,
            each(&|i| (left[i] <= right[i % width]).into())
        );
        let mut pairs = stack(&[&a, &a], 2)?;
        pairs.mul_(-2.0)?;
        assert_eq!(abs(&pairs.select(2, 1)?)?.to_vec()?, each(&|i| 2.0 * left[i].abs()));
    }
    let whole = Tensor::<i32>::arange(&device, 0, 2 * 3 * 20, 1)?.reshape(&[2, 3, 20])?;
    assert_eq!(sum(&whole, [0, 2])?.to_vec()?, [1580, 2380, 3180]);
    assert_eq!(
        mean(&whole.to_dtype::<f16>()?, [0, 2])?.to_vec()?,
        [39.5, 59.5, 79.5].map(f16::from_f32)
    );
    Ok(())
}

#[test]
fn nan_spreads_and_equals_nothing() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let x = &vector(&device, &[f32::NAN, f32::INFINITY, -1.0, -0.0]);
    assert_eq!(eq(x, x)?.to_vec()?, [false, true, true, true]);
    assert_eq!(ge(x, 0.0)?.to_vec()?, [false, true, false, true]);
    assert_eq!(isnan(&clamp(x, 0.0, 1.0)?)?.to_vec()?, [true, false, false, false]);
    assert_eq!(isfinite(&sqrt(&minimum(x, 4.0)?)?)?.to_vec()?, [false, true, false, true]);
    assert_eq!(pow(x, 3.0)?.narrow(0, 1, 3)?.to_vec()?, [f32::INFINITY, -1.0, 0.0]);
    assert_eq!(isinf(x)?.to_vec()?, [false, true, false, false]);
    let far =
        Tensor::from_slice(&device, &[1000.0, 0.0, f32::NEG_INFINITY, f32::NEG_INFINITY], &[2, 2])?;
    assert_eq!(logsumexp(&far, 1)?.to_vec()?, [1000.0, f32::NEG_INFINITY]);
    assert!(var(&vector(&device, &[1.0f32]), 0)?.item()?.is_nan());
    assert_eq!(var(&vector(&device, &[1e6f32 + 1.0, 1e6, 1e6 - 1.0]), 0)?.item()?.round(), 1.0);
    Ok(())
}

#[test]
fn an_update_in_place_changes_only_its_tensor() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let mut x = Tensor::<f32>::arange(&device, 0.0, 6.0, 1.0)?.reshape(&[INFER, 3])?.clone();
    let before = x.clone();
    x.mul_(&before)?;
    x.sub_(vector(&device, &[0.0, 1.0, 2.0]))?;
    x.narrow_mut(1, 1, 1)?.add_(100.0)?;
    x.masked_fill_(&eq(&before, 5.0)?, -1.0)?;
    x.clamp_(-0.5, 110.0)?;
    assert_eq!(x.to_vec()?, [0.0, 100.0, 2.0, 9.0, 110.0, -0.5]);
    assert_eq!(before.to_vec()?, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);

    let mut y = vector(&device, &[2.0f32, 6.0, 8.0]);
    y.div_(vector(&device, &[4.0, 2.0, 4.0]))?;
    assert_close(&y.to_vec()?, &[0.5, 3.0, 2.0], 1e-6);
    y.pow_(3.0)?;
    assert_close(&y.to_vec()?, &[0.125, 27.0, 8.0], 1e-5);
    Ok(())
}

#[test]
fn an_empty_batch_gives_empty_results() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let ones = |shape: &[usize]| Tensor::<f32>::full(&device, shape, 1.0);
    let (x, pair, weight, ids) =
        (&ones(&[0, 2, 3, 2])?, &ones(&[2])?, &ones(&[2, 2, 1, 1])?, &vector(&device, &[1, 0, 1]));
    let (mask, generator) = (gt(x, 0.0)?, &mut Generator::new(&device, 0)?);
    let [of_x, of_weight, of_bias] = conv2d_backward(x, x, weight, Conv::new())?;
    assert_eq!((of_weight.to_vec()?, of_bias.to_vec()?), (vec![0.0; 4], vec![0.0; 2]));
    #[rustfmt::skip]
    let results = [
        exp(x), x + 1.0, where_cond(&mask, x, 0.0), index_select(x, 2, ids), index_add(x, 2, ids, x), flip(x, None),
        tril(x, 0), pad(x, &[0, 0], Padding::Reflect), cumsum(x, 0), cumprod(x, 1), sort(x, 0).map(|pair| pair.0),
        topk(x, 2, 1).map(|pair| pair.0), dropout(x, 0.5, generator).map(|pair| pair.0), randn(x.shape(), generator),
        conv2d(x, weight, Some(pair), Conv::new()), conv_transpose2d(x, weight, None, Conv::new()), Ok(of_x),
        max_pool2d(x, Pool::new(1)), max_pool2d_backward(x, x, Pool::new(1)), avg_pool2d_backward(x, x, Pool::new(1)),
        interpolate(x, [3, 2], Interpolation::Bilinear), batch_norm(x, pair, pair, pair, pair, 0.0),
        group_norm(x, 1, pair, pair, 0.0), fft(x), irfft(x, 4).and_then(|x| rfft(&x)), mse_loss(x, x, Reduction::None),
    ];
    for (index, result) in results.into_iter().enumerate() {
        assert_eq!(result?.shape(), x.shape(), "result {index}");
    }
    assert_eq!((compact(x, &mask)?.1.item()?, histc(x, 2, 0.0, 1.0)?.to_vec()?), (0, vec![0, 0]));
    assert_eq!(
        (prod(x, None)?.item()?, all(&mask, None)?.item()?, any(&mask, None)?.item()?),
        (1.0, true, false)
    );
    assert_eq!(multinomial(x, 5, true, generator)?.shape(), [0, 2, 3, 5]);
    // With no channels to read, a convolution is its bias.
    assert_eq!(
        conv1d(&ones(&[0, 2])?, &ones(&[2, 0, 1])?, Some(pair), Conv::new())?.to_vec()?,
        [1.0; 4]
    );
    Ok(())
}
