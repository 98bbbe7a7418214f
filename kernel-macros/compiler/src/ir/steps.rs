//! Loops that count by one, for the back ends that have no other kind.

use std::mem;

use super::*;

impl Module {
    /// Makes each loop with a step count its passes. On the CPU, lanes that start as neighbours are
    /// then seen to stay so.
    pub fn count_by_one(&mut self) {
        self.each_body(|module, body, _| *body = module.without_steps(mem::take(body)));
    }

    fn without_steps(&mut self, block: Block) -> Block {
        use BinaryOp::*;
        let mut new = Block::with_capacity(block.len());
        for mut statement in block {
            statement.blocks_mut().for_each(|inner| *inner = self.without_steps(mem::take(inner)));
            if let Statement::Loop { counter: Some(counter), body, site, .. } = &mut statement
                && let Counter { value, start, end, step: Some(step) } = *counter
            {
                let (pass, mut head) = (self.new_value(Scalar::U32.into()), Block::new());
                let mut emit =
                    |block: &mut Block, result: Option<ValueId>, op, operands: &[Operand]| {
                        let ty = if op == Op::Binary(Lt) { Scalar::Bool } else { Scalar::U32 };
                        let result = result.unwrap_or_else(|| self.new_value(ty.into()));
                        let (operands, site) = (operands.to_vec(), *site);
                        block.push(Statement::Do(Instruction {
                            result: Some(result),
                            op,
                            operands,
                            site,
                        }));
                        Operand::Value(result)
                    };
                let mut count = end;
                for (op, other) in [(Sub, start), (Sub, 1.into()), (Div, step), (Add, 1.into())] {
                    count = emit(&mut new, None, Op::Binary(op), &[count, other]);
                }
                let has_items = emit(&mut new, None, Op::Binary(Lt), &[start, end]);
                let end = emit(&mut new, None, Op::Select, &[has_items, count, 0.into()]);
                let distance =
                    emit(&mut head, None, Op::Binary(Mul), &[Operand::Value(pass), step]);
                emit(&mut head, Some(value), Op::Binary(Add), &[start, distance]);
                body.splice(..0, head);
                *counter = Counter { value: pass, start: 0.into(), end, step: None };
            }
            new.push(statement);
        }
        new
    }
}
