//! Patterns.

use std::collections::BTreeMap;

use syn::punctuated::Punctuated;

use super::ast::*;
use super::origin::Origin;
use super::parser::{Parser, member, text};
use super::path::is_capitalised;
use crate::diagnostic::Span;

/// Whether a pattern may fail. If it may, a capitalised name is a constant or a variant.
#[derive(Clone, Copy, PartialEq)]
enum Refutable {
    Yes,
    No,
}

impl Parser {
    pub fn irrefutable_pattern(&mut self, pattern: &syn::Pat) -> Pattern {
        self.pattern(pattern, Refutable::No)
    }

    pub fn refutable_pattern(&mut self, pattern: &syn::Pat) -> Pattern {
        self.pattern(pattern, Refutable::Yes)
    }

    fn pattern(&mut self, pattern: &syn::Pat, refutable: Refutable) -> Pattern {
        let span = match pattern {
            syn::Pat::Paren(inner) if let syn::Pat::Ident(_) = *inner.pat => {
                return self.pattern(&inner.pat, refutable);
            }
            syn::Pat::Ident(binding) => binding.ident.span().into(),
            other => Span::of(other),
        };
        let kind = self.nested(pattern, |parser| parser.pattern_kind(pattern, span, refutable));
        let (id, kind) = (self.node(), kind.unwrap_or(PatternKind::Wild));
        if let (syn::Pat::Ident(binding), PatternKind::Bind { .. }, Refutable::Yes) =
            (pattern, &kind, refutable)
        {
            let origin = Origin::of(&binding.ident);
            self.body.references.push(Reference {
                origin,
                node: id,
                receiver: None,
                is_binding: true,
            });
        }
        Pattern { id, span, kind }
    }

    fn pattern_kind(
        &mut self,
        pattern: &syn::Pat,
        span: Span,
        refutable: Refutable,
    ) -> PatternKind {
        match pattern {
            syn::Pat::Wild(_) => PatternKind::Wild,
            syn::Pat::Paren(inner) => self.pattern(&inner.pat, refutable).kind,
            syn::Pat::Ident(binding) => self.binding(binding, refutable),
            syn::Pat::Lit(literal) => PatternKind::Value(Box::new(self.literal(&literal.lit))),
            syn::Pat::Path(path) => {
                PatternKind::Value(Box::new(self.path_expr(path.qself.as_ref(), &path.path)))
            }
            syn::Pat::Range(range) => PatternKind::Range {
                start: self.optional(range.start.as_deref()),
                end: self.optional(range.end.as_deref()),
                is_inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)),
            },
            syn::Pat::Reference(inner) => {
                PatternKind::Reference(Box::new(self.pattern(&inner.pat, refutable)))
            }
            syn::Pat::Or(or) => PatternKind::Or(
                or.cases.iter().map(|case| self.alternative(case, refutable)).collect(),
            ),
            syn::Pat::Tuple(tuple) => PatternKind::Tuple(self.sequence(&tuple.elems, refutable)),
            syn::Pat::Slice(array) => PatternKind::Array(self.sequence(&array.elems, refutable)),
            syn::Pat::TupleStruct(tuple) => {
                let path = self.path(tuple.qself.as_ref(), &tuple.path);
                PatternKind::TupleStruct(path, self.sequence(&tuple.elems, refutable))
            }
            syn::Pat::Struct(record) => {
                let path = self.path(record.qself.as_ref(), &record.path);
                let fields = record
                    .fields
                    .iter()
                    .map(|field| (member(&field.member), self.pattern(&field.pat, refutable)));
                PatternKind::Struct(path, fields.collect())
            }
            _ => {
                let message = "device code cannot use this form of pattern: bind the whole value, \
                    and access its parts by index or by field";
                self.errors.add(span, message);
                PatternKind::Wild
            }
        }
    }

    fn alternative(&mut self, case: &syn::Pat, refutable: Refutable) -> (Pattern, Vec<LocalId>) {
        let first = self.body.locals.len();
        let pattern = self.pattern(case, refutable);
        // Of the locals of one name in an inner `|`, the last is the one that counts.
        let by_name = (first..self.body.locals.len())
            .map(|index| (&self.body.locals[index].name, LocalId(index)));
        let locals: Vec<_> = by_name.collect::<BTreeMap<_, _>>().into_values().collect();
        self.body.binding_alternatives += usize::from(!locals.is_empty());
        (pattern, locals)
    }

    fn binding(&mut self, binding: &syn::PatIdent, refutable: Refutable) -> PatternKind {
        let name = text(&binding.ident);
        let is_bare =
            binding.by_ref.is_none() && binding.mutability.is_none() && binding.subpat.is_none();
        if refutable == Refutable::Yes && is_bare && is_capitalised(&name) {
            return PatternKind::Value(Box::new(
                self.path_expr(None, &binding.ident.clone().into()),
            ));
        }
        let inner =
            binding.subpat.as_ref().map(|(_, inner)| Box::new(self.pattern(inner, refutable)));
        let by_reference = binding.by_ref.is_some();
        let local = self.declare(&binding.ident, binding.mutability.is_some() && !by_reference);
        let lends_mutably = by_reference && binding.mutability.is_some();
        PatternKind::Bind { local, by_reference, lends_mutably, inner }
    }

    fn sequence(
        &mut self,
        elements: &Punctuated<syn::Pat, syn::Token![,]>,
        refutable: Refutable,
    ) -> Sequence {
        let mut sequence = Sequence { patterns: Vec::new(), rest: None, rest_binding: None };
        for element in elements {
            match element {
                syn::Pat::Rest(_) => sequence.rest = Some(sequence.patterns.len()),
                syn::Pat::Ident(binding @ syn::PatIdent { subpat: Some((_, inner)), .. })
                    if matches!(**inner, syn::Pat::Rest(_)) =>
                {
                    let name = syn::Pat::Ident(syn::PatIdent { subpat: None, ..binding.clone() });
                    sequence.rest = Some(sequence.patterns.len());
                    sequence.rest_binding = Some(Box::new(self.irrefutable_pattern(&name)));
                }
                _ => sequence.patterns.push(self.pattern(element, refutable)),
            }
        }
        sequence
    }
}
