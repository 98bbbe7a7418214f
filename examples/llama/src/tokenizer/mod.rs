//! Text to token ids, and back.

mod class;
mod gguf;
mod stream;

use crate::files::{read_json, read_text};
use crate::{Error, Result, Source};
use class::Class;
pub(crate) use gguf::Vocabulary;
pub use stream::TextStream;

/// A model's tokenizer, set up as transformers 5's `AutoTokenizer` sets it up, or for a GGUF
/// file as llama.cpp does.
pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    /// Reads `tokenizer.json`, and `tokenizer_config.json` if there is one.
    pub fn load(source: &Source) -> Result<Self> {
        if let Some(file) = source.gguf() {
            let description =
                Vocabulary::new(&file.metadata).and_then(|vocabulary| vocabulary.description());
            let inner = tokenizers::Tokenizer::from_bytes(
                description.map_err(|cause| file.unusable(cause))?.to_string(),
            );
            return inner.map(Self).map_err(|cause| Error::damaged(&file.path, cause));
        }
        let path = source.file("tokenizer.json")?;
        let mut inner = tokenizers::Tokenizer::from_bytes(read_text(&path)?)
            .map_err(|cause| Error::damaged(&path, cause))?;
        // Some files keep the settings of training, which would silently cut or pad a prompt.
        inner.with_padding(None).with_truncation(None).map_err(failed)?;
        if let Some(path) = source.optional_file("tokenizer_config.json")? {
            read_json::<Class>(&path)?.apply(&mut inner).map_err(failed)?;
        }
        Ok(Self(inner))
    }

    /// The ids of `text`, with the special tokens that the model adds, such as a leading BOS.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.0.encode_fast(text, true).map_err(failed)?.get_ids().to_vec())
    }

    /// The ids of a text that has its special tokens already, as a chat template's has.
    pub fn encode_verbatim(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.0.encode_fast(text, false).map_err(failed)?.get_ids().to_vec())
    }

    /// The text of `ids`, without special tokens.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.0.decode(ids, true).map_err(failed)
    }
}

fn failed(cause: tokenizers::Error) -> Error {
    Error::Tokenizer(cause.to_string())
}
