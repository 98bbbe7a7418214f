//! What only the checked device runs. No result depends on it, so the other back ends never see it.

use super::VariableId;
use crate::scalar::Scalar;
use crate::syntax::ast::Outlet;

/// Each comment lists the operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    /// An index, and the length that it must be under.
    Index(Subject),
    /// A start, an end, and the length that they must lie within.
    Range(Subject),
    /// A float, and those that it was made of. It must be a NaN only if one of them is. It has the
    /// operation's name.
    Nan(String),
    /// None. Adds text to the invocation's message.
    Text(String),
    /// A scalar, to add to the message by this specification of `format!`.
    Show(Scalar, String),
    /// None. Ends the message.
    Finish(Outlet),
}

/// What is indexed.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub name: SubjectName,
    /// Whether it is a slice or an inner array of what has that name.
    pub is_part: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SubjectName {
    Buffer(usize),
    Variable(VariableId),
    /// A value that is in no memory, by the name of its local if it has one.
    Local(String),
}

/// How the user's Rust reaches a variable, which may be one field of an array's elements.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// The local's name, if there is one.
    pub root: String,
    /// Each is `[]` or a field, such as `.x`.
    pub steps: Vec<String>,
}

impl Spelling {
    /// The name of the outermost array, or `None` if it has none.
    pub fn array(&self) -> Option<String> {
        let fields = self.steps.iter().take_while(|step| *step != "[]").map(String::as_str);
        (!self.root.is_empty()).then(|| self.root.clone() + &String::from_iter(fields))
    }
}
