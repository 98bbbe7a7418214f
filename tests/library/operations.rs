//! Results at the extremes of size. Each variant is tested inside the library.

use kernel_tests::{assert_close, device, fresh_device, random};
use kernels::{Attention, Error, Rope, Tensor};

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
            kernels::layer_norm(&x, &zeros(&shape[3..])?, &zeros(&shape[3..])?, 1e-5)?,
            kernels::log_softmax_backward(&x, &x, 1)?,
            kernels::attention_backward(&x, &x, &x, &x, Attention::new())?[1].clone(),
            kernels::lora_residual(&x, &zeros(&[2, shape[3]])?, &zeros(&[shape[3], 2])?, 1.0)?,
            kernels::concat(&[&x], 2)?,
            kernels::add(&x, &x)?,
        ] {
            assert_eq!((y.shape(), y.to_vec()?.len()), (&shape[..], 0));
        }
    }
    assert_eq!(kernels::argmax(&zeros(&[0, 3])?, 1)?.shape(), [0]);
    assert_eq!(kernels::sum(&zeros(&[0, 3])?, 0)?.to_vec()?, [0.0; 3]);
    assert!(kernels::mean(&zeros(&[0, 3])?, None)?.to_vec()?[0].is_nan());
    let [_, grad_weight] =
        kernels::rms_norm_backward(&zeros(&[0, 3])?, &zeros(&[0, 3])?, &zeros(&[3])?, 1e-5)?;
    assert_eq!(grad_weight.to_vec()?, [0.0; 3]);
    let ids = Tensor::zeros(&device, &[2])?;
    assert_eq!(kernels::embedding(&ids, &zeros(&[3, 0])?)?.shape(), [2, 0]);
    assert!(kernels::embedding(&ids, &zeros(&[0, 1])?)?.to_vec()?.iter().all(|x| x.is_nan()));
    let (q, none) = (zeros(&[1, 1, 2, 1])?, zeros(&[1, 1, 0, 1])?);
    assert_eq!(kernels::attention(&q, &none, &none, Attention::new())?.to_vec()?, [0.0; 2]);
    // With no dimensions, all scores are 0.
    let (flat, v) = (zeros(&[1, 1, 2, 0])?, Tensor::from_slice(&device, &[1.0, 3.0], q.shape())?);
    assert_eq!(kernels::attention(&flat, &flat, &v, Attention::new())?.to_vec()?, [2.0; 2]);
    let [.., grad_v] = kernels::attention_backward(&v, &flat, &flat, &v, Attention::new())?;
    assert_eq!(grad_v.to_vec()?, [2.0; 2]);
    Ok(())
}

#[test]
fn attention_reads_a_cache_where_it_lies() -> Result<(), Error> {
    let Some(device) = fresh_device() else { return Ok(()) };
    let q = Tensor::<f32>::zeros(&device, &[1, 4, 1, 64])?;
    let filled = Tensor::<f32>::zeros(&device, &[1, 2, 1024, 64])?.narrow(2, 0, 1000)?;
    let before = device.memory_stats().peak_bytes;
    kernels::attention(&q, &filled, &filled, Attention::new().causal())?;
    assert!(device.memory_stats().peak_bytes - before < before / 8);
    Ok(())
}

#[test]
fn twenty_million_ones_add_up() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let ones = Tensor::full(&device, &[], 1.0f32)?.expand(&[20_000_000])?;
    // The interpreter would take long, and has no cap on its loops.
    let len = if kernel_tests::is_checked(&device) { 200_000 } else { ones.len() };
    assert_eq!(kernels::sum(&ones.narrow(0, 0, len)?.contiguous()?, None)?.to_vec()?, [len as f32]);
    Ok(())
}

#[test]
fn a_sum_has_the_same_bits_in_every_run() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let x = Tensor::from_slice(&device, &random::<f32>(1, 90_000), &[900, 100])?;
    for axis in [None, Some(0), Some(1)] {
        let first = kernels::sum(&x, axis)?.to_vec()?;
        for _ in 0..3 {
            assert_eq!(kernels::sum(&x, axis)?.to_vec()?, first);
        }
    }
    Ok(())
}

#[test]
fn attention_takes_more_keys_than_a_capped_loop() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    // With equal scores, each result is the mean of the values.
    let keys = 70_001;
    let ramp = Vec::from_iter((0..4 * keys).map(|i| (i / 4) as f32 / keys as f32));
    let v = Tensor::from_slice(&device, &ramp, &[1, 1, keys, 4])?;
    for queries in [1, 9] {
        let q = Tensor::<f32>::zeros(&device, &[1, 1, queries, 4])?;
        let y = kernels::attention(&q, &v, &v, Attention::new())?;
        assert_close(&y.to_vec()?, &vec![35_000.0 / keys as f64; 4 * queries], 1e-4);
    }
    Ok(())
}

#[test]
fn wide_heads_stay_within_a_capped_loop() -> Result<(), Error> {
    // The interpreter would take long, and has no cap on its loops.
    let Some(device) = device().filter(|device| !kernel_tests::is_checked(device)) else {
        return Ok(());
    };
    let zeros = |shape: &[usize]| Tensor::<f32>::zeros(&device, shape);
    let (q, k) = (zeros(&[1, 8, 1024, 256])?, zeros(&[1, 1, 4, 256])?);
    let grad = Tensor::full(&device, q.shape(), 1.0)?;
    let [.., grad_v] = kernels::attention_backward(&grad, &q, &k, &k, Attention::new())?;
    assert_eq!(grad_v.to_vec()?, [2048.0; 1024]);

    if device.info().loop_cap.is_some() {
        // With so many heads, no splits are made to fill the device.
        let (keys, q) = (8192, zeros(&[1, 16, 1, 1024])?);
        let ramp = Vec::from_iter((0..4 * keys).map(|i| (i / 4) as f32 / keys as f32));
        let v = Tensor::from_slice(&device, &ramp, &[1, 1, keys, 4])?;
        let (k, v) = (q.expand(&[1, 16, keys, 1024])?, v.expand(&[1, 16, keys, 4])?);
        let y = kernels::attention(&q, &k, &v, Attention::new())?;
        assert_close(&y.to_vec()?, &[0.5 - 0.5 / keys as f64; 64], 1e-4);

        // Each page of one token takes a whole block's loops.
        let (q, v) = (q.narrow(3, 0, 64)?, v.transpose(0, 2)?);
        let pages = Tensor::from_slice(&device, &Vec::from_iter(0..keys as u32), &[1, keys])?;
        let y = kernels::attention(
            &q,
            &q.expand(&[keys, 16, 1, 64])?,
            &v,
            Attention::new().pages(&pages),
        )?;
        assert_close(&y.to_vec()?, &[0.5 - 0.5 / keys as f64; 64], 1e-4);
    }
    Ok(())
}

/// The calls are only recorded, since they would run for minutes.
#[test]
fn long_attention_is_cut_into_launches_of_bounded_work() -> Result<(), Error> {
    let Some(device) = kernel_tests::gpu_or_checked() else { return Ok(()) };
    let token = Tensor::<f32>::zeros(&device, &[64])?;
    let tokens = |len: usize| token.expand(&[1, 1, len, 64]);
    let launches =
        |work: &dyn Fn() -> Result<(), Error>| device.record(work).map(|(all, ())| all.len());
    let forward = |q: &Tensor, k: &Tensor| {
        launches(&|| kernels::attention(q, k, k, Attention::new()).map(drop))
    };
    // A launch takes at most 2³⁵ multiply-adds. These have 2³¹, 2³⁹ and 2³⁷.
    let (usual, x) = (tokens(1 << 12)?, tokens(1 << 16)?);
    assert!(forward(&usual, &usual)? <= 2);
    assert!(forward(&x, &x)? >= 16);
    assert!(forward(&tokens(1 << 7)?, &tokens(1 << 23)?)? >= 4);
    let backward = |options: Attention| {
        launches(&|| kernels::attention_backward(&x, &x, &x, &x, options.clone()).map(drop))
    };
    assert!(backward(Attention::new())? >= 16 + 24 + 32);
    // What a window hides is no work.
    assert!(backward(Attention::new().sliding_window(100))? < 16);
    Ok(())
}

#[test]
fn a_cache_takes_values_of_another_width() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let [k, v] = [12, 8].map(|dim| crate::support::random::<f32>(&device, &[1, 2, 5, dim]));
    let (k, v, mut cache) = (k?, v?, kernels::KvCache::<f32>::new(&device, [1, 2, 2, 12])?);
    for (start, len) in [(0, 2), (2, 3)] {
        cache.append(&k.narrow(2, start, len)?, &v.narrow(2, start, len)?)?;
    }
    crate::support::assert_refused(cache.append(&k, &k), &["v is [1, 2, 5, 12]", "[1, 2, 5, 8]"]);
    assert_eq!([cache.keys().to_vec()?, cache.values().to_vec()?], [k.to_vec()?, v.to_vec()?]);
    Ok(())
}

/// GPT-2's has 154 MB, and many devices bind 128 MiB.
#[test]
fn an_embedding_table_may_be_larger_than_a_binding() -> Result<(), Error> {
    let Some(device) = fresh_device() else { return Ok(()) };
    let (rows, width, list) = (50_257, 768, [50_256, 0, 25_127, 25_128, 43_691, 50_256]);
    let ids = Tensor::from_slice(&device, &list, &[6])?;
    let grads = random::<f32>(1, 6 * width);
    let table = kernels::embedding_backward(
        &Tensor::from_slice(&device, &grads, &[6, width])?,
        &ids,
        rows,
    )?;
    let mut expected = grads.clone();
    for i in 0..width {
        expected[i] += grads[5 * width + i];
        expected[5 * width + i] = expected[i];
    }
    assert_eq!(table.narrow(0, rows - 1, 1)?.to_vec()?, expected[..width]);
    assert_eq!(kernels::embedding(&ids, &table)?.to_vec()?, expected);

    // Each row of the transpose spans the whole buffer.
    let ids = Tensor::from_slice(&device, &[7, 768], &[2])?;
    let columns = kernels::embedding(&ids, &table.transpose(0, 1)?)?.to_vec()?;
    let mut column = vec![0.0; rows];
    (0..6).for_each(|i| column[list[i] as usize] = expected[i * width + 7]);
    assert!(columns[..rows] == column && columns[rows..].iter().all(|x| x.is_nan()));
    Ok(())
}

#[test]
fn a_cache_grows_shrinks_and_converts() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let all = crate::support::random::<kernels::f16>(&device, &[2, 1, 7, 3])?;
    let mut cache = kernels::KvCache::<f32>::new(&device, [2, 1, 2, 3])?;
    for (start, len) in [(0, 1), (1, 0), (1, 5), (4, 3)] {
        let (before, new) = (cache.clone(), all.narrow(2, start, len)?);
        cache.truncate(start);
        cache.append(&new, &new)?;
        for own in [&before, &cache] {
            let expected = all.narrow(2, 0, own.len())?.to_dtype::<f32>()?.to_vec()?;
            assert_eq!(
                [own.keys().to_vec()?, own.values().to_vec()?],
                [expected.clone(), expected]
            );
        }
    }
    assert_eq!(cache.len(), 7);
    Ok(())
}
