//! The handles by which a module's parts name one another.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub usize);

/// Tells one differentiation from those around it and within it.
pub type Level = Label;

/// An index into [`Module::sites`]. The default, the kernel's name, is for code that the compiler adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site(pub usize);
