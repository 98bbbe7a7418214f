//! The types of operators. As in rustc, one waits while an operand's type is unknown.

use std::mem;

use super::checker::{Checker, Pending};
use super::clause::Clause;
use super::solver::Selection;
use super::ty::{Head, Ty};
use crate::diagnostic::{Errors, Span};
use crate::link::ItemId;
use crate::scalar::Scalar;
use crate::syntax::ast::{BinaryOp, Builtin, Expr};

impl Checker<'_, '_> {
    pub fn unary(&mut self, method: &str, operand: &Expr, span: Span) -> Ty {
        let found = self.expr(operand, None);
        let ty = self.peel(&found);
        if !self.is_overloaded(&ty) {
            return ty;
        }
        self.overloaded(method, &[found], span, true).unwrap_or_else(Ty::error)
    }

    pub fn binary(
        &mut self,
        op: BinaryOp,
        assigns: bool,
        left: &Expr,
        right: &Expr,
        span: Span,
    ) -> Ty {
        let operands = [self.expr(left, None), self.expr(right, None)];
        if assigns {
            self.use_mutably(left);
        }
        let result = match (assigns, op.is_comparison()) {
            (true, _) => Ty::unit(),
            (_, true) => Scalar::Bool.into(),
            _ => self.fresh(),
        };
        let pending = Pending { op, assigns, operands, result: result.clone(), span };
        if !self.solve(&pending, false) {
            self.pending.push(pending);
        }
        result
    }

    pub fn solve_pending(&mut self) {
        loop {
            self.solve_goals();
            let mut pending = mem::take(&mut self.pending);
            let count = pending.len();
            pending.retain(|operator| !self.solve(operator, false));
            self.pending = pending;
            if self.pending.len() == count {
                return;
            }
        }
    }

    /// Nothing more will be learnt, so the operators that still wait take operands of one type.
    pub fn settle_pending(&mut self) {
        self.solve_pending();
        for operator in mem::take(&mut self.pending) {
            self.solve(&operator, true);
            self.solve_goals();
        }
    }

    fn solve(&mut self, pending: &Pending, is_last_chance: bool) -> bool {
        let Pending { op, assigns, operands, result, span } = pending;
        let [left, right] = operands.each_ref().map(|operand| self.peel(operand));
        let is_unknown = self.unifier.is_unknown(&left) || self.unifier.is_unknown(&right);
        let ty = if left.head == Head::Never || right.head == Head::Never {
            if left.head == Head::Never { right } else { left }
        } else if op.is_comparison() {
            let [mut a, mut b] = operands.each_ref().map(|operand| self.shallow(operand));
            // A reference is compared as its target is, but only with another reference.
            let is_plain = [&left, &right].iter().all(|ty| !matches!(ty.head, Head::Data(_)));
            while a.is(Builtin::Reference) && b.is(Builtin::Reference) && a != left {
                [a, b] = [a, b].map(|reference| self.shallow(&reference.argument(0)));
            }
            let [a, b] = if is_plain { [left, right] } else { [a, b] };
            self.comparable(*op, *span, &a, &b);
            return true;
        } else if self.is_overloaded(&left) || self.is_overloaded(&right) {
            let method = op.method() + if *assigns { "_assign" } else { "" };
            let Some(ty) = self.overloaded(&method, operands, *span, is_last_chance) else {
                return false;
            };
            ty
        } else if is_unknown && !is_last_chance {
            return false;
        } else {
            self.arithmetic(op.is_shift(), *span, &left, &right)
        };
        if !assigns && !op.is_comparison() {
            self.unify(*span, &ty, result);
        }
        true
    }

    /// Whether a trait gives the type's operators. A plain number needs no search.
    fn is_overloaded(&mut self, ty: &Ty) -> bool {
        let is_bounded = |clause: &Clause| match clause {
            Clause::Implements(Ty { arguments, .. }) => arguments.contains(ty),
            Clause::Unlinked(..) => true,
            _ => false,
        };
        match ty.head {
            Head::Generic(_) => self.assumptions.iter().any(is_bounded),
            head => matches!(head, Head::Data(_) | Head::Projection(_)),
        }
    }

    /// Anything is compared with its own type, unless an `impl` or a bound names another.
    fn comparable(&mut self, op: BinaryOp, span: Span, left: &Ty, right: &Ty) {
        if left.is(Builtin::Slice) || right.is(Builtin::Slice) {
            let message = "device code cannot compare slices: compare their elements in a loop";
            return self.errors.add(span, message);
        }
        if self.unifier.unify(right, left) {
            return;
        }
        let wanted = self.operator_trait(&op.method(), &[left.clone(), right.clone()]);
        if !wanted.is_some_and(|it| self.solving(|solver| solver.prove(&Clause::Implements(it)))) {
            self.unify(span, right, left);
        }
    }

    fn arithmetic(&mut self, is_shift: bool, span: Span, left: &Ty, right: &Ty) -> Ty {
        self.unifier.arithmetic(is_shift, left, right).unwrap_or_else(|| {
            // The compiler's own library sums references and vectors as it does numbers.
            if !(self.types.program.is_builtin(self.item) && left.is_abstract()) {
                self.unify(span, right, left);
            }
            left.clone()
        })
    }

    pub fn operator_trait(&mut self, method: &str, operands: &[Ty]) -> Option<Ty> {
        let member = self.errors.keep(self.types.standard_method(method, Vec::new()))?;
        Some(Ty::new(Head::Trait(self.types.program.block(member.item)?), operands))
    }

    /// The result of an operator that a trait gives. `None` while more than one `impl` would do.
    fn overloaded(
        &mut self,
        method: &str,
        operands: &[Ty],
        span: Span,
        is_last_chance: bool,
    ) -> Option<Ty> {
        let peeled = Vec::from_iter(operands.iter().map(|operand| self.peel(operand)));
        let is_unknown = peeled.iter().any(|ty| self.unifier.is_unknown(ty));
        let is_generic = peeled.iter().any(Ty::is_abstract);
        let Some(wanted) = self.operator_trait(method, operands) else { return Some(Ty::error()) };
        let Head::Trait(id) = wanted.head else { return Some(Ty::error()) };
        match self.solving(|solver| solver.select(&wanted)) {
            Selection::Ambiguous if !is_last_chance => None,
            // An `impl` that takes the other operand may lie beside that one's type.
            Selection::None if is_unknown && !is_last_chance => None,
            Selection::Found(_) | Selection::Ambiguous => {
                let output = self.types.program.member(id, "Output");
                let output = output.map(|it| Ty::new(Head::Projection(it), operands));
                Some(output.map_or_else(Ty::unit, |output| self.normalize(&output)))
            }
            Selection::None if is_generic => Some(self.unknown_operator(id, method, span, &peeled)),
            Selection::None => {
                self.errors.add(span, self.types.missing_impl(&self.unifier.resolve(&wanted)?));
                Some(Ty::error())
            }
        }
    }

    /// A host's trait may give a generic type the operators of a number. Lowering checks the result.
    fn unknown_operator(&mut self, id: ItemId, method: &str, span: Span, operands: &[Ty]) -> Ty {
        let (left, right) = (&operands[0], &operands[operands.len() - 1]);
        let is_shift = method.starts_with("sh");
        let is_plain = self.unifier.probe(|it| it.arithmetic(is_shift, left, right).is_some());
        let mut unlinked = Errors::default();
        for clause in &self.assumptions {
            match clause {
                Clause::Unlinked(_, Some(known), errors) if *known == id => {
                    unlinked.0.extend(errors.0.clone())
                }
                Clause::Unlinked(subject, None, errors)
                    if !is_plain && operands.contains(subject) =>
                {
                    unlinked.0.extend(errors.0.clone());
                }
                _ => {}
            }
        }
        match self.errors.keep(unlinked.or(())) {
            Some(()) => self.arithmetic(is_shift, span, left, right),
            None => Ty::error(),
        }
    }
}
