//! The types of literals, places and aggregates.

use super::checker::{Checker, Literal};
use super::clause::Clause;
use super::inference::Meaning;
use super::ty::{Head, Ty};
use super::unify::Sort;
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, Expr, ExprKind, GenericKind, Name, Path, Type};

impl Checker<'_, '_> {
    /// The type of `expr`. `hint` is what the context expects, which closures need in advance.
    pub fn expr(&mut self, expr: &Expr, hint: Option<&Ty>) -> Ty {
        let ty = self.expr_kind(expr, hint);
        self.record(expr.id, expr.span, &ty);
        ty
    }

    fn expr_kind(&mut self, expr: &Expr, hint: Option<&Ty>) -> Ty {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Integer(value, suffix) => self.literal(expr, *suffix, Some(*value)),
            ExprKind::Float(_, suffix) => self.literal(expr, *suffix, None),
            ExprKind::Bool(_) => Scalar::Bool.into(),
            ExprKind::Discard => self.fresh(),
            ExprKind::Local(local) => self.locals[local.0].clone(),
            ExprKind::ConstGeneric(index) => {
                match self.types.program.item(self.item).generics[*index].kind {
                    GenericKind::Const(scalar) => scalar.into(),
                    _ => self.leave_to_rustc(span, "expected a value, and found a type"),
                }
            }
            ExprKind::Path(path) => self.path(expr.id, span, path),
            ExprKind::Negate(operand) => self.unary("neg", operand, span),
            ExprKind::Not(operand) => self.unary("not", operand, span),
            ExprKind::Deref(reference) => {
                let (found, target) = (self.expr(reference, None), self.fresh());
                self.unify(span, &found, &Ty::reference(target.clone()));
                target
            }
            ExprKind::Borrow { place, is_mutable } => {
                let hint = self.hinted(hint, Builtin::Reference, 0);
                let ty = self.expr(place, hint.as_ref());
                if *is_mutable {
                    self.use_mutably(place);
                }
                Ty::borrowed(ty, *is_mutable)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, false, left, right, span),
            ExprKind::Assign { op: Some(op), target, value } => {
                self.binary(*op, true, target, value, span)
            }
            ExprKind::Assign { op: None, target, value } => {
                let ty = self.expr(target, None);
                self.use_mutably(target);
                self.expect(value, &ty);
                Ty::unit()
            }
            ExprKind::And(left, right) | ExprKind::Or(left, right) => {
                self.expect(left, &Scalar::Bool.into());
                self.expect(right, &Scalar::Bool.into());
                Scalar::Bool.into()
            }
            ExprKind::Cast(value, target) => self.cast(value, target),
            ExprKind::Call { callee, arguments } => self.call(callee, arguments, hint),
            ExprKind::Method { receiver, name, generics, arguments } => {
                self.method_call(expr.id, receiver, name, generics, arguments)
            }
            ExprKind::Field(base, name) => self.field(base, name),
            ExprKind::Index(base, index) => self.index(expr, base, index),
            ExprKind::Range { start, end, is_inclusive } => {
                let bound = self.fresh();
                for value in start.iter().chain(end) {
                    self.expect(value, &bound);
                }
                Ty::builtin(Builtin::Range { is_inclusive: *is_inclusive }, [bound])
            }
            ExprKind::Tuple(fields) => {
                let field = |(index, field)| {
                    let ty =
                        self.hinted(hint, Builtin::Tuple, index).unwrap_or_else(|| self.fresh());
                    self.expect(field, &ty);
                    ty
                };
                Ty::builtin(
                    Builtin::Tuple,
                    fields.iter().enumerate().map(field).collect::<Vec<_>>(),
                )
            }
            ExprKind::Array(elements) => {
                self.array(elements, Head::Const(elements.len() as i128).into(), hint)
            }
            ExprKind::Repeat(element, length) => {
                let length = self.ty(length);
                self.array(std::slice::from_ref(element), length, hint)
            }
            ExprKind::Struct { path, fields, base } => {
                self.struct_literal(expr, path, fields, base.as_deref())
            }
            _ => self.control_flow(expr, hint),
        }
    }

    /// The argument at `index` of the hint, if that is a `builtin`.
    fn hinted(&self, hint: Option<&Ty>, builtin: Builtin, index: usize) -> Option<Ty> {
        let hint = self.shallow(hint?);
        hint.arguments.get(index).filter(|_| hint.is(builtin)).cloned()
    }

    fn literal(&mut self, expr: &Expr, suffix: Option<Scalar>, value: Option<u64>) -> Ty {
        let sort = if value.is_some() { Sort::Integer } else { Sort::Float };
        let ty = suffix.map_or_else(|| self.unifier.fresh(sort), Ty::from);
        self.literals.push(Literal { node: expr.id, span: expr.span, ty: ty.clone(), value });
        ty
    }

    fn cast(&mut self, value: &Expr, target: &Type) -> Ty {
        let (found, target) = (self.expr(value, None), self.ty(target));
        // A literal right under a cast takes the cast's type, where it can.
        let mut inner = value;
        while let ExprKind::Negate(operand)
        | ExprKind::Not(operand)
        | ExprKind::Block { tail: Some(operand), .. } = &inner.kind
        {
            inner = operand;
        }
        if matches!(inner.kind, ExprKind::Integer(..) | ExprKind::Float(..))
            && !self.unifier.is_unknown(&target)
        {
            self.unifier.unify(&found, &target);
        }
        target
    }

    fn array(&mut self, elements: &[Expr], length: Ty, hint: Option<&Ty>) -> Ty {
        let element = self.hinted(hint, Builtin::Array, 0).unwrap_or_else(|| self.fresh());
        for value in elements {
            self.expect(value, &element);
        }
        Ty::builtin(Builtin::Array, [element, length])
    }

    fn field(&mut self, base: &Expr, name: &Name) -> Ty {
        let base = self.expr(base, None);
        let base = self.known(&base, name.span);
        let fields = self.fields(&base);
        self.named_field(&fields, name)
    }

    pub fn fields(&mut self, ty: &Ty) -> Vec<(String, Ty)> {
        let ty = self.unifier.resolve(ty).unwrap_or_else(Ty::error);
        let fields = self.errors.keep(self.types.fields(&ty)).unwrap_or_default();
        fields.into_iter().map(|(name, field)| (name, self.normalize(&field))).collect()
    }

    pub fn named_field(&mut self, fields: &[(String, Ty)], name: &Name) -> Ty {
        match fields.iter().find(|field| field.0 == name.text) {
            Some((_, ty)) => ty.clone(),
            None => {
                self.leave_to_rustc(name.span, format!("there is no field `{}` here", name.text))
            }
        }
    }

    /// A place that is written or lent mutably is reached through `IndexMut`.
    pub fn use_mutably(&mut self, place: &Expr) {
        if let (ExprKind::Index(..), Some(Meaning::Function(call))) =
            (&place.kind, self.inference.meanings.get_mut(&place.id))
            && let Ok(mutable) = self.types.standard_method("index_mut", call.generics.clone())
        {
            *call = mutable;
        }
        match &place.kind {
            ExprKind::Index(base, _) | ExprKind::Field(base, _) | ExprKind::Deref(base) => {
                self.use_mutably(base);
            }
            ExprKind::Tuple(places) | ExprKind::Array(places) => {
                places.iter().for_each(|place| self.use_mutably(place));
            }
            _ => {}
        }
    }

    fn overloaded_index(&mut self, expr: &Expr, owner: &Ty, index: &Expr) -> Ty {
        let name = Name { text: "index".into(), span: expr.span };
        let Some(call) = self.standard_member(owner, &name) else { return Ty::error() };
        let (parameters, result) = self.signature(&call, &[], expr.span);
        self.expect(index, &parameters.get(1).cloned().unwrap_or_else(Ty::error));
        self.solve_goals();
        self.inference.meanings.insert(expr.id, Meaning::Function(call));
        result.argument(0)
    }

    /// A user's `impl` for an array, or else for the slice that it becomes.
    fn index_by_data(&mut self, expr: &Expr, sequence: &Ty, position: Ty) -> Ty {
        let slice = Ty::builtin(Builtin::Slice, [sequence.argument(0)]);
        let has_impl =
            self.operator_trait("index", &[sequence.clone(), position.clone()]).is_some_and(|it| {
                self.solving(|solver| solver.probe(|solver| solver.prove(&Clause::Implements(it))))
            });
        let owner = if has_impl || !sequence.is(Builtin::Array) { sequence.clone() } else { slice };
        let call = self.types.standard_method("index", vec![owner, position]);
        let Some(call) = self.errors.keep(call) else { return Ty::error() };
        let (_, result) = self.signature(&call, &[], expr.span);
        self.inference.meanings.insert(expr.id, Meaning::Function(call));
        result.argument(0)
    }

    fn index(&mut self, expr: &Expr, base: &Expr, index: &Expr) -> Ty {
        let sequence = self.expr(base, None);
        let sequence = self.known(&sequence, base.span);
        if sequence.is_abstract() || matches!(sequence.head, Head::Data(_)) {
            return self.overloaded_index(expr, &sequence, index);
        }
        let position = self.expr(index, None);
        let position = self.shallow(&position);
        if matches!(self.peel(&position).head, Head::Data(_)) {
            return self.index_by_data(expr, &sequence, position);
        }
        let element = match sequence.kind() {
            Some(Builtin::Array | Builtin::Slice | Builtin::Vector) => sequence.argument(0),
            _ => self
                .leave_to_rustc(base.span, "device code can index only arrays, slices and vectors"),
        };
        if let Some(Builtin::Range { .. }) = position.kind() {
            self.unify(index.span, &position.argument(0), &Scalar::Usize.into());
            return Ty::builtin(Builtin::Slice, [element]);
        }
        self.coerce(index, &position, &Scalar::Usize.into());
        element
    }

    fn struct_literal(
        &mut self,
        expr: &Expr,
        path: &Path,
        values: &[(Name, Expr)],
        base: Option<&Expr>,
    ) -> Ty {
        let (ty, fields) = self.constructor(expr.id, expr.span, path);
        for (name, value) in values {
            let field = self.named_field(&fields, name);
            self.expect(value, &field);
        }
        if let Some(base) = base {
            self.expect(base, &ty);
        }
        ty
    }
}
