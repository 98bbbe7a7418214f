//! Traversals of the statement tree.

use std::mem;

use super::{Block, Label, Operand, Statement};

/// A statement's blocks. Macros run unoptimised, where std's adapters cost ten times as much.
pub struct Blocks<B>(Option<B>, Option<B>);

impl<B> Iterator for Blocks<B> {
    type Item = B;

    fn next(&mut self) -> Option<B> {
        mem::replace(&mut self.0, self.1.take())
    }
}

impl Statement {
    pub fn blocks(&self) -> Blocks<&Block> {
        match self {
            Self::If { then, otherwise, .. } => Blocks(Some(then), Some(otherwise)),
            Self::Loop { body, .. } | Self::Block { body, .. } => Blocks(Some(body), None),
            _ => Blocks(None, None),
        }
    }

    pub fn blocks_mut(&mut self) -> Blocks<&mut Block> {
        match self {
            Self::If { then, otherwise, .. } => Blocks(Some(then), Some(otherwise)),
            Self::Loop { body, .. } | Self::Block { body, .. } => Blocks(Some(body), None),
            _ => Blocks(None, None),
        }
    }

    /// Visits the statement's own operands, and not those in its blocks.
    pub fn each_operand(&self, mut visit: impl FnMut(Operand)) {
        match self {
            Self::Do(instruction) => {
                for &operand in &instruction.operands {
                    visit(operand);
                }
            }
            Self::If { condition, .. } => visit(*condition),
            Self::Loop { counter: Some(counter), .. } => {
                [counter.start, counter.end].into_iter().chain(counter.step).for_each(visit)
            }
            _ => {}
        }
    }

    pub fn each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Self::Do(instruction) => instruction.operands.iter_mut().for_each(visit),
            Self::If { condition, .. } => visit(condition),
            Self::Loop { counter: Some(counter), .. } => {
                [&mut counter.start, &mut counter.end]
                    .into_iter()
                    .chain(&mut counter.step)
                    .for_each(visit);
            }
            _ => {}
        }
    }

    /// Whether `test` holds for this statement, or for any inside it.
    pub fn any(&self, test: &impl Fn(&Statement) -> bool) -> bool {
        test(self) || self.blocks().any(|block| block.iter().any(|inner| inner.any(test)))
    }
}

/// Visits each statement, before those inside it.
pub fn each_statement<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        if !matches!(statement, Statement::Do(_)) {
            statement.blocks().for_each(|inner| each_statement(inner, visit));
        }
    }
}

pub fn each_statement_mut(block: &mut Block, visit: &mut impl FnMut(&mut Statement)) {
    for statement in block {
        visit(statement);
        statement.blocks_mut().for_each(|inner| each_statement_mut(inner, visit));
    }
}

impl super::Module {
    /// Visits each statement of the kernel and of its functions.
    pub fn each_statement<'a>(&'a self, mut visit: impl FnMut(&'a Statement)) {
        for function in &self.functions {
            each_statement(&function.body, &mut visit);
        }
        each_statement(&self.body, &mut visit);
    }

    pub fn each_instruction<'a>(&'a self, mut visit: impl FnMut(&'a super::Instruction)) {
        self.each_statement(|statement| {
            if let Statement::Do(instruction) = statement {
                visit(instruction);
            }
        });
    }

    /// Runs `pass` on each function's body and result, and then on the kernel's body. Meanwhile the
    /// module has no functions.
    pub fn each_body(&mut self, mut pass: impl FnMut(&mut Self, &mut Block, Option<&mut Operand>)) {
        let mut functions = mem::take(&mut self.functions);
        for function in &mut functions {
            pass(self, &mut function.body, Some(&mut function.result));
        }
        let mut body = mem::take(&mut self.body);
        pass(self, &mut body, None);
        (self.functions, self.body) = (functions, body);
    }
}

impl super::Module {
    pub fn reads(&self, is_wanted: impl Fn(super::Input) -> bool) -> bool {
        let mut found = false;
        let mut note = |operand| found |= matches!(operand, Operand::Input(it) if is_wanted(it));
        self.each_statement(|statement| statement.each_operand(&mut note));
        self.functions.iter().for_each(|function| note(function.result));
        found
    }

    /// How often each value is an operand.
    pub fn use_counts(&self) -> Vec<usize> {
        let mut uses = vec![0; self.values.len()];
        let mut count = |operand| {
            if let Operand::Value(value) = operand {
                uses[value.0] += 1;
            }
        };
        self.each_statement(|statement| statement.each_operand(&mut count));
        self.functions.iter().for_each(|function| count(function.result));
        uses
    }

    pub fn used_variables(&self) -> Vec<super::VariableId> {
        let mut is_used = vec![false; self.variables.len()];
        self.each_instruction(|instruction| {
            if let Some(id) = instruction.op.variable() {
                is_used[id.0] = true;
            }
        });
        (0..is_used.len()).filter(|&id| is_used[id]).map(super::VariableId).collect()
    }
}

/// Whether control can reach the end of the block.
pub fn completes(block: &Block) -> bool {
    match block.last() {
        Some(Statement::Break(_) | Statement::Continue(_) | Statement::Return) => false,
        Some(Statement::If { then, otherwise, .. }) => completes(then) || completes(otherwise),
        Some(Statement::Loop { label, counter: None, body, .. }) => {
            let leaves = |any: &Statement| matches!(any, Statement::Break(to) if to == label);
            body.iter().any(|statement| statement.any(&leaves))
        }
        _ => true,
    }
}

/// Whether a loop with this body can start a second pass.
pub fn repeats(body: &Block, label: Label) -> bool {
    let goes_on = |any: &Statement| matches!(any, Statement::Continue(to) if *to == label);
    completes(body) || body.iter().any(|statement| statement.any(&goes_on))
}
