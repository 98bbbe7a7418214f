//! The types of patterns, and of the names that they bind.

use super::checker::Checker;
use super::ty::{Head, Ty};
use crate::diagnostic::Span;
use crate::syntax::ast::{Builtin, Expr, Pattern, PatternKind, Sequence};

/// Once matching has passed through a reference, names bind references: whether those are `&mut`.
type Mode = Option<bool>;

impl Checker<'_, '_> {
    pub fn pattern(&mut self, pattern: &Pattern, ty: &Ty) {
        self.pattern_in_mode(pattern, ty, None);
    }

    /// The same for a pattern that may borrow from the place `value`.
    pub fn matched(&mut self, pattern: &Pattern, value: &Expr, ty: &Ty) {
        self.lends_mutably = false;
        self.pattern(pattern, ty);
        if self.lends_mutably {
            self.use_mutably(value);
        }
    }

    fn pattern_in_mode(&mut self, pattern: &Pattern, ty: &Ty, mode: Mode) {
        self.record(pattern.id, pattern.span, ty);
        match &pattern.kind {
            PatternKind::Wild => {}
            PatternKind::Bind { local, by_reference, lends_mutably, inner } => {
                self.lends_mutably |= lends_mutably;
                let bound = match by_reference.then_some(*lends_mutably).or(mode) {
                    Some(is_mutable) => Ty::borrowed(ty.clone(), is_mutable),
                    None => ty.clone(),
                };
                self.locals[local.0] = bound;
                if let Some(inner) = inner {
                    self.pattern_in_mode(inner, ty, mode);
                }
            }
            PatternKind::Reference(inner) => {
                let target = self.fresh();
                self.unify(pattern.span, ty, &Ty::reference(target.clone()));
                self.pattern_in_mode(inner, &target, None);
            }
            PatternKind::Or(cases) => {
                for (case, locals) in cases {
                    self.pattern_in_mode(case, ty, mode);
                    for (local, first) in locals.iter().zip(&cases[0].1) {
                        let [local, first] = [local, first].map(|id| self.locals[id.0].clone());
                        self.unify(case.span, &local, &first);
                    }
                }
            }
            _ => {
                let (mut mode, mut ty) = (mode, self.shallow(ty));
                while ty.is(Builtin::Reference) && self.unifier.resolve(&ty).is_some() {
                    mode = Some(mode.unwrap_or(true) && ty.is_mutable_reference());
                    ty = self.shallow(&ty.argument(0));
                }
                self.destructure(pattern, &ty, mode);
            }
        }
    }

    fn destructure(&mut self, pattern: &Pattern, ty: &Ty, mode: Mode) {
        let span = pattern.span;
        match &pattern.kind {
            PatternKind::Value(value) => _ = self.expect(value, ty),
            PatternKind::Range { start, end, .. } => {
                for bound in start.iter().chain(end) {
                    self.expect(bound, ty);
                }
            }
            PatternKind::Tuple(sequence) => {
                if sequence.rest.is_none() {
                    let fields: Vec<_> = sequence.patterns.iter().map(|_| self.fresh()).collect();
                    self.unify(span, ty, &Ty::builtin(Builtin::Tuple, fields));
                }
                let fields = self.known(ty, span).arguments;
                self.sequence(span, sequence, &fields, mode);
            }
            PatternKind::Array(sequence) => self.elements(span, sequence, ty, mode),
            PatternKind::TupleStruct(path, sequence) => {
                let (built, fields) = self.constructor(pattern.id, span, path);
                self.unify(span, ty, &built);
                let fields: Vec<_> = fields.into_iter().map(|(_, field)| field).collect();
                self.sequence(span, sequence, &fields, mode);
            }
            PatternKind::Struct(path, parts) => {
                let (built, fields) = self.constructor(pattern.id, span, path);
                self.unify(span, ty, &built);
                for (name, part) in parts {
                    let field = self.named_field(&fields, name);
                    self.pattern_in_mode(part, &field, mode);
                }
            }
            _ => {}
        }
    }

    fn elements(&mut self, span: Span, sequence: &Sequence, ty: &Ty, mode: Mode) {
        let count = sequence.patterns.len() as i128;
        let (element, mut rest) = (self.fresh(), ty.clone());
        if ty.is(Builtin::Slice) {
            self.unify(span, &ty.argument(0), &element);
        } else {
            let length =
                if sequence.rest.is_some() { self.fresh() } else { Head::Const(count).into() };
            self.unify(span, ty, &Ty::builtin(Builtin::Array, [element.clone(), length.clone()]));
            let left =
                self.shallow(&length).as_const().map(|length| Head::Const((length - count).max(0)));
            rest =
                Ty::builtin(Builtin::Array, [element.clone(), left.unwrap_or(Head::Error).into()]);
        }
        sequence.patterns.iter().for_each(|part| self.pattern_in_mode(part, &element, mode));
        sequence.rest_binding.iter().for_each(|name| self.pattern_in_mode(name, &rest, mode));
    }

    fn sequence(&mut self, span: Span, sequence: &Sequence, fields: &[Ty], mode: Mode) {
        let Some(positions) = sequence.positions(fields.len()) else {
            self.leave_to_rustc(span, format!("this pattern must match {} fields", fields.len()));
            return;
        };
        for (position, part) in positions {
            self.pattern_in_mode(part, &fields[position], mode);
        }
    }
}
