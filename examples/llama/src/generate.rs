//! Greedy decoding.

use std::{iter, mem};

use crate::{Cache, Model, Result};

impl Model {
    /// The likeliest token after `prompt`, then the likeliest after that, and so on.
    ///
    /// It ends after `limit` tokens, an end-of-sequence token or an error. Each token is computed
    /// when it is asked for, so the first also takes the time of reading the prompt.
    pub fn generate(
        &self,
        prompt: &[u32],
        limit: usize,
    ) -> Result<impl Iterator<Item = Result<u32>>> {
        self.config().check_prompt(prompt, limit)?;
        let (mut cache, mut unread) = (self.new_cache()?, prompt.to_vec());
        let next = move || {
            if unread.is_empty() {
                return None;
            }
            let id = self.likeliest(&mem::take(&mut unread), &mut cache);
            unread.extend(id.iter().filter(|id| !self.config().eos_ids.contains(id)));
            Some(id)
        };
        Ok(iter::from_fn(next).take(limit))
    }

    fn likeliest(&self, ids: &[u32], cache: &mut Cache) -> Result<u32> {
        Ok(kernels::argmax(&self.forward(ids, cache)?, -1)?.to_vec()?[0])
    }
}
