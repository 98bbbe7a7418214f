//! This library's way to do each work.

use kernel_benches::Result;
use kernels::runtime::{DeviceKind, Grid};
use kernels::{Adam, Attention, Device, Quantization, Quantized, Rope, Tensor};
use llama::{Adapter, Config, Model, Source, Trainer, Weights};

use crate::peaks;
use crate::work::{EPS, LAUNCHES, LEARNING_RATE, LORA_SCALE, Operation, ROPE_BASE, Work};

/// Queues the work once, and gives its result.
pub type Job = Box<dyn FnMut() -> Result<Tensor>>;

pub fn prepare(device: &Device, work: &Work, inputs: &[Vec<f32>]) -> Result<Job> {
    if work.uses_model() {
        return model(device, work.operation, inputs[0].iter().map(|&id| id as u32).collect());
    }
    let upload =
        |(values, shape): (&Vec<f32>, &Vec<usize>)| Tensor::from_slice(device, values, shape);
    let mut x: Vec<Tensor> =
        inputs.iter().zip(&work.shapes).map(upload).collect::<std::result::Result<_, _>>()?;
    macro_rules! job {
        ($call:expr) => {
            Box::new(move || Ok($call?))
        };
    }
    Ok(match work.operation {
        Operation::Matmul => job!(kernels::matmul(&x[0], &x[1])),
        Operation::Linear => job!(kernels::linear(&x[0], &x[1])),
        Operation::LinearInt8 | Operation::LinearInt4 => {
            let is_int8 = work.operation == Operation::LinearInt8;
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
                Ok(param.clone())
            })
        }
        operation => Box::new(move || peak(operation, &x[0])),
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
fn model(device: &Device, operation: Operation, ids: Vec<u32>) -> Result<Job> {
    let source = Source::find(llama::DEFAULT_MODEL)?;
    let mut model = Model::load(device, Config::load(&source)?, &Weights::open(&source)?)?;
    if operation == Operation::TrainingStep {
        model.set_adapter(&Adapter::untrained(model.config(), 16, 32.0, 0)?)?;
        let (mut trainer, device) = (Trainer::new(LEARNING_RATE)?, device.clone());
        return Ok(Box::new(move || {
            Ok(Tensor::from_slice(&device, &[trainer.step(&mut model, &ids)?], &[1])?)
        }));
    }
    let at_once = if operation == Operation::Decode { 1 } else { ids.len() };
    Ok(Box::new(move || {
        let (mut cache, mut last) = (model.new_cache()?, None);
        for ids in ids.chunks(at_once) {
            let logits = last.insert(model.forward(ids, &mut cache)?);
            kernels::argmax(logits, -1)?.to_vec()?;
        }
        Ok(last.ok_or("there are no tokens")?)
    }))
}
