//! Choosing the next token from the logits.

use kernels::Tensor;

use crate::{Error, Result};

/// Applies a temperature, then top-k, then top-p, in the order of transformers.
#[derive(Clone, Debug)]
pub struct Sampler {
    temperature: f32,
    top_k: usize,
    top_p: f32,
    random: fastrand::Rng,
}

impl Sampler {
    /// Always takes the likeliest token.
    pub fn greedy() -> Self {
        Self { temperature: 0.0, top_k: 1, top_p: 1.0, random: fastrand::Rng::with_seed(0) }
    }

    /// Draws among the `top_k` likeliest tokens, and of those among the fewest whose probabilities
    /// reach `top_p`. A `temperature` of 0 is greedy.
    pub fn new(temperature: f32, top_k: usize, top_p: f32, seed: u64) -> Result<Self> {
        let is_sound = temperature >= 0.0 && temperature.is_finite();
        Error::require(is_sound, "the temperature", temperature, "finite and not negative")?;
        Error::require(top_k > 0, "top-k", top_k, "at least 1")?;
        Error::require(top_p > 0.0 && top_p <= 1.0, "top-p", top_p, "over 0 and at most 1")?;
        Ok(Self { temperature, top_k, top_p, random: fastrand::Rng::with_seed(seed) })
    }

    /// `logits` has one for each token, and is not empty.
    pub fn choose(&mut self, logits: &Tensor) -> Result<u32> {
        let (likeliest, top) = (kernels::argmax(logits, None)?, kernels::max(logits, None)?);
        if let [top] = top.to_vec()?[..]
            && !top.is_finite()
        {
            return Err(Error::Overflow(top));
        }
        if self.temperature == 0.0 {
            return Ok(likeliest.item()?);
        }
        let mut ranked = Vec::from_iter((0..).zip(logits.to_vec()?));
        let likelier = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if self.top_k < ranked.len() {
            ranked.select_nth_unstable_by(self.top_k, likelier);
            ranked.truncate(self.top_k);
        }
        ranked.sort_unstable_by(likelier);

        let weight =
            |logit: f32| (f64::from(logit - ranked[0].1) / f64::from(self.temperature)).exp();
        let running = Vec::from_iter(ranked.iter().scan(0.0, |total, &(_, logit)| {
            *total += weight(logit);
            Some(*total)
        }));
        let reaching =
            |total: f64| running.partition_point(|&sum| sum < total).min(running.len() - 1);
        let last = reaching(f64::from(self.top_p) * running[running.len() - 1]);
        Ok(ranked[reaching(self.random.f64() * running[last])].0)
    }
}
