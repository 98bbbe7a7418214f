//! Hand-written kernels that follow the shader interface of docs/architecture.md.

use kernel_runtime::__private::{BufferSlot, KernelParts, launch, writable};
use kernel_runtime::{Features, Grid, IntoViewMut, Kernel};

use crate::support::Outcome;

/// Puts the uniforms, with `$fields` after the fixed ones, before the rest of a shader.
macro_rules! wgsl {
    ($($first:literal,)? fields: $fields:literal, $rest:literal) => {
        concat!(
            $($first,)?
            "struct Arguments {
                base_x: u32, base_y: u32, base_z: u32, count_x: u32, count_y: u32, count_z: u32,",
            $fields,
            "} @group(0) @binding(0) var<uniform> args: Arguments;",
            $rest
        )
    };
}
pub(crate) use wgsl;

pub const fn input(name: &'static str) -> BufferSlot<'static> {
    BufferSlot { name, writable: false }
}

pub const fn output(name: &'static str) -> BufferSlot<'static> {
    BufferSlot { name, writable: true }
}

/// A kernel that does nothing to its one output. Tests override the parts that they are about.
pub const IDLE: KernelParts = KernelParts {
    name: "idle",
    wgsl: "@compute @workgroup_size(1) fn main() {}",
    variants: &[],
    has_cpu_code: false,
    checked_code: None,
    workgroup_size: [1; 3],
    subgroup_sizes: [0, u32::MAX],
    shared_bytes: 0,
    features: Features::NONE,
    buffers: &[output("out")],
    parameter_words: 0,
    specialized: &[],
    alignments: &[],
};

/// Launches a kernel whose only parameter is one output.
pub fn run<'a>(kernel: &'static Kernel, grid: Grid, out: impl IntoViewMut<'a, u32>) -> Outcome {
    let out = out.into_view_mut();
    launch(out.device(), kernel, None, (grid, None), &mut [writable(out)], &[])
}
