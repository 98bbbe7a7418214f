use kernel_tests::random;

use super::support::{
    Outcome, check, check_gradient, for_types, sample, scrambled, softmax_f64, values,
};
use super::tables::{Chosen, HAS_CHECKED_DEVICE, for_variants, played};
use kernels::*;

/// `[batch, heads, key_heads, queries, keys, dim, value_dim]`.
type Sizes = [usize; 7];

/// Options, and what they add to the score of a row of `[batch, heads, queries]` and a key.
struct Masking {
    options: Attention,
    /// The score of a dot product, from the default scale.
    score: fn(f64, f64) -> f64,
    bias: Box<dyn Fn(usize, usize) -> f64>,
}

fn hidden_unless(is_seen: bool) -> f64 {
    if is_seen { 0.0 } else { f64::NEG_INFINITY }
}

fn windowed([.., queries, keys, _, _]: Sizes, window: usize) -> Masking {
    let options = if window > keys {
        Attention::new().causal()
    } else {
        Attention::new().sliding_window(window)
    };
    let age = move |row: usize, key: usize| (row % queries + keys).checked_sub(queries + key);
    Masking {
        options,
        score: |dot, scale| dot * scale,
        bias: Box::new(move |row, key| {
            hidden_unless(age(row, key).is_some_and(|age| age < window))
        }),
    }
}

/// The masks hide all of the first row, and all the first 130 keys from the second.
fn maskings(
    device: &Device,
    sizes @ [batch, heads, _, queries, keys, ..]: Sizes,
) -> Outcome<Vec<Masking>> {
    let mut biases = random::<f32>(1, batch * heads * queries * keys);
    biases.iter_mut().take(keys + 130.min(keys - 1)).for_each(|bias| *bias = -1.0);
    biases
        .iter_mut()
        .for_each(|bias| *bias = if *bias < -0.5 { f32::NEG_INFINITY } else { 3.0 * *bias });
    let allowed =
        Vec::from_iter(biases[..queries * keys].iter().map(|bias| 7 * u8::from(bias.is_finite())));
    let additive = Tensor::from_slice(device, &biases, &[batch, heads, queries, keys])?;
    let boolean = scrambled(&Tensor::from_slice(device, &allowed, &[queries, keys])?);
    let causal = windowed(sizes, usize::MAX);
    // A driver compiles anew for each size of group and each kind of mask, which takes seconds.
    let count = if device.as_wgpu().is_some() && heads != 2 * sizes[2] { 4 } else { 6 };
    let lengths = Vec::from_iter((0..batch).map(|index| (keys - keys / 4) as u32 >> (3 * index)));
    let shorter =
        Attention::new().causal().lengths(&Tensor::from_slice(device, &lengths, &[batch])?);
    let all = [
        Masking {
            options: shorter,
            bias: Box::new(move |row, key| {
                hidden_unless(
                    key + queries <= row % queries + lengths[row / queries / heads] as usize,
                )
            }),
            score: causal.score,
        },
        Masking { options: Attention::new(), bias: Box::new(|_, _| 0.0), score: causal.score },
        windowed(sizes, usize::MAX),
        windowed(sizes, 11),
        Masking {
            options: Attention::new().additive_mask(&additive).scale(-0.25),
            score: |dot, _| -0.25 * dot,
            bias: Box::new(move |row, key| biases[row * keys + key].into()),
        },
        Masking {
            options: causal.options.mask(&boolean).soft_cap(1.5),
            score: |dot, scale| 1.5 * (dot * scale / 1.5).tanh(),
            bias: Box::new(move |row, key| {
                (causal.bias)(row, key) + hidden_unless(allowed[row % queries * keys + key] != 0)
            }),
        },
    ];
    Ok(Vec::from_iter(all.into_iter().take(count)))
}

fn reference(
    [_, heads, key_heads, queries, keys, dim, value_dim]: Sizes,
    [q, k, v]: [&[f64]; 3],
    masking: &Masking,
) -> Vec<f64> {
    let scale = (dim as f64).sqrt().recip();
    let mut y = Vec::new();
    for (row, query) in q.chunks(dim).enumerate() {
        let head = row / queries / (heads / key_heads) * keys;
        let dot = |key: usize| (0..dim).map(|i| k[(head + key) * dim + i] * query[i]).sum::<f64>();
        let weights = softmax_f64(&Vec::from_iter(
            (0..keys).map(|key| (masking.score)(dot(key), scale) + (masking.bias)(row, key)),
        ));
        y.extend(
            (0..value_dim).map(|i| {
                (0..keys).map(|j| weights[j] * v[(head + j) * value_dim + i]).sum::<f64>()
            }),
        );
    }
    y
}

/// Tensor cores hold these exactly.
fn exact<T: Real>(chosen: &Chosen, seed: u64, shape: &[usize], scale: f32) -> Tensor<T> {
    match chosen.narrows() {
        true => sample::<bf16>(&chosen.device, seed, shape, scale).0.to_dtype().unwrap(),
        false => sample(&chosen.device, seed, shape, scale).0,
    }
}

/// Tensor cores round each weight to `f16`, and each gradient of a score.
fn narrowing(chosen: &Chosen) -> f64 {
    if chosen.narrows() { 1.0 / 2048.0 } else { 0.0 }
}

fn inputs<T: Real, K: Real>(
    chosen: &Chosen,
    [batch, heads, key_heads, queries, keys, dim, value_dim]: Sizes,
) -> (Tensor<T>, [Tensor<K>; 2]) {
    let q = exact(chosen, 1, &[batch, heads, queries, dim], 4.0);
    (
        q,
        [(2, dim), (3, value_dim)]
            .map(|(seed, dim)| exact(chosen, seed, &[batch, key_heads, keys, dim], 1.0)),
    )
}

/// Takes turns at the maskings, of which some hide a whole split of the keys.
fn check_forward<T: Real, K: Real>(
    chosen: &Chosen,
    q: &Tensor<T>,
    [k, v]: [&Tensor<K>; 2],
    turn: usize,
) -> Outcome {
    let (&[batch, heads, queries, dim], &[_, key_heads, keys, value_dim]) = (q.shape(), v.shape())
    else {
        panic!()
    };
    let (sizes, data) = (
        [batch, heads, key_heads, queries, keys, dim, value_dim],
        [values(q), values(k), values(v)],
    );
    for masking in maskings(q.device(), sizes)?.into_iter().skip(turn % 2).step_by(2) {
        let attend = || attention(q, k, v, masking.options.clone().precision(chosen.precision()));
        chosen.run(
            || attend().map(drop),
            || {
                println!("{sizes:?}, {:?}", masking.options);
                let expected = reference(sizes, data.each_ref().map(Vec::as_slice), &masking);
                check(&attend()?, &expected, 1e-5 + narrowing(chosen));
                Ok(())
            },
        )?;
    }
    Ok(())
}

const SIZES: [Sizes; 12] = [
    [1, 1, 1, 1, 1, 1, 1],
    [2, 4, 2, 13, 23, 7, 7],
    [1, 5, 1, 1, 141, 64, 64],
    [1, 1, 1, 67, 37, 12, 12],
    [1, 2, 2, 3, 41, 68, 68],
    [1, 2, 1, 2, 21, 128, 128],
    [1, 2, 1, 17, 13, 130, 130],
    [1, 1, 1, 2, 21, 256, 256],
    [1, 2, 2, 3, 21, 48, 16],
    [1, 1, 1, 2, 5, 16, 272],
    [1, 2, 1, 1, 21, 576, 512],
    [1, 2, 2, 66, 135, 4, 4],
];

/// A GPU's slices repeat the scores, and the interpreter would take long over many of them.
fn is_quick(chosen: &Chosen, [.., dim, value_dim]: Sizes) -> bool {
    let is_gpu = chosen.device.info().kind == runtime::DeviceKind::Discrete;
    dim * value_dim <= 130 * 130 || !is_gpu || !kernel_tests::is_checked(&chosen.device)
}

fn check_variant(chosen: &Chosen) -> Outcome {
    fn test<K: Real>(chosen: &Chosen) -> Outcome {
        // A half type reads as `f32` does, so a few sizes will do.
        let step = if size_of::<K>() == 4 { 1 } else { 7 };
        let sizes = SIZES.into_iter().filter(|&sizes| is_quick(chosen, sizes));
        sizes.enumerate().skip(step / 7).step_by(step).try_for_each(|(turn, sizes)| {
            let (q, [k, v]) = inputs::<K, K>(chosen, sizes);
            check_forward(chosen, &q, [&k, &v], turn)
        })
    }
    let device = &chosen.device;
    for_types!(device, test(chosen))?;
    let (q, [k, v]) = inputs::<f32, f32>(chosen, SIZES[2]);
    check_forward(chosen, &q, [&k, &v], 1)?;

    // Queries as a projection leaves them, and a cache with NaN around its filled part.
    let q = exact::<f32>(chosen, 1, &[2, 3, 4, 16], 4.0).transpose(1, 2)?;
    let mut cache = Tensor::full(device, &[2, 4, 40, 20], f32::NAN)?;
    cache.write_at(2, 1, &exact(chosen, 2, &[2, 4, 21, 20], 1.0))?;
    let (k, v) =
        (cache.narrow(1, 0, 2)?.narrow(2, 1, 21)?, cache.narrow(1, 2, 2)?.narrow(2, 1, 21)?);
    check_forward(chosen, &q, [&k.narrow(3, 0, 16)?, &v.narrow(3, 4, 16)?], 0)?;
    check_forward(chosen, &q, [&k.narrow(3, 1, 16)?, &v.narrow(3, 2, 16)?], 1)?;

    // Scores far below zero, where a finite mask value would win. A finite bias hides nothing.
    let constant = |value, tokens| Tensor::full(device, &[1, 1, tokens, 16], value);
    let (q, k, v) =
        (constant(-512.0, 5)?, constant(512.0, 21)?, exact::<f32>(chosen, 3, &[1, 1, 21, 16], 1.0));
    let (means, least) = (values(&mean(&v, 2)?).repeat(5), Tensor::full(device, &[], f32::MIN)?);
    for options in [Attention::new(), Attention::new().additive_mask(&least)] {
        let attend = || attention(&q, &k, &v, options.precision(chosen.precision()));
        check(&device.with_candidate(chosen.name, attend)?.1, &means, 1e-5);
    }
    check_pages(chosen)
}

/// Two sequences lie in pages of 24 tokens, out of order, with NaN in every other place.
fn check_pages(chosen: &Chosen) -> Outcome {
    let (device, sizes) = (&chosen.device, [2, 4, 2, 2, 70, 80, 80]);
    let (q, [k, v]) = inputs::<f32, f32>(chosen, sizes);
    let lengths = [53, 6];
    let pages = Tensor::from_slice(device, &[4, 0, 2, 1, u32::MAX, u32::MAX], &[2, 3])?;
    let mut cache = PagedKvCache::<f32>::new(device, [5, 2, 24, 80])?;
    let nans = Tensor::full(device, &[2, 2, 72, 80], f32::NAN)?;
    cache.write(&nans, &nans, &pages, &Tensor::full(device, &[2], 72)?)?;
    for (index, len) in lengths.into_iter().enumerate() {
        let own = |x: &Tensor| x.narrow(0, index, 1)?.narrow(2, 0, len);
        cache.write(
            &own(&k)?,
            &own(&v)?,
            &pages.narrow(0, index, 1)?,
            &Tensor::full(device, &[1], len as u32)?,
        )?;
    }
    let attend = |lengths: [u32; 2]| {
        let options = Attention::new().causal().pages(&pages).precision(chosen.precision());
        attention(
            &q,
            cache.keys(),
            cache.values(),
            options.lengths(&Tensor::from_slice(device, &lengths, &[2])?),
        )
    };
    let (masking, data) = (maskings(device, sizes)?.remove(0), [&q, &k, &v].map(values));
    let expected = reference(sizes, data.each_ref().map(Vec::as_slice), &masking);
    let (is_taken, [y, too_long]) =
        device.with_candidate(chosen.name, || Ok([attend([53, 6])?, attend([73, 25])?]))?;
    assert!(is_taken, "{}", chosen.name);
    check(&y, &expected, 1e-5 + narrowing(chosen));
    assert!(values(&too_long).iter().all(|value| value.is_nan()));
    Ok(())
}

fn check_backward(chosen: &Chosen) -> Outcome {
    fn test<T: Real>(chosen: &Chosen, sizes: Sizes, turn: usize) -> Outcome {
        let (q, [k, v]) = inputs::<T, T>(chosen, sizes);
        let grad = scrambled(&exact::<T>(chosen, 4, &[&q.shape()[..3], &sizes[6..]].concat(), 1.0));
        let [grads, qs, ks, vs] = [&grad, &q, &k, &v].map(values);
        let tolerance = 2e-5 + 8.0 * narrowing(chosen);
        for (index, masking) in
            maskings(&chosen.device, sizes)?.into_iter().enumerate().skip(turn % 2).step_by(2)
        {
            let options = || masking.options.clone().precision(chosen.precision());
            let backward = || {
                if index < 2 || size_of::<T>() < 4 {
                    return attention_backward(&grad, &q, &k, &v, options());
                }
                let (y, log_sum_exp) = attention_with_lse(&q, &k, &v, options())?;
                attention_backward_with_lse(&grad, [&q, &k, &v], (&y, &log_sum_exp), options())
            };
            chosen.run(
                || backward().map(drop),
                || {
                    println!("{sizes:?}, {:?}", masking.options);
                    let [grad_q, grad_k, grad_v] = backward()?;
                    let forward = |inputs: [&[f64]; 3]| reference(sizes, inputs, &masking);
                    check_gradient(&grad_q, (&qs, &grads), |q| forward([q, &ks, &vs]), tolerance);
                    check_gradient(&grad_k, (&ks, &grads), |k| forward([&qs, k, &vs]), tolerance);
                    check_gradient(&grad_v, (&vs, &grads), |v| forward([&qs, &ks, v]), tolerance);
                    Ok(())
                },
            )?;
        }
        Ok(())
    }
    let sizes = [
        [1, 1, 1, 1, 1, 1, 1],
        [1, 2, 1, 37, 69, 4, 4],
        [1, 1, 1, 23, 5, 64, 64],
        [1, 2, 1, 3, 9, 255, 255],
        [1, 1, 1, 2, 3, 576, 260],
        [1, 1, 1, 2, 3, 5, 132],
    ];
    sizes
        .into_iter()
        .filter(|&sizes| is_quick(chosen, sizes))
        .enumerate()
        .try_for_each(|(turn, sizes)| test::<f32>(chosen, sizes, turn))?;
    test::<f32>(chosen, sizes[1], 0)?;
    for_types!(&chosen.device, test(chosen, [2, 2, 1, 3, 5, 7, 7], 0))?;
    check_huge_scores(chosen)
}

/// One key has all of a query's weight. So `v` gets whole gradients, and `q` and `k` get none.
fn check_huge_scores(chosen: &Chosen) -> Outcome {
    let device = &chosen.device;
    for (queries, keys, dim, size) in [(16, 1, 64, 1e2), (2, 1, 64, 1e4), (16, 21, 20, 1e4)] {
        let [q, k, v] = [(queries, size), (keys, size), (keys, 1.0)]
            .map(|(len, size)| exact::<f32>(chosen, len as u64, &[1, 1, len, dim], size));
        let (qs, ks) = (values(&q), values(&k));
        let (grad, bias) =
            (Tensor::full(device, q.shape(), 1.0)?, sample(device, 1, &[keys], 1.0).0);
        let mut grad_values = vec![0.0; keys * dim];
        for query in qs.chunks(dim) {
            let dot = |key: &[f64]| key.iter().zip(query).map(|(a, b)| a * b).sum::<f64>();
            let weights = softmax_f64(&Vec::from_iter(ks.chunks(dim).map(dot)));
            (0..keys * dim).for_each(|i| grad_values[i] += weights[i / dim]);
        }
        for options in [Attention::new(), Attention::new().additive_mask(&bias)] {
            let backward =
                || attention_backward(&grad, &q, &k, &v, options.precision(chosen.precision()));
            let (_, [grad_q, grad_k, grad_v]) = device.with_candidate(chosen.name, backward)?;
            check(&grad_v, &grad_values, 1e-6);
            check(&grad_q, &vec![0.0; q.len()], 1e-6);
            check(&grad_k, &vec![0.0; k.len()], 1e-6);
        }
    }
    Ok(())
}

for_variants!("attention", check_variant:
    on_tensor_cores = TensorCores, on_a_gpu = Gpu, on_a_software_driver = Software, on_the_cpu = Cpu);

mod backward {
    use super::{Outcome, check_backward, for_variants};

    for_variants!("attention_backward", check_backward:
        on_tensor_cores = TensorCores, on_a_gpu = Gpu, on_a_software_driver = Software, on_the_cpu = Cpu);
}

#[test]
fn cutting_the_work_into_launches_changes_no_result() -> Outcome {
    if !HAS_CHECKED_DEVICE {
        return Ok(());
    }
    for kind in ["kind=discrete", "kind=software,subgroup=8", "kind=cpu,subgroup=8"] {
        let [whole, cut] = ["", "work=1"].map(|limit| {
            let device = played(&format!("{kind},{limit}"))?;
            let [q, k, v] = [(1, 66), (2, 135), (3, 135)]
                .map(|(seed, len)| sample::<f32>(&device, seed, &[1, 2, len, 4], 1.0).0);
            let (all, (y, grads)) = device.record(|| {
                let options = Attention::new().causal();
                Ok((
                    attention(&q, &k, &v, options.clone())?,
                    attention_backward(&q, &q, &k, &v, options)?,
                ))
            })?;
            all.replay()?;
            Outcome::Ok((all.len(), y, grads))
        });
        let ((few, y, grads), (many, cut_y, cut_grads)) = (whole?, cut?);
        assert!(many > 2 * few, "{kind} has {many} launches for {few}");
        check(&cut_y, &values(&y), 1e-5);
        cut_grads.iter().zip(&grads).for_each(|(cut, whole)| check(cut, &values(whole), 1e-5));
    }
    Ok(())
}

#[test]
fn a_workgroup_of_several_rows_sees_each_one_s_whole_window() -> Outcome {
    if !HAS_CHECKED_DEVICE {
        return Ok(());
    }
    let (device, sizes) = (played("kind=cpu,subgroup=4")?, [1, 1, 1, 4, 200, 16, 16]);
    let [(q, qs), (k, ks)] = [4, 200].map(|len| sample::<f32>(&device, 1, &[1, 1, len, 16], 1.0));
    for masking in [126, 127, 128].map(|window| windowed(sizes, window)) {
        let expected = reference(sizes, [&qs, &ks, &ks], &masking);
        check(&attention(&q, &k, &k, masking.options)?, &expected, 1e-5);
    }
    Ok(())
}
