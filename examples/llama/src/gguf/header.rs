//! The header of a GGUF file. No count in it is trusted further than the file's length.

use std::io::{Read, Take};

use serde_json::{Map, Value};

pub const MAGIC: &[u8; 4] = b"GGUF";

/// Llama 3 takes 8 MiB, and half a million values.
const MAX_BYTES: u64 = 64 << 20;
const MAX_VALUES: u64 = 1 << 21;

const MAX_AXES: u32 = 4;

pub struct Header {
    pub metadata: Map<String, Value>,
    pub tensors: Vec<Tensor>,
    /// In bytes.
    pub len: u64,
}

pub struct Tensor {
    pub name: String,
    /// With the innermost axis last.
    pub shape: Vec<usize>,
    pub kind: u32,
    /// From the start of the data.
    pub offset: u64,
}

struct Reader<R> {
    bytes: Take<R>,
    file_len: u64,
    values: u64,
}

impl Header {
    pub fn read(file: impl Read, file_len: u64) -> Result<Self, String> {
        let mut reader = Reader { bytes: file.take(file_len.min(MAX_BYTES)), file_len, values: 0 };
        if reader.array()? != *MAGIC {
            return Err("it does not start with `GGUF`".into());
        }
        match u32::from_le_bytes(reader.array()?) {
            2 | 3 => {}
            other if matches!(other.swap_bytes(), 2 | 3) => {
                return Err("it is big-endian, which is not supported".into());
            }
            other => return Err(format!("its version is {other}; only 2 and 3 are supported")),
        }
        let (tensors, keys, mut metadata) =
            (reader.count("tensors")?, reader.count("keys")?, Map::new());
        for _ in 0..keys {
            let key = reader.string()?;
            let kind = u32::from_le_bytes(reader.array()?);
            let value = reader.value(kind, 0).map_err(|cause| format!("in `{key}`: {cause}"))?;
            if metadata.insert(key.clone(), value).is_some() {
                return Err(format!("it has the key `{key}` twice"));
            }
        }
        let tensors = (0..tensors).map(|_| reader.tensor()).collect::<Result<_, _>>()?;
        Ok(Self { metadata, tensors, len: file_len.min(MAX_BYTES) - reader.bytes.limit() })
    }
}

impl<R: Read> Reader<R> {
    fn tensor(&mut self) -> Result<Tensor, String> {
        let (name, axes) = (self.string()?, u32::from_le_bytes(self.array()?));
        if axes > MAX_AXES {
            return Err(format!("`{name}` has {axes} axes, and the format allows {MAX_AXES}"));
        }
        let mut shape = Vec::new();
        for _ in 0..axes {
            shape.insert(
                0,
                usize::try_from(u64::from_le_bytes(self.array()?)).unwrap_or(usize::MAX),
            );
        }
        Ok(Tensor {
            name,
            shape,
            kind: u32::from_le_bytes(self.array()?),
            offset: u64::from_le_bytes(self.array()?),
        })
    }

    fn value(&mut self, kind: u32, depth: usize) -> Result<Value, String> {
        Ok(match kind {
            0 => u8::from_le_bytes(self.array()?).into(),
            1 => i8::from_le_bytes(self.array()?).into(),
            2 => u16::from_le_bytes(self.array()?).into(),
            3 => i16::from_le_bytes(self.array()?).into(),
            4 => u32::from_le_bytes(self.array()?).into(),
            5 => i32::from_le_bytes(self.array()?).into(),
            6 => float(f32::from_le_bytes(self.array()?).into()),
            7 => (self.array()? != [0]).into(),
            8 => self.string()?.into(),
            9 if depth < 8 => {
                let (kind, count) = (u32::from_le_bytes(self.array()?), self.count("elements")?);
                (0..count).map(|_| self.value(kind, depth + 1)).collect::<Result<_, _>>()?
            }
            9 => return Err("arrays are nested more than 8 deep".into()),
            10 => u64::from_le_bytes(self.array()?).into(),
            11 => i64::from_le_bytes(self.array()?).into(),
            12 => float(f64::from_le_bytes(self.array()?)),
            _ => return Err(format!("{kind} is not a type of value")),
        })
    }

    fn string(&mut self) -> Result<String, String> {
        let len = u64::from_le_bytes(self.array()?);
        let mut bytes = vec![0; self.within(len, "bytes of text")? as usize];
        self.fill(&mut bytes)?;
        String::from_utf8(bytes).map_err(|cause| format!("a text is not UTF-8: {cause}"))
    }

    fn count(&mut self, what: &str) -> Result<u64, String> {
        let count = u64::from_le_bytes(self.array()?);
        self.values += self.within(count, what)?;
        match self.values {
            ..=MAX_VALUES => Ok(count),
            values => {
                Err(format!("its header claims {values} values, and the limit is {MAX_VALUES}"))
            }
        }
    }

    /// Each of so many things takes a byte at least.
    fn within(&self, count: u64, what: &str) -> Result<u64, String> {
        match count <= self.bytes.limit() {
            true => Ok(count),
            false => Err(format!("it claims {count} {what}, but {}", self.end())),
        }
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], String> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), String> {
        if bytes.len() as u64 > self.bytes.limit() {
            return Err(self.end());
        }
        self.bytes.read_exact(bytes).map_err(|cause| cause.to_string())
    }

    fn end(&self) -> String {
        match self.file_len {
            len @ ..=MAX_BYTES => {
                format!("it ends after {len} bytes, within its header; download it again")
            }
            _ => format!("a header has at most {MAX_BYTES} bytes"),
        }
    }
}

/// JSON has no number for NaN or an infinity, and its `null` would count as an absent key.
fn float(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().into() }
}
