use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be loaded or run. Each message is complete, and fit to show to a user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error(
        "`{0}` is neither a folder nor a GGUF file, nor a Hugging Face name such as `owner/model`"
    )]
    BadName(String),

    #[error("`{model}` has no {file}")]
    MissingFile { model: String, file: String },

    #[error("`{model}` is not a folder, and {endpoint} has no such model with a {file}")]
    UnknownModel { model: String, endpoint: String, file: String },

    #[error(
        "{endpoint} refused `{model}` (HTTP {status}): check the name or folder, and for a \
         private or gated model set HF_TOKEN"
    )]
    Refused { model: String, endpoint: String, status: u16 },

    #[error("{url} is not in the cache and cannot be reached: {cause}")]
    Unreachable { url: String, cause: String },

    #[error("downloading {url} failed: {cause}")]
    Download { url: String, cause: String },

    #[error("there is no home folder for the model cache: set HF_HOME")]
    NoCache,

    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },

    #[error("{0} is a Git LFS pointer, not the file itself: run `git lfs pull` in its folder")]
    LfsPointer(PathBuf),

    #[error("{path} is not UTF-8 text ({cause}): save it in that encoding")]
    NotUtf8 { path: PathBuf, cause: std::str::Utf8Error },

    #[error("{path} is damaged: {cause}")]
    Damaged { path: PathBuf, cause: String },

    #[error("{path} is not a usable Llama config: {cause}")]
    Config { path: PathBuf, cause: String },

    #[error("{path} is not a GGUF file that can be run here: {cause}")]
    Gguf { path: PathBuf, cause: String },

    #[error("{path} has no tensor `{name}`")]
    MissingTensor { path: PathBuf, name: String },

    #[error("`{name}` in {path} has shape {found:?}, but the config calls for {expected:?}")]
    Shape { path: PathBuf, name: String, found: Vec<usize>, expected: Vec<usize> },

    #[error("`{name}` in {path} is {found}; only BF16, F16 and F32 are supported")]
    Dtype { path: PathBuf, name: String, found: String },

    #[error("{path} is not an adapter that can be applied here: {cause}")]
    Adapter { path: PathBuf, cause: String },

    #[error("`{0}` has no chat template: it is probably a base model")]
    NoChatTemplate(String),

    #[error("the chat template failed: {0}")]
    ChatTemplate(String),

    #[error("{name} is {value}, but must be {rule}")]
    Setting { name: &'static str, value: String, rule: String },

    #[error("the text has {0} tokens, but at least 2 are needed: one to read, and one to predict")]
    TextTooShort(usize),

    #[error("the loss is {loss} at step {step}: lower the learning rate")]
    Diverged { loss: f32, step: usize },

    #[error(
        "the model gave a logit of {0}: its weights or its adapter are too large for the type of its activations"
    )]
    Overflow(f32),

    #[error("the tokenizer failed: {0}")]
    Tokenizer(String),

    #[error("the prompt is empty: the model needs at least one token to continue")]
    EmptyPrompt,

    #[error(
        "the prompt is too long: {prompt} tokens and {new} new ones exceed the model's {limit} \
         positions"
    )]
    PromptTooLong { prompt: usize, new: usize, limit: usize },

    #[error("the tokenizer gave token {id}, but the model's vocabulary has only {vocab_size}")]
    UnknownToken { id: u32, vocab_size: usize },

    #[error(transparent)]
    File(#[from] kernels::FileError),

    #[error(transparent)]
    Device(#[from] kernels::Error),
}

impl Error {
    /// For `map_err`: attaches the path that an I/O error lacks.
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    /// Refuses a setting unless it `holds` to its `rule`.
    pub(crate) fn require(
        holds: bool,
        name: &'static str,
        value: impl Display,
        rule: impl Display,
    ) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(Self::Setting { name, value: value.to_string(), rule: rule.to_string() })
        }
    }

    pub(crate) fn damaged(path: &Path, cause: impl Display) -> Self {
        Self::Damaged { path: path.into(), cause: cause.to_string() }
    }
}
