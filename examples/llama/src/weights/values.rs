use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use bytemuck::Pod;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use kernels::Quantization;

use crate::{Error, Result};

/// A matrix as a file has it.
pub(crate) enum Stored {
    Floats(Values),
    Blocks(Quantization, Vec<u8>),
}

impl Stored {
    /// Puts the rows of `more` after these. If they cannot share a type, it gives them back.
    pub fn append(&mut self, more: Self) -> Option<Self> {
        match (self, more) {
            (Self::Floats(own), Self::Floats(more)) => {
                *own = std::mem::replace(own, Values::F32(Vec::new())).chain(more)
            }
            (Self::Blocks(kind, own), Self::Blocks(other, more)) if *kind == other => {
                own.extend(more)
            }
            (_, more) => return Some(more),
        }
        None
    }
}

/// A tensor's elements, in the type that the file stores.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Brain floats: the upper half of an f32.
    Bf16(Vec<bf16>),
    /// IEEE half precision.
    F16(Vec<f16>),
    /// IEEE single precision.
    F32(Vec<f32>),
}

impl Values {
    /// Widens to f32, which is exact.
    pub fn into_f32(self) -> Vec<f32> {
        match self {
            Self::Bf16(values) => values.to_f32_vec(),
            Self::F16(values) => values.to_f32_vec(),
            Self::F32(values) => values,
        }
    }

    /// These values and then `more`. Only a mix of types is widened.
    fn chain(self, more: Self) -> Self {
        match (self, more) {
            (Self::Bf16(first), Self::Bf16(more)) => Self::Bf16([first, more].concat()),
            (Self::F16(first), Self::F16(more)) => Self::F16([first, more].concat()),
            (first, more) => Self::F32([first.into_f32(), more.into_f32()].concat()),
        }
    }

    /// The formats have no checksum, so this is the one sign of damage that the data can give.
    pub(super) fn check(&self, path: &Path, name: &str) -> Result<()> {
        let first = match self {
            Self::Bf16(values) => first_failing(values, bf16::is_finite),
            Self::F16(values) => first_failing(values, f16::is_finite),
            Self::F32(values) => first_failing(values, f32::is_finite),
        };
        first.map_or(Ok(()), |index| {
            Err(Error::damaged(path, format!("element {index} of `{name}` is not finite")))
        })
    }
}

fn first_failing<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Option<usize> {
    // A fold with no early exit is vectorised, and nearly every tensor passes.
    if values.iter().fold(true, |all, &value| all & test(value)) {
        return None;
    }
    values.iter().position(|&value| !test(value))
}

/// The formats are little-endian, like every host that wgpu runs on.
pub(super) fn read_at<T: Pod>(file: &mut File, offset: u64, count: usize) -> io::Result<Vec<T>> {
    let mut elements = vec![T::zeroed(); count];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytemuck::cast_slice_mut(&mut elements))?;
    Ok(elements)
}
