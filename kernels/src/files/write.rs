//! Saving tensors.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::Write;
use std::path::Path;

use safetensors::tensor::{Metadata, TensorInfo};

use super::{FileError, PIECE, quantized_key};
use crate::dtype::DType;
use crate::quantized::stored;
use crate::{Quantized, Scalar, Tensor};

/// A [`Tensor`] or a [`Quantized`] weight.
pub trait Savable: Sealed {}

impl<S: Sealed> Savable for S {}

type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<(), FileError>;

pub trait Sealed {
    fn stored(&self) -> (DType, &[usize]);

    /// For the metadata.
    fn description(&self) -> Option<String> {
        None
    }

    fn stream(&self, sink: Sink) -> Result<(), FileError>;
}

impl<T: Scalar> Sealed for Tensor<T> {
    fn stored(&self) -> (DType, &[usize]) {
        (T::DTYPE, self.shape())
    }

    fn stream(&self, sink: Sink) -> Result<(), FileError> {
        let whole = self.contiguous()?;
        let (bytes, mut piece) = (whole.view()?.cast::<u8>()?, Vec::new());
        (0..bytes.len()).step_by(PIECE).try_for_each(|start| {
            piece.resize(PIECE.min(bytes.len() - start), 0);
            bytes.slice(start..start + piece.len())?.read_into(&mut piece)?;
            sink(&piece)
        })
    }
}

impl Sealed for Quantized {
    fn stored(&self) -> (DType, &[usize]) {
        self.words().stored()
    }

    fn description(&self) -> Option<String> {
        Some(stored::describe(self.quantization(), self.shape()))
    }

    fn stream(&self, sink: Sink) -> Result<(), FileError> {
        self.words().stream(sink)
    }
}

/// Writes a safetensors file, which PyTorch can read too. It waits for the devices. A file that is
/// already there is replaced only once the new one is whole.
///
/// ```no_run
/// # use kernels::{Device, Tensor};
/// # let device = Device::new()?;
/// let (weight, steps) = (Tensor::<f32>::zeros(&device, &[4, 4])?, Tensor::<u32>::zeros(&device, &[])?);
/// kernels::save_safetensors("state.safetensors", &[("weight", &weight), ("steps", &steps)])?;
/// # Ok::<(), kernels::FileError>(())
/// ```
///
/// # Errors
///
/// If a name is given twice or is `__metadata__`, the file cannot be written, or a device has failed.
pub fn save_safetensors(
    path: impl AsRef<Path>,
    tensors: &[(&str, &dyn Savable)],
) -> Result<(), FileError> {
    let (path, mut tensors, mut names) =
        (path.as_ref(), tensors.to_vec(), HashSet::from(["__metadata__"]));
    if let Some((name, _)) = tensors.iter().find(|(name, _)| !names.insert(name)) {
        return Err(FileError::content(path, format!("the name `{name}` is taken")));
    }
    // With the widest first, each is aligned.
    tensors.sort_by_key(|(name, tensor)| (Reverse(tensor.stored().0.size()), *name));
    let header = header(&tensors).map_err(|cause| FileError::content(path, cause))?;

    // Through a link, its target is replaced.
    let link = || fs::read_link(path).map(|target| path.with_file_name("").join(target));
    let (target, io) = (
        fs::canonicalize(path).or_else(|_| link()).unwrap_or_else(|_| path.into()),
        FileError::io(path),
    );
    let old = fs::metadata(&target).ok();
    if old.as_ref().is_some_and(|old| !old.is_file() || old.permissions().readonly()) {
        return Err(FileError::content(path, "it is read-only, or is no ordinary file"));
    }
    let folder =
        target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Made so, it has the permissions of any new file.
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path)).map_err(&io)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions()).map_err(&io)?;
    }
    let mut sink = |bytes: &[u8]| file.write_all(bytes).map_err(&io);
    sink(&(header.len() as u64).to_le_bytes()).and_then(|()| sink(&header))?;
    tensors.iter().try_for_each(|(_, tensor)| tensor.stream(&mut sink))?;
    file.as_file().sync_all().map_err(&io)?;
    file.persist(target).map(drop).map_err(|failure| io(failure.error))
}

fn header(tensors: &[(&str, &dyn Savable)]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let (mut infos, mut end) = (Vec::new(), 0usize);
    // transformers refuses a file without this entry.
    let mut metadata = HashMap::from([("format".into(), "pt".into())]);
    for (name, tensor) in tensors {
        let ((dtype, shape), start) = (tensor.stored(), end);
        end = end.saturating_add(shape.iter().product::<usize>().saturating_mul(dtype.size()));
        infos.push((
            name.to_string(),
            TensorInfo { dtype: dtype.in_file(), shape: shape.into(), data_offsets: (start, end) },
        ));
        metadata.extend(tensor.description().map(|entry| (quantized_key(name), entry)));
    }
    let mut header = serde_json::to_vec(&Metadata::new(Some(metadata), infos)?)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    Ok(header)
}
