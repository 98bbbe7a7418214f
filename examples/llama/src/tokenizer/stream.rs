use std::mem;

use crate::{Result, Tokenizer};

/// Turns generated tokens into text as they come.
///
/// A token cannot be decoded alone: it may hold part of a character, and SentencePiece drops the
/// space at the start of a text. So each is decoded after the tokens before it.
pub struct TextStream<'a> {
    tokenizer: &'a Tokenizer,
    /// The last tokens that gave text, or at first the prompt.
    context: Vec<u32>,
    context_text: String,
    /// Tokens whose text has not been given out.
    pending: Vec<u32>,
}

impl Tokenizer {
    /// Decodes, token by token, the text that follows `prompt`.
    pub fn stream(&self, prompt: &[u32]) -> Result<TextStream<'_>> {
        TextStream::new(self, prompt)
    }
}

impl<'a> TextStream<'a> {
    fn new(tokenizer: &'a Tokenizer, prompt: &[u32]) -> Result<Self> {
        let context_text = tokenizer.decode(prompt)?;
        Ok(Self { tokenizer, context: prompt.into(), context_text, pending: Vec::new() })
    }

    /// The text that `id` completes: empty for a special token, or within a character.
    pub fn push(&mut self, id: u32) -> Result<String> {
        self.pending.push(id);
        let text = self.pending_text()?;
        if text.is_empty() || text.ends_with(char::REPLACEMENT_CHARACTER) {
            return Ok(String::new());
        }
        self.context = mem::take(&mut self.pending);
        self.context_text = self.tokenizer.decode(&self.context)?;
        Ok(text)
    }

    /// Whatever was held back. A character left unfinished becomes U+FFFD, as in transformers.
    pub fn finish(self) -> Result<String> {
        self.pending_text()
    }

    fn pending_text(&self) -> Result<String> {
        let text = self.tokenizer.decode(&[&self.context[..], &self.pending].concat())?;
        match text.strip_prefix(&self.context_text) {
            Some(new) => Ok(new.into()),
            // One bad byte token spoils its whole run, even the characters already given out.
            None => self.tokenizer.decode(&self.pending),
        }
    }
}
