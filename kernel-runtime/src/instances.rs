//! How a launch finds its instance of a kernel, at compile time.

use crate::kernel::{KernelParts, kernel};
use crate::{Features, Kernel};

/// The constants of a kernel that has compile errors. A compiled kernel's own constants hide
/// these, and without them each launch would add an error to the real one.
pub trait NotCompiled {
    /// The instances.
    const INSTANCES: &'static [&'static Kernel] = &[];
    /// For each instance, its generic arguments.
    const KEYS: &'static [&'static [u64]] = &[];
}

static NOT_COMPILED: Kernel = kernel(KernelParts {
    name: "a kernel with compile errors",
    wgsl: "",
    native_f16_wgsl: None,
    workgroup_size: [1; 3],
    shared_bytes: 0,
    features: Features::NONE,
    buffers: &[],
    parameter_words: 0,
});

/// The instance whose key is `wanted`. Only that one is linked into the program.
pub const fn select(
    instances: &[&'static Kernel],
    keys: &[&[u64]],
    wanted: &[u64],
) -> Option<&'static Kernel> {
    if instances.is_empty() {
        return Some(&NOT_COMPILED);
    }
    let mut index = 0;
    while index < keys.len() {
        if are_equal(keys[index], wanted) {
            return Some(instances[index]);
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
