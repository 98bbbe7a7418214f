//! The intrinsics of `kernel_runtime::autodiff`, which turn typed values into the scalars that
//! [`autodiff`](crate::autodiff) works on, and back.

use std::mem;

use super::cast::is_half;
use super::lowerer::{Flow, Lowerer, completed, is_compile_time};
use super::value::Value;
use crate::autodiff::{self, Mode, Region};
use crate::infer::{Head, Ty};
use crate::ir::{self, BinaryOp, Block, Constant, Level, Op, Operand, Rule};
use crate::scalar::Scalar;

/// The scalars of a value, in order. An enum's tag has no type.
pub type Scalars = Vec<(Option<Scalar>, Operand)>;

pub fn floats(scalars: &Scalars) -> Vec<Operand> {
    let float = |&(scalar, operand): &(Option<Scalar>, _)| scalar?.is_float().then_some(operand);
    scalars.iter().filter_map(float).collect()
}

impl Lowerer<'_, '_> {
    /// `types` are those of the function's argument and of its result.
    pub fn autodiff_intrinsic(
        &mut self,
        name: &str,
        types: &[Ty],
        arguments: &[Value],
    ) -> Flow<Value> {
        match (name, types, arguments) {
            ("value_and_grad", [x_ty, y_ty, ..], [f, x]) => {
                let one = self.float_literal("1", self.scalar(y_ty)?)?;
                self.differentiate(Mode::Reverse, f, [x_ty, y_ty], x, &one.into())
            }
            ("vjp", [x_ty, y_ty, ..], [f, x, seed]) => {
                self.differentiate(Mode::Reverse, f, [x_ty, y_ty], x, seed)
            }
            ("jvp", [x_ty, y_ty, ..], [f, x, seed]) => {
                self.differentiate(Mode::Forward, f, [x_ty, y_ty], x, seed)
            }
            ("stop_gradient", [ty], [x]) => self.stop_gradient(&self.levels.clone(), ty, x),
            ("custom_jvp", [x_ty, y_ty, ..], [f, rule, x]) => {
                self.custom_jvp(f, rule, [x_ty, y_ty], x)
            }
            ("requires_grad", _, [Value::Reference(values), Value::Reference(gradient)]) => {
                self.requires_grad(values, gradient)
            }
            _ => self.ill_typed(),
        }
    }

    pub fn scalars(&mut self, ty: &Ty, value: &Value) -> Flow<Scalars> {
        if is_compile_time(ty) || matches!(self.leaf_type(ty)?, Some(ir::Type::Matrix(_))) {
            return self.fail(format!(
                "`{}` has no derivative: a differentiated function can take and return only \
                 numbers, and vectors, matrices, arrays, tuples, structs and enums of them; \
                 capture anything else in the closure",
                self.types.show(ty)
            ));
        }
        let value = if let Value::Absent = value { &self.zero(ty)? } else { value };
        if let Some(scalar) = ty.as_scalar() {
            return Ok(vec![(Some(scalar), self.leaf(value)?)]);
        }
        let mut parts = Vec::new();
        for (part, ty) in self.parts(value)?.iter().zip(self.part_types(ty)?) {
            parts.push(self.scalars(&ty, part)?);
        }
        if let Head::Data(id) = ty.head
            && let shape = self.types.shape(id)?
            && shape.is_enum
        {
            parts[0][0].0 = None;
            // The fields of the other variants hold whatever another path left there.
            for variant in &shape.variants {
                let is_own = self.compare_tag(BinaryOp::Eq, &parts[0][0].1.into(), variant.tag)?;
                for (_, field) in
                    parts[variant.fields.clone()].iter_mut().flatten().filter(|it| it.0.is_some())
                {
                    *field = self.builder.select(is_own, *field, self.zero_like(*field));
                }
            }
        }
        Ok(parts.concat())
    }

    fn zero_like(&self, scalar: Operand) -> Operand {
        Constant::from_bits(self.builder.type_of(scalar).scalar(), 0).into()
    }

    pub fn of_scalars(
        &mut self,
        ty: &Ty,
        scalars: &mut dyn Iterator<Item = Operand>,
    ) -> Flow<Value> {
        match ty.as_scalar() {
            Some(_) => scalars.next().map_or_else(|| self.ill_typed(), |it| Ok(it.into())),
            None => self.build(ty, |lowerer, _, part| lowerer.of_scalars(&part, scalars)),
        }
    }

    /// The value with these scalars, after `change` has been applied to each float.
    fn map_floats(
        &mut self,
        ty: &Ty,
        scalars: &Scalars,
        mut change: impl FnMut(&mut Self, Scalar, Operand) -> Flow<Operand>,
    ) -> Flow<Value> {
        let mut changed = Vec::new();
        for &(scalar, operand) in scalars {
            let float = scalar.filter(|scalar| scalar.is_float());
            changed.push(float.map_or(Ok(operand), |float| change(self, float, operand))?);
        }
        self.of_scalars(ty, &mut changed.into_iter())
    }

    /// The derivative of a value: the same variants of enums, and zeros for what is no float.
    fn zeros_like(&self, scalars: &Scalars) -> Scalars {
        scalars
            .iter()
            .map(|&(scalar, it)| (scalar, scalar.map_or(it, |_| self.zero_like(it))))
            .collect()
    }

    /// Lowers code into a block of its own, which always runs.
    fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(Block, Option<T>)> {
        let outer = mem::take(&mut self.builder.block);
        let result = completed(lower(self));
        let block = self.take_body();
        self.builder.block = outer;
        Ok((block, result?))
    }

    /// Lowers `f` as the code of a region, for an argument whose floats `input` makes.
    fn region(
        &mut self,
        level: Level,
        (x_ty, x): (&Ty, &Scalars),
        mut input: impl FnMut(&mut Self, usize, Operand) -> Operand,
        f: impl FnOnce(&mut Self, Value) -> Flow<Scalars>,
    ) -> Flow<(Region, Scalars)> {
        let mut inputs = Vec::new();
        let (body, y) = self.apart(|lowerer| {
            let x = lowerer.map_floats(x_ty, x, |lowerer, _, float| {
                inputs.push(input(lowerer, inputs.len(), float));
                Ok(inputs[inputs.len() - 1])
            })?;
            f(lowerer, x)
        })?;
        let Some(y) = y else {
            return self.fail("this function never returns, so it has no derivative");
        };
        let outer = self.levels.iter().copied().filter(|&other| other != level).collect();
        let (outputs, results) = (floats(&y), y.iter().map(|&(_, operand)| operand).collect());
        Ok((Region { outer, level, body, inputs, outputs, results }, y))
    }

    /// Gives the function's value and the derivative.
    fn differentiate(
        &mut self,
        mode: Mode,
        f: &Value,
        [x_ty, y_ty]: [&Ty; 2],
        x: &Value,
        seed: &Value,
    ) -> Flow<Value> {
        let (x, mut seeds) = (self.scalars(x_ty, x)?, Vec::new());
        for (scalar, seed) in self.scalars(if mode == Mode::Forward { x_ty } else { y_ty }, seed)? {
            seeds.extend(
                scalar.filter(|it| it.is_float()).map(|float| self.at_least_f32(float, seed)),
            );
        }
        let (level, parameters) = (self.builder.module.new_label(), self.parameter_buffers);
        self.levels.push(level);
        let copy = |lowerer: &mut Self, _, x| {
            lowerer.builder.emit(Op::Copy, &[x], lowerer.builder.type_of(x))
        };
        let lowered = self.region(level, (x_ty, &x), copy, |lowerer, x| {
            let y = lowerer.apply(f, vec![x])?;
            lowerer.scalars(y_ty, &y)
        });
        self.levels.pop();
        let (region, mut y) = lowered?;
        if region.inputs.is_empty() && parameters == self.parameter_buffers {
            return self.fail(format!(
                "there is nothing to differentiate with respect to: `{}` holds no float, and the \
                 function marks no buffer with `requires_grad`",
                self.types.show(x_ty)
            ));
        }
        let done = autodiff::differentiate(&mut self.builder, mode, region, &seeds)?;
        y.iter_mut().zip(&done.results).for_each(|((_, old), new)| *old = *new);
        let (ty, like) = if mode == Mode::Forward { (y_ty, &y) } else { (x_ty, &x) };
        let mut derivatives = done.derivatives.into_iter();
        let derivative =
            self.map_floats(ty, &self.zeros_like(like), |lowerer, float, zero| match derivatives
                .next()
            {
                Some(wide) if is_half(float) => lowerer.round_to(float, wide),
                other => Ok(other.unwrap_or(zero)),
            })?;
        Ok(vec![self.of_scalars(y_ty, &mut done.results.into_iter())?, derivative].into())
    }

    fn stop_gradient(&mut self, levels: &[Level], ty: &Ty, value: &Value) -> Flow<Value> {
        let scalars = self.scalars(ty, value)?;
        self.map_floats(ty, &scalars, |lowerer, _, float| {
            Ok(lowerer.builder.with_slopes(levels, Rule::Slopes, float, &[]))
        })
    }

    /// The rule is applied to a zero whose derivative is that of `x`. As the rule is linear,
    /// differentiating it then runs it forwards or backwards. `f` is differentiated by what it captures.
    fn custom_jvp(
        &mut self,
        f: &Value,
        rule: &Value,
        [x_ty, y_ty]: [&Ty; 2],
        x: &Value,
    ) -> Flow<Value> {
        let Some(&level) = self.levels.last() else { return self.apply(f, vec![x.clone()]) };
        let (site, fixed) = (self.builder.site, self.stop_gradient(&[level], x_ty, x)?);
        let plain = self.apply(f, vec![fixed.clone()])?;
        let y = match self.levels.len() {
            1 => plain.clone(),
            depth => self.unchecked(|lowerer| {
                lowerer.at_depth(depth - 1, |lowerer| lowerer.custom_jvp(f, rule, [x_ty, y_ty], x))
            })?,
        };
        let (x, fixed_y) = (self.scalars(x_ty, x)?, self.stop_gradient(&[level], y_ty, &y)?);
        let (inputs, zeros) = (floats(&x), self.zeros_like(&x));
        let tangents = self.unchecked(|lowerer| {
            let input = |lowerer: &mut Self, at: usize, zero| {
                let one = lowerer.builder.unit_slope(zero);
                lowerer.builder.with_slopes(&[level], Rule::Slopes, zero, &[inputs[at], one])
            };
            let (region, tangents) =
                lowerer.region(level, (x_ty, &zeros), input, |lowerer, zero| {
                    let tangent = lowerer.apply(rule, vec![fixed, fixed_y, zero])?;
                    lowerer.scalars(y_ty, &tangent)
                })?;
            autodiff::check_linear(&lowerer.builder.module, &region, site)?;
            lowerer.builder.block.extend(region.body);
            Ok(floats(&tangents))
        })?;
        let (plain, y) = (floats(&self.scalars(y_ty, &plain)?), self.scalars(y_ty, &y)?);
        let mut parts = plain.into_iter().zip(tangents);
        self.map_floats(y_ty, &y, |lowerer, _, y| {
            let Some((plain, tangent)) = parts.next() else { return lowerer.ill_typed() };
            let one = lowerer.builder.unit_slope(y);
            Ok(lowerer.builder.with_slopes(&[level], Rule::Slopes, y, &[plain, one, tangent, one]))
        })
    }
}
