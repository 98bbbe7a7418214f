//! Testing a place against a pattern, and binding the pattern's names.

use super::lowerer::{Flow, Lowerer};
use super::value::{Place, Value};
use crate::infer::{Head, Meaning, Ty};
use crate::ir::{BinaryOp, Operand};
use crate::syntax::ast::{Builtin, LocalId, Pattern, PatternKind, Sequence};

/// Inner patterns, each with its part of the place.
type Parts<'a> = Vec<(&'a Pattern, Place)>;

impl Lowerer<'_, '_> {
    /// Whether `place` matches. An inner part is read only once the outer ones have matched.
    pub fn test(&mut self, pattern: &Pattern, place: &Place) -> Flow<Operand> {
        self.at(pattern.span, |lowerer| match &pattern.kind {
            PatternKind::Wild | PatternKind::Bind { inner: None, .. } => Ok(true.into()),
            PatternKind::Bind { inner: Some(inner), .. } => lowerer.test(inner, place),
            PatternKind::Reference(inner) => {
                let target = lowerer.deref(place)?;
                lowerer.test(inner, &target)
            }
            PatternKind::Or(cases) => cases.iter().try_fold(false.into(), |any, (case, _)| {
                let matches = lowerer.test(case, place)?;
                Ok(lowerer.builder.binary(BinaryOp::BitOr, any, matches))
            }),
            _ => {
                let place = lowerer.peel(place.clone())?;
                lowerer.test_value(pattern, &place)
            }
        })
    }

    fn test_value(&mut self, pattern: &Pattern, place: &Place) -> Flow<Operand> {
        let mut all = Operand::from(true);
        match &pattern.kind {
            PatternKind::Value(wanted) => {
                let (found, wanted) = (self.load(place)?, self.expr(wanted)?);
                all = self.equal(&place.ty, &found, &wanted, false)?;
            }
            PatternKind::Range { start, end, is_inclusive } => {
                let (scalar, found) = (self.scalar(&place.ty)?, self.load(place)?);
                let below = if *is_inclusive { BinaryOp::Le } else { BinaryOp::Lt };
                for (op, bound) in [(BinaryOp::Ge, start), (below, end)] {
                    let Some(bound) = bound else { continue };
                    let bound = self.expr(bound)?;
                    let holds =
                        self.scalar_binary(op, scalar, self.leaf(&found)?, self.leaf(&bound)?)?;
                    all = self.builder.binary(BinaryOp::BitAnd, all, holds);
                }
            }
            _ => {
                let parts;
                (all, parts) = self.destructure(pattern, place)?;
                for (inner, part) in parts {
                    all = self.and(all, |lowerer| lowerer.test(inner, &part))?;
                }
            }
        }
        Ok(all)
    }

    /// Whether the variant or the length is the pattern's, and what the inner patterns match.
    fn destructure<'a>(
        &mut self,
        pattern: &'a Pattern,
        place: &Place,
    ) -> Flow<(Operand, Parts<'a>)> {
        let fields = self.types.fields(&place.ty)?;
        let (mut fits, mut range) = (Operand::from(true), 0..fields.len());
        if let (Head::Data(id), Some(&Meaning::Variant(index))) =
            (place.ty.head, self.frame.inference.meanings.get(&pattern.id))
        {
            let shape = self.types.shape(id)?;
            let Some(variant) = shape.variants.get(index) else { return self.ill_typed() };
            range = variant.fields.clone();
            if shape.is_enum {
                let tag = self.part(place, 0).and_then(|tag| self.load(&tag))?;
                fits = self.compare_tag(BinaryOp::Eq, &tag, variant.tag)?;
            }
        }
        let positions = match &pattern.kind {
            PatternKind::Array(sequence) => return self.elements(sequence, place),
            PatternKind::Tuple(sequence) | PatternKind::TupleStruct(_, sequence) => {
                sequence.positions(range.len())
            }
            PatternKind::Struct(_, parts) => {
                let position =
                    |name: &str| fields[range.clone()].iter().position(|field| field.0 == name);
                parts.iter().map(|(name, part)| Some((position(&name.text)?, part))).collect()
            }
            _ => Some(Vec::new()),
        };
        let Some(positions) = positions else { return self.ill_typed() };
        let part = |(position, inner)| Ok((inner, self.part(place, range.start + position)?));
        Ok((fits, positions.into_iter().map(part).collect::<Flow<_>>()?))
    }

    fn elements<'a>(
        &mut self,
        sequence: &'a Sequence,
        place: &Place,
    ) -> Flow<(Operand, Parts<'a>)> {
        let (length, count) = (self.length(place)?, sequence.patterns.len() as u32);
        let before = sequence.rest.map_or(count, |rest| rest as u32);
        let mut parts = Parts::new();
        for (position, inner) in (0..).zip(&sequence.patterns) {
            let index = match position < before {
                true => position.into(),
                false => self.builder.binary(BinaryOp::Sub, length, count - position),
            };
            parts.push((inner, self.index(place, index)?));
        }
        if let Some(name) = &sequence.rest_binding {
            let end = self.builder.binary(BinaryOp::Sub, length, count - before);
            let rest = self.slice(place, [before.into(), end]);
            parts.push((name, Place { ty: self.type_of(name.id), ..rest }));
        }
        let op = if sequence.rest.is_some() { BinaryOp::Ge } else { BinaryOp::Eq };
        Ok((self.builder.binary(op, length, count), parts))
    }

    pub fn bind(&mut self, pattern: &Pattern, place: &Place) -> Flow<()> {
        self.bind_in_mode(pattern, place, Mode::Copy)
    }

    /// For `let x;`.
    pub fn declare(&mut self, pattern: &Pattern) -> Flow<()> {
        self.bind_in_mode(
            pattern,
            &Place::temporary(self.type_of(pattern.id), Value::Absent),
            Mode::Declare,
        )
    }

    fn bind_in_mode(&mut self, pattern: &Pattern, place: &Place, mode: Mode) -> Flow<()> {
        self.at(pattern.span, |lowerer| match &pattern.kind {
            PatternKind::Wild | PatternKind::Value(_) | PatternKind::Range { .. } => Ok(()),
            PatternKind::Or(cases) => {
                let Some((_, locals @ [_, ..])) =
                    cases.last().map(|(case, locals)| (case, &locals[..]))
                else {
                    return Ok(());
                };
                let values = lowerer.first_match(cases, place, mode)?;
                for (&local, value) in locals.iter().zip(lowerer.parts(&values)?) {
                    lowerer.bind_local(
                        local,
                        lowerer.concrete(&lowerer.frame.inference.locals[local.0]),
                        Some(value),
                    )?;
                }
                Ok(())
            }
            PatternKind::Bind { local, by_reference, inner, .. } => {
                let (ty, value) = match mode {
                    Mode::Declare => (place.ty.clone(), None),
                    Mode::Copy if !by_reference => (place.ty.clone(), Some(lowerer.load(place)?)),
                    _ => (Ty::reference(place.ty.clone()), Some(Value::reference(place.clone()))),
                };
                lowerer.bind_local(*local, ty, value)?;
                inner.iter().try_for_each(|inner| lowerer.bind_in_mode(inner, place, mode))
            }
            PatternKind::Reference(inner) => {
                let target = lowerer.deref(place)?;
                lowerer.bind(inner, &target)
            }
            _ => {
                let mode = if place.ty.is(Builtin::Reference) { Mode::Borrow } else { mode };
                let whole = lowerer.peel(place.clone())?;
                for (inner, part) in lowerer.destructure(pattern, &whole)?.1 {
                    lowerer.bind_in_mode(inner, &part, mode)?;
                }
                Ok(())
            }
        })
    }

    /// The values that the first alternative to match binds.
    fn first_match(
        &mut self,
        cases: &[(Pattern, Vec<LocalId>)],
        place: &Place,
        mode: Mode,
    ) -> Flow<Value> {
        let Some(((case, locals), others)) = cases.split_first() else { return Ok(Value::Absent) };
        let bound = |lowerer: &mut Self| {
            lowerer.bind_in_mode(case, place, mode)?;
            let values = locals
                .iter()
                .map(|local| lowerer.local(*local).and_then(|place| lowerer.load(&place)));
            values.collect::<Flow<Vec<_>>>().map(Value::from)
        };
        let matches = if others.is_empty() { true.into() } else { self.test(case, place)? };
        self.choose(matches, self.builder.site, bound, |lowerer| {
            lowerer.first_match(others, place, mode)
        })
    }
}

/// What a name in a pattern is bound to.
#[derive(Clone, Copy)]
enum Mode {
    Copy,
    /// A reference, because matching has passed through one.
    Borrow,
    /// Nothing yet.
    Declare,
}
