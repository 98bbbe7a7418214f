//! Has the CPU code of the products and of all `f32` kernels compiled in this crate, with its
//! optimisation level.
//!
//! That code is generic, so it is otherwise compiled in each crate that calls it, again after each
//! edit, as the rest still is. rustc reuses what it finds here.

use kernel_runtime::__private::CpuCode;
// Clippy sees no native code, and gets this trait's empty list.
#[allow(unused_imports)]
use kernel_runtime::__private::NotCompiled as _;
use kernel_runtime::Kernel;

macro_rules! is_product {
    (crate matmul $($rest:ident)+) => {
        true
    };
    ($($path:ident)+) => {
        false
    };
}

macro_rules! with_kernels {
    ($($($kernel:ident)::+),*) => {
        &[$(&wanted::<{ $($kernel)::+::INSTANCES.len() }>(
            is_product!($($kernel)+),
            $($kernel)::+::INSTANCES,
            $($kernel)::+::Compiled::CPU_CODE,
        )),*]
    };
}

/// Nothing reads it. Being public has it compiled, and the linker still drops what is not used.
pub static CODE: &[&[Option<CpuCode>]] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

const fn wanted<const N: usize>(
    with_halves: bool,
    instances: &[&Kernel],
    codes: &[Option<CpuCode>],
) -> [Option<CpuCode>; N] {
    let (mut kept, mut index) = ([None; N], 0);
    while index < codes.len() {
        if with_halves || !names_half(instances[index].name().as_bytes()) {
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
