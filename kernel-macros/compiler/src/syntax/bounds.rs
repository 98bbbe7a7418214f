//! Generic parameters, and their bounds.

use std::mem;

use syn::punctuated::Punctuated;

use super::ast::*;
use super::parser::{Namespace, Parser, name, text};
use super::path::{is_std, names};
use crate::diagnostic::Span;
use crate::stdlib::StandardTrait;

pub type Bounds = Punctuated<syn::TypeParamBound, syn::Token![+]>;

/// Traits that carry no `#[device]`, and so are never imported.
#[rustfmt::skip]
const MARKERS: &[&str] = &[
    "Number", "Float", "FloatMath", "Element", "Storable", "DeviceValue",
    "Copy", "Eq", "Sized", "Send", "Sync", "Unpin", "Any", "Hash", "Debug", "Display", "Error",
    "ToString", "FromStr", "Drop", "Deref", "DerefMut", "AsRef", "AsMut", "Borrow", "Fn", "FnMut",
    "FnOnce", "Iterator", "IntoIterator", "FromIterator", "ExactSizeIterator",
    "DoubleEndedIterator", "Extend", "Sum", "Product",
    "Pod", "Zeroable", "NoUninit", "Serialize", "Deserialize",
];

/// The name of a trait that is known to stay on the host.
pub fn marker(path: &syn::Path) -> Option<&'static str> {
    let names = names(path);
    let last = names.last().filter(|last| StandardTrait::named(last).is_none())?;
    let is_standard = is_std(&names[0]) || names[0] == "fmt";
    MARKERS.iter().copied().find(|marker| marker == last).or(is_standard.then_some(""))
}

impl Parser {
    /// Brings generic parameters into scope. Their bounds may name what stays on the host.
    pub fn generics(&mut self, generics: &syn::Generics) {
        self.refuse_defaults(generics);
        let first = self.parameters(generics);
        self.deferring(|parser| parser.where_clauses(generics, first));
    }

    fn refuse_defaults(&mut self, generics: &syn::Generics) {
        if let Some(defaulted) = generics.params.iter().find(|parameter| match parameter {
            syn::GenericParam::Type(parameter) => parameter.default.is_some(),
            syn::GenericParam::Const(parameter) => parameter.default.is_some(),
            syn::GenericParam::Lifetime(_) => false,
        }) {
            let message = "in device code, only a trait's generic parameters can have defaults: \
                           use a type alias";
            self.errors.add(Span::of(defaulted), message);
        }
    }

    /// Gives the index of the first.
    pub fn parameters(&mut self, generics: &syn::Generics) -> usize {
        let first = self.context.generics.len();
        self.context.depth = self.item_scopes.len();
        for parameter in &generics.params {
            let (ident, kind) = match parameter {
                syn::GenericParam::Lifetime(_) => continue,
                syn::GenericParam::Type(parameter) => (&parameter.ident, GenericKind::Type),
                syn::GenericParam::Const(parameter) => match self.ty(&parameter.ty).kind {
                    TypeKind::Builtin(Builtin::Scalar(scalar)) if !scalar.is_float() => {
                        (&parameter.ident, GenericKind::Const(scalar))
                    }
                    _ => {
                        let message = "a const parameter must be an integer or a `bool`";
                        self.errors.add(Span::of(&parameter.ty), message);
                        continue;
                    }
                },
            };
            self.context.generics.push(Generic { name: text(ident), kind });
        }
        first
    }

    pub fn deferring<T>(&mut self, convert: impl FnOnce(&mut Self) -> T) -> T {
        self.with_deferral(true, convert)
    }

    fn with_deferral<T>(&mut self, defers: bool, convert: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.defers_imports, defers);
        let result = convert(self);
        self.defers_imports = outer;
        result
    }

    /// Keeps the bounds of the parameters from `first` on, and those after `where`.
    pub fn where_clauses(&mut self, generics: &syn::Generics, first: usize) {
        for parameter in generics.type_params() {
            let Some(index) = self.find_generic(&text(&parameter.ident)) else { continue };
            let subject = Type::new(TypeKind::Generic(index), Vec::new(), parameter.ident.span());
            self.constrain(&subject, &parameter.bounds, first);
        }
        for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            let syn::WherePredicate::Type(predicate) = predicate else { continue };
            let subject = self.type_in_bound(&predicate.bounded_ty);
            self.constrain(&subject, &predicate.bounds, first);
        }
    }

    pub fn constrain(&mut self, subject: &Type, bounds: &Bounds, first: usize) {
        if let TypeKind::Generic(index) = subject.kind
            && index >= first
            && let Some(signature) = self.with_deferral(false, |p| p.callable_bound(bounds))
        {
            self.context.generics[index].kind = GenericKind::Callable(signature);
        }
        let bounds = self.bounds(subject, bounds);
        self.context.bounds.extend(bounds);
    }

    pub fn bounds(&mut self, subject: &Type, bounds: &Bounds) -> Vec<Bound> {
        let traits = bounds.iter().filter_map(|bound| match bound {
            syn::TypeParamBound::Trait(written) => {
                let bound = self.bound(subject.clone(), &written.path);
                let name = written.maybe.map_or(bound.name, |_| TraitName::Marker(MAYBE_SIZED));
                Some(Bound { name, ..bound })
            }
            _ => None,
        });
        traits.collect()
    }

    pub fn bound(&mut self, subject: Type, path: &syn::Path) -> Bound {
        let (name_of_trait, span) = (self.trait_name(path), Span::of(path));
        let mut bound =
            Bound { subject, name: name_of_trait, arguments: vec![], bindings: vec![], span };
        let (TraitName::Item(_), Some(syn::PathArguments::AngleBracketed(list))) =
            (bound.name, path.segments.last().map(|last| &last.arguments))
        else {
            return bound;
        };
        for argument in &list.args {
            match argument {
                syn::GenericArgument::Type(ty) => bound.arguments.push(self.type_in_bound(ty)),
                syn::GenericArgument::Const(value) => bound.arguments.push(
                    self.with_deferral(false, |p| p.const_argument(Type::infer(span), value)),
                ),
                syn::GenericArgument::AssocType(binding) => {
                    bound.bindings.push((name(&binding.ident), self.type_in_bound(&binding.ty)));
                }
                syn::GenericArgument::Constraint(inner) => {
                    let subject = Type::associated(bound.clone(), name(&inner.ident));
                    self.constrain(&subject, &inner.bounds, 0);
                }
                _ => {}
            }
        }
        bound
    }

    fn trait_name(&mut self, path: &syn::Path) -> TraitName {
        if let Some(own) = self.own_item_in(&[Namespace::Types], path) {
            return TraitName::Item(own);
        }
        let standard = names(path).last().and_then(|last| StandardTrait::named(last));
        match (standard, marker(path)) {
            (Some(standard), _) => TraitName::Item(ItemRef::Std(standard.name)),
            (_, Some(marker)) => TraitName::Marker(marker),
            _ => TraitName::Item(self.import(path)),
        }
    }

    /// Where a bound may be the host's, a type that no device has becomes `_`.
    fn type_in_bound(&mut self, ty: &syn::Type) -> Type {
        if !self.defers_imports {
            return self.ty(ty);
        }
        self.attempt(|parser| parser.ty(ty)).unwrap_or_else(|_| Type::infer(Span::of(ty)))
    }

    /// The generic parameter that `impl Trait` stands for.
    pub fn anonymous_parameter(&mut self, bounds: &Bounds, span: Span) -> Type {
        let ty = Type::new(TypeKind::Generic(self.context.generics.len()), Vec::new(), span);
        self.context.generics.push(Generic { name: String::new(), kind: GenericKind::Type });
        let bounds = self.deferring(|parser| parser.bounds(&ty, bounds));
        self.context.bounds.extend(bounds);
        ty
    }
}

impl Type {
    /// The type `name` of a bound's subject.
    pub fn associated(bound: Bound, name: Name) -> Self {
        let (subject, span) = (bound.subject.clone(), name.span);
        Self::new(TypeKind::Associated((name, Some(bound)).into()), vec![subject], span)
    }
}
