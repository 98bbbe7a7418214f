//! Loading tensors.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::{FileError, PIECE, quantized_key};
use crate::dtype::DType;
use crate::quantized::stored;
use crate::{Device, Quantized, Scalar, Tensor, bf16, f16};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

/// An open safetensors file, from which tensors are loaded one at a time.
///
/// ```no_run
/// use kernels::{Device, SafeTensors, Tensor};
///
/// let file = SafeTensors::open("model.safetensors")?;
/// let weight: Tensor = file.load(&Device::new()?, "fc.weight")?;
/// # Ok::<(), kernels::FileError>(())
/// ```
#[derive(Debug)]
pub struct SafeTensors {
    path: PathBuf,
    /// It stays open, so that saving over it does not change what the header describes.
    file: Mutex<File>,
    header: Metadata,
    data_start: u64,
}

impl SafeTensors {
    /// Reads the header, and checks it against the file's length.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is not a safetensors file, or is damaged.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let (path, mut start) = (path.as_ref(), Vec::new());
        let (mut file, io) = (File::open(path).map_err(FileError::io(path))?, FileError::io(path));
        let len = file.metadata().map_err(&io)?.len();
        let require_len = |needed: u64| match len >= needed {
            true => Ok(()),
            false => Err(FileError::content(
                path,
                format!(
                    "it is truncated to {len} bytes of at least {needed}: download or copy it again"
                ),
            )),
        };
        (&file).take(64).read_to_end(&mut start).map_err(&io)?;
        require_len(8)?;
        let header_len = start.first_chunk().copied().map_or(0, u64::from_le_bytes);
        if header_len > MAX_HEADER {
            let message = match start.starts_with(b"version https://git-lfs") {
                true => "it is only a pointer of Git LFS: run `git lfs pull`".into(),
                false => format!("it claims a header of {header_len} bytes, so is not safetensors"),
            };
            return Err(FileError::content(path, message));
        }
        require_len(8 + header_len)?;
        let mut json = vec![0; header_len as usize];
        file.seek(SeekFrom::Start(8)).and_then(|_| file.read_exact(&mut json)).map_err(&io)?;
        // Parsing also checks that the tensors tile the data, and that each fits its shape.
        let header: Metadata = serde_json::from_slice(&json)
            .map_err(|cause| FileError::content(path, format!("its header is invalid: {cause}")))?;
        let end = (8 + header_len).saturating_add(header.data_len() as u64);
        require_len(end)?;
        if len > end {
            return Err(FileError::content(
                path,
                format!("it has {len} bytes, but its header describes only {end}"),
            ));
        }
        Ok(Self { path: path.into(), file: file.into(), header, data_start: 8 + header_len })
    }

    /// The name of each tensor, in the file's order.
    pub fn names(&self) -> Vec<String> {
        self.header.offset_keys()
    }

    /// The shape of the tensor `name`, if there is one.
    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.header.info(name).map(|info| &info.shape[..])
    }

    /// Its element type as the format names it, such as `F32` or `BF16`.
    pub fn dtype(&self, name: &str) -> Option<String> {
        self.header.info(name).map(|info| info.dtype.to_string())
    }

    /// Loads the tensor `name`. `F64`, `F32`, `F16` and `BF16` load as any float type. `I64`, which is PyTorch's usual
    /// integer, loads as `i32` or `u32`. Any other type loads only as itself.
    ///
    /// # Errors
    ///
    /// If there is no such tensor, it cannot be loaded as `T`, the file cannot be read, or the device cannot hold it.
    pub fn load<T: Scalar>(&self, device: &Device, name: &str) -> Result<Tensor<T>, FileError> {
        let info = self.plain(name)?;
        let narrowed = |convert: fn([u8; 8]) -> Result<[u8; 4], i64>| {
            move |piece: &mut Vec<u8>| {
                let words = piece
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&wide| convert(wide))
                    .collect::<Result<Vec<_>, _>>();
                *piece = words
                    .map_err(|value| {
                        format!("holds {value}, which is no `{}`", std::any::type_name::<T>())
                    })?
                    .concat();
                Ok(())
            }
        };
        Ok(match (info.dtype, T::DTYPE) {
            (Dtype::BOOL, DType::Bool) => self.stream(device, name, |piece| {
                piece
                    .iter()
                    .find(|byte| **byte > 1)
                    .map_or(Ok(()), |byte| Err(format!("holds {byte}, which is no `bool`")))
            })?,
            (stored, wanted) if stored == wanted.in_file() => {
                self.stream(device, name, |_| Ok(()))?
            }
            (Dtype::I64, DType::I32) => self.stream(device, name, narrowed(from_i64::<i32>))?,
            (Dtype::I64, DType::U32) => self.stream(device, name, narrowed(from_i64::<u32>))?,
            (Dtype::F32, wanted) if wanted.is_float() => {
                self.stream::<f32>(device, name, |_| Ok(()))?.to_dtype()?
            }
            (Dtype::F16, wanted) if wanted.is_float() => {
                self.stream::<f16>(device, name, |_| Ok(()))?.to_dtype()?
            }
            (Dtype::BF16, wanted) if wanted.is_float() => {
                self.stream::<bf16>(device, name, |_| Ok(()))?.to_dtype()?
            }
            (Dtype::F64, wanted) if wanted.is_float() => self
                .stream::<f32>(
                    device,
                    name,
                    narrowed(|wide| Ok((f64::from_le_bytes(wide) as f32).to_le_bytes())),
                )?
                .to_dtype()?,
            (stored, wanted) => {
                return Err(self.refuse(
                    name,
                    format!("is {stored}, which does not load as {}", wanted.in_file()),
                ));
            }
        })
    }

    /// Loads a [`Quantized`] weight that [`save_safetensors`](crate::save_safetensors) wrote.
    ///
    /// # Errors
    ///
    /// As for [`SafeTensors::load`], or if `name` is a plain tensor or is from a later release.
    pub fn load_quantized(&self, device: &Device, name: &str) -> Result<Quantized, FileError> {
        let (info, entry) = (self.info(name)?, self.description(name));
        let entry = entry.ok_or_else(|| self.refuse(name, "is not quantised: use `load`"))?;
        if info.dtype != Dtype::U32 {
            let why = format!("is {}, which does not fit its description {entry:?}", info.dtype);
            return Err(self.refuse(name, why));
        }
        stored::load(entry, self.stream(device, name, |_| Ok(()))?)
            .map_err(|why| self.refuse(name, why))
    }

    /// Copies the bytes of the tensor `name` to the host, for work that a device does not do.
    ///
    /// # Errors
    ///
    /// If there is no such tensor, `bytes` has another length, or the file cannot be read.
    pub fn read_bytes(&self, name: &str, bytes: &mut [u8]) -> Result<(), FileError> {
        let (start, end) = self.info(name)?.data_offsets;
        if bytes.len() != end - start {
            return Err(
                self.refuse(name, format!("has {} bytes, not {}", end - start, bytes.len()))
            );
        }
        self.read_at(start, bytes)
    }

    fn read_at(&self, offset: usize, bytes: &mut [u8]) -> Result<(), FileError> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.data_start + offset as u64))
            .and_then(|_| file.read_exact(bytes))
            .map_err(FileError::io(&self.path))
    }

    /// `convert` makes each piece of the file's bytes into bytes of `T`.
    fn stream<T: Scalar>(
        &self,
        device: &Device,
        name: &str,
        convert: impl Fn(&mut Vec<u8>) -> Result<(), String>,
    ) -> Result<Tensor<T>, FileError> {
        let TensorInfo { shape, data_offsets: (start, end), .. } = self.info(name)?;
        let (mut tensor, mut piece, mut written) =
            (Tensor::<T>::empty(device, shape)?, Vec::new(), 0);
        let mut bytes = tensor.view_mut()?.cast::<u8>()?;
        for offset in (*start..*end).step_by(PIECE) {
            piece.resize(PIECE.min(end - offset), 0);
            self.read_at(offset, &mut piece)?;
            convert(&mut piece).map_err(|why| self.refuse(name, why))?;
            bytes.slice_mut(written..written + piece.len())?.write(&piece)?;
            written += piece.len();
        }
        Ok(tensor)
    }

    fn info(&self, name: &str) -> Result<&TensorInfo, FileError> {
        self.header
            .info(name)
            .ok_or_else(|| FileError::content(&self.path, format!("it has no tensor `{name}`")))
    }

    fn plain(&self, name: &str) -> Result<&TensorInfo, FileError> {
        self.description(name).map_or(self.info(name), |_| {
            Err(self.refuse(name, "is quantised: use `load_quantized`"))
        })
    }

    fn description(&self, name: &str) -> Option<&String> {
        self.header.metadata().as_ref()?.get(&quantized_key(name))
    }

    fn refuse(&self, name: &str, why: impl std::fmt::Display) -> FileError {
        FileError::content(&self.path, format!("`{name}` {why}"))
    }
}

fn from_i64<T: TryFrom<i64>>(wide: [u8; 8]) -> Result<[u8; 4], i64> {
    let value = i64::from_le_bytes(wide);
    T::try_from(value).map(|_| (value as u32).to_le_bytes()).map_err(|_| value)
}
