//! What generated code calls. It is no part of the public API, and may change in any release.

pub use crate::kernel::{BufferSlot, KernelParts, kernel};
pub use crate::launch::{BufferArgument, launch, readable, writable};
pub use bytemuck::{Pod, Zeroable};
pub use kernel_macros::{DeviceData, DeviceDataWithPod, link};

pub use crate::instances::{NotCompiled, select};
pub use crate::lang::value::{Words, combine_ids};

/// The bytes of a struct that belong to no field.
pub struct Padding<const BYTES: usize>;

/// Holds for no padding at all.
#[diagnostic::on_unimplemented(message = "a buffer's element cannot have gaps between its fields")]
pub trait NoPadding {}

impl NoPadding for Padding<0> {}
