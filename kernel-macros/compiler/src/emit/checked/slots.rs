//! Giving values slots. They are reused, or an unrolled kernel would not fit in the cache.

use std::collections::HashMap;

use crate::ir::*;

pub struct Slots {
    count: usize,
    /// By value: its first slot, and the position of the last statement that uses it.
    values: Vec<(usize, usize)>,
    /// Constants and inputs.
    fixed: HashMap<Operand, usize>,
    variables: HashMap<VariableId, usize>,
    /// By width.
    free: HashMap<usize, Vec<usize>>,
}

/// The slots that a value of `ty` takes.
pub fn width(ty: Type) -> usize {
    match ty {
        Type::Matrix(matrix) => matrix.size.pow(2) as usize,
        _ => ty.lanes() as usize,
    }
}

impl Slots {
    pub fn new(module: &Module) -> Self {
        let (mut values, mut position) = (vec![(0, 0); module.values.len()], 0);
        let mut note = |operand, position| {
            if let Operand::Value(value) = operand {
                values[value.0].1 = position;
            }
        };
        module.each_statement(|statement| {
            position += 1;
            statement.each_operand(|operand| note(operand, position));
        });
        module.functions.iter().for_each(|function| note(function.result, usize::MAX));
        let (fixed, variables, free) = Default::default();
        // Slot 0 takes the results that nothing wants, and stands for missing operands.
        Self { count: 1, values, fixed, variables, free }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn last_use(&self, value: ValueId) -> usize {
        self.values[value.0].1
    }

    pub fn fresh(&mut self, count: usize) -> usize {
        self.count += count;
        self.count - count
    }

    pub fn define(&mut self, value: ValueId, ty: Type) -> usize {
        let reused = self.free.get_mut(&width(ty)).and_then(Vec::pop);
        self.values[value.0].0 = reused.unwrap_or_else(|| self.fresh(width(ty)));
        self.values[value.0].0
    }

    pub fn free(&mut self, value: ValueId, ty: Type) {
        self.free.entry(width(ty)).or_default().push(self.values[value.0].0);
    }

    pub fn forget_free(&mut self) {
        self.free.clear();
    }

    /// The first slot, and whether it is that of a constant or an input that had none.
    pub fn of(&mut self, operand: Operand) -> (usize, bool) {
        if let Operand::Value(value) = operand {
            return (self.values[value.0].0, false);
        }
        let slot = *self.fixed.entry(operand).or_insert(self.count);
        let is_new = slot == self.count;
        self.count += usize::from(is_new);
        (slot, is_new)
    }

    /// The first slot of a private variable, and how many it has.
    pub fn variable(&mut self, id: VariableId, variable: &Variable) -> (usize, usize) {
        let count = variable.dimensions.iter().product::<u32>() as usize * width(variable.element);
        if !self.variables.contains_key(&id) {
            let first = self.fresh(count);
            self.variables.insert(id, first);
        }
        (self.variables[&id], count)
    }
}
