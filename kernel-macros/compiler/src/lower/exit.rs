//! The places that control can jump to, and the values that arrive there.

use super::value::Value;
use crate::ir::Label;
use crate::syntax::ast::NodeId;

/// What leaves a scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Break(NodeId),
    Continue(NodeId),
    Return,
    /// The end of a `match` arm, or of the first branch of an `if let`.
    Arm,
}

pub struct Scope {
    pub exit: Exit,
    pub label: Label,
    /// Whether the label is an IR loop's own, and so needs no block.
    pub is_loop: bool,
    pub depth: usize,
    pub join: Join,
    /// The value of an exit that is certain to be taken, and so needs no jump.
    pub certain: Option<Value>,
    /// The knowledge mark at the first jump out. Every path has made the stores before it.
    pub first_exit: Option<usize>,
}

/// The paths that meet after a branch. Each leaves a placeholder for the stores that carry its
/// value, since what must be stored is known only once all have been seen.
pub struct Join {
    pub first_value: usize,
    pub arrivals: Vec<(Label, Value)>,
}
