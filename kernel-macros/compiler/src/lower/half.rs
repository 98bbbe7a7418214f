//! The maths of `f16` and `bf16`: that of `f32`, rounded once at the end, as on the host.

use super::cast::is_half;
use super::lowerer::{Flow, Lowerer};
use super::value::Value;
use crate::infer::{Instance, Ty};
use crate::scalar::Scalar;
use crate::stdlib::numeric;

impl Lowerer<'_, '_> {
    /// Calls `instance` if it is such a method.
    pub fn call_in_f32(&mut self, instance: &Instance, arguments: &[Value]) -> Flow<Option<Value>> {
        let program = self.types.program;
        let half = match &instance.generics[..] {
            [ty] => ty.as_scalar().filter(|&scalar| is_half(scalar)),
            _ => None,
        };
        let is_widened = || {
            program.is_std(instance.item) && numeric::is_in_f32(&program.item(instance.item).name)
        };
        let Some(half) = half.filter(|_| is_widened()) else { return Ok(None) };
        let (parameters, result) = self.types.signature(instance)?;
        let mut wide = arguments.to_vec();
        for (argument, ty) in wide.iter_mut().zip(&parameters) {
            if ty.as_scalar() == Some(half) {
                *argument = self.widen(half, self.leaf(argument)?).into();
            }
        }
        let single = Instance { item: instance.item, generics: vec![Ty::from(Scalar::F32)] };
        let value = self.call(&single, wide)?;
        let round = |lowerer: &mut Self, value: &Value| {
            lowerer.round_to(half, lowerer.leaf(value)?).map(Value::from)
        };
        match &value {
            Value::Parts(parts) => self.build(&result, |lowerer, i, _| round(lowerer, &parts[i])),
            _ => round(self, &value),
        }
        .map(Some)
    }
}
