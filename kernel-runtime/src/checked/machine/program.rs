//! A kernel as the interpreter runs it.

use super::scalar::{Function, Scalar};
use crate::checked::Location;

/// One of an invocation's registers.
pub type Slot = usize;

/// An index into [`Program::sites`]. 0 stands for the call that is running.
pub type Site = u32;

/// Pairs of a slot and a stride, whose products add up to an address.
pub type Terms = Box<[(Slot, u64)]>;

#[derive(Default)]
pub struct Program {
    pub slots: usize,
    /// Each with its caller.
    pub sites: Vec<(Location, Site)>,
    /// The launch's buffers come first.
    pub memories: Vec<Declaration>,
    pub constants: Vec<(Slot, u64)>,
    pub inputs: Vec<(Slot, Input)>,
    pub functions: Vec<Block>,
    pub body: Block,
}

pub struct Declaration {
    pub kind: Kind,
    pub element_bytes: u64,
    /// Divides the address and the size of each access.
    pub grain: u64,
}

pub enum Kind {
    Buffer,
    /// The fields of an enum's other variants are loaded too, and nothing has written them.
    Shared {
        name: &'static str,
        is_in_variant: bool,
        bytes: usize,
        dimensions: Vec<u64>,
    },
    Table(Vec<u8>),
}

#[derive(Clone, Copy)]
pub enum Input {
    GlobalId(usize),
    LocalId(usize),
    GroupId(usize),
    GroupCount(usize),
    LocalIndex,
    SubgroupLane,
    SubgroupSize,
    SubgroupId,
    SubgroupCount,
    InBounds,
    Length(usize),
    Parameter(usize),
}

pub type Block = Vec<(Site, Op)>;

pub enum Op {
    Compute(Compute),
    Copy { to: Slot, from: Slot, count: usize },
    Zero { to: Slot, count: usize },
    Get { array: Array, to: Slot },
    Set { array: Array, from: Slot, repeats: usize },
    Load { place: Place, count: usize, to: Slot },
    Store { place: Place, count: usize, from: Slot, repeats: u64, step: u64 },
    Atomic { place: Place, atomic: Atomic, to: Slot, from: [Slot; 2] },
    Subgroup(Subgroup),
    Tile(Tile),
    AddProduct { factor: Scalar, size: usize, to: Slot, from: [Slot; 3] },
    Check(Check),
    Barrier,
    Call(usize),
    If { condition: Slot, then: Block, otherwise: Block },
    Loop { body: Block, next: Block },
    Break,
    Continue,
    Return,
}

pub struct Compute {
    pub name: &'static str,
    pub function: Function,
    /// That of the first operand.
    pub scalar: Scalar,
    pub to: Slot,
    pub from: [Slot; 3],
    pub operand_count: usize,
    pub is_division: bool,
    pub may_report_nan: bool,
    pub flops: u64,
}

/// `count` slots of an invocation's own array of `size`.
pub struct Array {
    pub first: Slot,
    pub size: usize,
    pub count: usize,
    pub terms: Terms,
}

pub struct Place {
    pub memory: usize,
    pub scalar_bytes: u64,
    pub terms: Terms,
}

#[derive(Clone, Copy)]
pub enum Atomic {
    Load,
    Store,
    /// From the old value and the two operands to the new value.
    Update(Function),
}

pub struct Subgroup {
    pub kind: Exchange,
    pub scalar: Scalar,
    pub to: Slot,
    pub from: Slot,
    pub lane: Slot,
}

#[derive(Clone, Copy)]
pub enum Exchange {
    Reduce(Function),
    Inclusive(Function),
    /// With the value for the first lane.
    Exclusive(Function, u64),
    Ballot,
    First,
    /// From the own lane and the operand to the lane that is read.
    Pick(fn(u64, u64) -> u64),
}

/// A matrix lies by rows in the slots of its subgroup's first invocation.
pub struct Tile {
    pub place: Place,
    pub size: usize,
    pub matrix: Slot,
    pub stride: Slot,
    pub by_rows: bool,
    pub is_store: bool,
}

pub enum Check {
    Index {
        subject: Subject,
        index: Slot,
        length: Slot,
    },
    Range {
        subject: Subject,
        start: Slot,
        end: Slot,
        length: Slot,
    },
    /// A result, and then its arguments.
    Nan(&'static str, Vec<(Slot, Scalar)>),
    Text(&'static str),
    Show {
        ty: &'static str,
        format: &'static str,
        slot: Slot,
    },
    Stdout,
    Stderr,
    Fail,
}

#[derive(Clone, Copy)]
pub struct Subject {
    /// Empty if it has none.
    pub name: &'static str,
    pub is_part: bool,
}
