//! The traits that a type has with no `impl`: from the language, or from a `#[derive]`.
//!
//! Only a user's own type can lack one of these and have another `impl` for that reason. So the
//! answers for those are exact, and those for the built-in types need only be close.

use super::clause::Clause;
use super::solver::Solver;
use super::ty::{Head, Ty};
use super::unify::Sort;
use crate::limits::DEFINITION_NESTING;
use crate::scalar::Scalar;
use crate::stdlib::StandardTrait;
use crate::syntax::ast::{Builtin, GenericKind, MAYBE_SIZED};

/// The traits that a marker has as supertraits, beside the operators'.
pub fn implies(marker: &str, name: &str) -> bool {
    let supertraits: &[&str] = match marker {
        "Float" => &["Number", "Element", "Neg"],
        "Number" => &["Copy", "Debug", "Default", "PartialOrd", "PartialEq", "DeviceValue"],
        "Element" => &["Copy", "Storable"],
        "Storable" => &["DeviceValue"],
        "Copy" => &["Clone"],
        "Eq" => &["PartialEq"],
        _ => &[],
    };
    marker == name || supertraits.iter().any(|supertrait| implies(supertrait, name))
}

impl Solver<'_, '_> {
    fn standard(&self, wanted: &Ty) -> Option<&'static StandardTrait> {
        let (program, Head::Trait(id)) = (self.types.program, wanted.head) else { return None };
        StandardTrait::named(&program.item(id).name).filter(|_| program.is_std(id))
    }

    /// Whether a bound of `ty` is a marker that gives it the trait `name`.
    pub fn is_marked(&self, ty: &Ty, name: &str) -> bool {
        let ty = self.unifier.resolve(ty).unwrap_or_else(Ty::error);
        self.assumed_of(&ty).iter().any(|clause| {
            matches!(clause, Clause::Marker(of, marker) if *of == ty && implies(marker, name))
        })
    }

    /// A number, a vector or a `bool`, as far as is known.
    fn is_operand(&self, ty: &Ty) -> bool {
        let ty = self.unifier.peel(ty);
        match ty.head {
            Head::Builtin(Builtin::Scalar(_) | Builtin::Vector) | Head::Variable(_) => true,
            _ => ty.is_abstract() && self.is_marked(&ty, "Number"),
        }
    }

    pub fn has_builtin_impl(&self, wanted: &Ty) -> bool {
        let Some(standard) = self.standard(wanted) else { return false };
        let subject = self.unifier.shallow(&wanted.argument(0));
        match standard.name {
            _ if standard.symbol.is_some() => wanted.arguments.iter().all(|ty| self.is_operand(ty)),
            name if subject.is_abstract() => self.is_marked(&subject, name),
            "Clone" | "Default" | "PartialEq" | "PartialOrd" | "Ord" => {
                self.is_derived(&subject, standard.name)
            }
            _ => false,
        }
    }

    /// Whether `ty` has the trait if its type arguments do.
    fn is_derived(&self, ty: &Ty, name: &str) -> bool {
        let (program, is_total) = (self.types.program, matches!(name, "Eq" | "Ord" | "Hash"));
        match ty.head {
            Head::Data(id) if program.is_std(id) => true,
            Head::Data(id) => program.item(id).data().is_some_and(|data| data.derives(name)),
            Head::Variable(_) => !is_total || self.unifier.sort(ty) != Some(Sort::Float),
            Head::Builtin(Builtin::Scalar(scalar)) => !is_total || !scalar.is_float(),
            Head::Builtin(Builtin::Vector | Builtin::Range { .. }) => !name.ends_with("Ord"),
            Head::Builtin(Builtin::Array | Builtin::Tuple) => true,
            _ if ty.is_mutable_reference() => !matches!(name, "Default" | "Clone" | "Copy"),
            Head::Builtin(Builtin::Reference) => name != "Default",
            Head::Builtin(Builtin::Callable | Builtin::Matrix) => matches!(name, "Clone" | "Copy"),
            _ => false,
        }
    }

    /// The type arguments that must have the trait `name` too.
    fn parts(&self, ty: &Ty, name: &str) -> Vec<Ty> {
        let program = self.types.program;
        let is_type = |&(index, _): &(usize, &Ty)| match ty.head {
            Head::Data(id)
                if program.is_std(id)
                    && (name == "Default" || program.item(id).name == "PhantomData") =>
            {
                false
            }
            Head::Data(id) => {
                !matches!(program.item(id).generics[index].kind, GenericKind::Const(_))
            }
            Head::Builtin(Builtin::Reference) => index == 0 && !matches!(name, "Clone" | "Copy"),
            Head::Builtin(Builtin::Array | Builtin::Vector | Builtin::Range { .. }) => index == 0,
            head => head == Head::Builtin(Builtin::Tuple),
        };
        ty.arguments.iter().enumerate().filter(is_type).map(|(_, part)| part.clone()).collect()
    }

    pub fn confirm_builtin_impl(&mut self, wanted: &Ty) -> bool {
        let Some(standard) = self.standard(wanted) else { return false };
        let subject = self.unifier.shallow(&wanted.argument(0));
        let other = wanted.arguments.get(1);
        let Some(symbol) = standard.symbol else {
            let has_it = |part: Ty| {
                Clause::Implements(Ty::new(wanted.head, vec![part; wanted.arguments.len()]))
            };
            let mut parts = self.parts(&subject, standard.name).into_iter().map(has_it);
            return other.is_none_or(|other| self.unifier.unify(&subject, other))
                && parts.all(|part| self.prove(&part));
        };
        let Some(other) = other else { return true };
        if self.unifier.is_unknown(&self.unifier.peel(other)) {
            self.deferred.push(Clause::Implements(wanted.clone()));
            return true;
        }
        self.unifier.arithmetic(matches!(&symbol[..1], "<" | ">"), &subject, other).is_some()
    }

    /// The `Output` of an operator on numbers and vectors, once its operands are known.
    pub fn builtin_output(&mut self, wanted: &Ty) -> Option<Ty> {
        let operands = Vec::from_iter(wanted.arguments.iter().map(|ty| self.unifier.peel(ty)));
        let output = operands.iter().find(|ty| ty.is(Builtin::Vector)).unwrap_or(&operands[0]);
        operands.iter().all(|ty| !self.unifier.is_unknown(ty)).then(|| output.clone())
    }

    /// Whether a buffer can hold the type, and with `is_plain`, whatever bytes it has.
    fn is_stored(&self, ty: &Ty, is_plain: bool, depth: usize) -> bool {
        let (ty, program) = (self.unifier.shallow(ty), self.types.program);
        let holds =
            |part: &Ty| depth < DEFINITION_NESTING && self.is_stored(part, is_plain, depth + 1);
        match ty.head {
            Head::Builtin(Builtin::Scalar(Scalar::Usize | Scalar::Isize)) => false,
            Head::Builtin(Builtin::Scalar(Scalar::Bool) | Builtin::Atomic) => !is_plain,
            Head::Builtin(Builtin::Array | Builtin::Vector) => holds(&ty.argument(0)),
            Head::Data(id) if let Some(data) = program.item(id).data() => {
                let fields = self.types.fields(&ty).unwrap_or_default();
                let is_pod = !data.is_enum && ty.arguments.is_empty() && data.derives("Copy");
                (data.is_repr_c || data.repr.is_some())
                    && (is_pod || !is_plain)
                    && fields.iter().all(|(_, field)| holds(field))
            }
            head => {
                !matches!(head, Head::Builtin(builtin) if !matches!(builtin, Builtin::Scalar(_)))
            }
        }
    }

    /// `None` while the type is not known.
    pub fn has_marker(&mut self, ty: &Ty, name: &'static str) -> Option<bool> {
        let ty = self.unifier.shallow(ty);
        let (sort, scalar) = (self.unifier.sort(&ty), ty.as_scalar());
        Some(match name {
            _ if sort == Some(Sort::Any) => return None,
            // No `impl` depends on the rest, and rustc checks them.
            _ if ty.is_abstract() => {
                !matches!(name, "Number" | "Float")
                    || self.is_marked(&ty, name)
                    || self.has_unlinked_bounds(&ty)
            }
            "Number" => sort.is_some() || scalar.is_some_and(|scalar| scalar != Scalar::Bool),
            "Float" => sort == Some(Sort::Float) || scalar.is_some_and(Scalar::is_float),
            "Sized" => !ty.is(Builtin::Slice),
            "Element" | "Pod" | "Storable" => self.is_stored(&ty, name != "Storable", 0),
            "DeviceValue" => {
                !ty.contains(&|part| part.is(Builtin::Reference) || part.is(Builtin::Slice))
            }
            "Send" | "Sync" | "Unpin" | "Any" | MAYBE_SIZED => true,
            "Fn" | "FnMut" | "FnOnce" => self.unifier.peel(&ty).is(Builtin::Callable),
            "Copy" | "Eq" | "Hash" | "Debug" => {
                let mut parts = self.parts(&ty, name).into_iter();
                self.is_derived(&ty, name) && parts.all(|it| self.prove(&Clause::Marker(it, name)))
            }
            _ => !matches!(ty.head, Head::Data(_)),
        })
    }
}
