//! How a launch finds its instance of a kernel, at compile time.

use crate::kernel::{KernelParts, kernel};
use crate::simd::CpuCode;
use crate::{Features, Kernel};

/// The constants of a kernel that has compile errors. A compiled kernel's own constants hide
/// these, and without them each launch would add an error to the real one.
pub trait NotCompiled {
    /// The instances.
    const INSTANCES: &'static [&'static Kernel] = &[&NOT_COMPILED];
    /// For each instance, its generic arguments. An empty key matches any.
    const KEYS: &'static [&'static [u64]] = &[&[]];
    /// For each instance, its native code. A build without the CPU device keeps this default too.
    const CPU_CODE: &'static [Option<CpuCode>] = &[];
}

static NOT_COMPILED: Kernel = kernel(KernelParts {
    name: "a kernel with compile errors",
    wgsl: "",
    variants: &[],
    has_cpu_code: false,
    checked_code: None,
    workgroup_size: [1; 3],
    subgroup_sizes: [0, u32::MAX],
    shared_bytes: 0,
    features: Features::NONE,
    buffers: &[],
    parameter_words: 0,
    specialized: &[],
    alignments: &[],
});

/// The instance whose key is `wanted`. Only that one is linked into the program.
///
/// A launch of a listed instance builds, and one of any other does not:
///
/// ```no_run
/// # use kernel_runtime::prelude::*;
/// # #[kernel(workgroup_size = 1, instances(N = [1]))]
/// # fn fill<const N: u32>(x: &mut [u32]) { x[0] = N; }
/// # fn main() -> Result<(), Error> {
/// # let device = Device::new()?;
/// fill::launch::<1>(&device, Grid::threads(1), &mut device.zeros(1)?)
/// # }
/// ```
///
/// ```compile_fail
/// # use kernel_runtime::prelude::*;
/// # #[kernel(workgroup_size = 1, instances(N = [1]))]
/// # fn fill<const N: u32>(x: &mut [u32]) { x[0] = N; }
/// # fn main() -> Result<(), Error> {
/// # let device = Device::new()?;
/// fill::launch::<2>(&device, Grid::threads(1), &mut device.zeros(1)?)
/// # }
/// ```
pub const fn select(
    instances: &[&'static Kernel],
    keys: &[&[u64]],
    wanted: &[u64],
) -> Option<&'static Kernel> {
    match position(keys, wanted) {
        Some(index) => Some(instances[index]),
        None => None,
    }
}

/// The same instance's native code. Only that is compiled to machine code.
pub const fn select_cpu_code(
    codes: &[Option<CpuCode>],
    keys: &[&[u64]],
    wanted: &[u64],
) -> Option<CpuCode> {
    match position(keys, wanted) {
        Some(index) if index < codes.len() => codes[index],
        _ => None,
    }
}

/// An id for a type that is built from others.
pub const fn combine_ids(mut ids: &[u64]) -> u64 {
    let mut all: u64 = 0xcbf2_9ce4_8422_2325;
    while let [id, rest @ ..] = ids {
        all = (all.rotate_left(23) ^ *id).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ids = rest;
    }
    all
}

/// An id for a name.
pub const fn id_of(name: &str) -> u64 {
    let (mut id, mut bytes) = (0, name.as_bytes());
    while let [byte, rest @ ..] = bytes {
        (id, bytes) = (combine_ids(&[id, *byte as u64]), rest);
    }
    id
}

const fn position(keys: &[&[u64]], wanted: &[u64]) -> Option<usize> {
    let mut index = 0;
    while index < keys.len() {
        if are_equal(keys[index], wanted) {
            return Some(index);
        }
        index += 1;
    }
    None
}

const fn are_equal(mut a: &[u64], mut b: &[u64]) -> bool {
    while let ([x, rest_a @ ..], [y, rest_b @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (rest_a, rest_b);
    }
    true
}
