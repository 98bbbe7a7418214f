//! Removing the checks, for the devices that make none, and the hints.

use super::{Block, Instruction, Module, Op, Statement, each_statement_mut};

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
        fn strip(block: &mut Block) {
            block.retain_mut(|statement| {
                let stays = !statement.only_checks();
                statement.blocks_mut().for_each(strip);
                stays
            });
        }

        self.checks = Vec::new();
        self.functions.iter_mut().for_each(|function| strip(&mut function.body));
        strip(&mut self.body);
        self
    }
}
