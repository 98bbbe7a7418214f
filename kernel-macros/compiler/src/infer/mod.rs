//! Infers the type of each expression by unification, once for each function, generic or not.
//!
//! rustc checks the same code, so this stage ignores traits, mutability and lifetimes, and leaves
//! a plain mismatch for rustc to explain.

mod call;
mod checker;
mod control;
mod expr;
mod member;
mod operator;
mod pattern;
mod ty;
mod types;
mod unify;

use std::collections::HashMap;

use crate::diagnostic::Result;
use crate::link::ItemId;
use crate::syntax::ast::NodeId;
use checker::Checker;
pub use member::Instance;
pub use ty::{Head, Ty};
pub use types::{LANE_NAMES, Types};

/// What is known of one function's body. Its types may mention the function's generics.
#[derive(Debug, Default)]
pub struct Inference {
    /// By [`NodeId`], before any coercion.
    pub types: Vec<Ty>,
    /// By `LocalId`.
    pub locals: Vec<Ty>,
    /// What each path, method call, struct literal and struct pattern names.
    pub meanings: HashMap<NodeId, Meaning>,
    pub coercions: HashMap<NodeId, Coercion>,
}

#[derive(Clone, Debug)]
pub enum Meaning {
    Function(Instance),
    /// A scalar's method, applied to each lane of a vector.
    Lanewise(Instance),
    /// A variant of the node's own type, or of its result's. A struct has variant 0.
    Variant(usize),
}

/// A conversion that Rust makes unasked. `&[T; N]` to `&[T]` needs none: a place knows its length.
#[derive(Clone, Copy, Debug)]
pub enum Coercion {
    /// Removes this many layers from a reference to a reference.
    Deref(usize),
    IntoIter,
}

fn infer(types: &Types, item: ItemId) -> Result<Inference> {
    Checker::new(types, item)?.run()
}
