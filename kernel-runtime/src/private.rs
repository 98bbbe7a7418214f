//! What generated code calls. It is no part of the public API, and may change in any release.

pub use crate::interop::bind;
pub use crate::kernel::{
    Alignment, BufferSlot, Guarantees, KernelParts, Loops, kernel, trusted_kernel,
};
pub use crate::lang::field::{Decoded, Field, InvalidBits, Scalars, Transfer};
pub use crate::launch::launch;
pub use bytemuck::{Pod, Zeroable};
pub use kernel_macros::{DeviceData, DeviceDataWithPod, link};

pub use crate::arguments::{Absent, Arguments};
pub use crate::instances::{NotCompiled, combine_ids, id_of, select, select_cpu_code};
pub use crate::parameter::{Argument, Borrowing, Choose, HasHostType, Kind, Plain, Returned};

// Only this project's tests use these, to launch kernels that they build by hand.
pub use crate::launch::{readable, writable};

/// What has rustc confirm the meaning of each name in device code.
pub mod resolution {
    pub use crate::lang::resolution::*;
}

/// The bytes of a struct that belong to no field.
pub struct Padding<const BYTES: usize>;

/// Holds for no padding at all.
#[diagnostic::on_unimplemented(message = "a buffer element cannot have implicit padding")]
pub trait NoPadding {}

impl NoPadding for Padding<0> {}

pub use crate::__with_cpu_device as with_cpu_device;
pub use crate::simd::CpuCode;
#[cfg(feature = "cpu")]
pub use crate::simd::code as cpu;

/// Keeps its items if this crate has the CPU device. A `cfg` would ask the user's crate.
#[cfg(feature = "cpu")]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_cpu_device {
    ($($items:tt)*) => { $($items)* };
}

#[cfg(not(feature = "cpu"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_cpu_device {
    ($($items:tt)*) => {};
}

pub use crate::__checked_code as checked_code;

/// Keeps a kernel's checked program if this crate has the checked device.
#[cfg(feature = "checked")]
#[doc(hidden)]
#[macro_export]
macro_rules! __checked_code {
    ($code:literal, $texts:tt) => {
        ::core::option::Option::Some(($code, &$texts))
    };
}

#[cfg(not(feature = "checked"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __checked_code {
    ($code:literal, $texts:tt) => {
        ::core::option::Option::None
    };
}
