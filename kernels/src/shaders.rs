//! The library's kernels, which the build script finds.

use kernel_runtime::Kernel;

/// Every instance of every kernel in the library, each with its name and its WGSL.
///
/// The list, the names and the shaders' parameters may change in any release.
pub fn shaders() -> impl Iterator<Item = &'static Kernel> {
    macro_rules! with_kernels {
        ($($($kernel:ident)::+),*) => { [$($($kernel)::+::INSTANCES),*] };
    }
    include!(concat!(env!("OUT_DIR"), "/kernels.rs")).into_iter().flatten().copied()
}
