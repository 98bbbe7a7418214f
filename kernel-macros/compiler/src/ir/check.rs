//! What only the checked device runs. No result depends on it, so the other back ends never see it.

use super::{Block, Module, Op, Statement, VariableId};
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

impl Statement {
    /// Whether it is a check, or a branch that serves nothing but checks.
    pub fn only_checks(&self) -> bool {
        match self {
            Self::Do(instruction) => matches!(instruction.op, Op::Check(_)),
            Self::If { then, .. }
                if let Some(Self::Do(first)) = then.first()
                    && first.op == Op::ForChecks =>
            {
                true
            }
            Self::If { then, otherwise, .. } => {
                then.len() + otherwise.len() > 0
                    && then.iter().chain(otherwise).all(Self::only_checks)
            }
            _ => false,
        }
    }
}

impl Module {
    pub fn without_checks(mut self) -> Self {
        fn strip(block: &mut Block) {
            block.retain_mut(|statement| {
                let stays = !statement.only_checks();
                statement.blocks_mut().for_each(strip);
                stays
            });
        }

        self.checks = Vec::new();
        self.functions.iter_mut().for_each(|function| strip(&mut function.body));
        strip(&mut self.body);
        self
    }
}
