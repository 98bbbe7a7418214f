//! Testing a place against a pattern, and binding the pattern's names.

use super::lowerer::{Flow, Lowerer};
use super::value::{Place, Value};
use crate::infer::{Head, Meaning, Ty};
use crate::ir::{BinaryOp, Operand};
use crate::syntax::ast::{Builtin, Pattern, PatternKind};

/// Inner patterns, each with the position of its part.
type Positions<'a> = Vec<(usize, &'a Pattern)>;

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
            PatternKind::Or(cases) => cases.iter().try_fold(false.into(), |any, case| {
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
                let (tag, parts) = self.destructure(pattern, place)?;
                if let Some(tag) = tag {
                    let found = self.part(place, 0)?;
                    let found = self.load(&found)?;
                    all = self.compare_tag(BinaryOp::Eq, &found, tag)?;
                }
                for (index, inner) in parts {
                    all = self.and(all, |lowerer| {
                        let part = lowerer.part(place, index)?;
                        lowerer.test(inner, &part)
                    })?;
                }
            }
        }
        Ok(all)
    }

    /// The tag that an enum must have, and the inner patterns.
    fn destructure<'a>(
        &self,
        pattern: &'a Pattern,
        place: &Place,
    ) -> Flow<(Option<i128>, Positions<'a>)> {
        let fields = self.types.fields(&place.ty)?;
        let (mut tag, mut range) =
            (None, 0..place.ty.length().map_or(fields.len(), |length| length as usize));
        if let (Head::Data(id), Some(Meaning::Variant(index))) =
            (place.ty.head, self.frame.inference.meanings.get(&pattern.id))
        {
            let shape = self.types.shape(id)?;
            let variant = &shape.variants[*index];
            (tag, range) = (shape.is_enum.then_some(variant.tag), variant.fields.clone());
        }
        let parts = match &pattern.kind {
            PatternKind::Tuple(sequence)
            | PatternKind::Array(sequence)
            | PatternKind::TupleStruct(_, sequence) => sequence.positions(range.len()),
            PatternKind::Struct(_, parts) => {
                let position =
                    |name: &str| fields[range.clone()].iter().position(|field| field.0 == name);
                parts.iter().map(|(name, part)| Some((position(&name.text)?, part))).collect()
            }
            _ => Some(Vec::new()),
        };
        let Some(parts) = parts else { return self.ill_typed() };
        Ok((
            tag,
            parts.into_iter().map(|(position, part)| (range.start + position, part)).collect(),
        ))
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
            PatternKind::Wild
            | PatternKind::Value(_)
            | PatternKind::Range { .. }
            | PatternKind::Or(_) => Ok(()),
            PatternKind::Bind { local, by_reference, inner } => {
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
                for (index, inner) in lowerer.destructure(pattern, &whole)?.1 {
                    let part = lowerer.part(&whole, index)?;
                    lowerer.bind_in_mode(inner, &part, mode)?;
                }
                Ok(())
            }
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
