//! The samples of a WAV file.
//!
//! The `hound` crate refuses files that were streamed or have a chunk of odd length, and misreads 24 bits in 32.

use crate::Result;

pub struct Wav {
    pub rate: usize,
    pub channels: usize,
    /// The channels take turns.
    pub samples: Vec<f32>,
}

/// The little-endian number in these bytes.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte))
}

fn chunk<'a>(file: &'a [u8], name: &str) -> Result<&'a [u8]> {
    let mut rest = file
        .get(12..)
        .filter(|_| file.starts_with(b"RIFF") && &file[8..12] == b"WAVE")
        .ok_or("it is not a WAV file")?;
    while let Some((head, body)) = rest.split_first_chunk::<8>() {
        let len = number(&head[4..]) as usize;
        if head.starts_with(name.as_bytes()) {
            // A program that streams cannot know the length, and writes 0 or about the most there is.
            let whole = if len == 0 {
                Some(body)
            } else {
                body.get(..len).or((len >= 0x7fff_f000).then_some(body))
            };
            return Ok(whole.ok_or_else(|| {
                format!("it is truncated: `{name}` has {} of its {len} bytes", body.len())
            })?);
        }
        rest = body.get(len.saturating_add(len % 2)..).unwrap_or_default();
    }
    Err(format!("it has no chunk `{name}`").into())
}

impl Wav {
    pub fn parse(file: &[u8]) -> Result<Self> {
        let format = chunk(file, "fmt ")?;
        let field =
            |start: usize, len: usize| format.get(start..start + len).map_or(0, number) as usize;
        let (kind, channels) =
            (if field(0, 2) == 0xfffe { field(24, 2) } else { field(0, 2) }, field(2, 2).max(1));
        let size = field(12, 2) / channels;
        let decode: fn(&[u8]) -> f32 = match (kind, size) {
            (1, 1) => |bytes| f32::from(bytes[0]) / 128.0 - 1.0,
            (1, 2..=4) => |bytes| (number(bytes) << (32 - 8 * bytes.len())) as i32 as f32 / 2f32.powi(31),
            (3, 4) => |bytes| f32::from_bits(number(bytes) as u32),
            (3, 8) => |bytes| f64::from_bits(number(bytes)) as f32,
            _ => return Err(format!("its samples have format {kind} and {size} bytes, but must be plain integers or floats").into()),
        };
        let frames = chunk(file, "data")?.chunks_exact(size * channels);
        Ok(Self {
            rate: field(4, 4),
            channels,
            samples: frames.flat_map(|frame| frame.chunks(size).map(decode)).collect(),
        })
    }
}
