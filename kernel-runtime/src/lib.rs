//! Write GPU kernels in Rust, and run them.
//!
//! A [`Device`] owns typed [`Buffer`]s and runs kernels on [`View`]s of them. Launches and
//! writes take effect in the order of the calls. Only a read or [`Device::sync`] waits for them.
//!
//! ```no_run
//! use kernel_runtime::prelude::*;
//!
//! # fn main() -> Result<(), Error> {
//! let device = Device::new()?;
//! let mut x = device.upload(&[1.0f32, 2.0, 3.0])?;
//! x.slice_mut(1..)?.write(&[5.0, 6.0])?;
//! assert_eq!(x.to_vec()?, [1.0, 5.0, 6.0]);
//! # Ok(())
//! # }
//! ```

// In a browser a device belongs to one thread.
#![cfg_attr(target_arch = "wasm32", allow(clippy::arc_with_non_send_sync))]

// The macros name this crate, also when it uses them itself.
extern crate self as kernel_runtime;

mod backend;
#[cfg(not(target_arch = "wasm32"))]
mod background;
pub mod checked;
#[cfg(feature = "cpu")]
mod cpu;
mod device;
mod error;
mod features;
mod gpu;
mod grid;
#[cfg(any(feature = "cpu", feature = "checked"))]
mod host;
mod info;
mod instances;
mod interop;
mod kernel;
mod lang;
mod launch;
mod memory;
mod pool;
pub mod prelude;
mod profile;
mod record;
mod shader;
mod tune;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use device::{Adapter, Device};
pub use error::Error;
pub use features::Features;
pub use grid::{AnyGrid, Grid, GridSize, IndirectGrid};
pub use half::{bf16, f16};
pub use info::{DeviceInfo, DeviceKind, Limits};
pub use interop::Dispatch;
pub use kernel::Kernel;
pub use kernel_macros::{device, kernel};
pub use lang::*;
pub use memory::{Buffer, Element, ElementType, IntoView, IntoViewMut, View, ViewMut};
pub use pool::MemoryStats;
pub use profile::{Event, EventKind, Operation, Profile, Profiler, Total, Work};
pub use record::Recording;
pub use shader::{Shader, ShaderBindings};
pub use tune::Tuned;
pub use wgpu;
