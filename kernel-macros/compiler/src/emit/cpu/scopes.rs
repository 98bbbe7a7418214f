//! The masked blocks and the loops that are open around a statement.

use super::shape::Shape;
use super::term::Term;

#[derive(Default)]
pub struct Scopes {
    /// From the outermost. Each is the name of its mask and of its label.
    pub open: Vec<String>,
    /// How many blocks around the region some lanes of a subgroup may have left.
    pub parked: usize,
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
    /// The loop has a barrier, and never repeats. Its lanes are in the innermost parked mask.
    Masked,
}

impl Scopes {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// A store leaves the other lanes alone if this has grown since its variable was declared.
    pub fn masks(&self) -> usize {
        self.parked + self.open.len()
    }

    pub fn mask(&self) -> Term {
        Term::new(self.open.last().cloned().unwrap_or_default(), Shape::Varying)
    }
}
