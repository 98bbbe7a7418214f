//! Makes one value of the values that several paths give.

use std::rc::Rc;

use super::value::{At, Element, Gradient, Place, Value};
use crate::ir::Operand;

/// Gives the operand that stands for one operand from each path, or none where a path has none.
type Choose<'a> = dyn FnMut(&[Option<Operand>]) -> Option<Operand> + 'a;

/// The same part of each path's `T`. `None` if some path's has another shape.
fn each<'a, T, U>(
    paths: &[Option<&'a T>],
    part: impl Fn(&'a T) -> Option<U>,
) -> Option<Vec<Option<U>>> {
    paths.iter().map(|path| path.map_or(Some(None), |whole| part(whole).map(Some))).collect()
}

/// `None` if the values differ in what cannot be chosen at run time.
pub fn merge<'a>(values: &[Option<&'a Value>], choose: &mut Choose) -> Option<Value> {
    let values: Vec<_> =
        values.iter().map(|value| value.filter(|value| !matches!(value, Value::Absent))).collect();
    let Some(first) = values.iter().flatten().next() else { return Some(Value::Absent) };
    match first {
        Value::Leaf(_) => {
            choose(&each(
                &values,
                |value| if let Value::Leaf(leaf) = value { Some(*leaf) } else { None },
            )?)
            .map(Value::Leaf)
        }
        Value::Parts(first) => {
            let parts = (0..first.len()).map(|index| {
                let part = |value: &'a Value| match value {
                    Value::Parts(parts) if parts.len() == first.len() => parts.get(index),
                    _ => None,
                };
                merge(&each(&values, part)?, choose)
            });
            parts.collect::<Option<_>>().map(Value::Parts)
        }
        Value::Reference(first) => {
            let target = |value: &'a Value| match value {
                Value::Reference(place) if place.ty == first.ty => Some(&place.at),
                _ => None,
            };
            let at = merge_at(&each(&values, target)?, choose)?;
            Some(Value::reference(Place { ty: first.ty.clone(), at }))
        }
        Value::Function(function) => {
            let is_same = |value: &Value| match value {
                Value::Function(other) => Rc::ptr_eq(function, other),
                _ => false,
            };
            each(&values, |value| is_same(value).then_some(())).map(|_| Value::clone(first))
        }
        // These hold operands that may be out of scope after the branch.
        Value::Closure(_) | Value::Iter(_) | Value::Absent => None,
    }
}

/// All the paths must lead to the same gradient's buffer, or all to none.
fn merge_gradients(
    paths: &[Option<Option<Gradient>>],
    choose: &mut Choose,
) -> Option<Option<Gradient>> {
    let target = |path: &Option<Gradient>| path.map(|gradient| (gradient.level, gradient.location));
    let first = paths.iter().flatten().next()?;
    paths.iter().flatten().all(|path| target(path) == target(first)).then_some(())?;
    let Some(first) = *first else { return Some(None) };
    let shifts = Vec::from_iter(paths.iter().map(|path| path.flatten().map(|it| it.shift)));
    Some(Some(Gradient { shift: choose(&shifts)?, ..first }))
}

fn merge_at(places: &[Option<&At>], choose: &mut Choose) -> Option<At> {
    Some(match *places.iter().flatten().next()? {
        At::Value(_) => {
            let values =
                each(places, |at| if let At::Value(value) = at { Some(value) } else { None })?;
            At::Value(merge(&values, choose)?)
        }
        At::Buffer(buffer, _) => {
            let gradients = each(places, |at| match at {
                At::Buffer(other, gradient) if other == buffer => Some(*gradient),
                _ => None,
            })?;
            At::Buffer(*buffer, merge_gradients(&gradients, choose)?)
        }
        At::Variable { id, indices } => {
            let all = each(places, |at| match at {
                At::Variable { id: other, indices: others }
                    if other == id && others.len() == indices.len() =>
                {
                    Some(others)
                }
                _ => None,
            })?;
            let indices = (0..indices.len())
                .map(|level| choose(&each(&all, |indices| Some(indices[level]))?));
            At::Variable { id: *id, indices: indices.collect::<Option<_>>()? }
        }
        At::Fields(first) => {
            let fields = (0..first.len()).map(|index| {
                merge_at(
                    &each(places, |at| {
                        if let At::Fields(fields) = at { fields.get(index) } else { None }
                    })?,
                    choose,
                )
            });
            At::Fields(fields.collect::<Option<_>>()?)
        }
        At::Element(first) => {
            let all = each(places, |at| match at {
                At::Element(element) if element.buffer == first.buffer => Some(element),
                _ => None,
            })?;
            At::Element(Element {
                buffer: first.buffer,
                index: choose(&each(&all, |element| Some(element.index))?)?,
                offset: choose(&each(&all, |element| Some(element.offset))?)?,
                alignment: all.iter().flatten().map(|element| element.alignment).min()?,
                gradient: merge_gradients(&each(&all, |element| Some(element.gradient))?, choose)?,
            })
        }
        At::Slice { .. } => {
            let all = each(places, |at| match at {
                At::Slice { base, start, length } => Some((&**base, *start, *length)),
                _ => None,
            })?;
            let all: Vec<_> = all.iter().map(Option::as_ref).collect();
            At::Slice {
                base: Box::new(merge_at(&each(&all, |slice| Some(slice.0))?, choose)?),
                start: choose(&each(&all, |slice| Some(slice.1))?)?,
                length: choose(&each(&all, |slice| Some(slice.2))?)?,
            }
        }
    })
}
