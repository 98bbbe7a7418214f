//! Tests of the macros, the runtime and the library together, and what they share.

mod compare;
mod devices;
mod random;

pub use compare::assert_close;
pub use devices::{device, fresh_device, fresh_gpu, gpu, gpu_or_checked, is_checked, required};
pub use random::{random, widen};
