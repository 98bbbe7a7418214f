//! What an expression stands for while it is being lowered.
//!
//! References, closures and iterators exist only here. By the IR they have become the loads,
//! stores and loops that they lead to.

use std::rc::Rc;

use crate::infer::{Inference, Meaning, Ty};
use crate::ir::{Level, Location, Operand, Site, VariableId};
use crate::link::ItemId;
use crate::scalar::Scalar;
use crate::syntax::ast::Closure;

#[derive(Clone)]
pub enum Value {
    /// A scalar, a vector of 32-bit numbers, or a cooperative matrix.
    Leaf(Operand),
    /// The fields of a struct, enum, tuple or range, or the elements of an array or other vector.
    Parts(Rc<[Value]>),
    Reference(Rc<Place>),
    Closure(Rc<(Rc<Closure>, Frame)>),
    /// A named function or constructor, with its signature.
    Function(Rc<(Meaning, Ty)>),
    Iter(Rc<Iter>),
    /// A field of an inactive variant, or anything else that no correct program reads.
    Absent,
}

#[derive(Clone)]
pub struct Place {
    pub ty: Ty,
    pub at: At,
}

#[derive(Clone)]
pub enum At {
    /// An immutable binding or a temporary.
    Value(Value),
    Variable {
        id: VariableId,
        indices: Vec<Operand>,
    },
    /// Each field has its own variables, so an array of structs is a struct of arrays.
    Fields(Vec<At>),
    /// A whole buffer, as the base of a slice.
    Buffer(usize, Option<Gradient>),
    Element(Element),
    Slice {
        base: Box<At>,
        start: Operand,
        length: Operand,
    },
}

/// An element of a buffer, or a part of one.
#[derive(Clone, Copy)]
pub struct Element {
    pub buffer: usize,
    pub index: Operand,
    /// In bytes, from the element's start.
    pub offset: Operand,
    /// A power of two that is sure to divide the address.
    pub alignment: u32,
    pub gradient: Option<Gradient>,
}

/// Where a differentiation adds the gradients of what is read from a buffer.
#[derive(Clone, Copy)]
pub struct Gradient {
    pub level: Level,
    pub location: Location,
    /// From a number's position in the buffer to the index of its gradient.
    pub shift: Operand,
    /// How many numbers an element has, and the bytes of each.
    pub count: u32,
    pub bytes: u32,
}

/// An iterator has a known number of positions, and can go to any directly. Each gives an item,
/// unless it [is sparse](Self::is_sparse).
pub struct Iter {
    pub length: Operand,
    pub source: Source,
}

pub enum Source {
    Range(Range),
    /// Each position is its own item.
    Counter,
    Elements {
        place: Place,
        by_reference: bool,
    },
    /// Item `i` is item `first + i * step` of the inner iterator, with wrapping.
    Window {
        inner: Rc<Iter>,
        first: Operand,
        step: Operand,
        /// Whether Rust would make some of the items that are left out.
        discards: bool,
    },
    Enumerate(Rc<Iter>),
    Zip(Rc<Iter>, Rc<Iter>),
    Map(Rc<Iter>, Value),
    /// The closure gives an `Option`, and `None` skips the position.
    FilterMap(Rc<Iter>, Value),
    /// The same, but `None` ends the iterator.
    MapWhile(Rc<Iter>, Value),
    /// Ends, before it makes the next item, once the closure gives `false`.
    While(Rc<Iter>, Value),
}

#[derive(Clone, Copy)]
pub struct Range {
    pub scalar: Scalar,
    pub first: Operand,
    pub step: Operand,
    pub descends: bool,
    /// While the step is 1: whether there are items, and how far the last is from the first.
    /// Unlike a length, that cannot overflow.
    pub extent: Option<(Operand, Operand)>,
    /// The bound of a `start..end` that needs no counter but its own.
    pub end: Option<Operand>,
    /// The range that it began as, which holds all its items, and whether that is inclusive.
    pub whole: ([Operand; 2], bool),
}

impl Iter {
    /// Whether it gives every item of its source, so that it can start from either end.
    pub fn is_whole(&self) -> bool {
        match &self.source {
            Source::Range(_) | Source::Counter | Source::Elements { .. } => true,
            Source::Enumerate(inner) | Source::Map(inner, _) => inner.is_whole(),
            _ => false,
        }
    }

    /// Whether a position may give no item. Only a loop over all positions can then run it.
    pub fn is_sparse(&self) -> bool {
        match &self.source {
            Source::FilterMap(..) | Source::MapWhile(..) | Source::While(..) => true,
            Source::Map(inner, _) => inner.is_sparse(),
            _ => false,
        }
    }
}

impl At {
    fn each_variable(&self, visit: &mut impl FnMut(VariableId)) {
        match self {
            Self::Value(value) => value.each_target(visit),
            Self::Variable { id, .. } => visit(*id),
            Self::Fields(fields) => fields.iter().for_each(|field| field.each_variable(visit)),
            Self::Slice { base, .. } => base.each_variable(visit),
            Self::Buffer(..) | Self::Element(_) => {}
        }
    }
}

impl Value {
    /// Visits each variable that one of its references points into.
    pub fn each_target(&self, visit: &mut impl FnMut(VariableId)) {
        match self {
            Self::Parts(parts) => parts.iter().for_each(|part| part.each_target(visit)),
            Self::Reference(place) => place.at.each_variable(visit),
            _ => {}
        }
    }

    pub fn unit() -> Self {
        Self::Parts(Rc::default())
    }

    pub fn reference(place: Place) -> Self {
        Self::Reference(Rc::new(place))
    }

    /// Whether `test` holds for each operand, and there is nothing else but absent parts.
    pub fn all_leaves(&self, test: &mut impl FnMut(Operand) -> bool) -> bool {
        match self {
            Self::Leaf(operand) => test(*operand),
            Self::Parts(parts) => parts.iter().all(|part| part.all_leaves(test)),
            Self::Absent => true,
            _ => false,
        }
    }

    pub fn is_plain_data(&self) -> bool {
        self.all_leaves(&mut |_| true)
    }
}

impl From<Operand> for Value {
    fn from(operand: Operand) -> Self {
        Self::Leaf(operand)
    }
}

impl From<Vec<Value>> for Value {
    fn from(parts: Vec<Value>) -> Self {
        Self::Parts(parts.into())
    }
}

impl Place {
    pub fn temporary(ty: Ty, value: Value) -> Self {
        Self { ty, at: At::Value(value) }
    }
}

/// One call of a function.
#[derive(Clone)]
pub struct Frame {
    pub item: ItemId,
    pub generics: Rc<[Ty]>,
    pub inference: Rc<Inference>,
    pub locals: Vec<Option<Rc<Place>>>,
    pub caller: Option<Site>,
    pub is_builtin: bool,
}
