//! What the macros' expansions and the JavaScript package call. It is no part of the public API, and
//! may change in any release.

pub use crate::call::{Call, pooled, write};
pub use crate::elementwise::gradient::{check_gradient, sum_to};
pub use crate::elementwise::map::{broadcast, map};
pub use crate::matmul::custom::multiply_with;
pub use crate::matmul::instances::{Instances, Target, main};
pub use crate::matmul::loops::epilogue::MainLoop;
pub use crate::matmul::loops::matmul_with;
#[cfg(prebuilt)]
pub use crate::prebuilt::CODE;
pub use crate::quantized::stored::load as load_stored_quantized;
