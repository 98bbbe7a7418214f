//! Removes what cannot change a kernel's results.

use crate::ir::*;

/// A value, a variable or a branch, numbered in that order after [`ALWAYS`].
type Thing = usize;

/// What the statements serve that must stay in any case.
const ALWAYS: Thing = 0;

/// Numbers the things. It must meet the statements in the same order each time.
struct Things<'m> {
    module: &'m Module,
    branches: usize,
    /// The loops with a counter that have been met.
    loops: Vec<(Label, Thing)>,
}

pub fn remove(module: &Module, body: &mut Block, result: Option<Operand>) {
    let mut things = Things { module, branches: 0, loops: Vec::new() };
    let mut needs = vec![Vec::new(); things.count()];
    needs[ALWAYS].extend(result.and_then(value));
    things.collect(body, ALWAYS, &mut needs);
    let (mut live, mut waiting) = (vec![false; needs.len()], vec![ALWAYS]);
    while let Some(thing) = waiting.pop() {
        live[thing] = true;
        waiting.append(&mut needs[thing]);
    }
    Things { module, branches: 0, loops: Vec::new() }.sweep(body, &live);
}

fn value(operand: Operand) -> Option<Thing> {
    if let Operand::Value(value) = operand { Some(1 + value.0) } else { None }
}

impl Things<'_> {
    fn count(&self) -> usize {
        1 + self.module.values.len() + self.module.variables.len() + self.branches
    }

    fn variable(&self, id: VariableId) -> Thing {
        1 + self.module.values.len() + id.0
    }

    /// The thing that a statement serves.
    fn purpose(&mut self, statement: &Statement) -> Thing {
        match statement {
            Statement::Declare(id) => self.variable(*id),
            Statement::Do(Instruction { op: Op::Store(Location::Variable(id)), .. })
                if self.module.variables[id.0].space == Space::Private =>
            {
                self.variable(*id)
            }
            // The function may assert or print.
            Statement::Do(Instruction { op: Op::Call(_), .. })
                if !self.module.checks.is_empty() =>
            {
                ALWAYS
            }
            Statement::Do(Instruction { op, result: Some(result), .. }) if !op.has_effect() => {
                1 + result.0
            }
            Statement::If { .. } | Statement::Loop { counter: Some(_), .. } => {
                self.branches += 1;
                if let Statement::Loop { label, .. } = statement {
                    self.loops.push((*label, self.count() - 1));
                }
                self.count() - 1
            }
            // Such a loop ends in any case, so its jumps matter only if it does.
            Statement::Break(target) | Statement::Continue(target) => {
                self.loops.iter().rfind(|(label, _)| label == target).map_or(ALWAYS, |own| own.1)
            }
            _ => ALWAYS,
        }
    }

    /// Notes what each thing needs.
    fn collect(&mut self, block: &Block, around: Thing, needs: &mut Vec<Vec<Thing>>) {
        for statement in block {
            let purpose = self.purpose(statement);
            if purpose == needs.len() {
                needs.push(Vec::new());
            }
            let needed = &mut needs[purpose];
            needed.push(around);
            statement.each_operand(|operand| {
                if let Some(thing) = value(operand) {
                    needed.push(thing);
                }
            });
            match statement {
                Statement::Do(Instruction { op, .. }) if let Some(id) = op.variable() => {
                    needed.push(self.variable(id));
                }
                Statement::Do(_) => {}
                _ => statement.blocks().for_each(|inner| self.collect(inner, purpose, needs)),
            }
        }
    }

    fn sweep(&mut self, block: &mut Block, live: &[bool]) {
        block.retain_mut(|statement| {
            let purpose = self.purpose(statement);
            if !matches!(statement, Statement::Do(_)) {
                statement.blocks_mut().for_each(|inner| self.sweep(inner, live));
            }
            live[purpose]
        });
    }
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
