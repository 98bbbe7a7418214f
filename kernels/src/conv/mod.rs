//! Operations that slide a window over images: convolutions, their backward passes, and pooling.
//!
//! Inside, each tensor is `[images, channels, height, width]`. A signal is an image of one line.

pub mod backward;
pub mod forward;
pub mod options;
pub mod pool;
pub(crate) mod stencil;
pub mod transposed;
mod window;
