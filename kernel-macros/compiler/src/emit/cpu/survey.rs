//! What is found out about a module before its code is written.

use std::collections::{HashMap, HashSet};

use crate::ir::*;

pub struct Ramps {
    pub leading_to_indices: HashSet<ValueId>,
    pub names: HashMap<ValueId, String>,
}

impl Ramps {
    pub fn new(module: &Module) -> Self {
        let (mut wanted, mut definitions) = (Vec::new(), HashMap::new());
        module.each_instruction(|Instruction { op, operands, result, .. }| match op.location() {
            Some(Location::Buffer(slot, access, _)) => {
                wanted.extend(
                    (access.bytes() == module.buffers[slot].element_bytes).then_some(operands[0]),
                );
            }
            Some(_) => {}
            None => definitions.extend(result.map(|result| (result, operands.clone()))),
        });
        let mut leading_to_indices = HashSet::new();
        while let Some(operand) = wanted.pop() {
            if let Operand::Value(value) = operand {
                leading_to_indices.insert(value);
                wanted.extend(definitions.remove(&value).into_iter().flatten());
            }
        }
        Self { leading_to_indices, names: HashMap::new() }
    }
}

/// The arrays, and the vectors whose lane is picked at run time.
pub fn private_arrays(module: &Module) -> HashSet<VariableId> {
    let mut arrays = HashSet::new();
    module.each_instruction(|Instruction { op, operands, .. }| {
        let Some(id) = op.variable() else { return };
        let Variable { space, element, dimensions, .. } = &module.variables[id.0];
        let indices = &operands[..operands.len() - usize::from(matches!(op, Op::Store(_)))];
        let is_fixed =
            |lane: &Operand| lane.integer().is_some_and(|lane| lane < element.lanes().into());
        if *space == Space::Private && !(dimensions.is_empty() && indices.iter().all(is_fixed)) {
            arrays.insert(id);
        }
    });
    arrays
}
