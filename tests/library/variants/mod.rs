//! Each variant that the device can run, whichever it would pick.

mod attention;
#[cfg(not(target_arch = "wasm32"))]
mod barriers;
mod decoding;
mod elementwise;
mod embedding;
mod gguf;
mod lora;
mod matmul;
mod optimizer;
mod precision;
mod quantized;
mod rope;
mod rows;
#[cfg(not(target_arch = "wasm32"))]
mod shaders;
pub mod support;
pub mod tables;
mod tiles;

use kernel_tests::device;
