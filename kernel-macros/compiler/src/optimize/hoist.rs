//! Moves what is the same in each pass of a loop in front of it.

use std::collections::HashSet;
use std::mem;

use crate::ir::*;

/// Each value that a loop takes from outside holds a register for the whole loop. With more than
/// these, the choice is left to the driver, which knows how many it has.
const MOST_KEPT: usize = 16;

/// A call of one of these may not end, so it must not run where it did not.
pub fn functions_with_loops(module: &Module) -> Vec<bool> {
    let mut has_loops: Vec<bool> = Vec::new();
    for function in &module.functions {
        let is_loop = |any: &Statement| match any {
            Statement::Do(Instruction { op: Op::Call(index), .. }) => has_loops[*index],
            _ => matches!(any, Statement::Loop { .. }),
        };
        has_loops.push(function.body.iter().any(|statement| statement.any(&is_loop)));
    }
    has_loops
}

/// Tells whether the block has a barrier, across which the CPU device would save each value.
pub fn hoist(block: &mut Block, has_loops: &[bool]) -> bool {
    let mut has_barrier = false;
    for mut statement in mem::take(block) {
        let mut waits = matches!(statement, Statement::Do(Instruction { op: Op::Barrier, .. }));
        statement.blocks_mut().for_each(|inner| waits |= hoist(inner, has_loops));
        if let Statement::Loop { label, counter, body, .. } = &mut statement
            && !waits
            && repeats(body, *label)
        {
            let mut moves = invariants(body, *counter, has_loops).into_iter();
            block.extend(body.extract_if(.., |_| moves.next() == Some(true)));
        }
        has_barrier |= waits;
        block.push(statement);
    }
    has_barrier
}

/// For each of the body's own statements, whether to move it.
fn invariants(body: &Block, counter: Option<Counter>, has_loops: &[bool]) -> Vec<bool> {
    let mut varying = HashSet::<_>::from_iter(counter.map(|it| Operand::Value(it.value)));
    let mut moves = Vec::from_iter(body.iter().map(|statement| {
        let Statement::Do(Instruction { result: Some(result), op, operands, .. }) = statement
        else {
            return false;
        };
        let can_move = op.is_pure() && !matches!(op, Op::Call(index) if has_loops[*index]);
        let moves = can_move && !operands.iter().any(|operand| varying.contains(operand));
        varying.extend((!moves).then_some(Operand::Value(*result)));
        moves
    }));
    if !moves.contains(&true) {
        return moves;
    }

    let (mut needed, mut moved) = (HashSet::new(), HashSet::new());
    for (statement, moves) in body.iter().zip(&mut moves).rev().filter(|(_, moves)| **moves) {
        let Statement::Do(instruction @ Instruction { result: Some(result), .. }) = statement
        else {
            continue;
        };
        *moves = !is_free(instruction) || needed.contains(&Operand::Value(*result));
        if *moves {
            needed.extend(instruction.operands.iter().copied());
            moved.insert(Operand::Value(*result));
        }
    }
    let mut kept = 0;
    let mut count = |statement: &Statement| {
        statement.each_operand(|operand| kept += usize::from(moved.remove(&operand)));
    };
    for (statement, _) in body.iter().zip(&moves).filter(|(_, moves)| !**moves) {
        count(statement);
        statement.blocks().for_each(|inner| each_statement(inner, &mut count));
    }
    if kept > MOST_KEPT { Vec::new() } else { moves }
}

/// Whether it costs no instruction, or one that becomes part of an address.
fn is_free(Instruction { op, operands, .. }: &Instruction) -> bool {
    match op {
        Op::Binary(BinaryOp::Add | BinaryOp::Sub) => {
            operands.iter().any(|it| it.integer().is_some())
        }
        _ => matches!(op, Op::Copy | Op::Bitcast | Op::Compose | Op::Extract(_)),
    }
}
