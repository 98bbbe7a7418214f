//! Expressions, in Rust's order of evaluation.

use std::rc::Rc;

use super::exit::Exit;
use super::lowerer::{Flow, Lowerer};
use super::operator::{Typed, is_data};
use super::value::{Place, Value};
use crate::infer::{Coercion, Head, Meaning, Ty};
use crate::ir::{BinaryOp, Operand};
use crate::syntax::ast::{Builtin, Expr, ExprKind, Name};

impl Lowerer<'_, '_> {
    pub fn expr(&mut self, expr: &Expr) -> Flow<Value> {
        self.at(expr.span, |lowerer| {
            let value = lowerer.uncoerced(expr)?;
            match lowerer.frame.inference.coercions.get(&expr.id) {
                None => Ok(value),
                Some(Coercion::IntoIter) => lowerer.iterate(lowerer.type_of(expr.id), value),
                Some(&Coercion::Deref(layers)) => {
                    let mut place = Place::temporary(lowerer.type_of(expr.id), value);
                    for _ in 0..layers {
                        place = lowerer.deref(&place)?;
                    }
                    lowerer.load(&place)
                }
            }
        })
    }

    fn typed(&mut self, expr: &Expr) -> Flow<Typed> {
        Ok((self.type_of(expr.id), self.expr(expr)?))
    }

    pub fn list(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn uncoerced(&mut self, expr: &Expr) -> Flow<Value> {
        match &expr.kind {
            ExprKind::Deref(reference) if matches!(reference.kind, ExprKind::Call { .. }) => {
                self.uncoerced_place(expr).and_then(|place| self.load_returned(&place))
            }
            ExprKind::Local(_) | ExprKind::Deref(_) | ExprKind::Field(..) | ExprKind::Index(..) => {
                self.uncoerced_place(expr).and_then(|place| self.load(&place))
            }
            ExprKind::Integer(..)
            | ExprKind::Float(..)
            | ExprKind::Bool(_)
            | ExprKind::ConstGeneric(_) => self.literal(expr),
            ExprKind::Path(_) => self.path(expr.id),
            ExprKind::Call { callee, arguments } => self.call_expr(callee, arguments),
            ExprKind::Method { receiver, arguments, .. } => {
                self.method_call(expr.id, receiver, arguments)
            }
            ExprKind::Block { is_labelled: false, statements, tail } => {
                self.block(statements, tail.as_deref())
            }
            ExprKind::If { condition, then, otherwise } => {
                self.if_expr(condition, then, otherwise.as_deref())
            }
            ExprKind::Match(value, arms) => self.match_expr(value, arms),
            ExprKind::Loop { unroll, body } => self.loop_expr(expr.id, *unroll, body),
            ExprKind::For { unroll, pattern, iterable, body } => {
                self.for_loop(expr.id, *unroll, pattern, iterable, body)
            }
            ExprKind::Binary(op, left, right) => self.binary_expr(expr, *op, left, right),
            ExprKind::Assign { op: Some(op), target, value } => {
                self.compound_assignment(*op, target, value)
            }
            _ => self.less_common(expr),
        }
    }

    /// Kept apart so that the frames of the deepest recursion stay small.
    fn less_common(&mut self, expr: &Expr) -> Flow<Value> {
        match &expr.kind {
            ExprKind::Negate(operand) | ExprKind::Not(operand) => {
                let method = if matches!(expr.kind, ExprKind::Not(_)) { "not" } else { "neg" };
                let operand = self.typed(operand)?;
                self.check_output(
                    method,
                    std::slice::from_ref(&operand.0),
                    &self.type_of(expr.id),
                )?;
                self.unary(method, operand)
            }
            ExprKind::Borrow { is_mutable, place } => {
                let place = self.place(place)?;
                Ok(Value::reference(if *is_mutable { self.writable(place)? } else { place }))
            }
            ExprKind::And(left, right) | ExprKind::Or(left, right) => {
                let (holds, site) = self.condition(left)?;
                let right = |lowerer: &mut Self| lowerer.expr(right);
                match expr.kind {
                    ExprKind::And(..) => {
                        self.choose(holds, site, right, |_| Ok(Operand::from(false).into()))
                    }
                    _ => self.choose(holds, site, |_| Ok(Operand::from(true).into()), right),
                }
            }
            ExprKind::Assign { target, value, .. } => {
                let value = self.expr(value)?;
                self.assign(target, &value).map(|()| Value::unit())
            }
            ExprKind::Cast(value, _) => {
                let (from, value) = self.typed(value)?;
                self.cast_value(value, &from, &self.type_of(expr.id))
            }
            ExprKind::Range { start, end, .. } => {
                let mut bound = |bound: &Option<Box<Expr>>| {
                    bound.as_ref().map_or(Ok(Value::Absent), |bound| self.expr(bound))
                };
                Ok(vec![bound(start)?, bound(end)?].into())
            }
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => self.list(parts).map(Value::from),
            ExprKind::Repeat(element, _) => {
                let element = self.expr(element)?;
                self.build(&self.type_of(expr.id), |_, _, _| Ok(element.clone()))
            }
            ExprKind::Struct { fields, base, .. } => {
                self.struct_literal(expr, fields, base.as_deref())
            }
            ExprKind::Block { statements, tail, .. } => self
                .scope(Exit::Break(expr.id), |lowerer, _| {
                    lowerer.block(statements, tail.as_deref())
                }),
            ExprKind::Break(target, value) => self
                .optional(value.as_deref())
                .and_then(|value| self.exit(Exit::Break(*target), value)),
            ExprKind::ForChecks { body, is_constant } => self.for_checks(body, *is_constant),
            ExprKind::Message(message) => self.message(message),
            ExprKind::Try(attempt) => self.try_expr(expr.id, attempt),
            ExprKind::Continue(target) => self.exit(Exit::Continue(*target), Value::unit()),
            ExprKind::Return(value) => {
                self.optional(value.as_deref()).and_then(|value| self.exit(Exit::Return, value))
            }
            ExprKind::Closure(closure) => {
                Ok(Value::Closure(Rc::new((closure.clone(), self.frame.clone()))))
            }
            _ => self.ill_typed(),
        }
    }

    /// In the standard library's generic code, such as the 0 of `sum`, one may be a whole vector.
    fn literal(&mut self, expr: &Expr) -> Flow<Value> {
        let ty = self.type_of(expr.id);
        if ty.is(Builtin::Vector) {
            let lane = self.scalar_literal(expr, &ty.argument(0))?;
            return self.build(&ty, |_, _, _| Ok(lane.into()));
        }
        self.scalar_literal(expr, &ty).map(Value::from)
    }

    fn scalar_literal(&mut self, expr: &Expr, ty: &Ty) -> Flow<Operand> {
        let Some(scalar) = ty.as_scalar() else {
            return self.fail(format!(
                "this works only on numbers in device code, not on `{}`",
                self.types.show(ty)
            ));
        };
        let value = match &expr.kind {
            ExprKind::Float(digits, _) => return self.float_literal(digits, scalar),
            ExprKind::Integer(value, _) => Some((*value).into()),
            ExprKind::Bool(flag) => Some((*flag).into()),
            ExprKind::ConstGeneric(index) => self.frame.generics.get(*index).and_then(Ty::as_const),
            _ => None,
        };
        match value {
            Some(value) => self.integer_literal(value, scalar),
            None => self.ill_typed(),
        }
    }

    fn binary_expr(&mut self, expr: &Expr, op: BinaryOp, left: &Expr, right: &Expr) -> Flow<Value> {
        let (left, right) = (self.typed(left)?, self.typed(right)?);
        if !op.is_comparison() && (is_data(&left.0) || is_data(&right.0)) {
            let types = [left.0.clone(), right.0.clone()];
            self.check_output(&op.method(), &types, &self.type_of(expr.id))?;
        }
        self.binary(op, left, right)
    }

    fn assign(&mut self, target: &Expr, value: &Value) -> Flow<()> {
        match &target.kind {
            ExprKind::Discard => Ok(()),
            ExprKind::Tuple(targets) | ExprKind::Array(targets) => {
                let parts = self.parts(value)?;
                targets.iter().zip(&parts).try_for_each(|(target, part)| self.assign(target, part))
            }
            ExprKind::Call { .. } | ExprKind::Struct { .. } => self.at(target.span, |lowerer| {
                lowerer.fail(
                    "in device code, a destructuring assignment can use a tuple or an array, but \
                     not a struct: destructure it with `let`",
                )
            }),
            _ => self.place(target).and_then(|place| self.store(&place, value)),
        }
    }

    fn compound_assignment(&mut self, op: BinaryOp, target: &Expr, value: &Expr) -> Flow<Value> {
        // Rust takes the right side first if both are primitives, as the function's own code sees them.
        let is_primitive = |expr: &Expr| {
            self.frame.inference.types[expr.id.0]
                .as_scalar()
                .is_some_and(|scalar| !super::cast::is_half(scalar))
        };
        let (place, right) = if is_primitive(target) && is_primitive(value) {
            let right = self.typed(value)?;
            (self.place(target)?, right)
        } else {
            (self.place(target)?, self.typed(value)?)
        };
        if is_data(&place.ty) || is_data(&right.0) {
            let left = (place.ty.clone(), Value::reference(place));
            return self.overloaded(&(op.method() + "_assign"), vec![left, right]);
        }
        let left = (place.ty.clone(), self.load(&place)?);
        let result = self.binary(op, left, right)?;
        self.store(&place, &result).map(|()| Value::unit())
    }

    fn struct_literal(
        &mut self,
        expr: &Expr,
        written: &[(Name, Expr)],
        base: Option<&Expr>,
    ) -> Flow<Value> {
        let ty = self.type_of(expr.id);
        let Some(&Meaning::Variant(variant)) = self.frame.inference.meanings.get(&expr.id) else {
            return self.ill_typed();
        };
        let values = written.iter().map(|(_, value)| self.expr(value)).collect::<Flow<Vec<_>>>()?;
        let base = base.map(|base| self.place(base)).transpose()?;
        let fields = self.types.fields(&ty)?;
        let range = match ty.head {
            Head::Data(id) => self.types.shape(id)?.variants[variant].fields.clone(),
            _ => 0..fields.len(),
        };
        let field = |index: usize| match (
            written.iter().position(|(name, _)| name.text == fields[index].0),
            &base,
        ) {
            (Some(position), _) => Ok(values[position].clone()),
            (None, Some(base)) => self.part(base, index).and_then(|part| self.load(&part)),
            (None, None) => self.ill_typed(),
        };
        let values = range.map(field).collect::<Flow<_>>()?;
        self.construct(&ty, variant, values)
    }

    /// A struct, or a variant of an enum.
    pub fn construct(&mut self, ty: &Ty, variant: usize, fields: Vec<Value>) -> Flow<Value> {
        let Head::Data(id) = ty.head else { return self.assemble(ty, fields) };
        let shape = self.types.shape(id)?;
        let variant = &shape.variants[variant];
        let mut parts = vec![Value::Absent; shape.fields.len()];
        if shape.is_enum {
            parts[0] = self.integer_literal(variant.tag, self.scalar(&shape.fields[0].1)?)?.into();
        }
        parts[variant.fields.clone()]
            .iter_mut()
            .zip(fields)
            .for_each(|(part, field)| *part = field);
        Ok(parts.into())
    }
}
