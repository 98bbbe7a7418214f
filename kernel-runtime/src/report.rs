//! What the checked device says about a fault.

use std::fmt;

/// The first fault that the checked device found in a launch. The same launch always gives the same report.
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
    /// The indices of the element in that buffer or array, outermost first. For a range, these are its start and end.
    pub index: Vec<u64>,
    /// The invocation and source location at which the fault was detected.
    pub at: Point,
    /// The earlier access that conflicts with this one, if there is one.
    pub earlier: Option<Point>,
}

/// A kind of bug that the checked device detects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// An index or a range is not within its buffer, view, slice or array.
    OutOfRange,
    /// A data race: two invocations access the same memory with no synchronisation between them,
    /// and at least one writes.
    Race,
    /// Shared memory is read before it is written, or a shared atomic is used with no barrier after its first store.
    Unwritten,
    /// An integer is divided by zero.
    DivisionByZero,
    /// An assertion failed, such as `assert!` or `assert_eq!`.
    Assertion,
    /// An operation produced a NaN from arguments that were not NaN.
    Nan,
    /// A workgroup ran more instructions than the step limit allows.
    StepLimit,
}

/// An invocation and the location in the Rust source that it had reached.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Point {
    /// What the invocation did there, such as `read` or `written`.
    pub action: &'static str,
    /// The invocation's `global_id()`.
    pub global_id: [u32; 3],
    /// The invocation's `group_id()`.
    pub group_id: [u32; 3],
    /// The invocation's `local_id()`.
    pub local_id: [u32; 3],
    /// The source location, which may be in a `#[device]` function that the kernel calls.
    pub location: Location,
    /// The call stack, from the innermost call site to the one in the kernel itself.
    pub callers: Vec<Location>,
}

/// A location in the Rust source.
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
