//! Each variant that the device can run, whichever it would pick, with poisoned outputs.

mod attention;
#[cfg(not(target_arch = "wasm32"))]
mod barriers;
mod elementwise;
mod embedding;
mod lora;
mod matmul;
mod optimizer;
mod quantized;
mod rope;
mod rows;
#[cfg(not(target_arch = "wasm32"))]
mod shaders;
mod support;

use kernels::__private::variants::{Poison, SmallPieces, force};
use kernels::Device;

fn device() -> Option<Device> {
    force(Poison);
    force(SmallPieces);
    kernel_tests::device()
}

fn gpu_or_checked() -> Option<Device> {
    device().and_then(|_| kernel_tests::gpu_or_checked())
}
