//! What paths and methods name, and the types of calls.

use super::checker::Checker;
use super::ty::{Head, Ty};
use super::{Instance, Meaning};
use crate::diagnostic::{Diagnostic, Span};
use crate::stdlib;
use crate::syntax::ast::{Builtin, Expr, ExprKind, ItemKind, Name, NodeId, Path, Type, TypeKind};

impl Checker<'_, '_> {
    /// The type of a path used as a value.
    pub fn path(&mut self, node: NodeId, span: Span, path: &Path) -> Ty {
        let found = match path {
            Path::Item(reference, generics) => {
                let item = self.types.program.resolve(self.item, *reference, span);
                let Some(item) = self.errors.keep(item) else { return Ty::error() };
                let is_function = self.types.program.item(item).function().is_some();
                let instance = is_function.then(|| self.types.instantiate(&mut self.unifier, item));
                instance
                    .and_then(|instance| self.errors.keep(instance))
                    .map(|found| (found, generics))
            }
            Path::Associated(owner, name, generics) if let Some(bound) = self.as_trait(owner) => {
                let Some(member) = self.qualified(&bound, name) else { return Ty::error() };
                Some((member, generics))
            }
            Path::Qualified(bound, name, generics) => {
                let Some(member) = self.qualified(bound, name) else { return Ty::error() };
                Some((member, generics))
            }
            Path::Associated(owner, name, generics) => {
                let owner = self.ty(owner);
                if self.variant(&owner, &name.text).is_some() {
                    None
                } else {
                    self.inference.owners.insert(node, owner.clone());
                    let Some(member) = self.associated_item(&owner, name) else {
                        return Ty::error();
                    };
                    Some((member, generics))
                }
            }
            Path::Type(_) => None,
        };
        let Some((instance, generics)) = found else {
            let (ty, fields) = self.constructor(node, span, path);
            let fields: Vec<_> = fields.into_iter().map(|(_, field)| field).collect();
            return if fields.is_empty() { ty } else { Ty::callable(fields, ty) };
        };
        let (parameters, result) = self.signature(&instance, generics, span);
        let is_constant =
            self.types.function(instance.item).is_ok_and(|function| function.is_constant);
        self.inference.meanings.insert(node, Meaning::Function(instance));
        if is_constant { result } else { Ty::callable(parameters, result) }
    }

    /// The type that a struct's or a variant's path builds, and the fields that it takes.
    pub fn constructor(
        &mut self,
        node: NodeId,
        span: Span,
        path: &Path,
    ) -> (Ty, Vec<(String, Ty)>) {
        let ty = match path {
            Path::Item(item, generics) => {
                self.ty(&Type::new(TypeKind::Item(*item), generics.clone(), span))
            }
            Path::Associated(ty, ..) | Path::Type(ty) => self.ty(ty),
            Path::Qualified(..) => self.leave_to_rustc(span, "a trait has no constructors"),
        };
        let mut fields = self.fields(&ty);
        let mut index = 0;
        if let Path::Associated(_, name, _) = path {
            let Some((variant, range)) = self.variant(&ty, &name.text) else {
                return (
                    self.leave_to_rustc(
                        name.span,
                        "there is no such variant: for an associated type, name the struct itself",
                    ),
                    Vec::new(),
                );
            };
            (index, fields) = (variant, fields.get(range).unwrap_or_default().to_vec());
        }
        self.inference.meanings.insert(node, Meaning::Variant(index));
        (ty, fields)
    }

    fn variant(&mut self, ty: &Ty, name: &str) -> Option<(usize, std::ops::Range<usize>)> {
        let Head::Data(id) = self.shallow(ty).head else { return None };
        let shape = self.errors.keep(self.types.shape(id)).filter(|shape| shape.is_enum)?;
        let index = shape.variants.iter().position(|variant| variant.name == name)?;
        Some((index, shape.variants[index].fields.clone()))
    }

    /// The signature of `instance`, once the generic arguments that the user wrote are applied.
    pub fn signature(
        &mut self,
        instance: &Instance,
        written: &[Type],
        span: Span,
    ) -> (Vec<Ty>, Ty) {
        let item = self.types.program.item(instance.item);
        if let ItemKind::Host(reasons) = &item.kind {
            self.errors.push(Diagnostic::new(span, item.host_message()).because(reasons));
            return (Vec::new(), Ty::error());
        }
        let own =
            instance.generics.iter().skip(item.owner.as_ref().map_or(0, |it| it.generic_count));
        for (argument, generic) in written.iter().zip(own) {
            let ty = self.ty(argument);
            self.unify(argument.span, &ty, generic);
        }
        for clause in self.types.clauses(instance.item, &item.bounds, &instance.generics) {
            self.require(&clause, span);
        }
        let signature = self.errors.keep(self.types.signature(instance));
        let (parameters, result) = signature.unwrap_or((Vec::new(), Ty::error()));
        (parameters.iter().map(|ty| self.normalize(ty)).collect(), self.normalize(&result))
    }

    pub fn call(&mut self, callee: &Expr, arguments: &[Expr], hint: Option<&Ty>) -> Ty {
        let ty = self.expr(callee, None);
        let ty = self.known(&ty, callee.span);
        let Some((parameters, result)) = ty.signature() else {
            self.skip(arguments);
            return self.leave_to_rustc(callee.span, "this is not a function");
        };
        // `from_fn(|i| ..)` and its like learn a closure's types from what the caller wants.
        if let Some(hint) = hint.filter(|hint| self.shallow(hint).is(Builtin::Array)) {
            self.unifier.unify(result, hint);
        }
        self.arguments(callee.span, parameters, arguments);
        result.clone()
    }

    /// Looks for independent mistakes in the arguments of a call that is itself wrong.
    fn skip(&mut self, arguments: &[Expr]) {
        for argument in arguments {
            self.expr(argument, None);
        }
    }

    fn arguments(&mut self, span: Span, parameters: &[Ty], arguments: &[Expr]) {
        if parameters.len() != arguments.len() {
            self.leave_to_rustc(span, format!("this takes {} arguments", parameters.len()));
        }
        // As in rustc, closures come last, so that the other arguments can fix their parameters.
        for closures in [false, true] {
            if closures && arguments.iter().any(|it| matches!(it.kind, ExprKind::Closure(_))) {
                self.solve_goals();
            }
            for (argument, parameter) in arguments.iter().zip(parameters) {
                if matches!(argument.kind, ExprKind::Closure(_)) == closures {
                    self.expect(argument, parameter);
                }
            }
        }
    }

    pub fn method_call(
        &mut self,
        node: NodeId,
        receiver: &Expr,
        name: &Name,
        generics: &[Type],
        arguments: &[Expr],
    ) -> Ty {
        let found = self.expr(receiver, None);
        let owner = self.known(&found, name.span);
        let Some(meaning) = self.method(node, receiver, &found, name) else {
            self.skip(arguments);
            return Ty::error();
        };
        let (Meaning::Function(instance) | Meaning::Lanewise(instance)) = &meaning else {
            return Ty::error();
        };
        if self.advances_in_place(receiver, &found, &owner, name) {
            self.refuse_to_advance(name.span);
        }
        let (mut parameters, mut result) = self.signature(instance, generics, name.span);
        if result.head == Head::Error && parameters.is_empty() {
            self.skip(arguments);
            return result;
        }
        if parameters.first().is_some_and(|taken| self.shallow(taken).is_mutable_reference()) {
            self.use_mutably(receiver);
        }
        if let Meaning::Lanewise(_) = meaning {
            let widen = |lane: &Ty| Ty::builtin(Builtin::Vector, [lane.clone(), owner.argument(1)]);
            (parameters, result) = (parameters.iter().map(widen).collect(), widen(&result));
        }
        self.arguments(name.span, parameters.get(1..).unwrap_or_default(), arguments);
        self.inference.meanings.insert(node, meaning);
        result
    }

    fn advances_in_place(&self, receiver: &Expr, found: &Ty, owner: &Ty, name: &Name) -> bool {
        use ExprKind::{Deref, Field, Index, Local};
        let is_kept = matches!(receiver.kind, Local(_) | Field(..) | Index(..) | Deref(_));
        let takes_some = stdlib::numeric::advances_iterator(&name.text);
        let is_lent = self.shallow(found).is(Builtin::Reference);
        match owner.kind() {
            _ if self.types.program.is_builtin(self.item) => false,
            Some(Builtin::Iter) if is_lent => name.text != "len",
            // A lent range is refused when it becomes an iterator.
            Some(Builtin::Iter | Builtin::Range { .. }) => !is_lent && is_kept && takes_some,
            _ => false,
        }
    }
}
