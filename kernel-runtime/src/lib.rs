//! Write GPU kernels in Rust, and run them.
//!
//! [`#[kernel]`](macro@kernel) compiles a function during `cargo build`. A [`Device`] owns typed
//! [`Buffer`]s, and runs kernels on [`View`]s of them. Launches and writes take effect in the order
//! of the calls. Only a read or [`Device::sync`] waits for them.
//!
//! ```
//! use kernel_runtime::prelude::*;
//!
//! #[kernel(workgroup_size = 256)]
//! fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
//!     let i = global_id().x;
//!     if i < y.len() {
//!         y[i] += a * x[i];
//!     }
//! }
//!
//! fn main() -> Result<(), Error> {
//!     let device = Device::new()?;
//!     let (x, mut y) = (device.upload(&[1.0, 2.0, 3.0])?, device.zeros(3)?);
//!     saxpy::launch(&device, Grid::threads(3), 2.0, &x, &mut y)?;
//!     assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);
//!     Ok(())
//! }
//! ```
//!
//! The features `cpu` and `checked`, which are on by default, add [`Device::cpu`] and
//! [the checked device](checked).

// In a browser a device belongs to one thread.
#![cfg_attr(target_arch = "wasm32", allow(clippy::arc_with_non_send_sync))]

// The macros name this crate, also when it uses them itself.
extern crate self as kernel_runtime;

mod arguments;
mod backend;
#[cfg(not(target_arch = "wasm32"))]
mod background;
mod bounds;
#[cfg(any(feature = "cpu", feature = "checked"))]
mod bytes;
pub mod checked;
#[cfg(feature = "cpu")]
mod cpu;
mod device;
mod element_type;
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
mod parameter;
mod pool;
pub mod prelude;
mod profile;
mod recording;
mod report;
mod shader;
#[cfg_attr(not(feature = "cpu"), path = "simd/absent.rs")]
mod simd;
mod strided;
mod tune;
mod winners;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use backend::{EventKind, Work};
pub use device::{Adapter, Device};
pub use element_type::ElementType;
pub use error::Error;
pub use features::Features;
pub use grid::{AnyGrid, Grid, GridSize, IndirectGrid};
pub use half::{bf16, f16};
pub use info::{DeviceInfo, DeviceKind, Limits};
pub use interop::Dispatch;
pub use kernel::Kernel;
pub use kernel_macros::{device, instantiate, kernel};
pub use lang::*;
pub use memory::{Buffer, IntoView, IntoViewMut, SharedBuffer, View, ViewMut};
pub use parameter::{Host, Parameter};
pub use pool::MemoryStats;
pub use profile::{Event, Operation, Profile, Profiler, Total};
pub use recording::Recording;
pub use shader::{Shader, ShaderBindings};
pub use tune::Tuned;
pub use wgpu;
