//! The one kernel of all matmuls, and the main loops that it can have.

pub(crate) mod epilogue;
pub(crate) mod factor;
pub(crate) mod gemm;
pub(crate) mod gemv;
pub(crate) mod gemv_cpu;
pub(crate) mod gemv_gpu;
pub(crate) mod integers;
pub(crate) mod pack;
pub(crate) mod panels;
pub(crate) mod patches;
pub(crate) mod shifted;
pub(crate) mod small;
pub(crate) mod split_k;

use kernel_runtime::prelude::*;

use crate::format::Values;
use epilogue::{BuiltIn, Epilogue, MainLoop, Output};

/// `finish` makes a result of each sum, and of the `inputs`' values at its place.
#[kernel(workgroup_size = L::THREADS, cpu = L::IS_FOR_CPU, beyond_default_limits)]
pub fn matmul_with<L: MainLoop, P: Copy, const N: usize, const IS_STANDARD: bool>(
    finish: impl Fn(f32, [f32; N], P) -> f32,
    main: L,
    inputs: [Option<Values>; N],
    parameters: P,
    built_in: BuiltIn,
    mut output: Output,
) {
    let finish = |sum, values| finish(sum, values, parameters);
    main.run(&Epilogue { finish, inputs, built_in, is_standard: IS_STANDARD }, &mut output);
}
