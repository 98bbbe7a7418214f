//! Loops, kept or unrolled.

use std::rc::Rc;

use super::exit::Exit;
use super::lowerer::{Context, Flow, Lowerer, Stop};
use super::value::{Iter, Place, Range, Source, Value};
use crate::ir::{BinaryOp, Counter, Label, Operand, Site, Statement};
use crate::limits;
use crate::syntax::ast::{Expr, NodeId, Pattern, Unroll};

/// The longest loop of the compiler's own library that is unrolled unasked.
const SHORT: i128 = 32;

impl Lowerer<'_, '_> {
    pub fn loop_expr(&mut self, id: NodeId, unroll: Unroll, body: &Expr) -> Flow<Value> {
        self.scope(Exit::Break(id), |lowerer, label| {
            if unroll == Unroll::Never && lowerer.context != Context::Constant {
                lowerer.kept_loop(id, label, None, lowerer.builder.site, |lowerer| {
                    lowerer.expr(body)
                })?;
                return Err(Stop::Diverged);
            }
            // The last pass only finds that the condition is false.
            for _ in 0..=lowerer.most_iterations() {
                lowerer.scope(Exit::Continue(id), |lowerer, _| lowerer.expr(body))?;
            }
            lowerer.fail(format!(
                "this loop cannot be unrolled, because it is not known at build time to end within \
                 {} iterations: remove `#[unroll]`",
                limits::UNROLLED_ITERATIONS
            ))
        })
    }

    pub fn for_loop(
        &mut self,
        id: NodeId,
        unroll: Unroll,
        pattern: &Pattern,
        iterable: &Expr,
        body: &Expr,
    ) -> Flow<Value> {
        let Value::Iter(iter) = self.expr(iterable)? else { return self.ill_typed() };
        let site = self.site(iterable.span);
        self.each_item(id, unroll, &iter, site, |lowerer, item| {
            lowerer.bind(pattern, &Place::temporary(lowerer.type_of(pattern.id), item))?;
            lowerer.expr(body)
        })
    }

    /// The loop `id`, which runs `body` for each item. A loop that is kept lowers it once.
    pub fn each_item(
        &mut self,
        id: NodeId,
        unroll: Unroll,
        iter: &Iter,
        site: Site,
        mut body: impl FnMut(&mut Self, Value) -> Flow<Value>,
    ) -> Flow<Value> {
        let count = self.unrolled_count(unroll, iter, site)?;
        self.scope(Exit::Break(id), |lowerer, label| {
            if let Some(count) = count {
                for index in 0..count {
                    lowerer.scope(Exit::Continue(id), |lowerer, _| {
                        let item = lowerer.item(id, iter, index.into())?;
                        body(lowerer, item)
                    })?;
                }
                return Ok(Value::unit());
            }
            let (direct, start, end, step) = match over_own_items(iter) {
                Some((direct, Range { first, end: Some(end), step, .. })) => {
                    // A step of 0 would have panicked. This one soon ends, and keeps any alignment.
                    let least = |step| {
                        let is_zero = lowerer.builder.binary(BinaryOp::Eq, step, 0);
                        lowerer.builder.select(is_zero, (1 << 31).into(), step)
                    };
                    (Some(direct), first, end, step.constant().is_none().then_some(step).map(least))
                }
                _ => (None, 0.into(), iter.length, None),
            };
            let value = lowerer.builder.module.new_value(lowerer.builder.type_of(start));
            lowerer.kept_loop(
                id,
                label,
                Some(Counter { value, start, end, step }),
                site,
                |lowerer| {
                    let item =
                        lowerer.item(id, direct.as_ref().unwrap_or(iter), Operand::Value(value))?;
                    body(lowerer, item)
                },
            )?;
            Ok(Value::unit())
        })
    }

    fn most_iterations(&self) -> u64 {
        if self.context == Context::Constant {
            limits::STEPS as u64
        } else {
            limits::UNROLLED_ITERATIONS
        }
    }

    /// How many times to repeat the body, if the loop is to be unrolled.
    fn unrolled_count(&self, unroll: Unroll, iter: &Iter, site: Site) -> Flow<Option<u32>> {
        let refuse = |message: String| Err(self.builder.module.error_at(site, message).into());
        match (unroll, iter.length.integer()) {
            (Unroll::Always, None) => refuse(
                "`#[unroll]` needs a loop whose trip count is known at build time: use constant \
                 bounds, or remove the attribute"
                    .into(),
            ),
            (Unroll::Always, Some(count)) if count > self.most_iterations().into() => {
                refuse(format!(
                    "this loop has {count} iterations, and `#[unroll]` can unroll at most {}: \
                     unroll an inner loop instead",
                    limits::UNROLLED_ITERATIONS
                ))
            }
            (Unroll::Always, count)
            | (Unroll::IfShort, count @ Some(..=SHORT))
            | (_, count @ Some(0)) => Ok(count.map(|count| count as u32)),
            (_, Some(count)) if self.context == Context::Constant => Ok(Some(count as u32)),
            _ => Ok(None),
        }
    }

    fn kept_loop(
        &mut self,
        id: NodeId,
        label: Label,
        counter: Option<Counter>,
        site: Site,
        body: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<()> {
        if let Some(scope) = self.scopes.last_mut() {
            scope.is_loop = true;
        }
        let before = self.builder.knowledge.suspend();
        let (body, _) =
            self.nested(|lowerer| lowerer.within(Exit::Continue(id), label, true, body).0)?;
        self.builder.knowledge.resume(before);
        self.builder.block.push(Statement::Loop { label, counter, body, site });
        Ok(())
    }
}

/// The range that `iter` adapts, if a loop can count through that itself, and `iter` for such a loop.
fn over_own_items(iter: &Iter) -> Option<(Iter, Range)> {
    let (adapt, inner, closure): (fn(_, _) -> _, _, _) = match &iter.source {
        Source::Range(range @ Range { end: Some(_), .. }) => {
            return Some((Iter { length: iter.length, source: Source::Counter }, *range));
        }
        Source::Map(inner, apply) => (Source::Map, inner, apply),
        Source::FilterMap(inner, apply) => (Source::FilterMap, inner, apply),
        Source::MapWhile(inner, apply) => (Source::MapWhile, inner, apply),
        Source::While(inner, test) => (Source::While, inner, test),
        _ => return None,
    };
    let (inner, range) = over_own_items(inner)?;
    Some((Iter { length: iter.length, source: adapt(Rc::new(inner), closure.clone()) }, range))
}
