//! The loss of a text, and its gradient for the adapter: the forward pass, in reverse.

use kernels::{
    Attention, CrossEntropy, Real, Reduction, Rope, Tensor, add, attention_backward_with_lse,
    attention_with_lse, concat, cross_entropy, cross_entropy_backward, mean, rms_norm,
    rms_norm_backward, rope_backward, swiglu, swiglu_backward,
};

use super::projection::{Parameter, Projection};
use super::{Cache, Layer, Model, by_tokens};
use crate::{Error, Result};

/// The most tokens whose logits are held at a time.
const LOGIT_ROWS: usize = 128;

/// The values inside a layer, which its gradient needs.
struct Tape {
    x: Tensor,
    heads: [Tensor; 3],
    /// Attention's result and its log-sum-exp.
    attended: (Tensor, Tensor),
    /// The residual stream after attention.
    middle: Tensor,
    gate_and_up: [Tensor; 2],
    hidden: Tensor,
}

impl<T: Real> Model<T> {
    /// The mean cross-entropy of each token of `ids` but the first, given those before it.
    pub fn loss(&self, ids: &[u32]) -> Result<f32> {
        let (inputs, targets) = self.inputs_and_targets(ids)?;
        let x = self.read(inputs, &mut self.new_cache()?)?;
        let losses = runs(&x, &targets)?
            .into_iter()
            .map(|(x, targets)| Ok(cross_entropy(&self.logits(&x)?, &targets, each_token())?));
        Ok(mean(&concat(&losses.collect::<Result<Vec<_>>>()?, 0)?, None)?.item()?)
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

impl Model {
    /// Sets the gradient of each parameter, and gives the loss.
    pub(crate) fn backward(&mut self, ids: &[u32]) -> Result<Tensor> {
        self.parameters().try_for_each(Parameter::clear_grad)?;
        let ((inputs, targets), eps) = (self.inputs_and_targets(ids)?, self.config.rms_norm_eps);
        let (x, tapes) = self.read_with_tapes(inputs)?;
        let share = Tensor::full(x.device(), &[], (inputs.len() as f32).recip())?;

        let (mut losses, mut grads) = (Vec::new(), Vec::new());
        for (x, targets) in runs(&x, &targets)? {
            let (logits, grad) = (self.logits(&x)?, share.expand(targets.shape())?);
            losses.push(cross_entropy(&logits, &targets, each_token())?);
            let grad = cross_entropy_backward(&grad, &logits, &targets, each_token())?;
            grads.push(of_norm_backward(&mut self.output, &grad, &x, (&self.norm, eps))?);
        }

        let mut grad = concat(&grads, 0)?;
        for (layer, tape) in self.layers.iter_mut().zip(tapes).rev() {
            grad = layer.feed_forward_backward(&grad, &tape, eps)?;
            grad = layer.attend_backward(&grad, &tape, &self.rope, eps)?;
        }
        Ok(mean(&concat(&losses, 0)?, None)?)
    }

    pub(crate) fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        self.projections_mut().flat_map(|projection| projection.parameters())
    }

    fn read_with_tapes(&self, ids: &[u32]) -> Result<(Tensor, Vec<Tape>)> {
        // With one page of just these tokens, a layer's cache is its keys and its values.
        let mut cache = Cache::new(self.norm.device(), &self.config, ids.len())?;
        cache.expect(ids.len())?;
        let (mut x, mut tapes) = (self.embeddings.rows(ids)?, Vec::new());
        for (layer, past) in self.layers.iter().zip(&mut cache.layers) {
            let q = self.queries(layer, &x, past, &cache.sequence)?;
            let (k, v) = (past.keys().clone(), past.values().clone());
            let attended = attention_with_lse(&q, &k, &v, Attention::new().causal())?;
            let middle = layer.attention_output.add_to(&x, &by_tokens(&attended.0)?)?;
            let gate_and_up = self.gate_and_up(layer, &middle)?;
            let hidden = swiglu(&gate_and_up[0], &gate_and_up[1])?;
            let y = layer.down.add_to(&middle, &hidden)?;
            tapes.push(Tape { x, heads: [q, k, v], attended, middle, gate_and_up, hidden });
            x = y;
        }
        Ok((x, tapes))
    }
}

impl Layer<f32> {
    fn feed_forward_backward(&mut self, grad: &Tensor, tape: &Tape, eps: f32) -> Result<Tensor> {
        let (grad_hidden, [gate, up]) =
            (self.down.backward(grad, &tape.hidden)?, &tape.gate_and_up);
        let grad_both = concat(&swiglu_backward(&grad_hidden, gate, up)?, 1)?;
        let norm = (&self.feed_forward_norm, eps);
        Ok(add(grad, &of_norm_backward(&mut self.gate_up, &grad_both, &tape.middle, norm)?)?)
    }

    fn attend_backward(
        &mut self,
        grad: &Tensor,
        tape: &Tape,
        rope: &Rope,
        eps: f32,
    ) -> Result<Tensor> {
        let (heads, (y, log_sum_exp)) = (tape.heads.each_ref(), &tape.attended);
        let grad_mixed = self.attention_output.backward(grad, &by_tokens(y)?)?;
        let grad_y = grad_mixed.reshape(y.transpose(1, 2)?.shape())?.transpose(1, 2)?;
        let [grad_q, grad_k, grad_v] = attention_backward_with_lse(
            &grad_y,
            heads,
            (y, log_sum_exp),
            Attention::new().causal(),
        )?;
        let (grad_q, grad_k) =
            (rope_backward(&grad_q, rope.clone())?, rope_backward(&grad_k, rope.clone())?);
        let grad_qkv = by_tokens(&concat(&[grad_q, grad_k, grad_v], 1)?)?;
        let norm = (&self.attention_norm, eps);
        Ok(add(grad, &of_norm_backward(&mut self.query_key_value, &grad_qkv, &tape.x, norm)?)?)
    }
}

/// The gradient of `x`, from that of [`Projection::of_norm`].
fn of_norm_backward(
    projection: &mut Projection,
    grad: &Tensor,
    x: &Tensor,
    (norm, eps): (&Tensor, f32),
) -> Result<Tensor> {
    let grad_normal = projection.backward(grad, &rms_norm(x, norm, eps)?)?;
    let [grad_x, _] = rms_norm_backward(&grad_normal, x, norm, eps)?;
    Ok(grad_x)
}

fn each_token() -> CrossEntropy {
    CrossEntropy::new().reduction(Reduction::None)
}

/// The rows of `x` and their targets, [`LOGIT_ROWS`] at a time.
fn runs<T: Real>(x: &Tensor<T>, targets: &Tensor<u32>) -> Result<Vec<(Tensor<T>, Tensor<u32>)>> {
    let run = |first: usize| {
        let len = LOGIT_ROWS.min(targets.len() - first);
        Ok((x.narrow(0, first, len)?, targets.narrow(0, first, len)?))
    };
    (0..targets.len()).step_by(LOGIT_ROWS).map(run).collect()
}
