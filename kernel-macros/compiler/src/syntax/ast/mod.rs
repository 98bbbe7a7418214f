//! The part of Rust that kernels may use, with every name resolved as far as one item can tell.

mod item;

use std::rc::Rc;

pub use item::*;

use super::origin::Origin;
use crate::diagnostic::Span;
use crate::scalar::Scalar;

/// A function, or a constant: that is a function of no parameters which is called by naming it.
#[derive(Debug)]
pub struct Function {
    pub is_constant: bool,
    /// How it takes `self`, if it does.
    pub receiver: Option<Receiver>,
    /// Whether it has the lifetime that tells it from a function without `#[device]`.
    pub is_marked: bool,
    /// Set by `#[inline(always)]`.
    pub must_inline: bool,
    pub parameters: Vec<(Pattern, Type)>,
    /// The parameters that have `#[specialize]`.
    pub specialized: Vec<usize>,
    pub result: Type,
    pub body: Body,
    pub locals: Vec<Local>,
    pub node_count: usize,
    pub references: Vec<Reference>,
}

/// In the order in which rustc tries them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receiver {
    Value,
    Shared,
    Mutable,
}

/// A name whose meaning depends on types, so that rustc could find another than we do.
#[derive(Debug)]
pub struct Reference {
    /// The name's token.
    pub origin: Origin,
    /// A method call, a path, a literal, or a binding in a pattern that may fail.
    pub node: NodeId,
    pub receiver: Option<NodeId>,
    pub is_binding: bool,
}

#[derive(Debug)]
pub enum Body {
    Code(Expr),
    /// An operation that the compiler lowers itself.
    Intrinsic(String),
    /// A trait's member that each `impl` must give.
    Required,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: String,
    pub is_mutable: bool,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemRef {
    /// An index into [`Unit::items`].
    Own(usize),
    /// An index into [`Unit::imports`].
    Import(usize),
    /// An index into [`Unit::on_demand`].
    OnDemand(usize),
    /// An item of `core` that the compiler's own library defines.
    Std(&'static str),
}

/// A type, or a constant in a type's place: an array's length or a generic argument.
#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub arguments: Vec<Type>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Infer,
    Builtin(Builtin),
    Generic(usize),
    Integer(i128),
    /// A struct, an enum, an alias or a constant. Before a `::`, it may be a trait.
    Item(ItemRef),
    /// An associated type of the one argument, and the trait to look in, if that is known.
    Associated(Rc<(Name, Option<Bound>)>),
}

/// A type constructor that the compiler knows. Each comment lists its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Scalar(Scalar),
    /// Element, lanes.
    Vector,
    /// Element, length.
    Array,
    /// Element.
    Slice,
    /// Target, and then a 1 if it is a `&mut`. That only chooses among `impl`s: rustc checks it.
    Reference,
    /// Fields.
    Tuple,
    /// Parameters, then the result.
    Callable,
    /// Item.
    Iter,
    /// Bound.
    Range {
        is_inclusive: bool,
    },
    /// Element.
    Atomic,
    /// Role (0 left, 1 right, 2 accumulator), element, size.
    Matrix,
    /// A scalar. Stands for the unsigned integer of its width.
    Unsigned,
    /// A scalar. Stands for the signed integer of its width.
    Signed,
    /// A scalar. Stands for the array of its bytes.
    Bytes,
}

/// Numbers an expression or pattern within its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalId(pub usize);

#[derive(Debug)]
pub struct Expr {
    pub id: NodeId,
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Debug)]
pub enum ExprKind {
    Integer(u64, Option<Scalar>),
    /// The digits stay as text until the type is known, so that they are rounded once.
    Float(String, Option<Scalar>),
    Bool(bool),
    Local(LocalId),
    ConstGeneric(usize),
    Path(Path),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Deref(Box<Expr>),
    Borrow {
        is_mutable: bool,
        place: Box<Expr>,
    },
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Assign {
        op: Option<BinaryOp>,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// `_` as the target of an assignment.
    Discard,
    Cast(Box<Expr>, Type),
    /// `?`.
    Try(Box<Expr>),
    Call {
        callee: Box<Expr>,
        arguments: Vec<Expr>,
    },
    Method {
        receiver: Box<Expr>,
        name: Name,
        generics: Vec<Type>,
        arguments: Vec<Expr>,
    },
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        is_inclusive: bool,
    },
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>, Type),
    Struct {
        path: Path,
        fields: Vec<(Name, Expr)>,
        base: Option<Box<Expr>>,
    },
    Block {
        is_labelled: bool,
        statements: Vec<Statement>,
        tail: Option<Box<Expr>>,
    },
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    /// Only in a condition, alone or under `&&`.
    Let(Box<Pattern>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm>),
    /// `while` becomes a loop around an `if`.
    Loop {
        unroll: Unroll,
        body: Box<Expr>,
    },
    For {
        unroll: Unroll,
        pattern: Box<Pattern>,
        iterable: Box<Expr>,
        body: Box<Expr>,
    },
    /// Names the loop or block that it leaves.
    Break(NodeId, Option<Box<Expr>>),
    Continue(NodeId),
    Return(Option<Box<Expr>>),
    Closure(Rc<Closure>),
    /// A macro that asserts or prints.
    ForChecks {
        body: Box<Expr>,
        /// Whether it is in a `const` block.
        is_constant: bool,
    },
    Message(Box<Message>),
}

/// What `println!` prints, or what a failed assertion says.
#[derive(Debug)]
pub struct Message {
    pub outlet: Outlet,
    pub pieces: Vec<Piece>,
    pub arguments: Vec<Expr>,
}

/// Where a message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlet {
    Stdout,
    Stderr,
    /// Into the report of a failed assertion.
    Failure,
}

#[derive(Debug)]
pub enum Piece {
    Text(String),
    /// An argument's index, and what follows the colon in its placeholder.
    Argument(usize, String),
}

#[derive(Debug)]
pub struct Closure {
    pub parameters: Vec<(Pattern, Type)>,
    pub result: Type,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Never,
    Always,
    /// Where the length is a small constant. Only the compiler's own library asks for this.
    IfShort,
}

#[derive(Clone, Debug)]
pub enum Path {
    Item(ItemRef, Vec<Type>),
    /// A method, constant or variant of a type.
    Associated(Type, Name, Vec<Type>),
    /// A member of a trait, as in `<Type as Trait>::name`.
    Qualified(Box<Bound>, Name, Vec<Type>),
    /// `Self` as a constructor.
    Type(Type),
}

#[derive(Debug)]
pub enum Statement {
    Let { pattern: Box<Pattern>, ty: Type, value: Option<Box<Expr>>, otherwise: Option<Box<Expr>> },
    Expr(Expr),
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Pattern {
    pub id: NodeId,
    pub span: Span,
    pub kind: PatternKind,
}

#[derive(Debug)]
pub enum PatternKind {
    Wild,
    Bind {
        local: LocalId,
        by_reference: bool,
        /// Whether it is a `ref mut`.
        lends_mutably: bool,
        inner: Option<Box<Pattern>>,
    },
    /// A literal, a constant or a variant without fields.
    Value(Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        is_inclusive: bool,
    },
    Reference(Box<Pattern>),
    /// Each alternative with its own locals, sorted by name. Code sees those of the last.
    Or(Vec<(Pattern, Vec<LocalId>)>),
    Tuple(Sequence),
    Array(Sequence),
    TupleStruct(Path, Sequence),
    Struct(Path, Vec<(Name, Pattern)>),
}

/// Patterns by position, perhaps with a `..` among them.
#[derive(Debug)]
pub struct Sequence {
    pub patterns: Vec<Pattern>,
    /// How many patterns come before the `..`.
    pub rest: Option<usize>,
    /// The `name` of `name @ ..`.
    pub rest_binding: Option<Box<Pattern>>,
}

impl Sequence {
    /// Pairs each pattern with its position among `count` parts, if they fit.
    pub fn positions(&self, count: usize) -> Option<Vec<(usize, &Pattern)>> {
        let skipped = count.checked_sub(self.patterns.len())?;
        let rest = self.rest.or((skipped == 0).then_some(count))?;
        let position = |index| if index < rest { index } else { index + skipped };
        Some(self.patterns.iter().enumerate().map(|(i, part)| (position(i), part)).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }

    /// The method of the operator's trait.
    pub fn method(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Type {
    pub fn new(kind: TypeKind, arguments: Vec<Type>, span: impl Into<Span>) -> Self {
        Self { kind, arguments, span: span.into() }
    }

    pub fn infer(span: impl Into<Span>) -> Self {
        Self::new(TypeKind::Infer, Vec::new(), span)
    }

    pub fn builtin(builtin: Builtin, arguments: Vec<Type>, span: impl Into<Span>) -> Self {
        Self::new(TypeKind::Builtin(builtin), arguments, span)
    }

    pub fn reference(target: Type, is_mutable: bool, span: impl Into<Span>) -> Self {
        let span = span.into();
        let mark = is_mutable.then(|| Self::new(TypeKind::Integer(1), Vec::new(), span));
        Self::builtin(Builtin::Reference, [target].into_iter().chain(mark).collect(), span)
    }

    pub fn unit(span: impl Into<Span>) -> Self {
        Self::builtin(Builtin::Tuple, Vec::new(), span)
    }

    pub fn scalar(scalar: Scalar, span: impl Into<Span>) -> Self {
        Self::builtin(Builtin::Scalar(scalar), Vec::new(), span)
    }
}

impl Expr {
    /// Whether this condition binds names.
    pub fn has_let(&self) -> bool {
        match &self.kind {
            ExprKind::Let(..) => true,
            ExprKind::And(left, right) => left.has_let() || right.has_let(),
            _ => false,
        }
    }
}
