//! The types of patterns, and of the names that they bind.

use super::checker::Checker;
use super::ty::{Head, Ty};
use crate::diagnostic::Span;
use crate::syntax::ast::{Builtin, Pattern, PatternKind, Sequence};

impl Checker<'_, '_> {
    pub fn pattern(&mut self, pattern: &Pattern, ty: &Ty) {
        self.pattern_in_mode(pattern, ty, false);
    }

    /// `is_borrowed` once matching has passed through a reference: names then bind references.
    fn pattern_in_mode(&mut self, pattern: &Pattern, ty: &Ty, is_borrowed: bool) {
        self.record(pattern.id, pattern.span, ty);
        match &pattern.kind {
            PatternKind::Wild => {}
            PatternKind::Bind { local, by_reference, inner } => {
                let bound = if is_borrowed || *by_reference {
                    Ty::reference(ty.clone())
                } else {
                    ty.clone()
                };
                self.locals[local.0] = bound;
                if let Some(inner) = inner {
                    self.pattern_in_mode(inner, ty, is_borrowed);
                }
            }
            PatternKind::Reference(inner) => {
                let target = self.fresh();
                self.unify(pattern.span, ty, &Ty::reference(target.clone()));
                self.pattern_in_mode(inner, &target, false);
            }
            PatternKind::Or(cases) => {
                cases.iter().for_each(|case| self.pattern_in_mode(case, ty, is_borrowed))
            }
            _ => {
                let is_borrowed = is_borrowed || self.shallow(ty).is(Builtin::Reference);
                self.destructure(pattern, &self.peel(ty), is_borrowed);
            }
        }
    }

    fn destructure(&mut self, pattern: &Pattern, ty: &Ty, is_borrowed: bool) {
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
                self.sequence(span, sequence, &fields, is_borrowed);
            }
            PatternKind::Array(sequence) => {
                let (element, length) = (self.fresh(), self.fresh());
                if ty.is(Builtin::Slice) {
                    self.errors
                        .add(span, "device code cannot match on a slice: use `len()` and indexing");
                } else {
                    self.unify(
                        span,
                        ty,
                        &Ty::builtin(Builtin::Array, [element.clone(), length.clone()]),
                    );
                }
                if sequence.rest.is_none() {
                    self.unify(span, &length, &Head::Const(sequence.patterns.len() as i128).into());
                }
                sequence
                    .patterns
                    .iter()
                    .for_each(|part| self.pattern_in_mode(part, &element, is_borrowed));
            }
            PatternKind::TupleStruct(path, sequence) => {
                let (built, fields) = self.constructor(pattern.id, span, path);
                self.unify(span, ty, &built);
                let fields: Vec<_> = fields.into_iter().map(|(_, field)| field).collect();
                self.sequence(span, sequence, &fields, is_borrowed);
            }
            PatternKind::Struct(path, parts) => {
                let (built, fields) = self.constructor(pattern.id, span, path);
                self.unify(span, ty, &built);
                for (name, part) in parts {
                    let field = self.named_field(&fields, name);
                    self.pattern_in_mode(part, &field, is_borrowed);
                }
            }
            _ => {}
        }
    }

    fn sequence(&mut self, span: Span, sequence: &Sequence, fields: &[Ty], is_borrowed: bool) {
        let Some(positions) = sequence.positions(fields.len()) else {
            self.leave_to_rustc(span, format!("this pattern must match {} fields", fields.len()));
            return;
        };
        for (position, part) in positions {
            self.pattern_in_mode(part, &fields[position], is_borrowed);
        }
    }
}
