//! How a quantised weight is stored.
//!
//! It is a tensor of `U32`, and an entry `kernels.quantized.NAME` of the file's metadata, which reads
//! `VERSION QUANTIZATION N K`. In version 1 the words are those that `quantized::block` describes. If that
//! layout changes, the version must too, and `read` must convert the older ones.

use crate::Quantization::{self, *};

const VERSION: &str = "1";

const ALL: [Quantization; 10] = [Int8, Int4, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4K, Q5K, Q6K];

pub fn key(name: &str) -> String {
    format!("kernels.quantized.{name}")
}

pub fn describe(quantization: Quantization, shape: &[usize]) -> String {
    format!("{VERSION} {quantization:?} {} {}", shape[0], shape[1])
}

pub fn parse(entry: &str) -> Result<(Quantization, [usize; 2]), String> {
    let parsed = match Vec::from_iter(entry.split(' '))[..] {
        [VERSION, name, rows, depth] => {
            let quantization = ALL.into_iter().find(|own| format!("{own:?}") == name);
            quantization.zip(rows.parse().ok().zip(depth.parse().ok()))
        }
        [version, ..] if version.parse::<u32>().is_ok_and(|version| version > 1) => {
            return Err(format!(
                "is in version {version} of the format, and this release reads only {VERSION}"
            ));
        }
        _ => None,
    };
    let (quantization, shape) =
        parsed.ok_or_else(|| format!("has the invalid description {entry:?}"))?;
    Ok((quantization, shape.into()))
}
