//! Training a model's adapter with Adam.

use kernels::{Adam, Tensor, adam_step, clip_grad_norm};

use crate::{Error, Model, Result};

/// The default of transformers' `Trainer`.
const MAX_GRAD_NORM: f32 = 1.0;

/// The optimiser's state, for one model.
pub struct Trainer {
    adam: Adam,
    /// Adam's two running means, for each parameter.
    moments: Vec<[Tensor; 2]>,
    steps: usize,
}

impl Trainer {
    /// A trainer that has taken no step.
    pub fn new(learning_rate: f32) -> Result<Self> {
        let is_sound = learning_rate > 0.0 && learning_rate.is_finite();
        Error::require(is_sound, "the learning rate", learning_rate, "positive and finite")?;
        Ok(Self { adam: Adam::new(learning_rate), moments: Vec::new(), steps: 0 })
    }

    /// Takes one step down the [`Model::loss`] of `ids`, and gives that loss as it was before.
    ///
    /// If the loss or its gradient is not finite, the model stays as it was.
    pub fn step(&mut self, model: &mut Model, ids: &[u32]) -> Result<f32> {
        let loss = model.backward(ids)?;
        let mut parameters = Vec::from_iter(model.parameters());
        let norm = clip_grad_norm(parameters.iter_mut().map(|own| &mut own.grad), MAX_GRAD_NORM)?;
        let loss = if norm.item()?.is_finite() { loss.item()? } else { f32::NAN };
        if !loss.is_finite() {
            return Err(Error::Diverged { loss, step: self.steps + 1 });
        }

        for own in &parameters[self.moments.len().min(parameters.len())..] {
            let zeros = || Tensor::zeros(own.value.device(), own.value.shape());
            self.moments.push([zeros()?, zeros()?]);
        }
        self.steps += 1;
        for (own, [m, v]) in parameters.into_iter().zip(&mut self.moments) {
            adam_step(&mut own.value, &own.grad, m, v, self.adam, self.steps)?;
        }
        Ok(loss)
    }
}
