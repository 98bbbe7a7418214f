//! The types of blocks, branches, loops and closures.

use std::mem;

use super::checker::{Checker, Target};
use super::inference::Meaning;
use super::ty::{Head, Ty};
use crate::scalar::Scalar;
use crate::syntax::ast::{Arm, Builtin, Closure, Expr, ExprKind, NodeId, Statement};

impl Checker<'_, '_> {
    pub fn control_flow(&mut self, expr: &Expr, hint: Option<&Ty>) -> Ty {
        match &expr.kind {
            ExprKind::Block { is_labelled: false, statements, tail } => {
                self.block(statements, tail.as_deref(), hint)
            }
            ExprKind::Block { statements, tail, .. } => {
                let ty = self.merged(hint);
                self.breakable(expr.id, &ty, |checker| {
                    let found = checker.block(statements, tail.as_deref(), Some(&ty));
                    if !checker.diverges(&found) {
                        checker.unify(expr.span, &found, &ty);
                    }
                    !checker.diverges(&found)
                })
            }
            ExprKind::If { condition, then, otherwise } => {
                self.expect(condition, &Scalar::Bool.into());
                let Some(otherwise) = otherwise else {
                    self.expect(then, &Ty::unit());
                    return Ty::unit();
                };
                let ty = self.merged(hint);
                let returns = self.branch(then, &ty) | self.branch(otherwise, &ty);
                if returns { ty } else { Head::Never.into() }
            }
            ExprKind::Let(pattern, value) => {
                let ty = self.expr(value, None);
                self.matched(pattern, value, &ty);
                Scalar::Bool.into()
            }
            ExprKind::Match(value, arms) => self.match_expr(value, arms, hint),
            ExprKind::Loop { body, .. } => {
                let ty = self.merged(hint);
                self.breakable(expr.id, &ty, |checker| {
                    checker.expect(body, &Ty::unit());
                    false
                })
            }
            ExprKind::For { pattern, iterable, body, .. } => {
                let item = self.fresh();
                self.expect(iterable, &Ty::builtin(Builtin::Iter, [item.clone()]));
                self.pattern(pattern, &item);
                self.breakable(expr.id, &Ty::unit(), |checker| {
                    checker.expect(body, &Ty::unit());
                    true
                })
            }
            ExprKind::Break(id, value) => {
                let target = self.targets.iter_mut().rfind(|target| target.id == *id);
                let ty = target.map_or_else(Ty::error, |target| {
                    target.is_left = true;
                    target.ty.clone()
                });
                self.exit(expr, value.as_deref(), &ty)
            }
            ExprKind::Return(value) => self.exit(expr, value.as_deref(), &self.result.clone()),
            // `Option` and `Result` both have the wanted type as their first argument.
            ExprKind::Try(attempt) => {
                let ty = self.expr(attempt, None);
                let ty = self.known(&ty, expr.span);
                if let [_, error] = &ty.arguments[..] {
                    self.pass_on(expr, ty.head, error.clone());
                }
                ty.argument(0)
            }
            ExprKind::Closure(closure) => self.closure(closure, hint),
            ExprKind::ForChecks { body, .. } => {
                self.expect(body, &Ty::unit());
                Ty::unit()
            }
            ExprKind::Message(message) => {
                message.arguments.iter().for_each(|argument| _ = self.expr(argument, None));
                Ty::unit()
            }
            _ => Head::Never.into(),
        }
    }

    /// `?` calls `From` for another type of error.
    fn pass_on(&mut self, attempt: &Expr, result: Head, error: Ty) {
        self.solve_pending();
        let returned = self.fresh();
        let whole = Ty::new(result, [self.fresh(), returned.clone()]);
        if self.unifier.unify(&whole, &self.result)
            && !self.unifier.unify(&returned, &error)
            && let Some(from) =
                self.errors.keep(self.types.standard_method("from", vec![returned, error]))
        {
            self.signature(&from, &[], attempt.span);
            self.inference.meanings.insert(attempt.id, Meaning::Function(from));
        }
    }

    fn diverges(&self, ty: &Ty) -> bool {
        self.shallow(ty).head == Head::Never
    }

    /// The type in which branches meet. A hint that is no value's type is no use here.
    fn merged(&mut self, hint: Option<&Ty>) -> Ty {
        let is_usable =
            |hint: &&Ty| !matches!(self.shallow(hint).kind(), Some(Builtin::Iter | Builtin::Slice));
        hint.filter(is_usable).cloned().unwrap_or_else(|| self.fresh())
    }

    /// Checks one branch, and tells whether it gives a value.
    fn branch(&mut self, expr: &Expr, ty: &Ty) -> bool {
        let found = self.expect(expr, ty);
        !self.diverges(&found)
    }

    fn block(&mut self, statements: &[Statement], tail: Option<&Expr>, hint: Option<&Ty>) -> Ty {
        let mut diverges = false;
        for statement in statements {
            let ty = self.statement(statement);
            diverges |= self.diverges(&ty);
        }
        match tail {
            Some(tail) => self.expr(tail, hint),
            None if diverges => Head::Never.into(),
            None => Ty::unit(),
        }
    }

    fn statement(&mut self, statement: &Statement) -> Ty {
        match statement {
            Statement::Expr(expr) => self.expr(expr, None),
            Statement::Let { pattern, ty, value, otherwise } => {
                let ty = self.ty(ty);
                let found = value.as_ref().map_or_else(Ty::unit, |value| self.expect(value, &ty));
                if self.diverges(&found) {
                    self.unifier.unify(&ty, &found);
                }
                if let Some(otherwise) = otherwise {
                    self.expr(otherwise, None);
                }
                match value {
                    Some(value) => self.matched(pattern, value, &ty),
                    None => self.pattern(pattern, &ty),
                }
                found
            }
        }
    }

    fn match_expr(&mut self, value: &Expr, arms: &[Arm], hint: Option<&Ty>) -> Ty {
        let (matched, ty) = (self.expr(value, None), self.merged(hint));
        let mut returns = false;
        for arm in arms {
            self.matched(&arm.pattern, value, &matched);
            if let Some(guard) = &arm.guard {
                self.expect(guard, &Scalar::Bool.into());
            }
            returns |= self.branch(&arm.body, &ty);
        }
        if returns { ty } else { Head::Never.into() }
    }

    /// `body` tells whether it can give a value without a `break`.
    fn breakable(&mut self, id: NodeId, ty: &Ty, body: impl FnOnce(&mut Self) -> bool) -> Ty {
        self.targets.push(Target { id, ty: ty.clone(), is_left: false });
        let ends = body(self);
        let is_left = self.targets.pop().is_some_and(|target| target.is_left);
        if ends || is_left { ty.clone() } else { Head::Never.into() }
    }

    fn exit(&mut self, exit: &Expr, value: Option<&Expr>, ty: &Ty) -> Ty {
        match value {
            Some(value) => _ = self.expect(value, ty),
            None => self.unify(exit.span, &Ty::unit(), ty),
        }
        Head::Never.into()
    }

    fn closure(&mut self, closure: &Closure, hint: Option<&Ty>) -> Ty {
        let parameters: Vec<_> = closure.parameters.iter().map(|(_, ty)| self.ty(ty)).collect();
        let result = self.ty(&closure.result);
        let ty = Ty::callable(parameters.clone(), result.clone());
        if let Some(hint) = hint {
            self.unifier.unify(&ty, hint);
        }
        for ((pattern, _), ty) in closure.parameters.iter().zip(&parameters) {
            self.pattern(pattern, ty);
        }
        let outer = mem::replace(&mut self.result, result.clone());
        self.expect(&closure.body, &result);
        self.result = outer;
        ty
    }
}
