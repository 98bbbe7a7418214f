//! Gives a loop's passes their states again in reverse order, in a fixed amount of memory.
//!
//! The passes are grouped in windows. All the states of the latest window are kept, and of the earlier
//! windows only the first state of some: window `w` goes in the slot for its number of trailing
//! zeros. Those are the windows that clearing the lowest bits of `w` gives, so to go back from `w` costs as many
//! windows as its lowest bit is worth. Over `n` windows that comes to `n · log₂(n) / 2`.

use std::collections::HashSet;

use super::graph::{Graph, Node};
use crate::ir::BinaryOp::*;
use crate::ir::*;
use crate::limits;

const WINDOW: u64 = 32;
const LEVELS: u64 = 12;
/// A loop that constants keep this short has a slot for each pass.
const SHORT: u64 = 128;

#[derive(Clone, Copy)]
pub struct Checkpoints {
    pub slots: u32,
    /// `None` if every pass has a slot.
    window: Option<u32>,
    /// A window with this many trailing zeros shares its slot, and is reached from the loop's start.
    levels: u32,
}

/// All in a loop's body that a slope or the way through it may depend on. That leaves out what is only
/// moved and added, as a running sum is.
pub fn needed(body: &Block) -> HashSet<Node> {
    let (mut made_of, mut needed) = (Graph::default(), Vec::new());
    each_statement(body, &mut |statement| {
        let Statement::Do(instruction @ Instruction { op, operands, .. }) = statement else {
            return statement.each_operand(|operand| needed.extend(Node::of(&operand)));
        };
        let (Some(to), read) = Node::ends(instruction) else { return };
        let (steering, moved) = operands.split_at(match op {
            Op::Copy | Op::Compose | Op::Extract(_) | Op::Negate | Op::Binary(Add | Sub) => 0,
            Op::Select => 1,
            Op::Store(_) => operands.len() - 1,
            _ => operands.len(),
        });
        needed.extend(steering.iter().filter_map(Node::of));
        moved.iter().filter_map(Node::of).chain(read).for_each(|from| made_of.add(to, from));
    });
    made_of.reach(needed)
}

impl Checkpoints {
    /// For a state of so many scalars, and a loop with at most `passes`.
    pub fn new(scalars: u64, passes: Option<u64>) -> Self {
        let room = (limits::VALUE_SCALARS / scalars.max(1)).max(2);
        if let Some(passes) = passes.filter(|&passes| passes <= room.min(SHORT)) {
            return Self { slots: passes.max(1) as u32, window: None, levels: 0 };
        }
        let levels = LEVELS.min(room - 2);
        let window = 1 << WINDOW.min(room - levels - 1).ilog2();
        Self { slots: window + levels as u32 + 1, window: Some(window), levels: levels as u32 }
    }

    /// Where the state at the start of a pass is kept.
    pub fn slot(self, builder: &mut Builder, pass: Operand) -> Operand {
        let Some(window) = self.window else { return pass };
        let (within, number) =
            (builder.binary(Rem, pass, window), builder.binary(Div, pass, window));
        let zeros = builder.math(Math::TrailingZeros, &[number]);
        let level = builder.math(Math::Min, &[zeros, self.levels.into()]);
        let (is_first, is_inside) = (builder.binary(Eq, number, 0), builder.binary(Ne, within, 0));
        let own = builder.binary(Add, level, window);
        let uses_own = builder.binary(BitOr, is_first, is_inside);
        builder.select(uses_own, within, own)
    }

    /// For the pass before `next`, once `next` has been reversed: whether its state is lost, and then the
    /// pass to start again from.
    pub fn restart(self, builder: &mut Builder, next: Operand) -> Option<[Operand; 2]> {
        let window = self.window?;
        let within = builder.binary(Rem, next, window);
        let before = builder.binary(Sub, next, 1);
        let kept = builder.binary(BitAnd, next, before);
        let below_top = builder.binary(Rem, next, window << self.levels);
        let is_top = builder.binary(Eq, below_top, 0);
        Some([builder.binary(Eq, within, 0), builder.select(is_top, 0.into(), kept)])
    }
}
