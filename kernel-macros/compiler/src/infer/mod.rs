//! Infers the type of each expression by unification, once for each function, generic or not.
//!
//! rustc checks the same code, so this stage ignores mutability and lifetimes, and leaves a plain
//! mismatch or an unmet bound for rustc to explain.

mod builtin;
mod call;
mod checker;
mod clause;
mod control;
mod dispatch;
mod expr;
mod identity;
mod inference;
mod lookup;
mod member;
mod operator;
mod pattern;
mod resolution;
mod solver;
mod ty;
mod types;
mod unify;

pub use identity::{Digest, Identity};
pub use inference::{Call, Coercion, Inference, Instance, Meaning};
pub use resolution::{Member, Provider, Resolution, Resolutions};
pub use ty::{Head, Ty};
pub use types::{LANE_NAMES, Types};
