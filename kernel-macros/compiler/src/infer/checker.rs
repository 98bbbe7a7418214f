//! The state of inference in one function, with coercion and the final defaults.

use std::rc::Rc;

use super::clause::Clause;
use super::solver::Solver;
use super::ty::{Head, Ty};
use super::types::{Types, too_many_parts};
use super::unify::{Sort, Unifier};
use super::{Coercion, Inference, Instance, Meaning};
use crate::diagnostic::{Diagnostic, Errors, Result, Span, fail};
use crate::link::ItemId;
use crate::scalar::Scalar;
use crate::syntax::ast::{BinaryOp, Body, Builtin, Expr, Function, NodeId, Type};

pub struct Checker<'t, 'p> {
    pub types: &'t Types<'p>,
    pub item: ItemId,
    pub generics: Vec<Ty>,
    pub unifier: Unifier,
    /// What the function's bounds say.
    pub assumptions: Vec<Clause>,
    /// The bounds of what it calls, for as long as they may still tell a type.
    pub goals: Vec<Clause>,
    pub locals: Vec<Ty>,
    /// The type that `return` takes.
    pub result: Ty,
    pub targets: Vec<Target>,
    pub pending: Vec<Pending>,
    pub literals: Vec<Literal>,
    /// Whether the last pattern had a `ref mut`.
    pub lends_mutably: bool,
    pub inference: Inference,
    pub errors: Errors,
    function: &'p Function,
    spans: Vec<Option<Span>>,
}

/// A loop or labelled block.
pub struct Target {
    pub id: NodeId,
    pub ty: Ty,
    pub is_left: bool,
}

/// A literal whose type must be checked at the end. A float has no `value`.
pub struct Literal {
    pub node: NodeId,
    pub span: Span,
    pub ty: Ty,
    pub value: Option<u64>,
}

pub struct Pending {
    pub op: BinaryOp,
    pub assigns: bool,
    pub operands: [Ty; 2],
    pub result: Ty,
    pub span: Span,
}

impl Types<'_> {
    pub fn inference(&self, id: ItemId) -> Result<Rc<Inference>> {
        let known = self.inferences.borrow().get(&id).cloned();
        match known {
            Some(Some(result)) => result,
            Some(None) => fail(self.program.item(id).span, "this constant depends on itself"),
            None => {
                self.inferences.borrow_mut().insert(id, None);
                let result = Checker::new(self, id).and_then(Checker::run).map(Rc::new);
                self.inferences.borrow_mut().insert(id, Some(result.clone()));
                result
            }
        }
    }
}

impl<'t, 'p> Checker<'t, 'p> {
    pub fn new(types: &'t Types<'p>, item: ItemId) -> Result<Self> {
        let function = types.function(item)?;
        let (generics, mut unifier) = (types.own_generics(item)?, Unifier::default());
        unifier.has_generic_literals = types.program.is_builtin(item);
        Ok(Self {
            types,
            item,
            assumptions: types.assumptions(item, &generics),
            goals: Vec::new(),
            generics,
            unifier,
            locals: vec![Ty::error(); function.locals.len()],
            result: Ty::error(),
            targets: Vec::new(),
            pending: Vec::new(),
            literals: Vec::new(),
            lends_mutably: false,
            inference: Inference {
                types: vec![Ty::unit(); function.node_count],
                ..Inference::default()
            },
            errors: Errors::default(),
            function,
            spans: vec![None; function.node_count],
        })
    }

    pub fn run(mut self) -> Result<Inference> {
        let function = self.function;
        for (pattern, ty) in &function.parameters {
            let ty = self.ty(ty);
            self.pattern(pattern, &ty);
        }
        self.result = self.ty(&function.result);
        if let Body::Code(body) = &function.body {
            self.expect(body, &self.result.clone());
        }
        self.settle_pending();
        self.unifier.default_integers();
        self.solve_goals();
        if self.errors.0.is_empty() {
            self.check_literals();
        }
        if self.errors.0.is_empty() {
            self.resolve_all();
        }
        self.errors.or(self.inference)
    }

    fn check_literals(&mut self) {
        for Literal { span, ty, value, .. } in std::mem::take(&mut self.literals) {
            let is_word =
                matches!(self.shallow(&ty).as_scalar(), Some(Scalar::Usize | Scalar::Isize));
            if self.unifier.sort(&ty) == Some(Sort::Float) {
                let message = "nothing constrains this literal's type, so Rust makes it an `f64`: \
                    add the suffix `f32`, or `f64` if that is what you mean";
                self.errors.add(span, message);
                self.unifier.unify(&ty, &Scalar::F32.into());
            } else if is_word && value.is_some_and(|value| value > u32::MAX.into()) {
                self.errors.add(
                    span,
                    "`usize` has 32 bits in device code, and this does not fit: use `u64`",
                );
            }
        }
    }

    fn resolve_all(&mut self) {
        let mut inference = std::mem::take(&mut self.inference);
        for (index, ty) in inference.types.iter_mut().enumerate() {
            self.resolve_finally(ty, NodeId(index));
            if let Some(Meaning::Function(instance) | Meaning::Lanewise(instance)) =
                inference.meanings.get_mut(&NodeId(index))
            {
                let Instance { generics, .. } = instance;
                generics.iter_mut().for_each(|ty| self.resolve_finally(ty, NodeId(index)));
            }
            if !self.errors.0.is_empty() {
                return;
            }
        }
        for owner in inference.owners.values_mut() {
            *owner = self.unifier.resolve(owner).unwrap_or_else(Ty::error);
        }
        inference.locals = self
            .locals
            .iter()
            .map(|ty| self.unifier.resolve(ty).unwrap_or_else(Ty::error))
            .collect();
        let generics = inference.meanings.values().flat_map(|meaning| match meaning {
            Meaning::Function(instance) => &instance.generics[..],
            _ => &[],
        });
        for ty in inference.types.iter().chain(generics) {
            let has_projection = ty.contains(&|part| matches!(part.head, Head::Projection(_)));
            if has_projection && !inference.projections.contains(ty) {
                inference.projections.push(ty.clone());
            }
        }
        self.inference = inference;
    }

    fn resolve_finally(&mut self, ty: &mut Ty, node: NodeId) {
        let span = self.spans[node.0].unwrap_or(self.types.program.item(self.item).span);
        match self.unifier.resolve(ty) {
            None => self.errors.push(too_many_parts(span)),
            Some(known)
                if known.contains(&|part| matches!(part.head, Head::Variable(_) | Head::Error)) =>
            {
                self.unknown_type(span);
            }
            Some(known) => *ty = known,
        }
    }

    pub fn record(&mut self, node: NodeId, span: Span, ty: &Ty) {
        self.inference.types[node.0] = ty.clone();
        self.spans[node.0] = Some(span);
    }

    pub fn fresh(&mut self) -> Ty {
        self.unifier.fresh(Sort::Any)
    }

    pub fn shallow(&self, ty: &Ty) -> Ty {
        self.unifier.shallow(ty)
    }

    /// A type as the user wrote it.
    pub fn ty(&mut self, ty: &Type) -> Ty {
        let unifier = &mut self.unifier;
        let resolved =
            self.types.resolve(self.item, ty, &self.generics, &mut || unifier.fresh(Sort::Any));
        let resolved = self.errors.keep(resolved).unwrap_or_else(Ty::error);
        self.normalize(&resolved)
    }

    /// Asks the solver, and keeps what it defers.
    pub fn solving<T>(&mut self, ask: impl FnOnce(&mut Solver) -> T) -> T {
        let mark = self.unifier.mark();
        let mut solver = Solver::new(self.types, &mut self.unifier, &self.assumptions);
        let answer = ask(&mut solver);
        self.goals.append(&mut solver.deferred);
        self.errors.0.append(&mut solver.errors.0);
        if self.unifier.binds_literals_since(mark) {
            let mut types = Vec::new();
            for Literal { node, ty, .. } in &self.literals {
                // One literal of each type will do, and the first is in no pattern.
                if self.unifier.is_bound_since(ty, mark)
                    && !types.contains(&self.unifier.shallow(ty))
                {
                    types.push(self.unifier.shallow(ty));
                    self.inference.guessed.push(*node);
                }
            }
        }
        answer
    }

    pub fn normalize(&mut self, ty: &Ty) -> Ty {
        if !ty.contains(&|part| matches!(part.head, Head::Projection(_))) {
            return ty.clone();
        }
        let ty = self.solving(|solver| solver.normalize(ty));
        // A bound that is not imported may give the value.
        let mut unlinked = Errors::default();
        for clause in &self.assumptions {
            let Clause::Unlinked(subject, _, errors) = clause else { continue };
            let is_of_subject = |part: &Ty| {
                matches!(part.head, Head::Projection(_)) && part.argument(0) == *subject
            };
            if self.unifier.resolve(&ty).is_some_and(|ty| ty.contains(&is_of_subject)) {
                unlinked.0.extend(errors.0.iter().filter(|error| error.wanted.is_some()).cloned());
            }
        }
        self.errors.keep(unlinked.or(ty)).unwrap_or_else(Ty::error)
    }

    pub fn solve_goals(&mut self) {
        if self.goals.is_empty() {
            return;
        }
        let goals = std::mem::take(&mut self.goals);
        let failed = self.solving(|solver| {
            solver.deferred = goals;
            solver.settle()
        });
        for clause in failed {
            self.require(&clause, self.types.program.item(self.item).span);
        }
    }

    /// An unmet bound is left to rustc or to lowering, but two types that differ would mislead that.
    pub fn require(&mut self, clause: &Clause, span: Span) {
        match clause {
            Clause::Implements(_) => _ = self.solving(|solver| solver.prove(clause)),
            Clause::Equals(projection, value) => {
                let [found, value] = [projection, value].map(|ty| self.normalize(ty));
                self.unify(span, &found, &value);
            }
            Clause::Marker(..) | Clause::Unlinked(..) => {}
        }
    }

    pub fn peel(&self, ty: &Ty) -> Ty {
        self.unifier.peel(ty)
    }

    /// Like [`Self::peel`], for a place where Rust must already know the type.
    pub fn known(&mut self, ty: &Ty, span: Span) -> Ty {
        if self.unifier.is_unknown(&self.peel(ty)) {
            self.solve_pending();
        }
        let ty = self.peel(ty);
        if self.unifier.is_unknown(&ty) { self.unknown_type(span) } else { ty }
    }

    fn unknown_type(&mut self, span: Span) -> Ty {
        self.leave_to_rustc(
            span,
            "the kernel compiler cannot infer the type here: add a type annotation",
        )
    }

    pub fn leave_to_rustc(&mut self, span: Span, message: impl Into<String>) -> Ty {
        self.errors.push(Diagnostic::left_to_rustc(span, message));
        Ty::error()
    }

    pub fn show(&self, ty: &Ty) -> String {
        match self.unifier.sort(ty) {
            Some(Sort::Integer) => "{integer}".into(),
            Some(Sort::Float) => "{float}".into(),
            _ => self.types.show(&self.unifier.resolve(ty).unwrap_or_else(Ty::error)),
        }
    }

    pub fn unify(&mut self, span: Span, found: &Ty, expected: &Ty) {
        if self.unifier.unify(found, expected) {
            return;
        }
        if self.unifier.resolve(found).is_none() {
            return self.errors.push(too_many_parts(span));
        }
        let (found, expected) = (self.show(found), self.show(expected));
        self.leave_to_rustc(
            span,
            format!("the kernel compiler expected `{expected}` here, and found `{found}`"),
        );
    }

    /// Checks `expr` where a value of `expected` is needed.
    pub fn expect(&mut self, expr: &Expr, expected: &Ty) -> Ty {
        let found = self.expr(expr, Some(expected));
        self.coerce(expr, &found, expected);
        found
    }

    pub fn coerce(&mut self, expr: &Expr, found: &Ty, expected: &Ty) {
        let (mut found, mut expected) = (self.shallow(found), self.shallow(expected));
        if found.head == Head::Never {
            return;
        }
        if expected.is(Builtin::Iter) && !found.is(Builtin::Iter) {
            self.inference.coercions.insert(expr.id, Coercion::IntoIter);
            (found, expected) = (self.item_of(&found, expr.span), expected.argument(0));
        } else if expected.is(Builtin::Callable) {
            found = self.peel(&found);
        } else if found.is(Builtin::Reference) && expected.is(Builtin::Reference) {
            (found, expected) =
                (self.shallow(&found.argument(0)), self.shallow(&expected.argument(0)));
            let is_open = expected.is(Builtin::Reference) || self.unifier.is_unknown(&expected);
            let mut layers = 0;
            while !is_open && found.is(Builtin::Reference) && layers < crate::limits::TYPE_PARTS {
                (found, layers) = (self.shallow(&found.argument(0)), layers + 1);
                self.inference.coercions.insert(expr.id, Coercion::Deref(layers));
            }
            if found.is(Builtin::Array) && expected.is(Builtin::Slice) {
                (found, expected) = (found.argument(0), expected.argument(0));
            }
        }
        self.unify(expr.span, &found, &expected);
    }

    /// An iterator has no position on the device, so a later use would start again.
    pub fn refuse_to_advance(&mut self, span: Span) {
        let message = "device code cannot partly consume an iterator and keep the rest: consume it \
            in the expression that creates it, as in `x.iter().any(..)`, or use an index";
        self.errors.add(span, message);
    }

    /// What a `for` over `iterable` gives.
    pub fn item_of(&mut self, iterable: &Ty, span: Span) -> Ty {
        let inner = self.known(iterable, span);
        match inner.kind() {
            Some(Builtin::Array | Builtin::Slice)
                if self.shallow(iterable).is(Builtin::Reference) =>
            {
                Ty::borrowed(inner.argument(0), self.shallow(iterable).is_mutable_reference())
            }
            Some(Builtin::Iter | Builtin::Range { .. })
                if self.shallow(iterable).is(Builtin::Reference) =>
            {
                self.refuse_to_advance(span);
                inner.argument(0)
            }
            Some(Builtin::Array | Builtin::Iter | Builtin::Range { .. }) => inner.argument(0),
            _ if inner.head == Head::Error => inner,
            _ => {
                let shown = self.show(iterable);
                self.leave_to_rustc(
                    span,
                    format!(
                        "device code can iterate over ranges, arrays and slices, but not over \
                         `{shown}`"
                    ),
                )
            }
        }
    }
}
