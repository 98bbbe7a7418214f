//! Finds the `impl` that gives a type a trait.
//!
//! Rust lets no two `impl`s overlap. So one whose bounds are proved here is the one that rustc takes,
//! whatever other `impl`s the host has.

use super::clause::Clause;
use super::inference::Instance;
use super::ty::{Head, Ty};
use super::types::Types;
use super::unify::{Sort, Unifier};
use crate::diagnostic::Errors;
use crate::limits;
use crate::link::ItemId;
use crate::syntax::ast::{Builtin, ItemKind, MAYBE_SIZED};

pub struct Solver<'s, 'p> {
    pub types: &'s Types<'p>,
    pub unifier: &'s mut Unifier,
    pub assumptions: &'s [Clause],
    /// What cannot be decided until more types are known.
    pub deferred: Vec<Clause>,
    pub errors: Errors,
    depth: usize,
    /// Bounds the search, which a type that keeps growing would never end.
    steps: usize,
}

/// Where a type's trait comes from.
#[derive(Clone)]
pub enum Source {
    /// A bound, as a [`Head::Trait`].
    Assumed(Ty),
    Impl(Instance),
    /// The language itself, or a `#[derive]`.
    Builtin,
}

pub enum Selection {
    Found(Source),
    Ambiguous,
    None,
}

impl<'s, 'p> Solver<'s, 'p> {
    pub fn new(types: &'s Types<'p>, unifier: &'s mut Unifier, assumptions: &'s [Clause]) -> Self {
        let (deferred, errors) = Default::default();
        Self { types, unifier, assumptions, deferred, errors, depth: 0, steps: 0 }
    }

    /// Whether the clause may hold. It learns what it can of the types, and defers the rest.
    pub fn prove(&mut self, clause: &Clause) -> bool {
        let holds = match clause {
            Clause::Implements(wanted) => {
                let wanted = self.normalize(wanted);
                match self.select(&wanted) {
                    Selection::Found(_) => Some(true),
                    Selection::Ambiguous => None,
                    Selection::None => Some(self.has_unlinked_bounds(&wanted.argument(0))),
                }
            }
            Clause::Marker(ty, name) => {
                let ty = self.normalize(ty);
                self.has_marker(&ty, name)
            }
            Clause::Equals(projection, value) => self.project(projection).map(|found| {
                let value = self.normalize(value);
                self.unifier.unify(&found, &value)
            }),
            Clause::Unlinked(..) => Some(true),
        };
        holds.unwrap_or_else(|| {
            self.deferred.push(clause.clone());
            true
        })
    }

    /// Goes over what was deferred, for as long as that teaches anything. Gives what does not hold.
    pub fn settle(&mut self) -> Vec<Clause> {
        let mut failed = Vec::new();
        for _ in 0..limits::TYPE_PARTS {
            let (mark, clauses) = (self.unifier.mark(), std::mem::take(&mut self.deferred));
            for clause in clauses {
                self.steps = 0;
                if !self.prove(&clause) {
                    failed.push(clause);
                }
            }
            if self.unifier.mark() == mark {
                break;
            }
        }
        failed
    }

    /// What `ask` gives, with no trace of the asking.
    pub fn probe<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, deferred) = (self.unifier.mark(), self.deferred.len());
        let answer = ask(self);
        self.unifier.undo(mark);
        self.deferred.truncate(deferred);
        answer
    }

    /// The assumptions, and what is promised of `subject` if it is an associated type.
    pub fn assumed_of(&self, subject: &Ty) -> Vec<Clause> {
        let subject = self.unifier.resolve(subject).unwrap_or_else(Ty::error);
        [self.assumptions.to_vec(), self.types.promises(&subject)].concat()
    }

    pub fn has_unlinked_bounds(&self, ty: &Ty) -> bool {
        let ty = self.unifier.shallow(ty);
        self.assumptions.iter().any(|it| matches!(it, Clause::Unlinked(of, ..) if *of == ty))
    }

    /// Unifies `wanted` with its source, if there is just one.
    pub fn select(&mut self, wanted: &Ty) -> Selection {
        self.steps += 1;
        if self.unifier.is_unknown(&wanted.argument(0)) {
            return Selection::Ambiguous;
        }
        if self.depth >= limits::DEFINITION_NESTING || self.steps > limits::TRAIT_STEPS {
            return Selection::None;
        }
        self.depth += 1;
        let selection = self.select_at_depth(wanted);
        self.depth -= 1;
        selection
    }

    fn select_at_depth(&mut self, wanted: &Ty) -> Selection {
        let mut sources = self.sources(wanted);
        if sources.len() > 1 {
            sources.retain(|source| self.probe(|solver| solver.confirm(source, wanted)));
        }
        let is_standard = |source: &Source| match source {
            Source::Impl(instance) => self.types.program.is_std(instance.item),
            _ => true,
        };
        // The standard `impl`s may overlap, and two bounds may say the same.
        let is_tie = !self.unifier.is_open(wanted) && sources.iter().all(is_standard);
        if sources.len() > 1 && !is_tie {
            return Selection::Ambiguous;
        }
        let (mark, deferred) = (self.unifier.mark(), self.deferred.len());
        match sources.into_iter().next() {
            Some(source) if self.confirm(&source, wanted) => Selection::Found(source),
            _ => {
                self.unifier.undo(mark);
                self.deferred.truncate(deferred);
                Selection::None
            }
        }
    }

    /// Those whose head fits. As in rustc, a bound hides the `impl`s.
    fn sources(&mut self, wanted: &Ty) -> Vec<Source> {
        let mut bounds = Vec::new();
        for clause in self.assumed_of(&wanted.argument(0)) {
            if let Clause::Implements(given) = clause
                && !bounds.contains(&given)
                && self.unifier.probe(|unifier| unifier.unify_exactly(&given, wanted))
            {
                bounds.push(given);
            }
        }
        let is_builtin = self.has_builtin_impl(wanted).then_some(Source::Builtin);
        if !bounds.is_empty() {
            // `Number` is a bound too, and gives the operators for operands of one type.
            let is_number = self.unifier.shallow(&wanted.argument(0)).is_abstract();
            let implied = is_builtin.filter(|_| is_number);
            return bounds.into_iter().map(Source::Assumed).chain(implied).collect();
        }
        let mut sources = Vec::new();
        for id in self.impls(wanted) {
            let instance = self.types.instantiate(self.unifier, id);
            let Some(instance) = self.errors.keep(instance) else { continue };
            if self.probe(|solver| solver.fits(&instance, wanted)) {
                sources.push(Source::Impl(instance));
            }
        }
        sources.extend(is_builtin);
        sources
    }

    /// The `impl`s of the trait. Each lies beside the trait, or beside one of the types.
    fn impls(&mut self, wanted: &Ty) -> Vec<ItemId> {
        fn add_homes(ty: &Ty, homes: &mut Vec<ItemId>) {
            if let Head::Data(id) | Head::Trait(id) = ty.head
                && !homes.iter().any(|home| home.is_beside(id))
            {
                homes.push(id);
            }
            ty.arguments.iter().for_each(|argument| add_homes(argument, homes));
        }
        let (program, mut homes) = (self.types.program, Vec::new());
        add_homes(&self.unifier.resolve(wanted).unwrap_or_else(Ty::error), &mut homes);
        // A type that is not yet known may be any unit's.
        if wanted.arguments.iter().any(|ty| self.unifier.is_unknown(&self.unifier.peel(ty))) {
            for unit in self.errors.keep(program.users_units()).unwrap_or_default() {
                add_homes(&Head::Data(unit).into(), &mut homes);
            }
        }
        let is_wanted = |&id: &ItemId| match &program.item(id).kind {
            ItemKind::Impl(Some(bound)) => {
                matches!(self.types.trait_of(id, bound), Ok(Some(it)) if Head::Trait(it) == wanted.head)
            }
            _ => false,
        };
        homes.into_iter().flat_map(|home| program.siblings(home)).filter(is_wanted).collect()
    }

    fn fits(&mut self, block: &Instance, wanted: &Ty) -> bool {
        let ItemKind::Impl(Some(bound)) = &self.types.program.item(block.item).kind else {
            return false;
        };
        let given = self.types.trait_type(block.item, bound, &block.generics, &mut Ty::error);
        self.errors.keep(given).flatten().is_some_and(|given| {
            let given = self.normalize(&given);
            self.unifier.unify_exactly(&given, wanted)
        })
    }

    fn confirm(&mut self, source: &Source, wanted: &Ty) -> bool {
        match source {
            Source::Assumed(given) => self.unifier.unify(given, wanted),
            Source::Builtin => self.confirm_builtin_impl(wanted),
            Source::Impl(block) => self.fits(block, wanted) && self.meets_bounds(block),
        }
    }

    pub fn meets_bounds(&mut self, instance: &Instance) -> bool {
        let bounds = &self.types.program.item(instance.item).bounds;
        let clauses = self.types.clauses(instance.item, bounds, &instance.generics);
        let is_relaxed = |ty: &Ty| {
            clauses.iter().any(|it| matches!(it, Clause::Marker(of, MAYBE_SIZED) if of == ty))
        };
        let is_sized = |ty: &Ty| !self.unifier.shallow(ty).is(Builtin::Slice);
        instance.generics.iter().all(|ty| is_sized(ty) || is_relaxed(ty))
            && clauses.iter().all(|clause| self.prove(clause))
    }

    /// Replaces each associated type by its value, or by a variable while that is not known.
    pub fn normalize(&mut self, ty: &Ty) -> Ty {
        if !ty.contains(&|part| matches!(part.head, Head::Projection(_))) {
            return ty.clone();
        }
        let arguments = Vec::from_iter(ty.arguments.iter().map(|part| self.normalize(part)));
        let ty = Ty::new(ty.head, arguments);
        if !matches!(ty.head, Head::Projection(_)) {
            return ty;
        }
        self.project(&ty).unwrap_or_else(|| {
            let value = self.unifier.fresh(Sort::Any);
            self.deferred.push(Clause::Equals(ty, value.clone()));
            value
        })
    }

    /// The value of an associated type. That is the type itself, if nothing says more.
    fn project(&mut self, projection: &Ty) -> Option<Ty> {
        let (program, Head::Projection(id)) = (self.types.program, projection.head) else {
            return Some(projection.clone());
        };
        let arguments =
            Vec::from_iter(projection.arguments.iter().map(|part| self.normalize(part)));
        let projection = Ty::new(projection.head, arguments);
        let wanted = Ty::new(Head::Trait(program.block(id)?), projection.arguments.clone());
        let value = match self.select(&wanted) {
            Selection::Ambiguous => return None,
            Selection::Found(Source::Builtin) => return self.builtin_output(&wanted),
            Selection::Found(Source::Impl(block)) => {
                let name = &program.item(id).name;
                match program.member(block.item, name).map(|id| (id, &program.item(id).kind)) {
                    Some((id, ItemKind::Alias(ty))) => {
                        self.errors.keep(self.types.declared(id, ty, &block.generics))
                    }
                    Some((_, ItemKind::Host(errors))) => self.errors.keep(Err(errors.clone())),
                    _ => None,
                }
            }
            _ => self.assumed_of(&wanted.argument(0)).into_iter().find_map(|clause| match clause {
                Clause::Equals(given, value) if self.unifier.unify(&given, &projection) => {
                    Some(value)
                }
                _ => None,
            }),
        };
        let Some(value) = value.filter(|_| self.depth < limits::DEFINITION_NESTING) else {
            return Some(projection);
        };
        self.depth += 1;
        let value = self.normalize(&value);
        self.depth -= 1;
        Some(value)
    }
}
