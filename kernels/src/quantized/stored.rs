//! How a quantised weight is stored in a safetensors file.
//!
//! It is a tensor of `U32`, and an entry `kernels.quantized.NAME` of the file's metadata, which reads
//! `VERSION QUANTIZATION N K`. In version 1 the words are those that `quantized::block` describes. If that
//! layout changes, the version must too, and `load` must convert the older ones.

use super::Quantization::{self, *};
use super::block::{BLOCK, PANEL};
use super::{MAX_DEPTH, Quantized};
use crate::Tensor;

const VERSION: &str = "1";

const ALL: [Quantization; 10] = [Int8, Int4, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4K, Q5K, Q6K];

#[cfg(all(feature = "safetensors", not(target_arch = "wasm32")))]
pub fn describe(quantization: Quantization, shape: &[usize]) -> String {
    format!("{VERSION} {quantization:?} {} {}", shape[0], shape[1])
}

/// The weight that a metadata entry describes. An error completes a sentence about the tensor.
pub fn load(entry: &str, words: Tensor<u32>) -> Result<Quantized, String> {
    let (quantization, shape @ [rows, depth]) = parse(entry)?;
    let expected = [rows.div_ceil(PANEL), depth.div_ceil(BLOCK), quantization.format().block_len()];
    if depth > MAX_DEPTH || words.shape() != expected {
        let found = words.shape();
        return Err(format!("is U32 {found:?}, which does not fit its description {entry:?}"));
    }
    Ok(Quantized { quantization, shape, words })
}

fn parse(entry: &str) -> Result<(Quantization, [usize; 2]), String> {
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
