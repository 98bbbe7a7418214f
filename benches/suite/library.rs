//! This library's implementation of each benchmark.

use kernel_benches::Result;
use kernels::runtime::{DeviceKind, Grid};
use kernels::{Adam, Attention, Device, Quantization, Quantized, Rope, Scalar, Tensor, f16};
use llama::{Adapter, Config, Model, Source, Trainer, Weights};

use crate::benchmark::{Benchmark, EPS, LAUNCHES, LEARNING_RATE, LORA_SCALE, Operation, ROPE_BASE};
use crate::{peaks, tensors};

/// Queues one run, and gives its result.
pub type Job = Box<dyn FnMut() -> Result<Output>>;

/// A tensor of any type.
pub struct Output(Box<dyn Fn() -> Result<Vec<f32>>>);

impl Output {
    pub fn new<T: Scalar>(values: Tensor<T>) -> Self {
        Self(Box::new(move || Ok(values.to_dtype()?.to_vec()?)))
    }

    pub fn to_vec(&self) -> Result<Vec<f32>> {
        self.0()
    }
}

/// `folder` has the model's files, if the benchmark uses it.
pub fn prepare(
    device: &Device,
    benchmark: &Benchmark,
    inputs: &[Vec<f32>],
    folder: &str,
) -> Result<Job> {
    if benchmark.uses_model() {
        let ids = inputs[0].iter().map(|&id| id as u32).collect();
        return model(device, &Source::find(folder)?, benchmark.operation, ids);
    }
    let upload =
        |(values, shape): (&Vec<f32>, &Vec<usize>)| Tensor::from_slice(device, values, shape);
    let mut x: Vec<Tensor> =
        inputs.iter().zip(&benchmark.shapes).map(upload).collect::<std::result::Result<_, _>>()?;
    macro_rules! job {
        ($call:expr) => {
            Box::new(move || Ok(Output::new($call?)))
        };
    }
    let in_f16 = |x: &[Tensor]| -> Result<Vec<Tensor<f16>>> {
        x.iter().map(|x| Ok(x.to_dtype()?)).collect()
    };
    Ok(match benchmark.operation {
        Operation::Matmul => job!(kernels::matmul(&x[0], &x[1])),
        Operation::MatmulF16 => {
            let x = in_f16(&x)?;
            Box::new(move || Ok(Output::new(kernels::matmul(&x[0], &x[1])?)))
        }
        Operation::AttentionF16 => {
            let (x, causal) = (in_f16(&x)?, || Attention::new().causal());
            Box::new(move || Ok(Output::new(kernels::attention(&x[0], &x[1], &x[2], causal())?)))
        }
        Operation::Linear => job!(kernels::linear(&x[0], &x[1])),
        Operation::LinearInt8 | Operation::LinearInt4 => {
            let is_int8 = benchmark.operation == Operation::LinearInt8;
            let quantization = if is_int8 { Quantization::Int8 } else { Quantization::Int4 };
            let weight = Quantized::new(&x.remove(1), quantization)?;
            job!(kernels::linear(&x[0], &weight))
        }
        Operation::Attention => {
            job!(kernels::attention(&x[0], &x[1], &x[2], Attention::new().causal()))
        }
        Operation::Lora => job!(kernels::lora(&x[0], &x[1], &x[2], &x[3], LORA_SCALE)),
        Operation::LoraUpdate => job!(kernels::lora_residual(&x[0], &x[1], &x[2], LORA_SCALE)),
        Operation::Softmax => job!(kernels::softmax(&x[0], -1)),
        Operation::LayerNorm => job!(kernels::layer_norm(&x[0], &x[1], &x[2], EPS)),
        Operation::Rope => job!(kernels::rope(&x[0], Rope::new(ROPE_BASE))),
        Operation::Add => job!(kernels::add(&x[0], &x[1])),
        Operation::SumRows => job!(kernels::sum(&x[0], -1)),
        Operation::Sum => job!(kernels::sum(&x[0], None)),
        Operation::Launches => {
            job!((0..LAUNCHES).try_fold(x[0].clone(), |_, _| kernels::sum(&x[0], -1)))
        }
        Operation::Adam => {
            let (mut param, shape, mut step) = (x.remove(0), x[0].shape(), 0);
            let (mut m, mut v) = (Tensor::zeros(device, shape)?, Tensor::zeros(device, shape)?);
            Box::new(move || {
                step += 1;
                kernels::adam_step(
                    &mut param,
                    &x[0],
                    &mut m,
                    &mut v,
                    Adam::new(LEARNING_RATE),
                    step,
                )?;
                Ok(Output::new(param.clone()))
            })
        }
        Operation::Tensor => tensors::prepare(&benchmark.name, x)?,
        operation => job!(peak(operation, &x[0])),
    })
}

fn peak(operation: Operation, x: &Tensor) -> Result<Tensor> {
    let (device, len) = (x.device(), x.len());
    let mut result = Tensor::empty(device, x.shape())?;
    let (x, y) = (x.view()?, result.view_mut()?);
    match (operation, device.info().kind) {
        (Operation::MultiplyAdd, _) => {
            peaks::multiply_add::launch(device, Grid::threads(len), x, y)
        }
        (_, DeviceKind::Cpu) => {
            peaks::copy::launch::<1>(device, Grid::threads(len), x.cast()?, y.cast()?)
        }
        _ => peaks::copy::launch::<4>(device, Grid::threads(len / 4), x.cast()?, y.cast()?),
    }?;
    Ok(result)
}

/// Gives the logits after the last token, or the loss.
fn model(device: &Device, source: &Source, operation: Operation, ids: Vec<u32>) -> Result<Job> {
    let mut model = Model::load(device, Config::load(source)?, &Weights::open(source)?)?;
    if operation == Operation::TrainingStep {
        model.set_adapter(&Adapter::untrained(model.config(), 16, 32.0, 0)?)?;
        let (mut trainer, device) = (Trainer::new(LEARNING_RATE)?, device.clone());
        return Ok(Box::new(move || {
            let loss = trainer.step(&mut model, &ids)?;
            Ok(Output::new(Tensor::from_slice(&device, &[loss], &[1])?))
        }));
    }
    let at_once = if operation == Operation::Decode { 1 } else { ids.len() };
    Ok(Box::new(move || {
        let (mut cache, mut last) = (model.new_cache()?, None);
        for ids in ids.chunks(at_once) {
            let logits = last.insert(model.forward(ids, &mut cache)?);
            kernels::argmax(logits, -1)?.to_vec()?;
        }
        Ok(Output::new(last.ok_or("there are no tokens")?))
    }))
}
