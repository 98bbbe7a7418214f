//! What generated code calls. It is no part of the public API, and may change in any release.

pub use crate::kernel::{BufferSlot, KernelParts, kernel};
pub use crate::launch::{BufferArgument, launch, readable, writable};
