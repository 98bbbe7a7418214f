//! Burn's part in the benchmark, on wgpu with autotuning and fusion. `suite/implementation.rs` has the
//! protocol.

mod tensors;

use std::error::Error;
use std::io::{self, BufRead, Read, Write};
use std::time::Instant;

use burn::tensor::ops::AttentionModuleOptions;
use burn::tensor::quantization::{QuantScheme, QuantValue, ScaleDtype};
use burn::tensor::{Device, DeviceKind, Tensor, TensorData, activation, module};

const LAUNCHES: usize = 100;
const LORA_SCALE: f32 = 2.0;
const EPS: f64 = 1e-5;
const ROPE_BASE: f64 = 10_000.0;
const LEARNING_RATE: f32 = 1e-3;

/// Queues the work once. Its result stays alive until it is read, so that fusion must compute it.
type Job = Box<dyn FnMut() -> Box<dyn FnOnce() -> TensorData>>;

fn job<const D: usize>(mut work: impl FnMut() -> Tensor<D> + 'static) -> Job {
    Box::new(move || {
        let result = work();
        Box::new(move || result.into_data())
    })
}

fn prepare(device: &Device, operation: &str, inputs: Vec<TensorData>) -> Option<Job> {
    macro_rules! inputs {
        ($($name:ident: $rank:literal),*) => {
            let mut inputs = inputs.into_iter();
            $(let $name = Tensor::<$rank>::from_data(inputs.next()?, device);)*
        };
    }
    let low_rank = |x: &Tensor<2>, a: &Tensor<2>, b: &Tensor<2>| {
        x.clone().matmul(a.clone().transpose()).matmul(b.clone().transpose()) * LORA_SCALE
    };
    Some(match operation {
        "matmul" if inputs[0].rank() == 3 => {
            inputs!(a: 3, b: 3);
            job(move || a.clone().matmul(b.clone()))
        }
        "matmul" => {
            inputs!(a: 2, b: 2);
            job(move || a.clone().matmul(b.clone()))
        }
        "linear" | "linear_int8" | "linear_int4" => {
            inputs!(x: 2, weight: 2);
            let scheme = QuantScheme::default().per_block([32], ScaleDtype::F32);
            let weight = match operation {
                "linear_int8" => weight.quantize_dynamic(&scheme.with_value(QuantValue::Q8S)),
                "linear_int4" => weight.quantize_dynamic(&scheme.with_value(QuantValue::Q4S)),
                _ => weight,
            };
            job(move || x.clone().matmul(weight.clone().transpose()))
        }
        "attention" => {
            inputs!(q: 4, k: 4, v: 4);
            let options =
                AttentionModuleOptions { is_causal: q.dims()[2] > 1, ..Default::default() };
            job(move || module::attention(q.clone(), k.clone(), v.clone(), None, None, options))
        }
        "lora" => {
            inputs!(x: 2, weight: 2, a: 2, b: 2);
            job(move || x.clone().matmul(weight.clone().transpose()) + low_rank(&x, &a, &b))
        }
        "lora_update" => {
            inputs!(x: 2, a: 2, b: 2);
            job(move || x.clone() + low_rank(&x, &a, &b))
        }
        "softmax" => {
            inputs!(x: 2);
            job(move || activation::softmax(x.clone(), 1))
        }
        "layer_norm" => {
            inputs!(x: 2, weight: 1, bias: 1);
            job(move || module::layer_norm(x.clone(), weight.clone(), Some(bias.clone()), EPS))
        }
        "rope" => {
            inputs!(x: 4);
            rope(device, x)
        }
        "adam" => {
            inputs!(param: 2, grad: 2);
            adam(param, grad)
        }
        "add" => {
            inputs!(a: 2, b: 2);
            job(move || a.clone() + b.clone())
        }
        "sum_rows" => {
            inputs!(x: 2);
            job(move || x.clone().sum_dim(1))
        }
        "sum" => {
            inputs!(x: 2);
            job(move || x.clone().sum())
        }
        "launches" => {
            inputs!(x: 2);
            Box::new(move || {
                let mut sums = Vec::from_iter((0..LAUNCHES).map(|_| x.clone().sum_dim(1)));
                Box::new(move || sums.swap_remove(0).into_data())
            })
        }
        _ => return None,
    })
}

/// Burn's own module turns interleaved pairs. This turns the halves, from tables.
fn rope(device: &Device, x: Tensor<4>) -> Job {
    let [_, _, tokens, dim] = x.dims();
    let half = dim / 2;
    let [cos, sin] = [f64::cos, f64::sin].map(|wave| {
        let angle = |i| (i / half) as f64 * ROPE_BASE.powf(-((i % half) as f64) / half as f64);
        let values = Vec::from_iter((0..tokens * half).map(|i| wave(angle(i)) as f32));
        Tensor::<4>::from_data(TensorData::new(values, [1, 1, tokens, half]), device)
    });
    job(move || {
        let [a, b] = [0, half].map(|start| x.clone().narrow(3, start, half));
        let first = a.clone() * cos.clone() - b.clone() * sin.clone();
        Tensor::cat(vec![first, a * sin.clone() + b * cos.clone()], 3)
    })
}

fn adam(param: Tensor<2>, grad: Tensor<2>) -> Job {
    let (mut state, mut step) = (Some([param.zeros_like(), param.zeros_like(), param]), 0);
    job(move || {
        let [m, v, param] = state.take().expect("each step leaves its state");
        step += 1;
        let m = m * 0.9 + grad.clone() * 0.1;
        let v = v * 0.999 + grad.clone() * grad.clone() * 0.001;
        let spread = (v.clone() / (1.0 - 0.999f64.powi(step))).sqrt() + 1e-8;
        let param = param - m.clone() * (LEARNING_RATE / (1.0 - 0.9f32.powi(step))) / spread;
        state.insert([m, v, param])[2].clone()
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut requests, mut replies) = (io::stdin().lock(), io::stdout().lock());
    let (device, mut job) = (Device::wgpu(DeviceKind::DefaultDevice), None);
    let mut queued = 1;
    let adapter = device.identity().map(|identity| identity.name).unwrap_or_default();
    writeln!(replies, "Burn 0.22 on {adapter}")?;
    while let Some(request) = (&mut requests).lines().next() {
        match (request?.split_once(' '), &mut job) {
            (Some(("prepare", work)), _) => {
                let work: serde_json::Value = serde_json::from_str(work)?;
                queued = work["queued"].as_u64().ok_or("`queued` is missing")?;
                let mut inputs = Vec::new();
                for shape in serde_json::from_value::<Vec<Vec<usize>>>(work["shapes"].clone())? {
                    let mut values = vec![0.0f32; shape.iter().product()];
                    requests.read_exact(bytemuck::cast_slice_mut(&mut values))?;
                    inputs.push(TensorData::new(values, shape));
                }
                job = match ["operation", "name"].map(|key| work[key].as_str().unwrap_or_default())
                {
                    ["tensor", name] => tensors::prepare(&device, name, inputs),
                    [operation, _] => prepare(&device, operation, inputs),
                };
                match job.as_mut().map(|job| job()()) {
                    Some(result) => {
                        writeln!(replies, "ok {}", result.num_elements())?;
                        replies.write_all(result.as_bytes())?;
                    }
                    None => writeln!(replies, "no")?,
                }
            }
            (Some(("time", seconds)), Some(job)) => {
                let (start, seconds, mut count) = (Instant::now(), seconds.parse()?, 0.0);
                while count == 0.0 || start.elapsed().as_secs_f64() < seconds {
                    let _results = Vec::from_iter((0..queued).map(|_| job()));
                    device.sync()?;
                    count += queued as f64;
                }
                writeln!(replies, "{}", start.elapsed().as_secs_f64() / count)?;
            }
            _ => return Err("a request must be `prepare`, or after that `time`".into()),
        }
        replies.flush()?;
    }
    Ok(())
}
