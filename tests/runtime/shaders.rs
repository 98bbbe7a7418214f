//! Kernels that follow the shader interface of docs/runtime.md.

use kernel_runtime::__private::{BufferSlot, KernelParts, kernel, launch, readable, writable};
use kernel_runtime::{Features, Grid, IntoView, IntoViewMut, Kernel};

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

pub const fn input(name: &'static str) -> BufferSlot {
    BufferSlot { name, writable: false }
}

pub const fn output(name: &'static str) -> BufferSlot {
    BufferSlot { name, writable: true }
}

/// A kernel that does nothing to its one output. Tests override the parts that they are about.
pub const IDLE: KernelParts = KernelParts {
    name: "idle",
    wgsl: "@compute @workgroup_size(1) fn main() {}",
    native_f16_wgsl: None,
    workgroup_size: [1; 3],
    shared_bytes: 0,
    features: Features::NONE,
    buffers: &[output("out")],
    parameter_words: 0,
};

pub static ADD: Kernel = kernel(KernelParts {
    name: "add",
    wgsl: wgsl!(
        fields: "x_offset: u32, x_len: u32, y_offset: u32, y_len: u32, amount: u32",
        "@group(0) @binding(1) var<storage> x: array<u32>;
        @group(0) @binding(2) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            let i = args.base_x * 64 + id.x;
            if i < args.y_len {
                y[args.y_offset + i] = x[args.x_offset + min(i, max(args.x_len, 1) - 1)]
                    + args.amount;
            }
        }"
    ),
    workgroup_size: [64, 1, 1],
    buffers: &[input("x"), output("y")],
    parameter_words: 1,
    ..IDLE
});

/// `y[i] = x[i] + amount`
pub fn add<'a>(x: impl IntoView<'a, u32>, y: impl IntoViewMut<'a, u32>, amount: u32) -> Outcome {
    let y = y.into_view_mut();
    let (device, grid) = (y.device(), Grid::threads(y.len()));
    let buffers = [readable(x.into_view()), writable(y)];
    launch(device, &ADD, grid, &buffers, &[amount])
}

/// Launches a kernel whose only parameter is one output.
pub fn run<'a>(kernel: &'static Kernel, grid: Grid, out: impl IntoViewMut<'a, u32>) -> Outcome {
    let out = out.into_view_mut();
    launch(out.device(), kernel, grid, &[writable(out)], &[])
}
