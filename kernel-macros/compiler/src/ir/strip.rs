//! Removing the checks, for the devices that make none, and the hints.

use super::{Block, Instruction, Level, Module, Op, Statement, each_statement_mut};

impl Statement {
    /// Whether it is a check, or a branch that serves nothing but checks.
    pub fn only_checks(&self) -> bool {
        match self {
            Self::Do(instruction) => matches!(instruction.op, Op::Check(_)),
            Self::If { then, .. }
                if let Some(Self::Do(first)) = then.first()
                    && first.op == Op::ForChecks =>
            {
                true
            }
            Self::If { then, otherwise, .. } => {
                then.len() + otherwise.len() > 0
                    && then.iter().chain(otherwise).all(Self::only_checks)
            }
            _ => false,
        }
    }
}

pub fn without_checks(block: &mut Block) {
    block.retain_mut(|statement| {
        let stays = !statement.only_checks();
        statement.blocks_mut().for_each(without_checks);
        stays
    });
}

impl Instruction {
    /// A plain copy, if it only tells this differentiation a derivative.
    pub fn without_derivative(mut self, level: Level) -> Self {
        if matches!(self.op, Op::Derivative(own, _) if own == level) {
            self.op = Op::Copy;
            self.operands.truncate(1);
        }
        self
    }
}

impl Module {
    /// Makes each such operation a copy of its first operand.
    pub fn drop_hints(&mut self, is_hint: fn(Op) -> bool) {
        let functions = self.functions.iter_mut().map(|function| &mut function.body);
        for body in functions.chain([&mut self.body]) {
            each_statement_mut(body, &mut |statement| {
                if let Statement::Do(Instruction { op, operands, .. }) = statement
                    && is_hint(*op)
                {
                    *op = Op::Copy;
                    operands.truncate(1);
                }
            });
        }
    }

    pub fn without_checks(mut self) -> Self {
        self.checks = Vec::new();
        self.functions.iter_mut().for_each(|function| without_checks(&mut function.body));
        without_checks(&mut self.body);
        self
    }
}
