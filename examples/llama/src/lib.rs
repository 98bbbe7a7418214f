//! A Llama language model on the kernel library: inference, and the training of LoRA adapters.
//!
//! Load the small files first, so that a bad config or prompt is refused before the weights are
//! downloaded:
//!
//! ```no_run
//! use llama::{Config, Model, Source, Tokenizer, Weights};
//!
//! let source = Source::find(llama::DEFAULT_MODEL)?;
//! let config = Config::load(&source)?;
//! let prompt = Tokenizer::load(&source)?.encode("Once upon a time")?;
//! config.check_prompt(&prompt, 32)?;
//! let model = Model::load(&kernels::Device::new()?, config, &Weights::open(&source)?)?;
//! for id in model.generate(&prompt, 32)? {
//!     println!("{}", id?);
//! }
//! # Ok::<(), llama::Error>(())
//! ```

mod adapter;
mod chat;
mod config;
mod error;
mod fields;
mod files;
mod generate;
mod gguf;
mod hub;
mod model;
mod sampler;
mod source;
mod tokenizer;
mod trainer;
mod weights;

pub use adapter::{Adapter, AdapterFolder};
pub use chat::Chat;
pub use config::{Config, Rope, RopeScaling};
pub use error::{Error, Result};
pub use files::read_text;
pub use hub::Hub;
pub use model::{Cache, Model, Quantize};
pub use sampler::Sampler;
pub use source::Source;
pub use tokenizer::{TextStream, Tokenizer};
pub use trainer::Trainer;
pub use weights::{Values, Weights};

/// The model that the examples use unless told otherwise.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
