//! A call that fails has changed nothing, and one that is too large fails before it works.

#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::fresh_device;
use kernels::runtime::device;
use kernels::*;

use crate::support::random;

type Outcome<T = ()> = Result<T, Error>;

/// Stands for either kind of output.
type Target<'a> = &'a mut dyn Writable<f32>;

#[device]
fn scale(sum: f32, factor: f32) -> f32 {
    sum * factor
}

epilogue! {
    fn scaled_matmul(factor) = scale, into = scaled_matmul_into;
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Alone,
    Shared,
    /// Its elements have gaps between them.
    Strided,
    /// A strided part of a larger tensor.
    Window,
}

/// Raises the budget to let one more allocation through at a time, until the call succeeds.
#[track_caller]
fn sweep<const N: usize>(
    device: &Device,
    shapes: [&[usize]; N],
    call: impl Fn([&mut Target; N]) -> Outcome,
) -> Outcome {
    let (caller, mut failures) = (std::panic::Location::caller(), 0);
    for kind in [Kind::Alone, Kind::Shared, Kind::Strided, Kind::Window] {
        let make = |shape: &[usize]| {
            let pairs = || random::<f32>(device, &[shape, &[2]].concat()).and_then(|x| relu(&x));
            match kind {
                Kind::Alone | Kind::Shared => relu(&random(device, shape)?),
                Kind::Strided => pairs()?.narrow(-1, 0, 1)?.reshape(shape),
                Kind::Window => pairs(),
            }
        };
        let run = |tensors: &mut [Tensor; N]| {
            let Kind::Window = kind else {
                return call(tensors.each_mut().map(|y| y as Target).each_mut());
            };
            let mut shapes = shapes.into_iter();
            let mut windows = tensors.each_mut().map(|y| {
                y.narrow_mut(-1, 0, 1).and_then(|y| y.reshape(shapes.next().unwrap())).unwrap()
            });
            call(windows.each_mut().map(|y| y as Target).each_mut())
        };
        let read = |all: &[Tensor; N]| all.iter().map(Tensor::to_vec).collect::<Outcome<Vec<_>>>();
        let [mut expected, mut outputs] =
            [(); 2].map(|()| shapes.map(|shape| make(shape).unwrap()));
        let (before, mut room) = (read(&outputs)?, 0);
        run(&mut expected)?;
        loop {
            let clones = matches!(kind, Kind::Shared).then(|| outputs.clone());
            let live = device.memory_stats().live_bytes;
            device.set_memory_budget(Some(live + room));
            let result = run(&mut outputs);
            device.set_memory_budget(None);
            clones.map_or(Ok(()), |clones| read(&clones).map(|kept| assert_eq!(kept, before)))?;
            let Err(Error::OutOfMemory { bytes, reason, .. }) = &result else { break result? };
            assert!(read(&outputs)? == before, "{caller} changed a {kind:?} output: {result:?}");
            let in_use: u64 = reason.split(' ').next().unwrap().parse().unwrap();
            (room, failures) = (in_use + bytes - live, failures + 1);
        }
        assert!(read(&outputs)? == read(&expected)?, "{caller} gave another {kind:?} output");
        assert!(read(&outputs)? != before, "{caller} wrote no {kind:?} output");
    }
    assert!(failures >= 2, "{caller} never ran out of memory");
    Ok(())
}

#[test]
fn an_operation_of_several_launches_that_runs_out_of_memory_changes_nothing() -> Outcome {
    let Some(device) = &fresh_device() else { return Ok(()) };
    let (all, row): (&[usize], &[usize]) = (&[3, 22, 2], &[22]);
    let (x, weight) =
        (&random::<f32>(device, &[22, 3, 2])?.transpose(0, 1)?, &random(device, &[3, 3, 2, 2])?);
    let (ids, w) = (&Tensor::from_slice(device, &[2, 0, 2], &[3])?, &random(device, row)?);
    sweep(device, [all], |[y]| index_add_into(x, 0, ids, x, y))?;
    sweep(device, [all], |[y]| cumsum_into(x, 1, y))?;
    sweep(device, [all], |[y]| fft_into(x, y))?;
    sweep(device, [all], |[y]| group_norm_into(x, 2, w, w, 0.1, y))?;
    sweep(device, [&[3, 23, 3]], |[y]| conv2d_into(x, weight, None, Conv::new().padding(1), y))?;
    sweep(device, [&[3, 44, 4]], |[y]| {
        conv_transpose2d_into(x, weight, None, Conv::new().stride(2), y)
    })
}

#[test]
fn an_operation_on_elements_or_rows_that_runs_out_of_memory_changes_nothing() -> Outcome {
    let Some(device) = &fresh_device() else { return Ok(()) };
    // Strided inputs and long columns need temporaries.
    let (all, row): (&[usize], &[usize]) = (&[3, 400, 4], &[4]);
    let (x, w) = (&random::<f32>(device, &[400, 3, 4])?.transpose(0, 1)?, &random(device, row)?);
    let half = &x.to_dtype::<bf16>()?;
    type Unary = fn(&Tensor, &mut Target) -> Outcome;
    type Binary = fn(&Tensor, &Tensor, &mut Target) -> Outcome;
    macro_rules! each {
        ($arguments:tt: $($into:ident),*) => { [$(each!(@ $arguments $into)),*] };
        (@ ($($x:ident),*) $into:ident) => { |$($x,)* y| $into($($x,)* y) };
    }
    let unary: [Unary; 6] =
        each!((x): relu_into, gelu_into, gelu_tanh_into, silu_into, sigmoid_into, tanh_into);
    let binary: [Binary; 11] = each!(
        (a, b): add_into, sub_into, mul_into, div_into, swiglu_into, relu_backward_into,
        gelu_backward_into, gelu_tanh_backward_into, silu_backward_into, sigmoid_backward_into,
        tanh_backward_into
    );
    let other = &silu(x)?;
    unary.iter().try_for_each(|into| sweep(device, [all], |[y]| into(x, y)))?;
    binary.iter().try_for_each(|into| sweep(device, [all], |[y]| into(other, x, y)))?;
    sweep(device, [all], |[y]| y.__target().copy_from(x))?;
    sweep(device, [&[4, 400, 4]], |[y]| y.__target().write_at(0, 1, x))?;
    sweep(device, [all; 2], |ys| swiglu_backward_into(x, x, x, ys))?;
    sweep(device, [all], |[y]| half.to_dtype_into(y))?;
    sweep(device, [&[3, 800, 4]], |[y]| concat_into(&[x, x], 1, y))?;
    sweep(device, [all], |[y]| softmax_into(x, -1, y))?;
    sweep(device, [all], |[y]| softmax_into(x, 1, y))?;
    sweep(device, [all], |[y]| log_softmax_into(x, 0, y))?;
    sweep(device, [all], |[y]| softmax_backward_into(x, x, 1, y))?;
    sweep(device, [all], |[y]| log_softmax_backward_into(x, x, -1, y))?;
    sweep(device, [&[]], |[y]| mean_into(x, None, y))?;
    sweep(device, [&[3, 4]], |[y]| sum_into(x, 1, y))?;
    sweep(device, [&[400, 4]], |[y]| max_into(x, 0, y))?;
    sweep(device, [&[3, 400]], |[y]| min_into(x, -1, y))?;
    sweep(device, [all], |[y]| rms_norm_into(x, w, 0.1, y))?;
    sweep(device, [all], |[y]| layer_norm_into(x, w, w, 0.1, y))?;
    sweep(device, [all; 2], |ys| add_layer_norm_into(x, x, w, w, 0.1, ys))?;
    sweep(device, [all; 2], |ys| add_rms_norm_into(x, x, w, 0.1, ys))?;
    sweep(device, [all, row, row], |ys| layer_norm_backward_into(x, x, w, 0.1, ys))?;
    sweep(device, [all, row], |ys| rms_norm_backward_into(x, x, w, 0.1, ys))?;
    sweep(device, [all], |[y]| rope_into(x, Rope::new(1e4), y))?;
    sweep(device, [all], |[y]| rope_backward_into(x, Rope::new(1e4), y))?;
    sweep(device, [all], |[y]| rope_in_place(y, Rope::new(1e4)))?;

    let ids = &Tensor::from_slice(device, &[2, 0, 1, 2], &[4])?.expand(&[3, 4])?;
    let (one, loss) = (&Tensor::full(device, &[], 1.0)?, CrossEntropy::new());
    let (table, rows) = (&random(device, &[3, 4])?, &random(device, &[3, 4, 4])?.transpose(1, 2)?);
    sweep(device, [&[]], |[y]| cross_entropy_into(x, ids, loss, y))?;
    sweep(device, [all], |[y]| cross_entropy_backward_into(one, x, ids, loss, y))?;
    sweep(device, [&[3, 4, 4]], |[y]| embedding_into(ids, table, y))?;
    sweep(device, [&[3, 4]], |[y]| embedding_backward_into(rows, ids, 3, y))?;

    let momentum = Sgd::new(0.1).momentum(0.5);
    sweep(device, [all; 2], |[param, velocity]| sgd_step(param, x, velocity, momentum))?;
    sweep(device, [all; 3], |[param, m, v]| adam_step(param, x, m, v, Adam::new(0.1), 1))?;
    sweep(device, [row, all, row], |grads| clip_grad_norm(grads, 0.1).map(drop))
}

#[test]
fn a_matmul_or_attention_that_runs_out_of_memory_changes_nothing() -> Outcome {
    let Some(device) = &fresh_device() else { return Ok(()) };
    // One launch, and then a batch that takes several.
    let (x, batch) = (&random::<f32>(device, &[40, 40])?, &random::<f32>(device, &[2, 1, 40, 40])?);
    sweep(device, [x.shape()], |[y]| matmul_into(x, x, y))?;
    sweep(device, [&[2, 2, 40, 40]], |[y]| matmul_into(batch, &batch.transpose(0, 1)?, y))?;

    let packed = &Quantized::new(x, Quantization::Int8)?;
    sweep(device, [x.shape()], |[y]| linear_into(x, packed, y))?;
    sweep(device, [x.shape()], |[y]| packed.dequantize_into(y))?;

    // Each matmul has several pieces of unequal sizes.
    if cfg!(target_arch = "wasm32") {
        // The build for browsers has no checked device.
        return Ok(());
    }
    let kind = format!("{:?}", device.info().kind).to_lowercase();
    let device = &Device::checked_with(&format!("kind={kind},subgroup=8,work=20000").parse()?)?;
    let (all, square): (&[usize], &[usize]) = (&[37, 32], &[32, 32]);
    let (x, w) = (&random::<f32>(device, all)?, &random::<f32>(device, square)?);
    let (a, b) = (&random(device, &[4, 32])?, &random(device, &[32, 4])?);
    let adapted = [all, a.shape(), b.shape()];
    sweep(device, [all], |[y]| matmul_into(x, w, y))?;
    sweep(device, [all], |[y]| scaled_matmul_into(x, w, x, y))?;
    sweep(device, [all], |[y]| lora_into(x, w, a, b, 2.0, y))?;
    sweep(device, [all], |[y]| lora_residual_into(x, a, b, 2.0, y))?;
    sweep(device, adapted, |ys| lora_backward_into(x, x, w, a, b, 2.0, ys))?;
    sweep(device, adapted, |ys| lora_residual_backward_into(x, x, a, b, 2.0, ys))?;
    sweep(device, [square], |[y]| lora_merge(y, a, b, 2.0))?;
    let (few, ids) = (&x.unsqueeze(0)?, &Tensor::zeros(device, &[1])?);
    let (a, b) = (&a.unsqueeze(0)?, &b.unsqueeze(0)?);
    sweep(device, [few.shape()], |[y]| lora_batched_into(few, w, a, b, 2.0, ids, y))?;

    for dim in [6, 8] {
        let q = &random::<f32>(device, &[1, 2, 9, dim])?;
        sweep(device, [q.shape()], |[y]| attention_into(q, q, q, Attention::new(), y))?;
        sweep(device, [q.shape(); 3], |ys| {
            attention_backward_into(q, q, q, q, Attention::new(), ys)
        })?;
    }
    Ok(())
}

#[test]
fn an_append_or_a_replay_that_runs_out_of_memory_changes_nothing() -> Outcome {
    let Some(device) = &fresh_device() else { return Ok(()) };
    let token = &random::<f32>(device, &[1, 1, 1, 4])?;
    for capacity in [1, 2] {
        let mut cache = KvCache::<f32>::new(device, [1, 1, capacity, 4])?;
        cache.append(token, token)?;
        let (step, mut y) = device.record(|| add(&cache.keys(), &cache.values()))?;
        // The keys and then the values need a block, to grow or to leave this clone.
        let _shared = cache.clone();
        for room in [0, 256] {
            device.set_memory_budget(Some(device.memory_stats().live_bytes + room));
            assert!(matches!(cache.append(token, token), Err(Error::OutOfMemory { .. })));
            y.view_mut()?.fill(7.0)?;
            let kept = y.clone();
            device.set_memory_budget(Some(0));
            assert!(matches!(step.replay(), Err(Error::OutOfMemory { .. })));
            device.set_memory_budget(None);
            assert_eq!((cache.len(), y.to_vec()?), (1, vec![7.0; 4]));
            step.replay()?;
            assert_eq!([y.to_vec()?, kept.to_vec()?], [add(token, token)?.to_vec()?, vec![7.0; 4]]);
        }
    }
    Ok(())
}

/// With no memory to be had, any other order of the checks would give another error.
#[cfg(target_pointer_width = "64")]
#[test]
fn a_huge_expanded_tensor_is_refused_before_any_work() -> Outcome {
    use crate::support::assert_refused;

    let Some(device) = fresh_device() else { return Ok(()) };
    let (one, id) = (Tensor::<f32>::zeros(&device, &[])?, Tensor::<u32>::zeros(&device, &[])?);
    let (half, wide, count) = (one.to_dtype::<f16>()?, 1 << 28, "4294967296 elements");
    let (x, row) = (&one.expand(&[1, 1, 16, wide])?, &one.expand(&[wide])?);
    let (matrix, tall) = (&one.expand(&[16, wide])?, &one.expand(&[wide, 16])?);
    let (small, ids) = (&one.expand(&[16, 16])?, &id.expand(&[16, wide])?);
    let (long, options) = (&one.expand(&[1, 1, wide, 16])?, || Rope::new(1e4));
    let (half_tall, half_small) = (&half.expand(&[wide, 16])?, &half.expand(&[16, 16])?);
    let (adapters, index) = (&small.unsqueeze(0)?, &id.expand(&[1])?);
    let mut cache = KvCache::<f16>::new(&device, [1, 1, 1, 16])?;
    device.set_memory_budget(Some(0));
    let results = [
        rope(x, options()).map(drop),
        rope_backward(x, options()).map(drop),
        rope_in_place(&mut x.clone(), options()),
        rope(&one.expand(&[16, wide, 2])?, options().positions(ids)).map(drop),
        x.copy().map(drop),
        x.to_vec().map(drop),
        x.to_dtype::<f16>().map(drop),
        softmax(x, 2).map(drop),
        sum(x, None).map(drop),
        rms_norm(x, row, 0.1).map(drop),
        layer_norm_backward(x, x, row, 0.1).map(drop),
        cross_entropy(tall, &id.expand(&[wide])?, CrossEntropy::new()).map(drop),
        embedding(ids, small).map(drop),
        embedding_backward(tall, &id.expand(&[wide])?, 2).map(drop),
        matmul(matrix, tall).map(drop),
        Gemm::new().bias(half_tall).matmul(half_small, half_small).map(drop),
        lora(tall, small, small, small, 1.0).map(drop),
        lora_backward(tall, tall, small, small, small, 1.0).map(drop),
        lora_batched(&tall.unsqueeze(0)?, small, adapters, adapters, 1.0, index).map(drop),
        attention(long, long, long, Attention::new()).map(drop),
        cache.append(long, long),
        sgd_step(&mut x.clone(), x, None, Sgd::new(0.1)),
        clip_grad_norm([&mut x.clone()], 1.0).map(drop),
    ];
    let is_late = |result: &Outcome| !matches!(result, Err(Error::InvalidArgument { .. }));
    let late = Vec::from_iter(results.iter().enumerate().filter(|(_, result)| is_late(result)));
    assert!(late.is_empty(), "{late:?}");
    assert_refused(results[0].clone(), &["rope", count]);
    // Had the host made the table first, the error would name the frequencies.
    let wrong = Rope::with_inverse_frequencies(&[1.0]);
    assert_refused(rope(x, wrong), &[count]);
    Ok(())
}
