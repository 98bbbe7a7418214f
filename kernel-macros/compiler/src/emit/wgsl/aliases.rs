//! Finds the loads of a private variable that need no `let`, since its name can stand for them.

use std::collections::HashMap;

use crate::ir::*;

/// Positions count the statements in the order of the text.
#[derive(Default)]
struct Survey {
    position: usize,
    /// Each with its variable, its position and that of its last use.
    loads: HashMap<ValueId, (VariableId, usize, usize)>,
    stores: HashMap<VariableId, Vec<usize>>,
    /// Where each open loop starts, and the loads from before it that it uses.
    loops: Vec<(usize, Vec<ValueId>)>,
}

/// For each variable, the loads that no store follows before their last use.
pub fn aliases(module: &Module) -> HashMap<VariableId, Vec<ValueId>> {
    let mut survey = Survey::default();
    for function in &module.functions {
        survey.block(module, &function.body);
        survey.position += 1;
        survey.note_use(function.result);
    }
    survey.block(module, &module.body);
    let mut aliases: HashMap<_, Vec<_>> = HashMap::new();
    for (value, (variable, first, last)) in survey.loads {
        let stores = survey.stores.get(&variable).map_or(&[][..], Vec::as_slice);
        if stores
            .get(stores.partition_point(|&store| store < first))
            .is_none_or(|&next| next >= last)
        {
            aliases.entry(variable).or_default().push(value);
        }
    }
    aliases.values_mut().for_each(|loads| loads.sort());
    aliases
}

impl Survey {
    fn block(&mut self, module: &Module, block: &Block) {
        for statement in block {
            self.position += 1;
            // A loop reads its bound in each pass.
            let is_loop = matches!(statement, Statement::Loop { .. });
            self.loops.extend(is_loop.then(|| (self.position, Vec::new())));
            statement.each_operand(|operand| self.note_use(operand));
            if let Statement::Do(Instruction { op, operands, result, .. }) = statement
                && let Some(id) =
                    op.variable().filter(|id| module.variables[id.0].space == Space::Private)
            {
                match result {
                    None => self.stores.entry(id).or_default().push(self.position),
                    Some(value) if operands.is_empty() => {
                        _ = self.loads.insert(*value, (id, self.position, 0))
                    }
                    Some(_) => {}
                }
            }
            statement.blocks().for_each(|inner| self.block(module, inner));
            if let Some((_, used)) = self.loops.pop_if(|_| is_loop) {
                self.position += 1;
                used.into_iter().for_each(|value| self.note_use(Operand::Value(value)));
            }
        }
    }

    fn note_use(&mut self, operand: Operand) {
        let Operand::Value(value) = operand else { return };
        let Some((_, first, last)) = self.loads.get_mut(&value) else { return };
        *last = self.position;
        if let Some((_, used)) = self.loops.iter_mut().find(|(start, _)| start > first) {
            used.push(value);
        }
    }
}
