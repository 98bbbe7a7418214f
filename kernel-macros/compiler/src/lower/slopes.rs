//! Marks the standard methods, and the conversions of half floats, with their derivatives.

use std::mem;

use super::autodiff::{Scalars, floats};
use super::cast::is_half;
use super::lowerer::{Flow, Lowerer};
use super::value::Value;
use crate::infer::{Instance, Ty};
use crate::ir::{Operand, Rule, without_checks};
use crate::scalar::Scalar;
use crate::syntax::ast::Builtin;

impl Lowerer<'_, '_> {
    /// Lowers code that only the outermost `depth` differentiations will look into.
    pub fn at_depth<T>(&mut self, depth: usize, lower: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.levels.split_off(depth);
        let result = lower(self);
        self.levels.extend(inner);
        result
    }

    /// Lowers code that the checked device should not report on, since its values may be unused.
    pub fn unchecked<T>(&mut self, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (outer, site) = (mem::take(&mut self.builder.block), self.builder.site);
        let first = self.builder.module.sites.len();
        self.builder.site = self.quiet(site);
        let result = lower(self);
        self.builder.module.sites[first..].iter_mut().for_each(|site| site.is_quiet = true);
        let mut block = mem::replace(&mut self.builder.block, outer);
        without_checks(&mut block);
        self.builder.block.extend(block);
        self.builder.site = site;
        result
    }

    pub fn at_least_f32(&mut self, float: Scalar, value: Operand) -> Operand {
        if is_half(float) { self.widen(float, value) } else { value }
    }

    /// `made`, which was worked out from the bits of `from`, with the derivative of `slope * from`.
    pub fn proportional(&mut self, made: Operand, from: Operand, slope: f64) -> Operand {
        if self.levels.is_empty() || from.constant().is_some() {
            return made;
        }
        let slope = crate::ir::Constant::from_float(crate::ir::Scalar::F32, slope).into();
        self.builder.with_slopes(&self.levels, Rule::Slopes, made, &[from, slope])
    }

    /// Calls `instance` if it is a method with a derivative of its own.
    pub fn call_with_slopes(
        &mut self,
        instance: &Instance,
        arguments: &[Value],
    ) -> Flow<Option<Value>> {
        let (program, item) = (self.types.program, self.types.program.item(instance.item));
        if self.levels.is_empty() || !program.is_std(instance.item) || item.owner.is_none() {
            return Ok(None);
        }
        let (types, result) = self.types.signature(instance)?;
        let Some(float) = result.as_scalar().filter(|scalar| scalar.is_float()) else {
            return Ok(None);
        };
        let is_plain = |ty: &Ty| ty.as_scalar().is_some() || ty.is(Builtin::Vector);
        let found = if types.iter().all(is_plain) { program.derivative(&item.name)? } else { None };
        let Some((rule, is_gate)) = found else { return Ok(None) };
        let mut rule = Instance { item: rule, generics: instance.generics.clone() };

        let mut y = self.at_depth(0, |lowerer| lowerer.call(instance, arguments.to_vec()))?;
        if arguments.iter().all(|argument| self.is_constant(argument)) {
            return Ok(Some(y));
        }
        let mut inputs = Vec::new();
        for (ty, argument) in types.iter().zip(arguments) {
            inputs.extend(floats(&self.scalars(ty, argument)?));
        }
        if is_half(float) {
            rule.generics[0] = Scalar::F32.into();
        }
        // The slopes for one differentiation are themselves differentiated by those around it.
        for (depth, level) in self.levels.clone().into_iter().enumerate() {
            let slopes = self.at_depth(depth, |lowerer| {
                let known = types.iter().zip(arguments).chain([(&result, &y)]);
                lowerer.unchecked(|lowerer| lowerer.apply_widened(&rule, known))
            })?;
            let pairs = Vec::from_iter(
                inputs.iter().zip(floats(&slopes)).flat_map(|(&x, slope)| [x, slope]),
            );
            let kind = if is_gate { Rule::Gates } else { Rule::Slopes };
            y = self.builder.with_slopes(&[level], kind, self.leaf(&y)?, &pairs).into();
        }
        Ok(Some(y))
    }

    /// Calls a rule, with `f32`s in place of any half floats.
    fn apply_widened<'v>(
        &mut self,
        rule: &Instance,
        arguments: impl Iterator<Item = (&'v Ty, &'v Value)>,
    ) -> Flow<Scalars> {
        let ((parameters, result), mut wide) = (self.types.signature(rule)?, Vec::new());
        for ((ty, value), parameter) in arguments.zip(&parameters) {
            let scalars = self.scalars(ty, value)?.into_iter();
            let widened = Vec::from_iter(
                scalars.map(|(own, it)| own.map_or(it, |own| self.at_least_f32(own, it))),
            );
            wide.push(self.of_scalars(parameter, &mut widened.into_iter())?);
        }
        let slopes = self.call_inlined(rule, wide)?;
        self.scalars(&result, &slopes)
    }
}
