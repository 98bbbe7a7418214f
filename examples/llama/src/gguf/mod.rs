//! A GGUF file: a header with the model's settings, its tokenizer and a list of tensors, then their data.

mod header;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use kernels::Quantization;

use crate::fields::Fields;
use crate::files::refuse_lfs_pointer;
use crate::{Error, Result};
use header::{Header, MAGIC};

pub(crate) struct Gguf {
    pub path: PathBuf,
    pub metadata: Fields,
    pub tensors: BTreeMap<String, Entry>,
}

/// A tensor that is known to lie within the file.
pub(crate) struct Entry {
    /// With the innermost axis last, as in PyTorch.
    pub shape: Vec<usize>,
    pub kind: Kind,
    pub start: u64,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    F32,
    F16,
    Bf16,
    Blocks(Quantization),
}

impl Kind {
    /// The type of this number, or else its name.
    fn of(number: u32) -> Result<Self, String> {
        use Quantization::*;
        let other = match number {
            0 => return Ok(Self::F32),
            1 => return Ok(Self::F16),
            30 => return Ok(Self::Bf16),
            10 => "Q2_K",
            11 => "Q3_K",
            16..=23 | 29 => "one of the IQ types",
            34 | 35 => "ternary",
            39 => "MXFP4",
            _ => {
                let known = [
                    (2, Q4_0),
                    (3, Q4_1),
                    (6, Q5_0),
                    (7, Q5_1),
                    (8, Q8_0),
                    (12, Q4K),
                    (13, Q5K),
                    (14, Q6K),
                ];
                let found = known.into_iter().find(|&(own, _)| own == number);
                return found
                    .map(|(_, kind)| Self::Blocks(kind))
                    .ok_or(format!("of type {number}"));
            }
        };
        Err(other.into())
    }

    /// The values and the bytes of a block.
    fn block(self) -> [usize; 2] {
        match self {
            Self::F32 => [1, 4],
            Self::F16 | Self::Bf16 => [1, 2],
            Self::Blocks(kind) => kind.gguf_block().expect("each of the file's types has one"),
        }
    }
}

impl Gguf {
    /// Whether this is meant as one. Ollama's files have no extension.
    pub fn is_named_by(path: &Path) -> bool {
        let mut start = [0; 4];
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"))
            || path.is_file()
                && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == *MAGIC
    }

    /// Reads the header, and checks it against the file's length.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io(path))?;
        let (length, mut file) =
            (file.metadata().map_err(Error::io(path))?.len(), BufReader::new(file));
        refuse_lfs_pointer(path, std::io::BufRead::fill_buf(&mut file).map_err(Error::io(path))?)?;
        let Header { metadata, tensors, len } =
            Header::read(file, length).map_err(|cause| Error::damaged(path, cause))?;
        let mut gguf =
            Self { path: path.into(), metadata: metadata.into(), tensors: BTreeMap::new() };

        let damaged = |cause| Error::damaged(path, cause);
        let alignment = gguf.metadata.size("general.alignment", Some(32)).map_err(damaged)? as u64;
        if let parts @ 2.. = gguf.metadata.get::<u32>("split.count").map_err(damaged)?.unwrap_or(1)
        {
            return Err(gguf.unusable(format!(
                "it is one of {parts} parts: join them with `llama-gguf-split --merge`"
            )));
        }
        for header::Tensor { name, shape, kind, offset } in tensors {
            let kind = Kind::of(kind).map_err(|found| {
                gguf.unusable(format!(
                    "`{name}` is {found}; only F32, F16, BF16, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4_K, Q5_K and Q6_K are supported"
                ))
            })?;
            let [values, size] = kind.block();
            if shape.last().is_none_or(|len| !len.is_multiple_of(values))
                || !offset.is_multiple_of(alignment)
            {
                return Err(damaged(format!(
                    "`{name}` cannot be {kind:?} of shape {shape:?} at offset {offset}"
                )));
            }
            let bytes = (shape.iter().fold(1, |count: usize, &len| count.saturating_mul(len))
                / values)
                .saturating_mul(size);
            let start = len.next_multiple_of(alignment).saturating_add(offset);
            if start.saturating_add(bytes as u64) > length {
                return Err(damaged(format!(
                    "it has {length} bytes, but `{name}` takes {bytes} from byte {start}; download it again"
                )));
            }
            if gguf.tensors.insert(name.clone(), Entry { shape, kind, start, bytes }).is_some() {
                return Err(damaged(format!("it has two tensors called `{name}`")));
            }
        }
        let mut in_order = Vec::from_iter(&gguf.tensors);
        in_order.sort_by_key(|(_, entry)| (entry.start, entry.bytes));
        match in_order
            .array_windows()
            .find(|[(_, first), (_, next)]| first.start + first.bytes as u64 > next.start)
        {
            Some([(first, _), (next, _)]) => {
                Err(damaged(format!("`{first}` and `{next}` overlap")))
            }
            None => Ok(gguf),
        }
    }

    /// The error for a sound file that holds what we cannot run.
    pub fn unusable(&self, cause: String) -> Error {
        Error::Gguf { path: self.path.clone(), cause }
    }
}
