//! What `#[derive]` and the language give a type: each works part by part.

use super::exit::Exit;
use super::lowerer::{Flow, Lowerer};
use super::value::{Place, Value};
use crate::infer::{Head, Ty};
use crate::ir::{BinaryOp, Operand};
use crate::scalar::Scalar;
use crate::syntax::ast::Builtin;

impl Lowerer<'_, '_> {
    pub fn derived(&mut self, method: &str, ty: &Ty, arguments: &[Value]) -> Flow<Value> {
        match (method, arguments) {
            ("default", []) => self.default_value(ty),
            ("by_copy", []) => Ok(Operand::from(self.is_cloned_by_copy(ty)?).into()),
            ("clone", [Value::Reference(original)]) => self.clone_value(original),
            ("eq", [Value::Reference(a), Value::Reference(b)]) => {
                let (a, b) = (self.load(a)?, self.load(b)?);
                self.equal_parts(ty, &a, &b, true).map(Value::from)
            }
            (_, [Value::Reference(a), Value::Reference(b)]) => self.compare(method, a, b),
            _ => self.ill_typed(),
        }
    }

    fn default_value(&mut self, ty: &Ty) -> Flow<Value> {
        let of = |lowerer: &mut Self, part: Ty| lowerer.call_trait("default", &[part], Vec::new());
        match ty.head {
            Head::Builtin(Builtin::Scalar(_)) => self.zero(ty),
            Head::Data(id) if self.types.shape(id)?.is_enum => {
                let data = self.types.program.item(id).data();
                self.construct(ty, data.map_or(0, |data| data.default_variant), Vec::new())
            }
            _ => self.build(ty, |lowerer, _, part| of(lowerer, part)),
        }
    }

    fn clone_value(&mut self, original: &Place) -> Flow<Value> {
        let ty = &original.ty;
        self.check_size(ty)?;
        if self.is_cloned_by_copy(ty)? {
            return self.load(original);
        }
        self.build(ty, |lowerer, index, part| {
            let field = Value::reference(lowerer.part(original, index)?);
            let is_present = lowerer.has_field(original, index)?;
            let clone = |lowerer: &mut Self| lowerer.call_trait("clone", &[part], vec![field]);
            lowerer.choose(is_present, lowerer.builder.site, clone, |_| Ok(Value::Absent))
        })
    }

    /// Whether no `Clone` that someone wrote would run.
    fn is_cloned_by_copy(&mut self, ty: &Ty) -> Flow<bool> {
        let instance = self.types.standard_method("clone", vec![ty.clone()])?;
        if self.dispatch(&instance)? != instance {
            return Ok(false);
        }
        // The derive copies a `Copy` type, unless that is generic.
        if let Head::Data(id) = ty.head
            && ty.arguments.iter().all(|argument| argument.as_const().is_some())
            && self.types.program.item(id).data().is_some_and(|data| data.derives("Copy"))
        {
            return Ok(true);
        }
        let element = ty.is(Builtin::Array).then(|| ty.argument(0));
        for part in self.types.fields(ty)?.into_iter().map(|(_, field)| field).chain(element) {
            if !self.is_cloned_by_copy(&part)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the part at `index` is no field of an enum's other variants.
    fn has_field(&mut self, whole: &Place, index: usize) -> Flow<Operand> {
        let Head::Data(id) = whole.ty.head else { return Ok(true.into()) };
        let shape = self.types.shape(id)?;
        match shape.variants.iter().find(|variant| variant.fields.contains(&index)) {
            Some(variant) if shape.is_enum => {
                let tag = self.part(whole, 0).and_then(|tag| self.load(&tag))?;
                self.compare_tag(BinaryOp::Eq, &tag, variant.tag)
            }
            _ => Ok(true.into()),
        }
    }

    /// `cmp` or `partial_cmp`: that of the first parts which are not equal. An enum's tag is its first.
    fn compare(&mut self, method: &str, a: &Place, b: &Place) -> Flow<Value> {
        let is_partial = method == "partial_cmp";
        let of = |lowerer: &mut Self, parts: [Place; 2]| {
            let types = vec![parts[0].ty.clone(); 1 + usize::from(is_partial)];
            lowerer.call_trait(method, &types, parts.map(Value::reference).into())
        };
        if a.ty.is(Builtin::Reference) {
            let targets = [self.deref(a)?, self.deref(b)?];
            return of(self, targets);
        }
        // `Ordering::Equal`, and the same in a `Some`.
        let mut order = Value::from(vec![self.integer_literal(0, Scalar::I32)?.into()]);
        if is_partial {
            order = vec![self.integer_literal(1, Scalar::I32)?.into(), order].into();
        }
        let (equal, count) = (order.clone(), self.part_types(&a.ty)?.len());
        self.scope(Exit::Arm, |lowerer, _| {
            for index in 0..count {
                let (is_present, site) = (lowerer.has_field(a, index)?, lowerer.builder.site);
                let parts = [lowerer.part(a, index)?, lowerer.part(b, index)?];
                order =
                    lowerer.choose(is_present, site, |it| of(it, parts), |_| Ok(equal.clone()))?;
                if index + 1 < count {
                    let is_tie = lowerer.same_leaves(&order, &equal)?;
                    let leave = |lowerer: &mut Self| lowerer.exit(Exit::Arm, order.clone());
                    lowerer.choose(is_tie, site, |_| Ok(Value::unit()), leave)?;
                }
            }
            Ok(order)
        })
    }

    fn same_leaves(&mut self, a: &Value, b: &Value) -> Flow<Operand> {
        match (a, b) {
            (Value::Leaf(a), Value::Leaf(b)) => Ok(self.builder.binary(BinaryOp::Eq, *a, *b)),
            (Value::Parts(a), Value::Parts(b)) => {
                a.iter().zip(b.iter()).try_fold(true.into(), |all, (a, b)| {
                    let same = self.same_leaves(a, b)?;
                    Ok(self.builder.binary(BinaryOp::BitAnd, all, same))
                })
            }
            _ => Ok(false.into()),
        }
    }

    /// `==`, or with `is_operator` false, what a constant in a pattern means.
    pub fn equal(&mut self, ty: &Ty, a: &Value, b: &Value, is_operator: bool) -> Flow<Operand> {
        let is_absent = matches!((a, b), (Value::Absent, _) | (_, Value::Absent));
        if is_operator && matches!(ty.head, Head::Data(_)) && !is_absent {
            let operands = [a, b].map(|value| (ty.clone(), value.clone()));
            return self.comparison("eq", operands).and_then(|holds| self.leaf(&holds));
        }
        self.equal_parts(ty, a, b, is_operator)
    }

    fn equal_parts(&mut self, ty: &Ty, a: &Value, b: &Value, is_operator: bool) -> Flow<Operand> {
        match (ty.kind(), a, b) {
            (_, Value::Absent, _) | (_, _, Value::Absent) => return Ok(true.into()),
            (Some(Builtin::Scalar(scalar)), ..) => {
                return self.scalar_binary(BinaryOp::Eq, scalar, self.leaf(a)?, self.leaf(b)?);
            }
            (Some(Builtin::Reference), ..) => {
                let (target, a) = self.peel_value(ty.clone(), a.clone())?;
                let (_, b) = self.peel_value(ty.clone(), b.clone())?;
                return self.equal(&target, &a, &b, is_operator);
            }
            _ => {}
        }
        let whole = Place::temporary(ty.clone(), a.clone());
        let (types, a, b) = (self.part_types(ty)?, self.parts(a)?, self.parts(b)?);
        let mut all = Operand::from(true);
        for (index, ((part, x), y)) in types.iter().zip(&a).zip(&b).enumerate() {
            let is_present = self.has_field(&whole, index)?;
            // An `eq` that someone wrote runs only where Rust would run it.
            if is_operator && part.contains(&|ty| matches!(ty.head, Head::Data(_))) {
                let runs = self.builder.binary(BinaryOp::BitAnd, all, is_present);
                let same = |lowerer: &mut Self| lowerer.equal(part, x, y, true).map(Value::from);
                let same = self.choose(runs, self.builder.site, same, |_| Ok(all.into()))?;
                all = self.leaf(&same)?;
                continue;
            }
            let (same, is_absent) =
                (self.equal(part, x, y, is_operator)?, self.builder.not(is_present));
            let same = self.builder.binary(BinaryOp::BitOr, is_absent, same);
            all = self.builder.binary(BinaryOp::BitAnd, all, same);
        }
        Ok(all)
    }
}
