//! Removes what cannot change a kernel's results.

use std::collections::{HashMap, HashSet};

use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Thing {
    Value(ValueId),
    Variable(VariableId),
    /// The statement that is visited at this position.
    Branch(usize),
}

/// What each thing needs. Under `None` is what is needed in any case.
type Needs = HashMap<Option<Thing>, Vec<Thing>>;

pub fn remove(module: &Module, body: &mut Block, result: Option<Operand>) {
    let mut needs = Needs::new();
    needs.entry(None).or_default().extend(result.and_then(as_thing));
    collect(module, body, None, &mut 0, &mut needs);
    let (mut live, mut waiting) = (HashSet::new(), needs.remove(&None).unwrap_or_default());
    while let Some(thing) = waiting.pop() {
        live.insert(thing);
        waiting.extend(needs.remove(&Some(thing)).unwrap_or_default());
    }
    sweep(module, body, &mut 0, &live);
}

fn as_thing(operand: Operand) -> Option<Thing> {
    if let Operand::Value(value) = operand { Some(Thing::Value(value)) } else { None }
}

/// The thing that a statement serves, or `None` if it must stay. Counts the branches.
fn purpose(module: &Module, statement: &Statement, branches: &mut usize) -> Option<Thing> {
    match statement {
        Statement::Declare(id) => Some(Thing::Variable(*id)),
        Statement::Do(Instruction { op: Op::Store(Location::Variable(id)), .. })
            if module.variables[id.0].space == Space::Private =>
        {
            Some(Thing::Variable(*id))
        }
        // The function may assert or print.
        Statement::Do(Instruction { op: Op::Call(_), .. }) if !module.checks.is_empty() => None,
        Statement::Do(instruction) => {
            instruction.result.filter(|_| !instruction.op.has_effect()).map(Thing::Value)
        }
        Statement::If { .. } | Statement::Loop { counter: Some(_), .. } => {
            *branches += 1;
            Some(Thing::Branch(*branches))
        }
        _ => None,
    }
}

fn collect(
    module: &Module,
    block: &Block,
    around: Option<Thing>,
    branches: &mut usize,
    needs: &mut Needs,
) {
    for statement in block {
        let purpose = purpose(module, statement, branches);
        let needed = needs.entry(purpose).or_default();
        needed.extend(around);
        statement.each_operand(|operand| needed.extend(as_thing(operand)));
        if let Statement::Do(instruction) = statement {
            needed.extend(instruction.op.variable().map(Thing::Variable));
        }
        for inner in statement.blocks() {
            collect(module, inner, purpose, branches, needs);
        }
    }
}

fn sweep(module: &Module, block: &mut Block, branches: &mut usize, live: &HashSet<Thing>) {
    block.retain_mut(|statement| {
        let purpose = purpose(module, statement, branches);
        statement.blocks_mut().for_each(|inner| sweep(module, inner, branches, live));
        purpose.is_none_or(|thing| live.contains(&thing))
    });
}

/// Removes the functions that nothing calls.
pub fn remove_functions(module: &mut Module) {
    let mut is_called = vec![false; module.functions.len()];
    let note_calls = |body: &Block, is_called: &mut [bool]| {
        each_statement(body, &mut |statement| {
            if let Statement::Do(Instruction { op: Op::Call(index), .. }) = statement {
                is_called[*index] = true;
            }
        });
    };
    note_calls(&module.body, &mut is_called);
    for (index, function) in module.functions.iter().enumerate().rev() {
        if is_called[index] {
            note_calls(&function.body, &mut is_called);
        }
    }
    let mut flags = is_called.iter();
    module.functions.retain(|_| flags.next() == Some(&true));
    for body in
        module.functions.iter_mut().map(|function| &mut function.body).chain([&mut module.body])
    {
        each_statement_mut(body, &mut |statement| {
            if let Statement::Do(Instruction { op: Op::Call(index), .. }) = statement {
                *index = is_called[..*index].iter().filter(|is_called| **is_called).count();
            }
        });
    }
}
