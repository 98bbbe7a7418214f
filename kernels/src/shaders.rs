//! The library's kernels, which the build script finds, and the variants that are made of them.

use kernel_runtime::Kernel;

use crate::{Variant, attention, matmul};

/// Lists every instance of every kernel in the library, each with its name and its WGSL.
///
/// The list, the names and the shaders' parameters may change in any release.
pub fn shaders() -> impl Iterator<Item = &'static Kernel> {
    macro_rules! with_kernels {
        ($($($kernel:ident)::+),*) => { [$($($kernel)::+::INSTANCES),*] };
    }
    include!(concat!(env!("OUT_DIR"), "/kernels.rs")).into_iter().flatten().copied()
}

/// Lists the implementations (variants) of matmuls, convolutions, attention and attention's backward pass.
///
/// Their names may change in any release.
pub fn variants() -> impl Iterator<Item = Variant> {
    let attention =
        attention::table::FORWARD.variants().chain(attention::table::BACKWARD.variants());
    matmul::table::TABLE.variants().chain(matmul::table::CONVOLUTIONS.variants()).chain(attention)
}
