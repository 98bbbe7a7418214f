//! Type variables, and unification.

use std::rc::Rc;

use super::ty::{Head, Ty};
use crate::limits;
use crate::scalar::Scalar;
use crate::syntax::ast::Builtin;

/// What a variable may become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Any,
    Integer,
    Float,
}

#[derive(Default)]
pub struct Unifier {
    variables: Vec<(Sort, Option<Ty>)>,
    /// The variables in the order they were bound, so that an attempt can be undone.
    trail: Vec<usize>,
    /// Only the compiler's own library gives a literal a generic type: rustc refuses it.
    pub has_generic_literals: bool,
    is_exact: bool,
}

impl Unifier {
    pub fn fresh(&mut self, sort: Sort) -> Ty {
        self.variables.push((sort, None));
        Head::Variable(self.variables.len() - 1).into()
    }

    /// Follows variables until the type's constructor shows, if it is known.
    pub fn shallow<'a>(&'a self, mut ty: &'a Ty) -> Ty {
        while let Head::Variable(index) = ty.head
            && let Some(bound) = &self.variables[index].1
        {
            ty = bound;
        }
        match ty.kind() {
            Some(Builtin::Unsigned | Builtin::Signed | Builtin::Bytes) => {
                Ty::new(ty.head, [self.shallow(&ty.argument(0))])
            }
            _ => ty.clone(),
        }
    }

    /// The type behind any number of references.
    pub fn peel(&self, ty: &Ty) -> Ty {
        let mut ty = self.shallow(ty);
        for _ in 0..limits::TYPE_PARTS {
            if !ty.is(Builtin::Reference) {
                break;
            }
            ty = self.shallow(&ty.argument(0));
        }
        ty
    }

    /// The result of an operator on numbers or vectors, if their types can agree.
    pub fn arithmetic(&mut self, is_shift: bool, left: &Ty, right: &Ty) -> Option<Ty> {
        let (left, right) = (self.peel(left), self.peel(right));
        match (left.is(Builtin::Vector), right.is(Builtin::Vector)) {
            _ if is_shift => Some(left),
            (true, false) => self.unify(&right, &left.argument(0)).then_some(left),
            (false, true) => self.unify(&left, &right.argument(0)).then_some(right),
            _ => self.unify(&right, &left).then_some(left),
        }
    }

    /// The sort of a type that is still an unbound variable.
    pub fn sort(&self, ty: &Ty) -> Option<Sort> {
        match self.shallow(ty).head {
            Head::Variable(index) => Some(self.variables[index].0),
            _ => None,
        }
    }

    pub fn is_unknown(&self, ty: &Ty) -> bool {
        self.sort(ty) == Some(Sort::Any)
    }

    /// The type with all that is known filled in. `None` if it has too many parts.
    pub fn resolve(&self, ty: &Ty) -> Option<Ty> {
        self.resolve_within(ty, &mut { limits::TYPE_PARTS })
    }

    fn resolve_within(&self, ty: &Ty, budget: &mut usize) -> Option<Ty> {
        *budget = budget.checked_sub(1)?;
        let ty = self.shallow(ty);
        if ty.arguments.is_empty() {
            return Some(ty);
        }
        let arguments = ty.arguments.iter().map(|argument| self.resolve_within(argument, budget));
        Some(Ty::new(ty.head, arguments.collect::<Option<Rc<[Ty]>>>()?))
    }

    /// Makes the types equal, or changes nothing and gives `false`.
    pub fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        self.attempt(|unifier| unifier.unify_within(a, b, &mut { 2 * limits::TYPE_PARTS }))
    }

    /// The same, but a `&` is no `&mut`.
    pub fn unify_exactly(&mut self, a: &Ty, b: &Ty) -> bool {
        self.is_exact = true;
        let are_equal = self.unify(a, b);
        self.is_exact = false;
        are_equal
    }

    /// Whether the literal's type that `ty` is has been bound since `mark`.
    pub fn is_bound_since<'a>(&'a self, mut ty: &'a Ty, mark: usize) -> bool {
        while let Head::Variable(index) = ty.head
            && let Some(bound) = &self.variables[index].1
        {
            if bound.as_scalar().is_some() && self.trail[mark..].contains(&index) {
                return true;
            }
            ty = bound;
        }
        false
    }

    pub fn binds_literals_since(&self, mark: usize) -> bool {
        self.trail[mark..].iter().any(|&index| self.variables[index].0 != Sort::Any)
    }

    /// Keeps what `unify` bound only if it gives `true`.
    pub fn attempt(&mut self, unify: impl FnOnce(&mut Self) -> bool) -> bool {
        let mark = self.mark();
        let succeeded = unify(self);
        if !succeeded {
            self.undo(mark);
        }
        succeeded
    }

    /// What `ask` gives, with all that it bound undone.
    pub fn probe<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        let answer = ask(self);
        self.undo(mark);
        answer
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for index in self.trail.drain(mark..) {
            self.variables[index].1 = None;
        }
    }

    /// Whether any part of the type is still an unbound variable.
    pub fn is_open(&self, ty: &Ty) -> bool {
        self.resolve(ty)
            .is_none_or(|ty| ty.contains(&|part| matches!(part.head, Head::Variable(_))))
    }

    fn unify_within(&mut self, a: &Ty, b: &Ty, budget: &mut usize) -> bool {
        let Some(rest) = budget.checked_sub(1) else { return false };
        *budget = rest;
        let (a, b) = (self.shallow(a), self.shallow(b));
        match (a.head, b.head) {
            (Head::Variable(x), Head::Variable(y)) if x == y => true,
            // The newer variable points to the older, which keeps chains short.
            (Head::Variable(x), Head::Variable(y)) if x > y => self.bind(x, &b) || self.bind(y, &a),
            (Head::Variable(x), Head::Variable(y)) => self.bind(y, &a) || self.bind(x, &b),
            (Head::Variable(x), _) => self.bind(x, &b),
            (_, Head::Variable(y)) => self.bind(y, &a),
            (Head::Error, _) | (_, Head::Error) => true,
            // A `&mut` coerces to a `&`.
            _ if a.is(Builtin::Reference) && b.is(Builtin::Reference) && !self.is_exact => {
                self.unify_within(&a.argument(0), &b.argument(0), budget)
            }
            (x, y) => {
                let mut pairs = a.arguments.iter().zip(b.arguments.iter());
                x == y
                    && a.arguments.len() == b.arguments.len()
                    && pairs.all(|(a, b)| self.unify_within(a, b, budget))
            }
        }
    }

    fn bind(&mut self, index: usize, ty: &Ty) -> bool {
        let fits = match (self.variables[index].0, ty.head) {
            (Sort::Any, _) => self
                .resolve(ty)
                .is_none_or(|ty| !ty.contains(&|part| part.head == Head::Variable(index))),
            (sort, Head::Variable(other)) => self.variables[other].0 == sort,
            (_, Head::Generic(_)) => self.has_generic_literals,
            (_, Head::Error | Head::Builtin(Builtin::Unsigned | Builtin::Signed)) => true,
            (Sort::Integer, _) => ty.as_scalar().is_some_and(Scalar::is_integer),
            (Sort::Float, _) => ty.as_scalar().is_some_and(Scalar::is_float),
        };
        if fits {
            self.variables[index].1 = Some(ty.clone());
            self.trail.push(index);
        }
        fits
    }

    /// Gives the integer literals that nothing constrains Rust's default type.
    pub fn default_integers(&mut self) {
        for (sort, bound) in &mut self.variables {
            if *sort == Sort::Integer && bound.is_none() {
                *bound = Some(Scalar::I32.into());
            }
        }
    }
}
