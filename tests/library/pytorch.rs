//! The conventions, against what `pytorch.py` recorded.

#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::{assert_close, device};
use kernels::*;
use serde_json::Value;

type Outputs = Result<Vec<Tensor>, Error>;

fn with_grads<const N: usize>(y: Tensor, grads: [Tensor; N]) -> Outputs {
    Ok([y].into_iter().chain(grads).collect())
}

fn attend(options: Attention, [q, k, v, grad]: [&Tensor; 4]) -> Outputs {
    with_grads(attention(q, k, v, options.clone())?, attention_backward(grad, q, k, v, options)?)
}

fn optimise(name: &str, mut param: Tensor, grads: &[Tensor]) -> Outputs {
    let zeros = Tensor::zeros(param.device(), param.shape())?;
    let (mut m, mut v, sgd) = (zeros.clone(), zeros, Sgd::new(0.1).momentum(0.9));
    let adamw = Adam::new(0.1).betas(0.8, 0.9).eps(0.01).decoupled_weight_decay(0.3);
    for (step, grad) in (1..).zip(grads) {
        match name {
            "adam" => {
                adam_step(&mut param, grad, &mut m, &mut v, Adam::new(0.1).weight_decay(0.3), step)
            }
            "adamw" => adam_step(&mut param, grad, &mut m, &mut v, adamw, step),
            "sgd" => sgd_step(&mut param, grad, &mut m, sgd.weight_decay(0.3)),
            _ => sgd_step(&mut param, grad, &mut m, sgd.nesterov()),
        }?;
    }
    Ok(vec![param])
}

fn compute(device: &Device, name: &str, inputs: &[Tensor]) -> Outputs {
    let ids = |ids: [i32; 4]| Tensor::from_slice(device, &ids.map(i32::cast_unsigned), &[2, 2]);
    let as_floats = |ids: Tensor<u32>| {
        Tensor::from_slice(
            device,
            &Vec::from_iter(ids.to_vec()?.iter().map(|&id| id as f32)),
            ids.shape(),
        )
    };
    let turn = Rope::new(100.0).start(7);
    match (name, inputs) {
        ("relu", [x, grad]) => Ok(vec![relu(x)?, relu_backward(grad, x)?]),
        ("gelu", [x, grad]) => Ok(vec![gelu(x)?, gelu_backward(grad, x)?]),
        ("gelu_tanh", [x, grad]) => Ok(vec![gelu_tanh(x)?, gelu_tanh_backward(grad, x)?]),
        ("silu", [x, grad]) => Ok(vec![silu(x)?, silu_backward(grad, x)?]),
        ("sigmoid", [x, grad]) => Ok(vec![sigmoid(x)?, sigmoid_backward(grad, &sigmoid(x)?)?]),
        ("tanh", [x, grad]) => Ok(vec![tanh(x)?, tanh_backward(grad, &tanh(x)?)?]),
        ("swiglu", [gate, up, grad]) => {
            with_grads(swiglu(gate, up)?, swiglu_backward(grad, gate, up)?)
        }
        ("softmax", [x, grad]) => {
            Ok(vec![softmax(x, 1)?, softmax_backward(grad, &softmax(x, 1)?, 1)?])
        }
        ("log_softmax", [x, grad]) => {
            Ok(vec![log_softmax(x, 0)?, log_softmax_backward(grad, &log_softmax(x, 0)?, 0)?])
        }
        ("layer_norm", [x, w, b, grad]) => {
            with_grads(layer_norm(x, w, b, 0.1)?, layer_norm_backward(grad, x, w, 0.1)?)
        }
        ("rms_norm", [x, w, grad]) => {
            with_grads(rms_norm(x, w, 0.1)?, rms_norm_backward(grad, x, w, 0.1)?)
        }
        ("embedding", [table, grad]) => {
            let ids = ids([2, 0, 2, 2])?;
            Ok(vec![embedding(&ids, table)?, embedding_backward(grad, &ids, 3)?])
        }
        (_, [x, grad]) if let Some(reduction) = name.strip_prefix("cross_entropy_") => {
            let (targets, options) = (ids([2, -100, 0, 1])?, CrossEntropy::new());
            let options = match reduction {
                "sum" => options.reduction(Reduction::Sum),
                "none" => options.reduction(Reduction::None),
                _ => options,
            };
            Ok(vec![
                cross_entropy(x, &targets, options)?,
                cross_entropy_backward(grad, x, &targets, options)?,
            ])
        }
        ("matmul", [a, b]) => Ok(vec![matmul(a, b)?]),
        ("addmm", [a, b, c]) => Ok(vec![Gemm::new().alpha(0.5).beta(2.0, c).matmul(a, b)?]),
        ("linear", [x, w, b]) => {
            Ok(vec![Gemm::new().bias(b).activation(Activation::Gelu).linear(x, w)?])
        }
        ("views", [x]) => {
            let repeated = x.narrow(0, 0, 1)?.squeeze(0)?.expand(&[2, 3, 2])?.transpose(1, 2)?;
            Ok(vec![concat(&[x.permute(&[2, 0, 1])?, repeated], -2)?])
        }
        ("reductions", [x]) => {
            let [along, overall] = [argmax(x, 1)?, argmax(x, None)?].map(as_floats);
            Ok(vec![
                sum(x, 1)?,
                mean(x, 0)?,
                max(x, -1)?,
                min(x, 1)?,
                sum(x, None)?,
                along?,
                overall?,
            ])
        }
        ("lora", [x, w, a, b, grad]) => {
            with_grads(lora(x, w, a, b, 0.5)?, lora_backward(grad, x, w, a, b, 0.5)?)
        }
        ("lora_residual", [x, a, b, grad]) => {
            with_grads(lora_residual(x, a, b, 0.5)?, lora_residual_backward(grad, x, a, b, 0.5)?)
        }
        ("rope", [x, grad]) => Ok(vec![rope(x, turn.clone())?, rope_backward(grad, turn)?]),
        ("rope_interleaved_partial", [x]) => Ok(vec![rope(x, turn.interleaved().rotary_dim(4))?]),
        (_, [q, k, v, grad]) if let Some(kind) = name.strip_prefix("attention") => {
            let plain = Attention::new();
            let options = match kind {
                "_causal" => plain.causal(),
                "_window" => plain.sliding_window(2).scale(0.3),
                "_boolean" => {
                    plain.mask(&Tensor::from_slice(device, &[1, 0, 1, 0, 0, 0], &[2, 3])?)
                }
                "_additive" => plain.additive_mask(&Tensor::from_slice(
                    device,
                    &[0.5, f32::NEG_INFINITY, -1.0],
                    &[3],
                )?),
                _ => plain,
            };
            attend(options, [q, k, v, grad])
        }
        ("adam" | "adamw" | "sgd" | "sgd_nesterov", [param, grads @ ..]) => {
            optimise(name, param.clone(), grads)
        }
        ("clip", [first, second]) => {
            let mut grads = [first.clone(), second.clone()];
            with_grads(clip_grad_norm(&mut grads, 0.5)?, grads)
        }
        _ => panic!("the fixture has an unknown case `{name}`"),
    }
}

fn tensors(list: &Value) -> Vec<(Vec<usize>, Vec<f64>)> {
    let pair = |tensor: &Value| {
        serde_json::from_value([tensor["shape"].clone(), tensor["values"].clone()].into()).unwrap()
    };
    list.as_array().unwrap().iter().map(pair).collect()
}

#[test]
fn each_operation_gives_what_pytorch_gave() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let fixture: Value = serde_json::from_str(include_str!("pytorch.json")).unwrap();
    for (name, case) in fixture["cases"].as_object().unwrap() {
        println!("{name}");
        let upload = |(shape, values): (Vec<usize>, Vec<f64>)| {
            Tensor::from_slice(&device, &Vec::from_iter(values.iter().map(|&x| x as f32)), &shape)
        };
        let inputs =
            tensors(&case["inputs"]).into_iter().map(upload).collect::<Result<Vec<_>, _>>()?;
        let (actual, expected) = (compute(&device, name, &inputs)?, tensors(&case["outputs"]));
        assert_eq!(actual.len(), expected.len());
        for (actual, (shape, values)) in actual.iter().zip(expected) {
            assert_eq!(actual.shape(), shape);
            assert_close(&actual.to_vec()?, &values, 1e-5);
        }
    }
    Ok(())
}
