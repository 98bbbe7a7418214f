//! The loss of a text, and its gradient for the adapter: the forward pass, in reverse.

use kernels::{
    Attention, CrossEntropy, Reduction, Rope, Tensor, add, attention_backward, concat,
    cross_entropy, cross_entropy_backward, mean, rms_norm_backward, rope_backward, swiglu_backward,
};

use super::projection::Parameter;
use super::{AttentionTape, FeedForwardTape, Layer, Model, by_tokens};
use crate::{Error, Result};

/// The most tokens whose logits are held at a time.
const LOGIT_ROWS: usize = 128;

impl Model {
    /// The mean cross-entropy of each token of `ids` but the first, given those before it.
    pub fn loss(&self, ids: &[u32]) -> Result<f32> {
        let (inputs, targets) = self.inputs_and_targets(ids)?;
        let normal =
            self.normalise(&self.decode(inputs, &mut self.new_cache()?, drop)?, &self.norm)?;
        let losses = runs(&normal, &targets)?.into_iter().map(|(normal, targets)| {
            Ok(cross_entropy(&self.output.forward(&normal)?, &targets, each_token())?)
        });
        Ok(mean(&concat(&losses.collect::<Result<Vec<_>>>()?, 0)?, None)?.item()?)
    }

    /// Sets the gradient of each parameter, and gives the loss.
    pub(crate) fn backward(&mut self, ids: &[u32]) -> Result<Tensor> {
        self.parameters().try_for_each(Parameter::clear_grad)?;
        let ((inputs, targets), mut tapes) = (self.inputs_and_targets(ids)?, Vec::new());
        let x = self.decode(inputs, &mut self.new_cache()?, |tape| tapes.push(tape))?;
        let share = Tensor::full(x.device(), &[], (inputs.len() as f32).recip())?;

        let (mut losses, mut grads) = (Vec::new(), Vec::new());
        for (normal, targets) in runs(&self.normalise(&x, &self.norm)?, &targets)? {
            let (logits, grad) = (self.output.forward(&normal)?, share.expand(targets.shape())?);
            losses.push(cross_entropy(&logits, &targets, each_token())?);
            let grad = cross_entropy_backward(&grad, &logits, &targets, each_token())?;
            grads.push(self.output.backward(&grad, &normal)?);
        }

        let eps = self.config.rms_norm_eps;
        let [mut grad, _] = rms_norm_backward(&concat(&grads, 0)?, &x, &self.norm, eps)?;
        for (layer, (first, second)) in self.layers.iter_mut().zip(tapes).rev() {
            grad = layer.feed_forward_backward(&grad, second, eps)?;
            grad = layer.attend_backward(&grad, first, &self.rope, eps)?;
        }
        Ok(mean(&concat(&losses, 0)?, None)?)
    }

    pub(crate) fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        self.projections_mut().flat_map(|projection| projection.parameters())
    }

    fn inputs_and_targets<'a>(&self, ids: &'a [u32]) -> Result<(&'a [u32], Tensor<u32>)> {
        let (inputs @ [_, ..], [_, targets @ ..]) = (&ids[..ids.len().saturating_sub(1)], ids)
        else {
            return Err(Error::TextTooShort(ids.len()));
        };
        [inputs, targets].into_iter().try_for_each(|ids| self.config.check_prompt(ids, 0))?;
        Ok((inputs, Tensor::from_slice(self.norm.device(), targets, &[targets.len()])?))
    }
}

impl Layer {
    fn feed_forward_backward(
        &mut self,
        grad: &Tensor,
        tape: FeedForwardTape,
        eps: f32,
    ) -> Result<Tensor> {
        let grad_hidden = self.down.backward(grad, &tape.hidden)?;
        let grad_gate_up = concat(&swiglu_backward(&grad_hidden, &tape.gate, &tape.up)?, 1)?;
        let grad_normal = self.gate_up.backward(&grad_gate_up, &tape.normal)?;
        let [grad_x, _] = rms_norm_backward(&grad_normal, &tape.x, &self.feed_forward_norm, eps)?;
        Ok(add(grad, &grad_x)?)
    }

    fn attend_backward(
        &mut self,
        grad: &Tensor,
        tape: AttentionTape,
        rope: &Rope,
        eps: f32,
    ) -> Result<Tensor> {
        let [q, k, v] = &tape.heads;
        let grad_mixed = self.attention_output.backward(grad, &tape.mixed)?;
        let grad_heads = grad_mixed.reshape(q.transpose(1, 2)?.shape())?.transpose(1, 2)?;
        let [grad_q, grad_k, grad_v] =
            attention_backward(&grad_heads, q, k, v, Attention::new().causal())?;
        let (grad_q, grad_k) =
            (rope_backward(&grad_q, rope.clone())?, rope_backward(&grad_k, rope.clone())?);
        let grad_qkv = by_tokens(&concat(&[grad_q, grad_k, grad_v], 1)?)?;
        let grad_normal = self.query_key_value.backward(&grad_qkv, &tape.normal)?;
        let [grad_x, _] = rms_norm_backward(&grad_normal, &tape.x, &self.attention_norm, eps)?;
        Ok(add(grad, &grad_x)?)
    }
}

fn each_token() -> CrossEntropy {
    CrossEntropy::new().reduction(Reduction::None)
}

/// The rows of `x` and their targets, [`LOGIT_ROWS`] at a time.
fn runs(x: &Tensor, targets: &Tensor<u32>) -> Result<Vec<(Tensor, Tensor<u32>)>> {
    let run = |first: usize| {
        let len = LOGIT_ROWS.min(targets.len() - first);
        Ok((x.narrow(0, first, len)?, targets.narrow(0, first, len)?))
    };
    (0..targets.len()).step_by(LOGIT_ROWS).map(run).collect()
}
