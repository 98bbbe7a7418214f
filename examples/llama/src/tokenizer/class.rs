//! transformers 5 takes only the vocabulary and the special tokens from `tokenizer.json` when
//! `tokenizer_config.json` names a class; the class supplies the other steps. They can differ:
//! SmolLM2's file splits digits off first and its class does not, which changes the ids of
//! `"\n\n1"`.

use serde::Deserialize;
use tokenizers::decoders::byte_fallback::ByteFallback;
use tokenizers::decoders::fuse::Fuse;
use tokenizers::decoders::sequence::Sequence;
use tokenizers::decoders::strip::Strip;
use tokenizers::normalizers::Replace;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::{DecoderWrapper, ModelWrapper, NormalizerWrapper, Result, Tokenizer};

/// The parts of `tokenizer_config.json` that change the ids.
#[derive(Deserialize)]
pub(super) struct Class {
    tokenizer_class: Option<String>,
    add_prefix_space: Option<bool>,
    legacy: Option<bool>,
}

impl Class {
    pub(super) fn apply(&self, tokenizer: &mut Tokenizer) -> Result<()> {
        // Some byte-level vocabularies name Llama's class, whose steps would drop their spaces.
        let sentencepiece =
            matches!(tokenizer.get_model(), ModelWrapper::BPE(bpe) if bpe.byte_fallback);
        let class = self.tokenizer_class.as_deref().unwrap_or_default();
        match class.trim_end_matches("Fast") {
            "GPT2Tokenizer" => self.gpt2(tokenizer),
            "LlamaTokenizer" if sentencepiece => self.llama(tokenizer),
            _ => Ok(()),
        }
    }

    fn gpt2(&self, tokenizer: &mut Tokenizer) -> Result<()> {
        let bytes = ByteLevel::default().add_prefix_space(self.add_prefix_space.unwrap_or(false));
        tokenizer
            .with_normalizer(None::<NormalizerWrapper>)?
            .with_pre_tokenizer(Some(bytes))
            .with_decoder(Some(bytes));
        Ok(())
    }

    fn llama(&self, tokenizer: &mut Tokenizer) -> Result<()> {
        let scheme = match (self.add_prefix_space, self.legacy) {
            (Some(false), _) => PrependScheme::Never,
            (_, Some(true)) => PrependScheme::Always,
            _ => PrependScheme::First,
        };
        let mut steps: Vec<DecoderWrapper> =
            vec![Replace::new("▁", " ")?.into(), ByteFallback::new().into(), Fuse::new().into()];
        if scheme != PrependScheme::Never {
            steps.push(Strip::new(' ', 1, 0).into());
        }
        tokenizer
            .with_normalizer(None::<NormalizerWrapper>)?
            .with_pre_tokenizer(Some(Metaspace::new('▁', scheme, false)))
            .with_decoder(Some(Sequence::new(steps)));
        Ok(())
    }
}
