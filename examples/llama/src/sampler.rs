//! Choosing the next token from the logits.

use kernels::{Generator, INFER, Tensor};

use crate::{Error, Result};

/// Applies a temperature, then top-k, then top-p, in the order of transformers.
#[derive(Clone, Debug)]
pub struct Sampler {
    temperature: f32,
    top_k: usize,
    top_p: f32,
    seed: u64,
    /// It is made on the device of the first logits.
    generator: Option<Generator>,
}

impl Sampler {
    /// Always takes the likeliest token.
    pub fn greedy() -> Self {
        Self { temperature: 0.0, top_k: 1, top_p: 1.0, seed: 0, generator: None }
    }

    /// Draws among the `top_k` likeliest tokens, and of those among the fewest whose probabilities
    /// reach `top_p`. A `temperature` of 0 is greedy.
    pub fn new(temperature: f32, top_k: usize, top_p: f32, seed: u64) -> Result<Self> {
        let is_sound = temperature >= 0.0 && temperature.is_finite();
        Error::require(is_sound, "the temperature", temperature, "finite and not negative")?;
        Error::require(top_k > 0, "top-k", top_k, "at least 1")?;
        Error::require(top_p > 0.0 && top_p <= 1.0, "top-p", top_p, "over 0 and at most 1")?;
        Ok(Self { temperature, top_k, top_p, seed, generator: None })
    }

    /// `logits` has one for each token, and is not empty. The choice is made on their device.
    pub fn choose(&mut self, logits: &Tensor) -> Result<u32> {
        let (logits, top) = (logits.reshape(&[INFER])?, kernels::max(logits, None)?);
        let chosen = if self.temperature == 0.0 {
            kernels::argmax(&logits, 0)?
        } else {
            self.draw(&logits, &top)?
        };
        match top.item()? {
            top if top.is_finite() => Ok(chosen.item()?),
            top => Err(Error::Overflow(top)),
        }
    }

    fn draw(&mut self, logits: &Tensor, top: &Tensor) -> Result<Tensor<u32>> {
        let (logits, ids) = kernels::topk(logits, self.top_k.min(logits.len()), 0)?;
        // A GPU would flush a smaller divisor to zero.
        let mut shares =
            kernels::softmax(&((logits - top)? / self.temperature.max(f32::MIN_POSITIVE))?, 0)?;
        if self.top_p < 1.0 {
            let likelier = (kernels::cumsum(&shares, 0)? - &shares)?;
            shares
                .masked_fill_(&kernels::ge(&likelier, self.top_p.max(f32::MIN_POSITIVE))?, 0.0)?;
        }
        let generator =
            match self.generator.take().filter(|generator| generator.device() == ids.device()) {
                Some(generator) => generator,
                None => Generator::new(ids.device(), self.seed)?,
            };
        let place = kernels::multinomial(&shares, 1, true, self.generator.insert(generator))?;
        Ok(kernels::gather(&ids, 0, &place)?)
    }
}
