//! One safetensors file.

use std::path::PathBuf;

use bytemuck::Pod;
use kernels::SafeTensors;

use super::values::Values;
use crate::{Error, Result};

pub(super) struct Shard {
    path: PathBuf,
    pub(super) file: SafeTensors,
}

impl Shard {
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { file: SafeTensors::open(&path)?, path })
    }

    /// Gives `None` if the tensor is not in this file.
    pub(super) fn read(&self, name: &str, shape: &[usize]) -> Result<Option<Values>> {
        let Some((found, dtype)) = self.file.shape(name).zip(self.file.dtype(name)) else {
            return Ok(None);
        };
        let (path, name, len) = (self.path.clone(), name.to_owned(), found.iter().product());
        if found != shape {
            return Err(Error::Shape { path, name, found: found.into(), expected: shape.into() });
        }
        let values = match &*dtype {
            "BF16" => Values::Bf16(self.elements(&name, len)?),
            "F16" => Values::F16(self.elements(&name, len)?),
            "F32" => Values::F32(self.elements(&name, len)?),
            _ => return Err(Error::Dtype { path, name, found: dtype }),
        };
        values.check(&path, &name).map(|()| Some(values))
    }

    fn elements<T: Pod>(&self, name: &str, len: usize) -> Result<Vec<T>> {
        let mut elements = vec![T::zeroed(); len];
        self.file.read_bytes(name, bytemuck::cast_slice_mut(&mut elements))?;
        Ok(elements)
    }
}
