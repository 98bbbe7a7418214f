//! Decoding, a token at a time.

use std::borrow::BorrowMut;
use std::{iter, mem};

use kernels::Real;

use crate::{Cache, Model, Result, Sampler};

impl<T: Real> Model<T> {
    /// The likeliest token after `prompt`, then the likeliest after that, and so on.
    ///
    /// It ends after `limit` tokens, an end-of-sequence token or an error. Each token is computed
    /// when it is asked for, so the first also takes the time of reading the prompt.
    pub fn generate(
        &self,
        prompt: &[u32],
        limit: usize,
    ) -> Result<impl Iterator<Item = Result<u32>>> {
        self.generate_with(prompt, limit, Sampler::greedy(), self.new_cache()?)
    }

    /// As [`Model::generate`], with the tokens that `sampler` chooses. What `cache` has read of the
    /// start of `prompt` is not read again.
    pub fn generate_with(
        &self,
        prompt: &[u32],
        limit: usize,
        mut sampler: impl BorrowMut<Sampler>,
        mut cache: impl BorrowMut<Cache<T>>,
    ) -> Result<impl Iterator<Item = Result<u32>>> {
        self.config().check_prompt(prompt, limit)?;
        let known = cache.borrow_mut().keep_start_of(&prompt[..prompt.len() - 1]);
        let mut unread = prompt[known..].to_vec();
        let next = move || {
            if unread.is_empty() {
                return None;
            }
            let logits = self.forward(&mem::take(&mut unread), cache.borrow_mut());
            let id = logits.and_then(|logits| sampler.borrow_mut().choose(&logits));
            unread.extend(id.iter().filter(|id| !self.config().eos_ids.contains(id)));
            Some(id)
        };
        Ok(iter::from_fn(next).take(limit))
    }
}
