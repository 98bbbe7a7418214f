//! Traversals of the statement tree.

use super::{Block, Operand, Statement};

impl Statement {
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop { body, .. } | Self::Block { body, .. } => [Some(body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Loop { body, .. } | Self::Block { body, .. } => [Some(body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    /// Visits the statement's own operands, and not those in its blocks.
    pub fn each_operand(&self, mut visit: impl FnMut(Operand)) {
        match self {
            Self::Do(instruction) => instruction.operands.iter().copied().for_each(visit),
            Self::If { condition, .. } => visit(*condition),
            Self::Loop { counter: Some(counter), .. } => {
                [counter.start, counter.end].into_iter().for_each(visit)
            }
            _ => {}
        }
    }

    pub fn each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Self::Do(instruction) => instruction.operands.iter_mut().for_each(visit),
            Self::If { condition, .. } => visit(condition),
            Self::Loop { counter: Some(counter), .. } => {
                [&mut counter.start, &mut counter.end].into_iter().for_each(visit);
            }
            _ => {}
        }
    }

    /// Whether `test` holds for this statement, or for any inside it.
    pub fn any(&self, test: &impl Fn(&Statement) -> bool) -> bool {
        test(self) || self.blocks().flatten().any(|inner| inner.any(test))
    }
}

/// Visits each statement, before those inside it.
pub fn each_statement<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        statement.blocks().for_each(|inner| each_statement(inner, visit));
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
}

impl super::Module {
    pub fn used_variables(&self) -> std::collections::BTreeSet<super::VariableId> {
        let mut used = std::collections::BTreeSet::new();
        self.each_instruction(|instruction| used.extend(instruction.op.variable()));
        used
    }
}
