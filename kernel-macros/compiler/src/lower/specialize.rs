//! The parameters for whose values a driver compiles.

use super::lowerer::{Flow, Lowerer};
use super::value::Value;
use crate::infer::{Head, Ty};

impl Lowerer<'_, '_> {
    /// Runs `pass`, which takes a parameter or a part of one from the launch. If that `is_marked`,
    /// its words become specialisation constants.
    pub fn specialized_if(
        &mut self,
        is_marked: bool,
        pass: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let module = &self.builder.module;
        let (first, buffers) = (module.parameters.len(), module.buffers.len());
        let value = pass(self)?;
        let module = &mut self.builder.module;
        let words = first..module.parameters.len();
        if is_marked && words.is_empty() && module.buffers.len() > buffers {
            return self.fail(
                "`#[specialize]` applies to values, not buffers: to make this buffer's length a \
                 constant, pass the length as a separate `#[specialize]` parameter",
            );
        }
        module.specialized.extend(words.filter(|_| is_marked));
        Ok(value)
    }

    pub fn is_marked_field(&self, ty: &Ty, index: usize) -> bool {
        let Head::Data(id) = ty.head else { return false };
        self.types.program.item(id).data().is_some_and(|data| data.specialized.contains(&index))
    }
}
