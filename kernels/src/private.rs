//! What the macros' expansions and the tests call. It is no part of the public API, and may change
//! in any release.

pub use crate::call::{Call, pooled, write};
pub use crate::elementwise::map::{broadcast, map};
pub use crate::matmul::Output;
pub use crate::matmul::custom::{multiply_with, panels_then, parts_then, staged_then};
pub use crate::matmul::stage::{Launch, Stage};
#[cfg(prebuilt)]
pub use crate::prebuilt::CODE;

/// For tests: running a variant that the device and the sizes would not pick.
pub mod variants {
    pub use crate::attention::plan::Variant as AttentionVariant;
    pub use crate::forced::{Candidate, Poison, SmallPieces, force, force_nothing};
    pub use crate::matmul::cooperative::Units;
    pub use crate::matmul::product::{Budget, OPERANDS};
    pub use crate::matmul::variant::Variant as ProductVariant;
    pub use crate::quantized::product::AsGpu;
    pub use crate::rows::team::Team;
}
