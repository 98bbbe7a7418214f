//! Types, as inference and lowering see them.

use std::rc::Rc;

use crate::link::ItemId;
use crate::scalar::Scalar;
use crate::syntax::ast::Builtin;

/// A constructor and its arguments. One shape for all types keeps unification to a few lines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub head: Head,
    pub arguments: Rc<[Ty]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Builtin(Builtin),
    /// A struct or an enum.
    Data(ItemId),
    /// A trait, whose first argument is the type that has it. No value has this type.
    Trait(ItemId),
    /// A trait's associated type, with the trait's arguments. Lowering replaces them all.
    Projection(ItemId),
    /// The value of a const generic, or an array's length.
    Const(i128),
    /// A generic parameter of the function being inferred. Lowering substitutes them all.
    Generic(usize),
    /// Not yet known. None is left once inference has succeeded.
    Variable(usize),
    Never,
    /// Stands in after an error, and agrees with everything.
    Error,
}

impl Ty {
    pub fn new(head: Head, arguments: impl Into<Rc<[Ty]>>) -> Self {
        let arguments = arguments.into();
        match (head, arguments.first().and_then(Ty::as_scalar)) {
            (Head::Builtin(Builtin::Unsigned), Some(scalar)) => scalar.unsigned().into(),
            (Head::Builtin(Builtin::Signed), Some(scalar)) => scalar.signed().into(),
            (Head::Builtin(Builtin::Bytes), Some(scalar)) => {
                let length = Head::Const((scalar.bits() / 8).into());
                Self::builtin(Builtin::Array, [Scalar::U8.into(), length.into()])
            }
            _ => Self { head, arguments },
        }
    }

    pub fn builtin(builtin: Builtin, arguments: impl Into<Rc<[Ty]>>) -> Self {
        Self::new(Head::Builtin(builtin), arguments)
    }

    pub fn unit() -> Self {
        Self::builtin(Builtin::Tuple, [])
    }

    pub fn error() -> Self {
        Head::Error.into()
    }

    pub fn reference(target: Ty) -> Self {
        Self::builtin(Builtin::Reference, [target])
    }

    pub fn borrowed(target: Ty, is_mutable: bool) -> Self {
        let mark = is_mutable.then(|| Head::Const(1).into());
        Self::builtin(Builtin::Reference, Vec::from_iter([target].into_iter().chain(mark)))
    }

    pub fn is_mutable_reference(&self) -> bool {
        self.is(Builtin::Reference) && self.arguments.len() > 1
    }

    pub fn callable(mut parameters: Vec<Ty>, result: Ty) -> Self {
        parameters.push(result);
        Self::builtin(Builtin::Callable, parameters)
    }

    pub fn kind(&self) -> Option<Builtin> {
        match self.head {
            Head::Builtin(builtin) => Some(builtin),
            _ => None,
        }
    }

    pub fn is(&self, builtin: Builtin) -> bool {
        self.head == Head::Builtin(builtin)
    }

    pub fn as_scalar(&self) -> Option<Scalar> {
        match self.head {
            Head::Builtin(Builtin::Scalar(scalar)) => Some(scalar),
            _ => None,
        }
    }

    pub fn as_const(&self) -> Option<i128> {
        match self.head {
            Head::Const(value) => Some(value),
            _ => None,
        }
    }

    /// The argument at `index`. Code that rustc refuses may have too few, which gives an error type.
    pub fn argument(&self, index: usize) -> Ty {
        self.arguments.get(index).cloned().unwrap_or_else(Ty::error)
    }

    /// The length of an array, or the lanes of a vector.
    pub fn length(&self) -> Option<u64> {
        let is_sequence = self.is(Builtin::Array) || self.is(Builtin::Vector);
        self.arguments.get(1).filter(|_| is_sequence)?.as_const()?.try_into().ok()
    }

    /// The parameters and the result of a callable.
    pub fn signature(&self) -> Option<(&[Ty], &Ty)> {
        let (result, parameters) = self.arguments.split_last()?;
        self.is(Builtin::Callable).then_some((parameters, result))
    }

    pub fn contains(&self, test: &impl Fn(&Ty) -> bool) -> bool {
        test(self) || self.arguments.iter().any(|argument| argument.contains(test))
    }

    /// Whether only its bounds say what it can do.
    pub fn is_abstract(&self) -> bool {
        matches!(self.head, Head::Generic(_) | Head::Projection(_))
    }

    /// The type behind any references, and their number.
    pub fn peeled(&self) -> (Ty, usize) {
        let (mut ty, mut layers) = (self.clone(), 0);
        while ty.is(Builtin::Reference) {
            (ty, layers) = (ty.argument(0), layers + 1);
        }
        (ty, layers)
    }

    pub fn part_count(&self) -> usize {
        1 + self.arguments.iter().map(Ty::part_count).sum::<usize>()
    }

    pub fn substitute(&self, generics: &[Ty]) -> Ty {
        match self.head {
            Head::Generic(index) => generics.get(index).cloned().unwrap_or_else(Ty::error),
            _ if self.arguments.is_empty() => self.clone(),
            head => {
                let arguments = self.arguments.iter().map(|argument| argument.substitute(generics));
                Ty::new(head, arguments.collect::<Rc<[Ty]>>())
            }
        }
    }
}

impl From<Head> for Ty {
    fn from(head: Head) -> Self {
        Self { head, arguments: Rc::default() }
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Self {
        Head::Builtin(Builtin::Scalar(scalar)).into()
    }
}
