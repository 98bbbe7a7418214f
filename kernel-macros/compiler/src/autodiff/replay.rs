//! Runs code again, with values and variables of its own.

use std::collections::{BTreeSet, HashMap};

use super::jumps::{self, Exits};
use super::terms::{Writer, Writes, nested, repeat, when};
use crate::ir::*;

pub struct Replay<'a> {
    pub writer: Writer<'a>,
    pub exits: &'a Exits,
    /// Only the first run asserts and prints.
    pub is_first: bool,
    /// What stands for each value and variable in its latest run.
    pub values: HashMap<ValueId, Operand>,
    pub variables: HashMap<VariableId, VariableId>,
}

/// The variables from outside a statement that it uses.
#[derive(Default)]
pub struct Accesses {
    pub loaded: BTreeSet<VariableId>,
    pub stored: BTreeSet<VariableId>,
}

impl Accesses {
    pub fn of(statement: &Statement) -> Self {
        let (mut accesses, mut own) = (Self::default(), BTreeSet::new());
        each_statement(std::slice::from_ref(statement), &mut |inner| match inner {
            Statement::Declare(id) => _ = own.insert(*id),
            Statement::Do(Instruction { op, result, .. })
                if let Some(id) = op.variable().filter(|id| !own.contains(id)) =>
            {
                if result.is_some() { &mut accesses.loaded } else { &mut accesses.stored }
                    .insert(id);
            }
            _ => {}
        });
        accesses
    }
}

impl Writes for Replay<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.writer.builder
    }
}

impl Replay<'_> {
    pub fn operand(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => self.values.get(&value).copied().unwrap_or(operand),
            _ => operand,
        }
    }

    pub fn operands(&self, operands: &[Operand]) -> Vec<Operand> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    pub fn variable(&self, id: VariableId) -> VariableId {
        self.variables.get(&id).copied().unwrap_or(id)
    }

    pub fn block(&mut self, block: &Block) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    pub fn statement(&mut self, statement: &Statement) {
        match statement {
            _ if !self.is_first && statement.only_checks() => {}
            Statement::Do(instruction) => self.instruction(instruction),
            Statement::Declare(id) => {
                _ = self.variables.insert(*id, self.writer.declare_like(*id, |_| {}));
            }
            &Statement::If { condition, ref then, ref otherwise, site } => {
                let [then, otherwise] =
                    [then, otherwise].map(|arm| nested(self, |it| it.block(arm)));
                let condition = self.operand(condition);
                self.builder().block.push(Statement::If { condition, then, otherwise, site });
            }
            _ => self.repeat(statement, |_, _| {}),
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let mut copy = instruction.clone().without_derivative(self.writer.level);
        copy.operands = self.operands(&copy.operands);
        if let Some(Location::Variable(id)) = copy.op.location_mut() {
            *id = self.variable(*id);
        }
        if let Some(result) = &mut copy.result {
            // With no copies in between, constants and equal values are seen as such.
            if let (Op::Copy, &[same @ (Operand::Value(_) | Operand::Constant(_))]) =
                (copy.op, &copy.operands[..])
            {
                self.values.insert(*result, same);
                return;
            }
            let values = &mut self.writer.builder.module.values;
            values.push(values[result.0].clone());
            let new = ValueId(values.len() - 1);
            self.values.insert(std::mem::replace(result, new), Operand::Value(new));
        }
        self.builder().block.push(Statement::Do(copy));
    }

    /// Runs a loop, with `before` at the start of each pass.
    pub fn repeat(&mut self, statement: &Statement, before: impl FnOnce(&mut Self, Operand)) {
        let Statement::Loop { label, counter: Some(counter), body, site } = statement else {
            unreachable!("the jumps are gone, and each loop has a counter")
        };
        self.builder().site = *site;
        repeat(self, [0.into(), self.operand(counter.end)], |replay, pass, own| {
            before(replay, pass);
            replay.values.insert(counter.value, pass);
            replay.block(body);
            let flags =
                Vec::from_iter(replay.exits.of_loops[label].iter().map(|&it| replay.variable(it)));
            if !flags.is_empty() {
                replay.builder().site = *site;
                let leaves = jumps::any(replay.builder(), flags);
                when(replay, leaves, |replay| replay.builder().block.push(Statement::Break(own)));
            }
        });
    }

    /// Gives the code that follows a new variable in place of `id`.
    pub fn renew(&mut self, id: VariableId) -> VariableId {
        let new = self.writer.declare_like(id, |_| {});
        if self.exits.flags.contains(&id) {
            self.writer.store(new, &[], false.into());
        }
        self.variables.insert(id, new);
        new
    }

    /// Copies between variables shaped like `id`, each of which may be one entry of a larger array.
    pub fn copy(&mut self, id: VariableId, [from, to]: [(VariableId, &[Operand]); 2]) {
        self.writer.each_element(id, &[], &mut |writer, indices| {
            let value = writer.load(from.0, &[from.1, indices].concat());
            writer.store(to.0, &[to.1, indices].concat(), value);
        });
    }
}
