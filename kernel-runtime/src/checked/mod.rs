//! The checked device: an interpreter that finds data races, out-of-range indices and slow memory
//! accesses in kernels. It needs no GPU.
//!
//! Open it with [`Device::checked`](crate::Device::checked), or set `KERNEL_DEVICE=checked` for a
//! program that calls `Device::new`. A faulty launch returns an error that holds a [`Report`].
//!
//! ```
//! use kernel_runtime::checked::Fault;
//! use kernel_runtime::prelude::*;
//!
//! #[kernel(workgroup_size = 64)]
//! fn count(total: &mut [u32]) {
//!     total[0] += 1;
//! }
//!
//! # fn main() -> Result<(), Error> {
//! let device = Device::checked()?;
//! let result = count::launch(&device, Grid::groups(1), &mut device.zeros(1)?);
//! let Err(Error::Checked(report)) = result else { panic!("it races") };
//! assert_eq!(report.fault, Fault::Race);
//! println!("{report}");
//! # Ok(())
//! # }
//! ```

#[cfg(feature = "checked")]
mod engine;
#[cfg(feature = "checked")]
mod machine;
mod options;
mod traffic;

pub use crate::report::{Fault, Location, Point, Report};
#[cfg(feature = "checked")]
pub(crate) use engine::{Interpreter, open};
pub use options::Options;
pub use traffic::{Access, LineTraffic, Space, Traffic};
