//! What the checked device says about a fault.

use std::fmt;

/// The first fault of a launch. The same launch always gives the same one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The kernel's name.
    pub kernel: String,
    /// The kind of fault.
    pub fault: Fault,
    /// What went wrong, with the values.
    pub message: String,
    /// The name of the buffer or array, if the fault is in one that has a name.
    pub memory: Option<String>,
    /// The element's indices there, outermost first. For a range, its start and its end.
    pub index: Vec<u64>,
    /// Where the fault showed.
    pub at: Point,
    /// The access that came before it, if the two clash.
    pub earlier: Option<Point>,
}

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// An index or a range is not within its buffer, view, slice or array.
    OutOfRange,
    /// Two invocations use one place with nothing to order them, and at least one writes it.
    Race,
    /// Shared memory is read where nothing has written it.
    Unwritten,
    /// An integer is divided by zero.
    DivisionByZero,
    /// An `assert!` or one of its kin failed.
    Assertion,
    /// An operation made a NaN out of numbers.
    Nan,
    /// A workgroup ran past the limit on steps.
    StepLimit,
}

/// One invocation, at one place in the Rust source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Point {
    /// What it did there, such as `read` or `written`.
    pub action: &'static str,
    /// Its `global_id()`.
    pub global_id: [u32; 3],
    /// Its `group_id()`.
    pub group_id: [u32; 3],
    /// Its `local_id()`.
    pub local_id: [u32; 3],
    /// The place, which may be in a helper.
    pub location: Location,
    /// The calls that led there, from the innermost to the kernel's own.
    pub callers: Vec<Location>,
}

/// A place in the Rust source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file, as `file!()` names it.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in kernel `{}`: {}", self.fault, self.kernel, self.message)?;
        self.earlier.iter().chain([&self.at]).try_for_each(|point| write!(f, "\n  {point}"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OutOfRange => "index out of range",
            Self::Race => "data race",
            Self::Unwritten => "read of unwritten memory",
            Self::DivisionByZero => "division by zero",
            Self::Assertion => "failed assertion",
            Self::Nan => "NaN",
            Self::StepLimit => "step limit",
        })
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { action, global_id, group_id, local_id, location, callers } = self;
        write!(f, "{action} by invocation {global_id:?} ({local_id:?} of workgroup {group_id:?})")?;
        write!(f, "\n    at {location}")?;
        callers.iter().try_for_each(|caller| write!(f, "\n    called from {caller}"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
