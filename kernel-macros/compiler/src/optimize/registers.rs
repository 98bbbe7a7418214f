//! Takes private variables out of memory where it can, so that a register tile stays in registers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use crate::ir::*;

/// The constant indices of an access, as far as they select among arrays.
fn element_indices(variable: &Variable, instruction: &Instruction) -> Option<Vec<u32>> {
    let count = instruction.operands.len() - usize::from(matches!(instruction.op, Op::Store(_)));
    let indices = instruction.operands[..count].iter().zip(&variable.dimensions);
    indices
        .map(|(index, &length)| {
            u32::try_from(index.integer()?).ok().filter(|&index| index < length)
        })
        .collect()
}

/// Gives each element of a private array its own variable, if all its indices are constants.
pub fn split_arrays(module: &mut Module, body: &mut Block) {
    // Only the elements that are read need exist.
    let mut arrays: BTreeMap<VariableId, Option<BTreeMap<Vec<u32>, VariableId>>> = BTreeMap::new();
    each_statement(body, &mut |statement| match statement {
        Statement::Declare(id) if !module.variables[id.0].dimensions.is_empty() => {
            arrays.insert(*id, Some(BTreeMap::new()));
        }
        Statement::Do(access)
            if let Some(id) = access.op.variable()
                && let Some(entry) = arrays.get_mut(&id) =>
        {
            match (element_indices(&module.variables[id.0], access), entry.as_mut()) {
                (None, _) => *entry = None,
                (Some(indices), Some(elements)) if access.result.is_some() => {
                    _ = elements.insert(indices, id)
                }
                _ => {}
            }
        }
        _ => {}
    });
    let mut arrays: BTreeMap<_, _> =
        arrays.into_iter().filter_map(|(id, elements)| Some((id, elements?))).collect();
    for (indices, element) in arrays.values_mut().flatten() {
        let Variable { name, element: ty, site, .. } = module.variables[element.0].clone();
        let name = indices.iter().fold(name, |name, index| format!("{name}_{index}"));
        *element = module.new_local(&name, ty, site);
    }
    replace_arrays(module, body, &arrays);
}

fn replace_arrays(
    module: &Module,
    block: &mut Block,
    arrays: &BTreeMap<VariableId, BTreeMap<Vec<u32>, VariableId>>,
) {
    for mut statement in mem::take(block) {
        match &statement {
            Statement::Declare(id) if let Some(elements) = arrays.get(id) => {
                block.extend(elements.values().copied().map(Statement::Declare));
            }
            Statement::Do(access)
                if let Some(id) = access.op.variable()
                    && let Some(elements) = arrays.get(&id) =>
            {
                let prefix = element_indices(&module.variables[id.0], access).unwrap_or_default();
                let selected = elements
                    .range(prefix.clone()..)
                    .take_while(|(indices, _)| indices.starts_with(&prefix));
                let op = if access.result.is_some() { Op::Load } else { Op::Store };
                block.extend(selected.map(|(_, &element)| {
                    let (op, operands) =
                        (op(Location::Variable(element)), access.operands[prefix.len()..].to_vec());
                    Statement::Do(Instruction { op, operands, ..*access })
                }));
            }
            _ => {
                statement.blocks_mut().for_each(|inner| replace_arrays(module, inner, arrays));
                block.push(statement);
            }
        }
    }
}

/// Replaces the loads of a variable that is stored once, in the block that declares it.
pub fn forward_stores(module: &mut Module, body: &mut Block, result: Option<&mut Operand>) {
    let mut stores: HashMap<VariableId, usize> = HashMap::new();
    each_statement(body, &mut |statement| {
        if let Statement::Do(Instruction { op: Op::Store(Location::Variable(id)), .. }) = statement
        {
            *stores.entry(*id).or_default() += 1;
        }
    });
    let mut forwarder =
        Forwarder { module, stores, held: HashMap::new(), replaced: HashMap::new() };
    forwarder.block(body);
    result.into_iter().for_each(|result| forwarder.replace(result));
}

struct Forwarder<'m> {
    module: &'m mut Module,
    stores: HashMap<VariableId, usize>,
    held: HashMap<VariableId, Operand>,
    replaced: HashMap<ValueId, Operand>,
}

impl Forwarder<'_> {
    fn replace(&self, operand: &mut Operand) {
        if let Operand::Value(value) = operand
            && let Some(replacement) = self.replaced.get(value)
        {
            *operand = *replacement;
        }
    }

    fn block(&mut self, block: &mut Block) {
        let mut declared = HashSet::new();
        for statement in block {
            statement.each_operand_mut(|operand| self.replace(operand));
            match statement {
                Statement::Declare(id) if self.module.variables[id.0].dimensions.is_empty() => {
                    _ = declared.insert(*id)
                }
                Statement::Do(instruction) => self.instruction(instruction, &declared),
                _ => statement.blocks_mut().for_each(|inner| self.block(inner)),
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction, declared: &HashSet<VariableId>) {
        match (instruction.op, instruction.operands.as_slice(), instruction.result) {
            (Op::Store(Location::Variable(id)), &[value], _)
                if declared.contains(&id) && self.stores[&id] == 1 =>
            {
                self.held.insert(id, value);
                let variable = &self.module.variables[id.0];
                if let Operand::Value(value) = value
                    && !variable.is_anonymous()
                {
                    self.module.values[value.0].name.get_or_insert_with(|| variable.name.clone());
                }
            }
            (Op::Load(Location::Variable(id)), [], Some(result)) => {
                self.replaced.extend(self.held.get(&id).map(|value| (result, *value)));
            }
            (op, operands, Some(result)) => {
                let folded = fold(op, operands, self.module.values[result.0].ty);
                // The checked device must see a NaN being made.
                let is_watched = folded.and_then(Operand::constant).is_some_and(|made| {
                    made.scalar.is_float()
                        && made.float().is_nan()
                        && !self.module.checks.is_empty()
                });
                self.replaced.extend(folded.filter(|_| !is_watched).map(|value| (result, value)));
            }
            _ => {}
        }
    }
}
