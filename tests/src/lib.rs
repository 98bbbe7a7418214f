//! Tests of the macros, the runtime and the library together, and what they share.

mod compare;
mod devices;

pub use compare::assert_close;
pub use devices::{device, fresh_device};
