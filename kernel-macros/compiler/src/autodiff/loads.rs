//! Replaces a load by the value last stored, where that is certain. A derivative then goes from value
//! to value, and fewer variables need a copy.

use std::collections::HashMap;

use crate::ir::*;

type Known = HashMap<VariableId, Operand>;

pub fn forward_stores(module: &Module, body: &mut Block) {
    block(module, body, Known::new());
}

fn block(module: &Module, body: &mut Block, mut known: Known) {
    for statement in body {
        if let Statement::Do(instruction) = statement {
            access(module, instruction, &mut known);
            continue;
        }
        if matches!(statement, Statement::Declare(_)) {
            continue;
        }
        let before = (!matches!(statement, Statement::Loop { .. })).then(|| known.clone());
        each_statement(std::slice::from_ref(statement), &mut |inner| {
            if let Statement::Do(Instruction { op: Op::Store(Location::Variable(id)), .. }) = inner
            {
                known.remove(id);
            }
        });
        let at_start = before.as_ref().unwrap_or(&known);
        statement.blocks_mut().for_each(|inner| block(module, inner, at_start.clone()));
    }
}

fn access(module: &Module, instruction: &mut Instruction, known: &mut Known) {
    let Some(id) = instruction.op.variable() else { return };
    match (instruction.result, &instruction.operands[..]) {
        _ if !module.variables[id.0].dimensions.is_empty() => {}
        (None, &[value]) => _ = known.insert(id, value),
        (None, _) => _ = known.remove(&id),
        (Some(_), []) if let Some(&value) = known.get(&id) => {
            (instruction.op, instruction.operands) = (Op::Copy, vec![value]);
        }
        (Some(result), []) => _ = known.insert(id, Operand::Value(result)),
        _ => {}
    }
}
