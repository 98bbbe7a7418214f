//! The typed intermediate form that every back end reads.
//!
//! It is small because lowering has done the rest: generics are substituted, closures and
//! references are gone, structs and enums are split into their scalars, and types narrower than
//! 32 bits live in 32-bit registers. Control flow is a tree. A value is defined once, and is in
//! scope from there to the end of its block; what changes lives in a [`Variable`].

mod builder;
mod check;
mod constant;
mod definition;
mod fold;
mod id;
mod native;
mod op;
mod steps;
mod strip;
mod ty;
mod walk;

use std::collections::BTreeSet;

pub use builder::Builder;
pub use check::{Check, Spelling, Subject, SubjectName};
pub use constant::Constant;
pub use definition::Definition;
pub use fold::fold;
pub use id::{Label, Level, Site, ValueId, VariableId};
pub use op::{Access, AtomicOp, Guard, Location, Math, Native, Op, Rule, Subgroup};
pub use strip::without_checks;
pub use ty::{Matrix, Role, Scalar, Type};
pub use walk::{completes, each_statement, each_statement_mut, repeats};

use crate::diagnostic::Span;
pub use crate::syntax::ast::{BinaryOp, Outlet};

pub const ENDLESS_LOOP: &str = "this loop never ends, which would hang the GPU: give it a `break`";

/// One instance of a kernel.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub workgroup_size: [u32; 3],
    /// The least and the most, if it requires any.
    pub subgroup_sizes: Option<[u32; 2]>,
    pub buffers: Vec<Buffer>,
    /// The launch parameters, flattened to 4-byte words.
    pub parameters: Vec<(String, Scalar)>,
    /// Those that are specialisation constants. Only WGSL tells them from the others.
    pub specialized: BTreeSet<usize>,
    /// Each comes after those that it calls.
    pub functions: Vec<Function>,
    pub body: Block,
    pub values: Vec<ValueInfo>,
    pub variables: Vec<Variable>,
    /// The shared arrays that calls of `with_scratch` use in turn, and that none is using now.
    pub scratch: Vec<VariableId>,
    pub sites: Vec<SiteInfo>,
    pub checks: Vec<Check>,
    pub label_count: usize,
    pub test: Test,
}

/// How a launch tells that the accesses with [`Guard::UnlessInBounds`] are all in range.
#[derive(Clone, Debug, Default)]
pub struct Test {
    /// Those whose accesses it covers.
    pub buffers: BTreeSet<usize>,
    /// For the runtime's `bounds`.
    pub program: Vec<u8>,
}

impl Test {
    /// The guard that an access really has.
    pub fn resolve(&self, buffer: usize, guard: Guard) -> Guard {
        let is_left_out = guard == Guard::UnlessInBounds && !self.buffers.contains(&buffer);
        if is_left_out { Guard::Always } else { guard }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Half {
    F16,
    Bf16,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub is_writable: bool,
    pub element_bytes: u32,
}

/// A helper that depends on its arguments alone. All others are inlined.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<ValueId>,
    pub body: Block,
    pub result: Operand,
    /// Its first call, which is the caller of the sites in its body.
    pub site: Site,
    /// If it is the one that gives the bits of the half float nearest to an `f32`.
    pub rounds_to: Option<Half>,
}

/// A place in the user's Rust.
#[derive(Clone, Copy, Debug)]
pub struct SiteInfo {
    pub span: Span,
    /// The call that brought this code in, if it is a helper's.
    pub caller: Option<Site>,
    /// Whether a NaN that is made here may be one that nothing uses.
    pub is_quiet: bool,
    /// Whether it is in another crate. For such a span, rustc shows the macro's attribute instead.
    pub is_foreign: bool,
}

#[derive(Clone, Debug)]
pub struct ValueInfo {
    pub ty: Type,
    /// The user's name for it.
    pub name: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub spelling: Spelling,
    pub space: Space,
    pub element: Type,
    /// The lengths of the arrays around the element, outermost first.
    pub dimensions: Vec<u32>,
    pub is_atomic: bool,
    /// A field of an enum's variant, which is loaded also while another variant is stored.
    pub is_in_variant: bool,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Space {
    /// One invocation's own, from its [`Statement::Declare`] to the end of that block.
    Private,
    Shared,
    /// A table, with all its scalars in row-major order.
    Constant(Vec<Constant>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Constant(Constant),
    Value(ValueId),
    Input(Input),
}

/// What a launch gives an invocation. All are `u32`, except that a parameter has its own type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    Length(usize),
    Parameter(usize),
    /// A `bool`: whether the launch has passed its [`Test`]. Only the tests' checked programs use it.
    InBounds,
}

pub type Block = Vec<Statement>;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub result: Option<ValueId>,
    pub op: Op,
    pub operands: Vec<Operand>,
    pub site: Site,
}

/// Nothing follows a statement that cannot complete.
#[derive(Clone, Debug)]
pub enum Statement {
    Do(Instruction),
    Declare(VariableId),
    If {
        condition: Operand,
        then: Block,
        otherwise: Block,
        site: Site,
    },
    Loop {
        label: Label,
        counter: Option<Counter>,
        body: Block,
        site: Site,
    },
    /// A block that `Break` can leave. The optimiser removes them all.
    Block {
        label: Label,
        body: Block,
    },
    /// After the optimiser, this and `Continue` name only the innermost loop.
    Break(Label),
    Continue(Label),
    /// Ends the invocation. Never in a [`Function`].
    Return,
}

/// Counts from `start` up to but not including `end`. All are read once.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub value: ValueId,
    pub start: Operand,
    pub end: Operand,
    /// In place of 1. It is a `u32` over 0, and the count stops where it would overflow.
    pub step: Option<Operand>,
}

impl Variable {
    /// Whether the compiler made it. Its name is then empty, but for the suffixes of its parts.
    pub fn is_anonymous(&self) -> bool {
        self.name.is_empty() || self.name.starts_with('_')
    }

    /// The type of what so many indices select.
    pub fn type_at(&self, indices: usize) -> Type {
        if indices > self.dimensions.len() { self.element.scalar().into() } else { self.element }
    }

    pub fn scalars(&self) -> u64 {
        self.dimensions.iter().fold(self.element.lanes().into(), |all, &own| all * u64::from(own))
    }
}

impl Operand {
    pub fn constant(self) -> Option<Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    pub fn integer(self) -> Option<i128> {
        self.constant().filter(|constant| !constant.scalar.is_float()).map(Constant::integer)
    }
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

impl From<u32> for Operand {
    fn from(value: u32) -> Self {
        Constant::from_integer(Scalar::U32, value.into()).into()
    }
}

impl From<bool> for Operand {
    fn from(value: bool) -> Self {
        Constant::from_integer(Scalar::Bool, value.into()).into()
    }
}

impl Module {
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Constant(constant) => constant.scalar.into(),
            Operand::Value(value) => self.values[value.0].ty,
            Operand::Input(Input::Parameter(index)) => self.parameters[index].1.into(),
            Operand::Input(Input::InBounds) => Scalar::Bool.into(),
            Operand::Input(_) => Scalar::U32.into(),
        }
    }

    /// Of a workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    /// Whether the buffer is written, and each access to it is to a lone 16-bit number.
    pub fn stores_halves(&self, buffer: usize) -> bool {
        let (mut all, mut stores) = (self.buffers[buffer].is_writable, false);
        if all {
            self.each_instruction(|Instruction { op, .. }| {
                if let Some(Location::Buffer(used, access, _)) = op.location()
                    && used == buffer
                {
                    (all, stores) = (all && access == Access::Narrow(2), stores || op.has_effect());
                }
            });
        }
        all && stores
    }

    pub fn new_value(&mut self, ty: Type) -> ValueId {
        self.values.push(ValueInfo { ty, name: None });
        ValueId(self.values.len() - 1)
    }

    pub fn new_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId(self.variables.len() - 1)
    }

    /// A private variable that is no array.
    pub fn new_local(&mut self, name: &str, element: Type, site: Site) -> VariableId {
        let (name, space, dimensions) = (name.into(), Space::Private, Vec::new());
        let (is_atomic, is_in_variant) = (false, false);
        self.new_variable(Variable {
            name,
            spelling: Spelling::default(),
            space,
            element,
            dimensions,
            is_atomic,
            is_in_variant,
            site,
        })
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// An error at `site`. If that is inside a helper or a constant, the error points at the kernel's
    /// use of it, and a note points at the innermost place on the way that is in this crate.
    pub fn error_at(
        &self,
        site: Site,
        message: impl Into<String>,
    ) -> crate::diagnostic::Diagnostic {
        let chain = std::iter::successors(Some(site), |site| self.sites[site.0].caller)
            .map(|site| self.sites[site.0]);
        let outermost = chain.clone().last().unwrap_or(self.sites[site.0]).span;
        let error = crate::diagnostic::Diagnostic::new(outermost, message);
        match chain.clone().find(|site| !site.is_foreign) {
            Some(inner) if inner.caller.is_some() && inner.span.place() != outermost.place() => {
                error.note(inner.span, "the error comes from here")
            }
            _ => error,
        }
    }
}

impl Statement {
    pub fn store(variable: VariableId, value: Operand, site: Site) -> Self {
        let op = Op::Store(Location::Variable(variable));
        Self::Do(Instruction { result: None, op, operands: vec![value], site })
    }
}
