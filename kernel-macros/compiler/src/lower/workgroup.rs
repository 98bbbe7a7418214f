//! The intrinsics under the runtime's `workgroup` module.

use super::lowerer::{Flow, Lowerer};
use super::value::{At, Place, Value};
use crate::infer::{Head, Ty};
use crate::ir::{Op, Space, Spelling, Statement, VariableId};
use crate::syntax::ast::Builtin;

const SCRATCH: &str = "workgroup_scratch";

impl Lowerer<'_, '_> {
    pub fn uniform_load(&mut self, place: &Place) -> Flow<Value> {
        self.needs_kernel()?;
        if !self.is_shared(&place.at) {
            return self.fail(
                "`uniform_load` reads only `shared()` memory: for a value from anywhere else, use \
                 `workgroup::broadcast`",
            );
        }
        self.builder.push(None, Op::Barrier, &[]);
        let first = self.builder.block.len();
        let value = self.load(place)?;
        for statement in &mut self.builder.block[first..] {
            if let Statement::Do(instruction) = statement
                && let Op::Load(location) = instruction.op
            {
                instruction.op = Op::UniformLoad(location);
            }
        }
        self.builder.push(None, Op::Barrier, &[]);
        Ok(value)
    }

    fn is_shared(&self, at: &At) -> bool {
        match at {
            At::Variable { id, .. } => self.builder.module.variables[id.0].space == Space::Shared,
            At::Fields(fields) => fields.iter().all(|field| self.is_shared(field)),
            At::Slice { base, .. } => self.is_shared(base),
            At::Value(value) => matches!(value, Value::Absent),
            At::Buffer(_) | At::Element(_) => false,
        }
    }

    /// Calls `work` with a slice of shared memory, which is made of the arrays of earlier calls
    /// wherever those have the right type.
    pub fn with_scratch(&mut self, element: Ty, length: &Value, work: &Value) -> Flow<Value> {
        self.needs_kernel()?;
        let length = self.leaf(length)?;
        let Some(count) = length.integer() else { return self.ill_typed() };
        let mut array =
            self.shared(Ty::builtin(Builtin::Array, [element, Head::Const(count).into()]))?;
        self.reuse_scratch(&mut array.at, &mut self.builder.module.scratch.clone());
        let slice = self.slice(&array, [0.into(), length]);
        self.apply(work, vec![Value::reference(slice)])
    }

    fn reuse_scratch(&mut self, at: &mut At, free: &mut Vec<VariableId>) {
        let id = match at {
            At::Variable { id, .. } => id,
            At::Fields(fields) => {
                return fields.iter_mut().for_each(|field| self.reuse_scratch(field, free));
            }
            _ => return,
        };
        let module = &mut self.builder.module;
        let wanted = module.variables[id.0].clone();
        let fits = |other: &VariableId| {
            let other = &module.variables[other.0];
            (other.element, &other.dimensions) == (wanted.element, &wanted.dimensions)
        };
        match free.iter().position(fits) {
            Some(position) => *id = free.remove(position),
            None => module.scratch.push(*id),
        }
        let variable = &mut module.variables[id.0];
        let steps = vec!["[]".into(); wanted.dimensions.len()];
        (variable.name, variable.spelling) =
            (SCRATCH.into(), Spelling { root: SCRATCH.into(), steps });
        variable.is_in_variant |= wanted.is_in_variant;
    }
}
