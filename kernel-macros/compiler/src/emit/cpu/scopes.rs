//! The masked blocks and the loops that are open around a statement.

use super::shape::Shape;
use super::term::Term;

#[derive(Default)]
pub struct Scopes {
    /// From the outermost. Each is the name of its mask and of its label.
    pub open: Vec<String>,
    pub loops: Vec<Exits>,
    /// The outermost scope that lanes have left from within the current statement.
    pub left: Option<usize>,
}

/// Where a `break` and a `continue` go.
#[derive(Clone)]
pub enum Exits {
    Labels([String; 2]),
    /// The loop's scope. That of one pass is the next.
    Scope(usize),
    /// The loop has a barrier. These labels are taken once each subgroup has left the region.
    Workgroup([String; 2]),
}

impl Scopes {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn mask(&self) -> Term {
        Term::new(self.open.last().cloned().unwrap_or_default(), Shape::Varying)
    }
}
