//! Tensors in safetensors files: the header's length in 8 bytes, the header in JSON, then the data.
//!
//! The data passes through the host in pieces, so a tensor is never there whole. It is little-endian,
//! like every host that wgpu runs on.

mod read;
mod write;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use safetensors::Dtype;

use crate::dtype::DType;
pub use read::SafeTensors;
pub use write::{Savable, save_safetensors};

/// The bytes of a piece.
const PIECE: usize = 1 << 22;

/// The metadata entry that describes the quantised weight `name`.
fn quantized_key(name: &str) -> String {
    format!("kernels.quantized.{name}")
}

/// Why a file of tensors could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is damaged, or does not have what was asked for.
    #[error("{}: {message}", path.display())]
    Content {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        message: String,
    },
    /// The device could not hold a tensor, or has failed.
    #[error(transparent)]
    Device(#[from] crate::Error),
}

impl FileError {
    fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    fn content(path: &Path, message: impl fmt::Display) -> Self {
        Self::Content { path: path.into(), message: message.to_string() }
    }
}

impl DType {
    fn in_file(self) -> Dtype {
        match self {
            Self::F32 => Dtype::F32,
            Self::I32 => Dtype::I32,
            Self::U32 => Dtype::U32,
            Self::F16 => Dtype::F16,
            Self::Bf16 => Dtype::BF16,
            Self::I16 => Dtype::I16,
            Self::U16 => Dtype::U16,
            Self::I8 => Dtype::I8,
            Self::U8 => Dtype::U8,
            Self::Bool => Dtype::BOOL,
        }
    }
}
