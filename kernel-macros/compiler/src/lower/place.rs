//! Finding places, and moving values in and out of them.

use super::lowerer::{Flow, Lowerer, is_compile_time};
use super::value::{At, Element, Place, Value};
use crate::infer::Ty;
use crate::ir::{BinaryOp, Operand};
use crate::syntax::ast::{Builtin, Expr, ExprKind, LocalId};

/// The fewest equal scalars that are worth storing in one step.
const FILL_LENGTH: usize = 5;

impl Lowerer<'_, '_> {
    /// The place that `expr` names. Any other expression is put in a temporary.
    pub fn place(&mut self, expr: &Expr) -> Flow<Place> {
        if self.frame.inference.coercions.contains_key(&expr.id) {
            return self.temporary(expr);
        }
        self.uncoerced_place(expr)
    }

    fn temporary(&mut self, expr: &Expr) -> Flow<Place> {
        let value = self.expr(expr)?;
        let ty = match &value {
            Value::Reference(place) => Ty::reference(place.ty.clone()),
            _ => self.type_of(expr.id),
        };
        Ok(Place::temporary(ty, value))
    }

    pub fn uncoerced_place(&mut self, expr: &Expr) -> Flow<Place> {
        self.at(expr.span, |lowerer| match &expr.kind {
            ExprKind::Local(local) => lowerer.local(*local),
            ExprKind::Deref(reference) => {
                let reference = lowerer.place(reference)?;
                lowerer.deref(&reference)
            }
            ExprKind::Field(base, name) => {
                let base = lowerer.base(base)?;
                match lowerer.types.fields(&base.ty)?.iter().position(|field| field.0 == name.text)
                {
                    Some(index) => lowerer.part(&base, index),
                    None => lowerer.ill_typed(),
                }
            }
            ExprKind::Index(base, index)
                if lowerer.frame.inference.meanings.contains_key(&expr.id) =>
            {
                let element = lowerer.method_call(expr.id, base, std::slice::from_ref(index))?;
                lowerer.deref(&Place::temporary(Ty::reference(lowerer.type_of(expr.id)), element))
            }
            ExprKind::Index(base, index) => {
                let (sequence, position) = (lowerer.base(base)?, lowerer.expr(index)?);
                match (lowerer.type_of(index.id).kind(), &position) {
                    (Some(Builtin::Range { is_inclusive }), Value::Parts(bounds)) => {
                        if let (true, Value::Leaf(last)) = (is_inclusive, &bounds[1]) {
                            // One more than it may wrap to 0.
                            lowerer.check_index(base, &sequence, *last)?;
                        }
                        let bounds =
                            lowerer.bounds(&sequence, &bounds[0], &bounds[1], is_inclusive)?;
                        lowerer.check_range(Some(base), &sequence, bounds)?;
                        Ok(lowerer.slice(&sequence, bounds))
                    }
                    _ => {
                        let position = lowerer.leaf(&position)?;
                        lowerer.check_index(base, &sequence, position)?;
                        lowerer.index(&sequence, position)
                    }
                }
            }
            _ => lowerer.temporary(expr),
        })
    }

    pub fn local(&self, local: LocalId) -> Flow<Place> {
        self.frame.locals[local.0].as_deref().cloned().map_or_else(|| self.ill_typed(), Ok)
    }

    /// The place of `expr`, behind any references.
    pub fn base(&mut self, expr: &Expr) -> Flow<Place> {
        let place = self.place(expr)?;
        self.peel(place)
    }

    pub fn peel(&mut self, mut place: Place) -> Flow<Place> {
        while place.ty.is(Builtin::Reference) {
            place = self.deref(&place)?;
        }
        Ok(place)
    }

    pub fn deref(&mut self, reference: &Place) -> Flow<Place> {
        match &reference.at {
            At::Value(Value::Reference(place)) => Ok(Place::clone(place)),
            At::Value(Value::Absent) => {
                Ok(Place::temporary(reference.ty.argument(0), Value::Absent))
            }
            _ => self.ill_typed(),
        }
    }

    /// The value behind any references, and its type.
    pub fn peel_value(&mut self, ty: Ty, value: Value) -> Flow<(Ty, Value)> {
        let place = self.peel(Place::temporary(ty, value))?;
        let value = self.load(&place)?;
        Ok((place.ty, value))
    }

    /// A field, or an element at a constant position.
    pub fn part(&mut self, whole: &Place, index: usize) -> Flow<Place> {
        if whole.ty.length().is_some() {
            return self.index(whole, (index as u32).into());
        }
        let Some((_, ty)) = self.types.fields(&whole.ty)?.into_iter().nth(index) else {
            return self.ill_typed();
        };
        let at = match &whole.at {
            At::Value(Value::Parts(parts)) if index < parts.len() => {
                At::Value(parts[index].clone())
            }
            At::Value(Value::Absent) => At::Value(Value::Absent),
            At::Fields(fields) if index < fields.len() => fields[index].clone(),
            At::Element(element) if let Some(tag) = self.element_tag(*element, &whole.ty)? => {
                At::Value(tag)
            }
            At::Element(element) => {
                let offset = self.layout(&whole.ty)?.offsets[index];
                At::Element(self.advance(*element, 1.into(), offset))
            }
            _ => return self.ill_typed(),
        };
        Ok(Place { ty, at })
    }

    pub fn index(&mut self, sequence: &Place, index: Operand) -> Flow<Place> {
        let ty = sequence.ty.argument(0);
        Ok(Place { at: self.index_at(&sequence.at, &ty, index)?, ty })
    }

    fn index_at(&mut self, at: &At, element: &Ty, index: Operand) -> Flow<At> {
        Ok(match at {
            At::Variable { id, indices } => {
                At::Variable { id: *id, indices: [indices, &[index][..]].concat() }
            }
            At::Fields(fields) => At::Fields(
                fields
                    .iter()
                    .map(|field| self.index_at(field, element, index))
                    .collect::<Flow<_>>()?,
            ),
            At::Slice { base, start, .. } => {
                let index = self.builder.binary(BinaryOp::Add, *start, index);
                self.index_at(base, element, index)?
            }
            &At::Buffer(buffer, gradient) => {
                let alignment = 1 << self.layout(element)?.size.trailing_zeros().min(4);
                At::Element(Element { buffer, index, offset: 0.into(), alignment, gradient })
            }
            At::Element(outer) => {
                let stride = self.layout(element)?.size;
                At::Element(self.advance(*outer, index, stride))
            }
            At::Value(Value::Absent) => At::Value(Value::Absent),
            At::Value(value) => match (index.integer(), value) {
                (Some(index), Value::Parts(parts)) => {
                    At::Value(parts.get(index as usize).cloned().unwrap_or(Value::Absent))
                }
                (Some(index), Value::Leaf(vector))
                    if index < self.builder.type_of(*vector).lanes().into() =>
                {
                    At::Value(self.builder.extract(*vector, index as usize).into())
                }
                _ => {
                    let elements = self.parts(value)?;
                    let array = self.indexable(element, elements)?;
                    self.index_at(&array, element, index)?
                }
            },
        })
    }

    /// Moves on by `count` times `bytes` within a buffer's element.
    fn advance(&mut self, element: Element, count: Operand, bytes: u32) -> Element {
        let distance = self.builder.binary(BinaryOp::Mul, count, bytes);
        let multiple = distance.integer().map_or(bytes, |distance| distance as u32);
        Element {
            offset: self.builder.binary(BinaryOp::Add, element.offset, distance),
            alignment: 1 << (element.alignment | multiple).trailing_zeros(),
            ..element
        }
    }

    pub fn length(&self, sequence: &Place) -> Flow<Operand> {
        match (&sequence.at, sequence.ty.length()) {
            (At::Slice { length, .. }, _) => Ok(*length),
            (_, Some(length)) => Ok((length as u32).into()),
            (At::Value(Value::Absent), _) => Ok(0.into()),
            _ => self.ill_typed(),
        }
    }

    /// The start and the end of a range whose bounds may be absent.
    pub fn bounds(
        &mut self,
        sequence: &Place,
        start: &Value,
        end: &Value,
        is_inclusive: bool,
    ) -> Flow<[Operand; 2]> {
        let start = if let Value::Leaf(start) = start { *start } else { 0.into() };
        let end = match end {
            Value::Leaf(end) => self.builder.binary(BinaryOp::Add, *end, u32::from(is_inclusive)),
            _ => self.length(sequence)?,
        };
        Ok([start, end])
    }

    pub fn slice(&mut self, sequence: &Place, [start, end]: [Operand; 2]) -> Place {
        let length = self.builder.binary(BinaryOp::Sub, end, start);
        let (base, start) = match &sequence.at {
            At::Slice { base, start: outer, .. } => {
                (base.clone(), self.builder.binary(BinaryOp::Add, *outer, start))
            }
            whole => (Box::new(whole.clone()), start),
        };
        let ty = Ty::builtin(Builtin::Slice, [sequence.ty.argument(0)]);
        Place { ty, at: At::Slice { base, start, length } }
    }

    pub fn load(&mut self, place: &Place) -> Flow<Value> {
        match (&place.at, self.leaf_type(&place.ty)?) {
            _ if place.ty.is(Builtin::Atomic) => {
                self.fail("an atomic cannot be copied: use `load` and `store`")
            }
            (At::Value(Value::Absent), _) => self.zero(&place.ty),
            (At::Value(value), _) => Ok(value.clone()),
            (At::Element(element), _) if let Some(gradient) = element.gradient => {
                self.load_parameter(*element, gradient, &place.ty)
            }
            (At::Element(element), _) => self.load_element(*element, &place.ty),
            (At::Variable { id, indices }, Some(_)) => Ok(self.builder.load(*id, indices).into()),
            _ if place.ty.is(Builtin::Slice) => self.ill_typed(),
            _ => self.build(&place.ty, |lowerer, index, _| {
                let part = lowerer.part(place, index)?;
                lowerer.load(&part)
            }),
        }
    }

    pub fn store(&mut self, place: &Place, value: &Value) -> Flow<()> {
        self.store_parts(place, value, false)
    }

    /// A new variable already holds its references, so `is_new` skips them.
    pub fn store_parts(&mut self, place: &Place, value: &Value, is_new: bool) -> Flow<()> {
        match (&place.at, value) {
            (_, Value::Absent) => {}
            (At::Value(_), _) if is_new => {}
            (At::Value(_), _) if is_compile_time(&place.ty) => {
                return self.fail(
                    "a reference, closure or iterator cannot be assigned in device code, because a \
                     GPU has no pointers: keep an index instead, or bind a new name with `let`",
                );
            }
            (At::Value(Value::Absent), _) => {}
            (At::Value(_), _) => return self.ill_typed(),
            (At::Element(element), _) => self.store_element(*element, &place.ty, value)?,
            (At::Variable { id, indices }, _) if let Some(leaf) = sole_leaf(value) => {
                self.builder.store(*id, indices, leaf);
            }
            _ => {
                for (index, part) in self.parts(value)?.iter().enumerate() {
                    self.spend(1)?;
                    let target = self.part(place, index)?;
                    self.store_parts(&target, part, is_new)?;
                }
            }
        }
        Ok(())
    }
}

/// The value itself if it is a leaf, or the one leaf that fills a long array.
fn sole_leaf(value: &Value) -> Option<Operand> {
    let (mut first, mut count) = (None, 0);
    let is_uniform = value.all_leaves(&mut |leaf| {
        count += 1;
        *first.get_or_insert(leaf) == leaf
    });
    first.filter(|_| is_uniform && (count >= FILL_LENGTH || matches!(value, Value::Leaf(_))))
}
