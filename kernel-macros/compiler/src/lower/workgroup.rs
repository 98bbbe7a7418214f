//! The intrinsics by which a kernel arranges its workgroup.

use super::lowerer::{Flow, Lowerer};
use super::value::{At, Place, Value};
use crate::infer::{Head, Ty};
use crate::ir::{Op, Operand, Space, Spelling, Statement, VariableId};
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

    pub fn require_subgroup_size(&mut self, bounds: [Operand; 2]) -> Flow<Value> {
        self.needs_kernel()?;
        let [Some(least), Some(most)] = bounds.map(Operand::integer) else {
            return self
                .fail("the subgroup sizes given to `require_size` must be known at build time");
        };
        let [low, high] = self.builder.module.subgroup_sizes.unwrap_or([0, u32::MAX]);
        let [least, most] = [low.max(least as u32), high.min(most as u32)];
        if least > most {
            return self.fail(format!(
                "no subgroup size satisfies this kernel's `require_size` calls, which need at \
                 least {least} lanes and at most {most}"
            ));
        }
        self.builder.module.subgroup_sizes = Some([least, most]);
        Ok(Value::unit())
    }

    fn is_shared(&self, at: &At) -> bool {
        match at {
            At::Variable { id, .. } => self.builder.module.variables[id.0].space == Space::Shared,
            At::Fields(fields) => fields.iter().all(|field| self.is_shared(field)),
            At::Slice { base, .. } => self.is_shared(base),
            At::Value(value) => matches!(value, Value::Absent),
            At::Buffer(..) | At::Element(_) => false,
        }
    }

    /// Calls `work` with a slice of shared memory. It is made of the arrays of earlier calls that
    /// have returned, wherever those have the right type, and lengthens them if it must.
    pub fn with_scratch(&mut self, element: Ty, length: &Value, work: &Value) -> Flow<Value> {
        self.needs_kernel()?;
        let length = self.leaf(length)?;
        let Some(count) = length.integer() else {
            return self.fail("the length of shared memory must be known at build time");
        };
        let mut array =
            self.shared(Ty::builtin(Builtin::Array, [element, Head::Const(count).into()]))?;
        let mut taken = Vec::new();
        self.reuse_scratch(&mut array.at, &mut taken);
        let slice = self.slice(&array, [0.into(), length]);
        let result = self.apply(work, vec![Value::reference(slice)]);
        self.builder.module.scratch.splice(..0, taken);
        result
    }

    fn reuse_scratch(&mut self, at: &mut At, taken: &mut Vec<VariableId>) {
        let id = match at {
            At::Variable { id, .. } => id,
            At::Fields(fields) => {
                return fields.iter_mut().for_each(|field| self.reuse_scratch(field, taken));
            }
            _ => return,
        };
        let module = &mut self.builder.module;
        let wanted = module.variables[id.0].clone();
        let fits = |other: &VariableId| {
            let other = &module.variables[other.0];
            (other.element, other.is_atomic, &other.dimensions[1..])
                == (wanted.element, wanted.is_atomic, &wanted.dimensions[1..])
        };
        if let Some(position) = module.scratch.iter().position(fits) {
            *id = module.scratch.remove(position);
        }
        taken.push(*id);
        let variable = &mut module.variables[id.0];
        variable.dimensions[0] = variable.dimensions[0].max(wanted.dimensions[0]);
        let steps = vec!["[]".into(); wanted.dimensions.len()];
        (variable.name, variable.spelling) =
            (SCRATCH.into(), Spelling { root: SCRATCH.into(), steps });
        variable.is_in_variant |= wanted.is_in_variant;
    }
}
