//! What bounds say, in terms of types.

use super::ty::{Head, Ty};
use super::types::Types;
use crate::diagnostic::{Errors, Result, Span, fail};
use crate::link::ItemId;
use crate::syntax::ast::{Bound, ItemKind, ItemRef, Name, TraitName, Type, TypeKind};

#[derive(Clone)]
pub enum Clause {
    /// A [`Head::Trait`].
    Implements(Ty),
    /// The type has a trait that the compiler knows only by name.
    Marker(Ty, &'static str),
    /// A [`Head::Projection`], and its value.
    Equals(Ty, Ty),
    /// The type has a bound that names something which is not imported. With its trait, if that is.
    Unlinked(Ty, Option<ItemId>, Errors),
}

impl Types<'_> {
    /// The trait of `core` with this name.
    pub fn standard(&self, name: &'static str) -> Result<ItemId> {
        self.program.resolve(ItemId::root(0), ItemRef::Std(name), Span::call_site())
    }

    pub(super) fn trait_of(&self, user: ItemId, bound: &Bound) -> Result<Option<ItemId>> {
        let TraitName::Item(reference) = bound.name else { return Ok(None) };
        let id = self.program.resolve(user, reference, bound.span)?;
        if !self.program.item(id).is_trait() {
            return fail(bound.span, "this is not a trait");
        }
        Ok(Some(id))
    }

    /// The trait with these arguments, and with its defaults for those that are left out.
    pub(super) fn applied(&self, id: ItemId, mut arguments: Vec<Ty>) -> Result<Ty> {
        let ItemKind::Trait(defaults) = &self.program.item(id).kind else { return Ok(Ty::error()) };
        for default in defaults.iter().skip(arguments.len()) {
            let declared = default.as_ref().map(|ty| self.declared(id, ty, &arguments));
            arguments.push(declared.transpose()?.unwrap_or_else(Ty::error));
        }
        Ok(Ty::new(Head::Trait(id), arguments))
    }

    /// The trait that a bound in the code of `user` names, unless that is a marker.
    pub(super) fn trait_type(
        &self,
        user: ItemId,
        bound: &Bound,
        generics: &[Ty],
        fresh: &mut dyn FnMut() -> Ty,
    ) -> Result<Option<Ty>> {
        let Some(id) = self.trait_of(user, bound)? else { return Ok(None) };
        let written = [&bound.subject].into_iter().chain(&bound.arguments);
        let arguments = written.map(|ty| self.resolve(user, ty, generics, fresh));
        self.applied(id, arguments.collect::<Result<_>>()?).map(Some)
    }

    /// What `bounds` say in the code of `user`.
    pub(super) fn clauses(&self, user: ItemId, bounds: &[Bound], generics: &[Ty]) -> Vec<Clause> {
        let mut clauses = Vec::new();
        for bound in bounds {
            // A subject that only the host has says nothing of the device's types.
            let Ok(subject) = self.declared(user, &bound.subject, generics) else { continue };
            if subject.head != Head::Error
                && let Err(errors) = self.add_clauses(user, bound, generics, &mut clauses)
            {
                let id = self.trait_of(user, bound).ok().flatten();
                clauses.push(Clause::Unlinked(subject, id, errors));
            }
        }
        clauses
    }

    fn add_clauses(
        &self,
        user: ItemId,
        bound: &Bound,
        generics: &[Ty],
        clauses: &mut Vec<Clause>,
    ) -> Result<()> {
        if let TraitName::Marker(name) = bound.name {
            clauses.push(Clause::Marker(self.declared(user, &bound.subject, generics)?, name));
        }
        let Some(implemented) = self.trait_type(user, bound, generics, &mut Ty::error)? else {
            return Ok(());
        };
        let binding = |(name, ty): &(Name, Type)| {
            let projection = self.associated(&implemented, name)?;
            Ok(Clause::Equals(projection, self.declared(user, ty, generics)?))
        };
        let bindings = bound.bindings.iter().map(binding).collect::<Result<Vec<_>>>()?;
        clauses.push(Clause::Implements(implemented));
        clauses.extend(bindings);
        Ok(())
    }

    /// What the code of `id` may take for granted.
    pub(super) fn assumptions(&self, id: ItemId, generics: &[Ty]) -> Vec<Clause> {
        self.with_supertraits(self.clauses(id, &self.program.item(id).bounds, generics))
    }

    /// What an associated type's declaration promises of it.
    pub(super) fn promises(&self, ty: &Ty) -> Vec<Clause> {
        let Head::Projection(id) = ty.head else { return Vec::new() };
        let ItemKind::AssociatedType(bounds) = &self.program.item(id).kind else {
            return Vec::new();
        };
        self.with_supertraits(self.clauses(id, bounds, &ty.arguments))
    }

    fn with_supertraits(&self, mut clauses: Vec<Clause>) -> Vec<Clause> {
        // rustc refuses a cycle, but this may run first.
        for next in 0..crate::limits::TYPE_PARTS {
            let Some(clause) = clauses.get(next) else { break };
            let Clause::Implements(Ty { head: Head::Trait(id), arguments }) = clause.clone() else {
                continue;
            };
            let supertraits = Vec::from_iter(self.supertraits(id).cloned());
            clauses.extend(self.clauses(id, &supertraits, &arguments));
        }
        clauses
    }

    fn supertraits(&self, id: ItemId) -> impl Iterator<Item = &Bound> {
        let is_of_self = |bound: &&Bound| matches!(bound.subject.kind, TypeKind::Generic(0));
        self.program.item(id).bounds.iter().filter(is_of_self)
    }

    /// Whether the trait or one of its supertraits has a member `name`.
    pub(super) fn inherits(&self, id: ItemId, name: &str) -> bool {
        let (mut traits, mut next) = (vec![id], 0);
        while let Some(&id) = traits.get(next) {
            for supertrait in self.supertraits(id).filter_map(|it| self.trait_of(id, it).ok()?) {
                traits.extend((!traits.contains(&supertrait)).then_some(supertrait));
            }
            next += 1;
        }
        traits.into_iter().any(|id| self.program.member(id, name).is_some())
    }

    /// The associated type `name` of a trait, or of one of its supertraits.
    fn associated(&self, implemented: &Ty, name: &Name) -> Result<Ty> {
        let Head::Trait(id) = implemented.head else { return Ok(Ty::error()) };
        if let Some(member) = self.program.member(id, &name.text) {
            if let ItemKind::Host(errors) = &self.program.item(member).kind {
                return Err(errors.clone());
            }
            return Ok(Ty::new(Head::Projection(member), implemented.arguments.clone()));
        }
        self.deeper(name.span, || {
            self.associated_in(id, self.supertraits(id), name, &implemented.arguments)
        })
    }

    /// The same in one of `bounds`. The others stay unresolved, since they may name this type.
    fn associated_in<'b>(
        &self,
        user: ItemId,
        bounds: impl Iterator<Item = &'b Bound>,
        name: &Name,
        generics: &[Ty],
    ) -> Result<Ty> {
        let mut unlinked = Errors::default();
        for bound in bounds {
            let id = unlinked.keep(self.trait_of(user, bound)).flatten();
            if id.is_some_and(|id| self.inherits(id, &name.text))
                && let Some(implemented) = self.trait_type(user, bound, generics, &mut Ty::error)?
            {
                return self.associated(&implemented, name);
            }
        }
        unlinked.or(())?;
        let name = (&name.text, name.span);
        fail(
            name.1,
            format!(
                "no trait bound here that is available in device code has an associated type `{}`",
                name.0
            ),
        )
    }

    /// What `ty`, a [`TypeKind::Associated`], stands for.
    pub(super) fn projection(
        &self,
        user: ItemId,
        ty: &Type,
        (name, within): &(Name, Option<Bound>),
        generics: &[Ty],
        fresh: &mut dyn FnMut() -> Ty,
    ) -> Result<Ty> {
        if let Some(bound) = within
            && self.trait_of(user, bound)?.is_some_and(|id| self.inherits(id, &name.text))
            && let Some(implemented) = self.trait_type(user, bound, generics, fresh)?
        {
            return self.associated(&implemented, name);
        }
        let is_about_it = |bound: &&Bound| match (&bound.subject.kind, &ty.arguments[0].kind) {
            (TypeKind::Generic(a), TypeKind::Generic(b)) => a == b,
            _ => false,
        };
        self.associated_in(
            user,
            self.program.item(user).bounds.iter().filter(is_about_it),
            name,
            generics,
        )
    }
}
