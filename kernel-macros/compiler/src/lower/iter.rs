//! Ranges, and the adaptors of iterators.

use std::rc::Rc;

use super::exit::Exit;
use super::lowerer::{Flow, Lowerer};
use super::value::{Iter, Place, Range, Source, Value};
use crate::infer::Ty;
use crate::ir::BinaryOp::*;
use crate::ir::{self, Constant, Math, Operand};
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, NodeId};

/// No expression has this id.
const NO_LOOP: NodeId = NodeId(usize::MAX);

impl Lowerer<'_, '_> {
    pub fn iterate(&mut self, ty: Ty, value: Value) -> Flow<Value> {
        let by_reference = ty.is(Builtin::Reference);
        let mut place = self.peel(Place::temporary(ty, value.clone()))?;
        let iter = match place.ty.kind() {
            Some(Builtin::Iter) => return self.load(&place),
            Some(Builtin::Range { is_inclusive }) => {
                let bounds = self.load(&place)?;
                let bounds = self.parts(&bounds)?;
                self.range(
                    self.scalar(&place.ty.argument(0))?,
                    &bounds[0],
                    &bounds[1],
                    is_inclusive,
                )?
            }
            _ => {
                if self.may_be_indexed(&place.ty, &value) {
                    place = self.variable("", place.ty, &value)?;
                }
                Iter {
                    length: self.length(&place)?,
                    source: Source::Elements { place, by_reference },
                }
            }
        };
        Ok(Value::Iter(Rc::new(iter)))
    }

    fn range(
        &mut self,
        scalar: Scalar,
        start: &Value,
        end: &Value,
        is_inclusive: bool,
    ) -> Flow<Iter> {
        if !scalar.is_integer() {
            return self.ill_typed();
        }
        let (first, end) = match end {
            Value::Absent => {
                (self.leaf(start)?, self.integer_literal(scalar.integer_range().1, scalar)?)
            }
            _ => (self.leaf(start)?, self.leaf(end)?),
        };
        let unsigned = self.register(scalar.unsigned());
        let has_items = self.builder.binary(if is_inclusive { Le } else { Lt }, first, end);
        let distance = self.builder.binary(Sub, end, first);
        let distance = self.builder.convert(distance, unsigned);
        let distance = self.builder.binary(
            Sub,
            distance,
            Constant::from_integer(unsigned, (!is_inclusive).into()),
        );
        let whole = ([first, end], is_inclusive);
        let (extent, end) = (Some((has_items, distance)), (!is_inclusive).then_some(end));
        let range = Range { scalar, first, step: 1.into(), descends: false, extent, end, whole };
        Ok(Iter { length: self.count_up_to(has_items, distance), source: Source::Range(range) })
    }

    /// The length of `0..=last`. It stops at `u32::MAX`, which no loop on a device reaches.
    fn count_up_to(&mut self, has_items: Operand, last: Operand) -> Operand {
        let most =
            Constant::from_integer(self.builder.type_of(last).scalar(), (u32::MAX - 1).into());
        let last = self.builder.math(Math::Min, &[last, most.into()]);
        let last = self.builder.convert(last, ir::Scalar::U32);
        let count = self.builder.binary(Add, last, 1);
        self.builder.select(has_items, count, 0.into())
    }

    /// Runs the intrinsic `name` of an iterator over `item`s. It takes at most one argument.
    pub fn iterator_intrinsic(
        &mut self,
        name: &str,
        item: &Ty,
        iter: &Rc<Iter>,
        argument: Option<&Value>,
    ) -> Flow<Value> {
        match (name, argument) {
            ("is_sparse", _) => Ok(Operand::from(iter.is_sparse()).into()),
            ("has_references", _) => Ok(Operand::from(self.has_references(item)?).into()),
            ("next", _) => self.first_item(iter),
            ("best_reference", Some(replaces)) => self.best_item(iter, replaces),
            ("item", _) if iter.is_sparse() => self.fail(
                "device code cannot `zip` two iterators that both filter their items: filter after \
                 the `zip`, or write a loop with two indices",
            ),
            ("item", Some(&Value::Leaf(index))) => self.pure_item(iter, index),
            _ => self.adapt(name, iter, argument).map(Value::Iter),
        }
    }

    fn adapt(&mut self, name: &str, iter: &Rc<Iter>, argument: Option<&Value>) -> Flow<Rc<Iter>> {
        let discards = name != "take" && !(name == "rev" && iter.is_whole());
        let window = |first, step| Source::Window { inner: iter.clone(), first, step, discards };
        let plain_range = match iter.source {
            Source::Range(range @ Range { extent: Some(extent), .. }) => Some((range, extent)),
            _ => None,
        };
        let (length, source) = match (name, argument, plain_range) {
            ("rev", ..) if iter.is_sparse() || matches!(iter.source, Source::Map(..)) => {
                (iter.length, self.reversed(&iter.source)?)
            }
            ("rev", _, Some((range, (_, distance)))) => {
                let first = self.range_item(range, distance);
                (
                    iter.length,
                    Source::Range(Range { first, descends: !range.descends, end: None, ..range }),
                )
            }
            ("rev", ..) => {
                (iter.length, window(self.builder.binary(Sub, iter.length, 1), u32::MAX.into()))
            }
            ("step_by", Some(&Value::Leaf(step)), Some((range, (has_items, distance)))) => {
                let divisor = self.builder.convert(step, self.builder.type_of(distance).scalar());
                let last = self.builder.binary(Div, distance, divisor);
                // To count the passes takes a division, which is cheap only by a constant.
                let is_word = self.register(range.scalar) == ir::Scalar::U32;
                let end = range.end.filter(|_| is_word && step.constant().is_none());
                (
                    self.count_up_to(has_items, last),
                    Source::Range(Range { step, extent: None, end, ..range }),
                )
            }
            ("step_by", Some(&Value::Leaf(step)), _) => (
                self.call_std("div_ceil", &[Scalar::Usize], &[iter.length, step])?,
                window(0.into(), step),
            ),
            ("skip" | "take", Some(&Value::Leaf(count)), _) => match self
                .builder
                .math(Math::Min, &[count, iter.length])
            {
                count if name == "take" => (count, window(0.into(), 1.into())),
                count => (self.builder.binary(Sub, iter.length, count), window(count, 1.into())),
            },
            ("enumerate", ..) => (iter.length, Source::Enumerate(iter.clone())),
            ("zip", Some(Value::Iter(other)), _) => (
                self.builder.math(Math::Min, &[iter.length, other.length]),
                Source::Zip(iter.clone(), other.clone()),
            ),
            ("map", Some(apply), _) => (iter.length, Source::Map(iter.clone(), apply.clone())),
            ("filter_map", Some(apply), _) => {
                (iter.length, Source::FilterMap(iter.clone(), apply.clone()))
            }
            ("map_while", Some(apply), _) => {
                (iter.length, Source::MapWhile(iter.clone(), apply.clone()))
            }
            ("only_while", Some(test), _) => {
                (iter.length, Source::While(iter.clone(), test.clone()))
            }
            _ => return self.ill_typed(),
        };
        Ok(Rc::new(Iter { length, source }))
    }

    /// Reverses what an adaptor reads, which may be a range with more items than a length can count.
    /// Rust reverses only those sparse iterators that count nothing on their way.
    fn reversed(&mut self, source: &Source) -> Flow<Source> {
        Ok(match source {
            Source::Map(inner, apply) => {
                Source::Map(self.adapt("rev", inner, None)?, apply.clone())
            }
            Source::FilterMap(inner, apply) => {
                Source::FilterMap(self.adapt("rev", inner, None)?, apply.clone())
            }
            _ => return self.ill_typed(),
        })
    }

    fn range_item(&mut self, range: Range, index: Operand) -> Operand {
        let register = self.register(range.scalar);
        let [index, step] =
            [index, range.step].map(|factor| self.builder.convert(factor, register));
        let distance = self.builder.binary(Mul, index, step);
        self.builder.binary(if range.descends { Sub } else { Add }, range.first, distance)
    }

    /// An item of an iterator that Rust would also run for items that nothing uses. It is not sparse.
    fn pure_item(&mut self, iter: &Iter, index: Operand) -> Flow<Value> {
        let (start, own_variables) =
            (self.builder.block.len(), self.builder.module.variables.len());
        let item = self.item(NO_LOOP, iter, index)?;
        let has_effect = |statement: &ir::Statement| {
            let ir::Statement::Do(ir::Instruction { op, .. }) = statement else { return false };
            op.has_effect() && op.variable().is_none_or(|variable| variable.0 < own_variables)
        };
        if self.builder.block[start..].iter().any(|statement| statement.any(&has_effect)) {
            return self.fail(
                "a `map` closure here writes to something outside the closure, and device code \
                 would not run it for items that a later adapter skips: write a `for` loop",
            );
        }
        Ok(item)
    }

    /// The item at a position. Where there is none, control continues or leaves the loop `id`.
    pub fn item(&mut self, id: NodeId, iter: &Iter, index: Operand) -> Flow<Value> {
        self.at(self.span(), |lowerer| match &iter.source {
            Source::Range(range) => Ok(match (lowerer.range_item(*range, index), range.whole) {
                // Only a loop is sure not to ask for an item past the end.
                (item @ Operand::Value(_), ([start, end], is_inclusive)) if id != NO_LOOP => {
                    let ty = lowerer.builder.type_of(item);
                    lowerer
                        .builder
                        .emit(ir::Op::Bounded { is_inclusive }, &[item, start, end], ty)
                        .into()
                }
                (item, _) => item.into(),
            }),
            Source::Counter => Ok(index.into()),
            Source::Elements { place, by_reference } => {
                let element = lowerer.index(place, index)?;
                if *by_reference { Ok(Value::reference(element)) } else { lowerer.load(&element) }
            }
            Source::Window { inner, first, step, discards } => {
                let distance = lowerer.builder.binary(Mul, index, *step);
                let index = lowerer.builder.binary(Add, *first, distance);
                if *discards {
                    lowerer.pure_item(inner, index)
                } else {
                    lowerer.item(id, inner, index)
                }
            }
            Source::Enumerate(inner) => {
                Ok(vec![index.into(), lowerer.item(id, inner, index)?].into())
            }
            Source::Zip(first, second) => {
                Ok(vec![lowerer.pure_item(first, index)?, lowerer.pure_item(second, index)?].into())
            }
            Source::Map(inner, apply) => {
                let item = lowerer.item(id, inner, index)?;
                lowerer.apply(apply, vec![item])
            }
            Source::FilterMap(inner, apply) | Source::MapWhile(inner, apply) => {
                let item = lowerer.item(id, inner, index)?;
                let option = lowerer.apply(apply, vec![item])?;
                let [tag, item] = &lowerer.parts(&option)?[..] else { return lowerer.ill_typed() };
                let is_some = lowerer.compare_tag(Eq, tag, 1)?;
                let skips = matches!(iter.source, Source::FilterMap(..));
                lowerer.exit_unless(
                    is_some,
                    if skips { Exit::Continue(id) } else { Exit::Break(id) },
                )?;
                Ok(item.clone())
            }
            Source::While(inner, test) => {
                let goes_on = lowerer.apply(test, Vec::new())?;
                lowerer.exit_unless(lowerer.leaf(&goes_on)?, Exit::Break(id))?;
                lowerer.item(id, inner, index)
            }
        })
    }

    fn exit_unless(&mut self, condition: Operand, exit: Exit) -> Flow<Value> {
        let leave = |lowerer: &mut Self| lowerer.exit(exit, Value::unit());
        self.choose(condition, self.builder.site, |_| Ok(Value::unit()), leave)
    }
}
