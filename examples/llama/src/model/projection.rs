//! Linear layers of one input, stacked so that they take one launch, with their adapters.

use kernels::{Device, Precision, Real, Tensor, add, lora, lora_backward, mul, rms_norm};

use super::matrix::{Block, Launched, Matrix, join, with_weight};
use crate::adapter::Update;
use crate::config::Module;
use crate::{Adapter, Result};

pub(super) struct Projection {
    modules: Vec<Module>,
    matrix: Matrix,
    /// For the blocks that are quantised.
    precision: Precision,
    adapter: Option<Stacked>,
}

/// A tensor that is trained, and its gradient from the last backward pass.
pub(crate) struct Parameter {
    pub value: Tensor,
    pub grad: Tensor,
}

/// The modules' adapters as one: each `a` under the last, and each `b` along a diagonal.
struct Stacked {
    a: Parameter,
    b: Parameter,
    /// 1 in the diagonal's blocks, and 0 where `b` must stay 0.
    diagonal: Tensor,
    /// Of each module, and 0 for one with no adapter.
    ranks: Vec<usize>,
    scale: f32,
}

impl Projection {
    pub fn new(modules: Vec<Module>, matrix: Matrix, precision: Precision) -> Self {
        Self { modules, matrix, precision, adapter: None }
    }

    /// The modules' results side by side, for the RMS norm of `x`, which is `[tokens, inputs]`.
    pub fn of_norm<T: Real>(&self, x: &Tensor<T>, norm: (&Tensor<T>, f32)) -> Launched<T> {
        match self.alone() {
            Some(block) => {
                with_weight!(block, |weight| block
                    .gemm(self.precision)
                    .rms_norm_linear(x, norm, weight))
            }
            None => self.forward(&rms_norm(x, norm.0, norm.1)?),
        }
    }

    /// `residual`, plus the result for `x`.
    pub fn add_to<T: Real>(&self, residual: &Tensor<T>, x: &Tensor<T>) -> Launched<T> {
        match self.alone() {
            Some(block) => {
                with_weight!(block, |weight| block
                    .gemm(self.precision)
                    .beta(1.0, residual)
                    .linear(x, weight))
            }
            None => add(residual, &self.forward(x)?),
        }
    }

    /// The matrix, if it is one block with no adapter.
    fn alone(&self) -> Option<&Block> {
        let (_, first) = self.matrix.blocks().next()?;
        (self.adapter.is_none() && !self.matrix.is_split()).then_some(first)
    }

    fn forward<T: Real>(&self, x: &Tensor<T>) -> Launched<T> {
        let apply = |(first, block): (usize, &Block)| match &self.adapter {
            None => with_weight!(block, |weight| block.gemm(self.precision).linear(x, weight)),
            Some(Stacked { a, b, scale, .. }) => {
                let (a, b) =
                    (a.value.to_dtype()?, b.value.narrow(0, first, block.rows())?.to_dtype()?);
                with_weight!(block, |weight| lora(x, weight, &a, &b, *scale))
            }
        };
        join(1, self.matrix.blocks().map(apply))
    }

    /// Gives the gradient of `x`, and adds to those of the adapter.
    pub fn backward(&mut self, grad: &Tensor, x: &Tensor) -> Result<Tensor> {
        let (mut grads_x, mut grads_b) = (Vec::new(), Vec::new());
        for (first, block) in self.matrix.blocks() {
            let grad = grad.narrow(1, first, block.rows())?;
            let Some(Stacked { a, b, scale, .. }) = &mut self.adapter else {
                grads_x.push(block.backward(&grad)?);
                continue;
            };
            let own = b.value.narrow(0, first, block.rows())?;
            let [grad_x, grad_a, grad_b] = with_weight!(block, |weight| lora_backward(
                &grad, x, weight, &a.value, &own, *scale
            ))?;
            a.grad = add(&a.grad, &grad_a)?;
            grads_x.push(grad_x);
            grads_b.push(Ok(grad_b));
        }
        if let Some(Stacked { b, diagonal, .. }) = &mut self.adapter {
            b.grad = add(&b.grad, &mul(&join(0, grads_b.into_iter())?, diagonal)?)?;
        }
        Ok(grads_x[1..].iter().try_fold(grads_x[0].clone(), |sum, part| add(&sum, part))?)
    }

    pub fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        self.adapter.iter_mut().flat_map(|Stacked { a, b, .. }| [a, b])
    }

    /// Takes these modules' part of an adapter that has been checked against the model.
    pub fn set_adapter(&mut self, device: &Device, adapter: &Adapter) -> Result<()> {
        let updates =
            Vec::from_iter(self.modules.iter().map(|module| adapter.updates.get(&module.name)));
        let ranks =
            Vec::from_iter(updates.iter().map(|update| update.map_or(0, |update| update.rank)));
        let rank: usize = ranks.iter().sum();
        // The greatest, so that any other is a finite multiple of it.
        let scale = updates
            .iter()
            .flatten()
            .fold(f32::MIN_POSITIVE, |most, update| most.max(update.scale.abs()));
        let (mut a, mut b, mut diagonal, mut before) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for ((module, update), own) in self.modules.iter().zip(updates).zip(&ranks) {
            a.extend(update.iter().flat_map(|update| &update.a));
            for (row, column) in
                (0..module.outputs).flat_map(|row| (0..rank).map(move |column| (row, column)))
            {
                let update = update.filter(|_| (before..before + own).contains(&column));
                b.push(update.map_or(0.0, |update| {
                    update.scale / scale * update.b[row * own + column - before]
                }));
                diagonal.push(if update.is_some() { 1.0 } else { 0.0 });
            }
            before += own;
        }
        self.adapter = None;
        if rank > 0 {
            let (inputs, outputs) =
                (self.modules[0].inputs, self.modules.iter().map(|module| module.outputs).sum());
            let diagonal = Tensor::from_slice(device, &diagonal, &[outputs, rank])?;
            let (a, b) = (
                Parameter::new(device, &a, [rank, inputs])?,
                Parameter::new(device, &b, [outputs, rank])?,
            );
            self.adapter = Some(Stacked { a, b, diagonal, ranks, scale });
        }
        Ok(())
    }

    /// Adds each module's present update to `adapter`.
    pub fn export_adapter(&self, adapter: &mut Adapter) -> Result<()> {
        let Some(Stacked { a, b, ranks, scale, .. }) = &self.adapter else { return Ok(()) };
        let (mut row, mut column) = (0, 0);
        for (module, &rank) in self.modules.iter().zip(ranks) {
            let a = a.value.narrow(0, column, rank)?.to_vec()?;
            let b = b.value.narrow(0, row, module.outputs)?.narrow(1, column, rank)?.to_vec()?;
            adapter.updates.extend(
                (rank > 0).then(|| (module.name.clone(), Update { a, b, rank, scale: *scale })),
            );
            (row, column) = (row + module.outputs, column + rank);
        }
        Ok(())
    }
}

impl Parameter {
    fn new(device: &Device, values: &[f32], shape: [usize; 2]) -> Result<Self> {
        let mut parameter = Self {
            value: Tensor::from_slice(device, values, &shape)?,
            grad: Tensor::empty(device, &[0])?,
        };
        parameter.clear_grad().map(|()| parameter)
    }

    /// A view of a single zero, which takes no memory in a model that is never trained.
    pub fn clear_grad(&mut self) -> Result<()> {
        self.grad = Tensor::zeros(self.value.device(), &[])?.expand(self.value.shape())?;
        Ok(())
    }
}
