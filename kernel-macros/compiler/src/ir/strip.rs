//! Removing the checks, for the devices that make none.

use super::{Block, Module, Op, Statement};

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
