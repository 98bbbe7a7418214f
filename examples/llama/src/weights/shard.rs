//! One safetensors file: the header's length in 8 bytes, the header in JSON, then the data.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::values::{Values, read_at};
use crate::files::refuse_lfs_pointer;
use crate::{Error, Result};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

pub(super) struct Shard {
    path: PathBuf,
    header: Metadata,
    data_start: u64,
}

impl Shard {
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        let mut file = File::open(&path).map_err(Error::io(&path))?;
        let length = file.metadata().map_err(Error::io(&path))?.len();
        let mut start = Vec::new();
        (&file).take(64).read_to_end(&mut start).map_err(Error::io(&path))?;
        refuse_lfs_pointer(&path, &start)?;

        let Some(header_length) = start.first_chunk().copied().map(u64::from_le_bytes) else {
            return Err(truncated(&path, length, 8));
        };
        if header_length > MAX_HEADER {
            let cause =
                format!("it claims a header of {header_length} bytes, so is not safetensors");
            return Err(Error::damaged(&path, cause));
        }
        let data_start = 8 + header_length;
        if length < data_start {
            return Err(truncated(&path, length, data_start));
        }
        let json = read_at(&mut file, 8, header_length as usize).map_err(Error::io(&path))?;
        // Parsing also checks that the tensors tile the data, and that each fits its shape.
        let header: Metadata = serde_json::from_slice(&json)
            .map_err(|cause| Error::damaged(&path, format!("its header is invalid: {cause}")))?;

        let end = data_start.saturating_add(header.data_len() as u64);
        if length < end {
            return Err(truncated(&path, length, end));
        }
        if length > end {
            let cause = format!("it has {length} bytes, but its header describes only {end}");
            return Err(Error::damaged(&path, cause));
        }
        Ok(Self { path, header, data_start })
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.header.offset_keys()
    }

    pub(super) fn shape(&self, name: &str) -> Option<&[usize]> {
        self.header.info(name).map(|info| &info.shape[..])
    }

    /// Gives `None` if the tensor is not in this file.
    pub(super) fn read(&self, name: &str, shape: &[usize]) -> Result<Option<Values>> {
        let Some(info) = self.header.info(name) else {
            return Ok(None);
        };
        let (path, name) = (self.path.clone(), name.to_owned());
        if info.shape != shape {
            return Err(Error::Shape {
                path,
                name,
                found: info.shape.clone(),
                expected: shape.into(),
            });
        }
        let values = match info.dtype {
            Dtype::BF16 => Values::Bf16(self.elements(info)?),
            Dtype::F16 => Values::F16(self.elements(info)?),
            Dtype::F32 => Values::F32(self.elements(info)?),
            other => {
                return Err(Error::Dtype { path, name, found: other.to_string() });
            }
        };
        values.check(&path, &name).map(|()| Some(values))
    }

    fn elements<T: Pod>(&self, info: &TensorInfo) -> Result<Vec<T>> {
        let (start, end) = info.data_offsets;
        let (offset, count) = (self.data_start + start as u64, (end - start) / size_of::<T>());
        let elements =
            File::open(&self.path).and_then(|mut file| read_at(&mut file, offset, count));
        elements.map_err(Error::io(&self.path))
    }
}

fn truncated(path: &Path, length: u64, needed: u64) -> Error {
    let cause = format!(
        "it is truncated to {length} bytes of at least {needed}; delete it and download it again"
    );
    Error::damaged(path, cause)
}
