//! A Llama language model on the kernel library.
//!
//! Load the small files first, so that a bad config or prompt is refused before the weights are
//! downloaded:
//!
//! ```no_run
//! use llama::{Config, Source, Tokenizer, Weights};
//!
//! let source = Source::find(llama::DEFAULT_MODEL)?;
//! let config = Config::load(&source)?;
//! let prompt = Tokenizer::load(&source)?.encode("Once upon a time")?;
//! config.check_prompt(&prompt, 32)?;
//! let weights = Weights::open(&source)?;
//! let norm = weights.read("model.norm.weight", &[config.hidden_size])?;
//! # Ok::<(), llama::Error>(())
//! ```

mod config;
mod error;
mod files;
mod hub;
mod source;
mod tokenizer;
mod weights;

pub use config::{Config, Rope, RopeScaling};
pub use error::{Error, Result};
pub use hub::Hub;
pub use source::Source;
pub use tokenizer::{TextStream, Tokenizer};
pub use weights::{Values, Weights};

/// The model that the examples use unless told otherwise.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
