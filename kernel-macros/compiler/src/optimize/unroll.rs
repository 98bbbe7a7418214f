//! Unrolls a short loop over the lanes of a buffer's element, so that its accesses can be merged.

use std::collections::HashMap;

use crate::ir::*;

const MOST_PASSES: i128 = 4;
const MOST_STATEMENTS: usize = 48;

/// The counter with each of its values, if the loop is one to unroll.
pub fn passes(
    counter: Counter,
    body: &Block,
) -> Option<impl Iterator<Item = (ValueId, Constant)> + use<>> {
    let (start, end) = (counter.start.constant()?, counter.end.integer()?);
    let is_short = end - start.integer() <= MOST_PASSES && body.len() <= MOST_STATEMENTS;
    let picks_lane = |statement: &Statement| {
        matches!(statement, Statement::Do(Instruction { op, operands, .. })
            if matches!(op.location(), Some(Location::Buffer(..))) && operands[1].constant().is_none())
    };
    let is_straight = || body.iter().all(|statement| matches!(statement, Statement::Do(_)));
    (is_short && counter.step.is_none() && is_straight() && body.iter().any(picks_lane)).then(
        || {
            (start.integer()..end)
                .map(move |count| (counter.value, Constant::from_integer(start.scalar, count)))
        },
    )
}

/// A copy of the body, with values of its own.
pub fn pass(module: &mut Module, body: &Block, (counter, count): (ValueId, Constant)) -> Block {
    let (mut copy, mut renamed) =
        (body.clone(), HashMap::from([(Operand::Value(counter), count.into())]));
    for statement in &mut copy {
        statement.each_operand_mut(|operand| *operand = *renamed.get(operand).unwrap_or(operand));
        if let Statement::Do(Instruction { result: Some(result), .. }) = statement {
            module.values.push(module.values[result.0].clone());
            let new = ValueId(module.values.len() - 1);
            renamed.insert(Operand::Value(std::mem::replace(result, new)), Operand::Value(new));
        }
    }
    copy
}
