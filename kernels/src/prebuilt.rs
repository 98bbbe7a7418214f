//! Has the `f32` kernels' code for the CPU compiled in this crate, with its optimisation level.
//!
//! That code is generic, so it is otherwise compiled in each crate that calls it, again after each
//! edit, as that for half types still is. rustc reuses what it finds here.

use kernel_runtime::__private::CpuCode;
// Clippy sees no native code, and gets this trait's empty list.
#[allow(unused_imports)]
use kernel_runtime::__private::NotCompiled as _;
use kernel_runtime::Kernel;

macro_rules! with_kernels {
    ($($($kernel:ident)::+),*) => {
        &[$(&without_halves::<{ $($kernel)::+::INSTANCES.len() }>(
            $($kernel)::+::INSTANCES,
            $($kernel)::+::Compiled::CPU_CODE,
        )),*]
    };
}

/// Nothing reads it. Being public has it compiled, and the linker still drops what is not used.
pub static F32_CODE: &[&[Option<CpuCode>]] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

const fn without_halves<const N: usize>(
    instances: &[&Kernel],
    codes: &[Option<CpuCode>],
) -> [Option<CpuCode>; N] {
    let (mut kept, mut index) = ([None; N], 0);
    while index < codes.len() {
        if !names_half(instances[index].name().as_bytes()) {
            kept[index] = codes[index];
        }
        index += 1;
    }
    kept
}

/// Whether an instance's name holds `f16` or `bf16`.
const fn names_half(name: &[u8]) -> bool {
    match name {
        [b'f', b'1', b'6', ..] => true,
        [_, rest @ ..] => names_half(rest),
        [] => false,
    }
}
