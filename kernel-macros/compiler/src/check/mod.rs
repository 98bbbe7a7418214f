//! What must hold before a shader is emitted, and after.

pub mod alignment;
pub mod items;
pub mod ordering;
mod recursion;
pub mod requirements;
pub mod structure;
pub mod uniformity;
pub mod validate;
