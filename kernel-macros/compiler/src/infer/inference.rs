//! What inference finds out.

use std::collections::HashMap;

use super::ty::Ty;
use crate::link::ItemId;
use crate::syntax::ast::{NodeId, Receiver};

/// A function or constant, with its generic arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub item: ItemId,
    pub generics: Vec<Ty>,
}

/// What is known of one function's body. Its types may mention the function's generics.
#[derive(Debug, Default)]
pub struct Inference {
    /// By [`NodeId`], before any coercion.
    pub types: Vec<Ty>,
    /// By `LocalId`.
    pub locals: Vec<Ty>,
    /// What each path, method call, struct literal and struct pattern names, and what an index or a
    /// `?` calls.
    pub meanings: HashMap<NodeId, Meaning>,
    /// The type before the `::` of each path to a member.
    pub owners: HashMap<NodeId, Ty>,
    /// How each call of a trait's method gets its receiver.
    pub calls: HashMap<NodeId, Call>,
    pub coercions: HashMap<NodeId, Coercion>,
    /// The literals whose type an `impl` decided. With others that only the host has, it might not.
    pub guessed: Vec<NodeId>,
    /// The associated types among all these, which lowering must find values for.
    pub projections: Vec<Ty>,
}

/// How a method gets its receiver.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The references around the owner.
    pub layers: usize,
    /// Whether an array becomes a slice.
    pub unsizes: bool,
    pub receiver: Receiver,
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
