//! The loop along K of the schedules that stage their operands in shared memory.

use kernel_runtime::prelude::*;

use super::load::{Block, Load, Words};
use super::schedule::Schedule;

/// The sizes of one step of the loop.
#[device]
#[derive(Clone, Copy)]
pub struct Stage {
    /// The rows of each operand, which are A's and then B's in shared memory.
    pub rows: [usize; 2],
    /// The columns of both.
    pub step: usize,
    /// How many neighbouring invocations take neighbouring blocks of a row-major operand's rows.
    pub run: usize,
}

/// For each step, has `put` store the blocks of both operands, and then calls `multiply`.
///
/// `put` gets the operand's index, the step's, and the block's place in the step. If one block each
/// is enough, the next is read from memory while `multiply` runs.
#[device]
pub fn staged_loop<S: Schedule, T>(
    stage: Stage,
    memory: &mut [T],
    (a, b, depth): (&impl Load, &impl Load, usize),
    put: impl Fn(&mut [T], [usize; 2], [usize; 2], Block),
    mut multiply: impl FnMut(&[T]),
) {
    let (mut next_a, mut next_b) = (prefetch::<S>(stage, 0, a, 0), prefetch::<S>(stage, 1, b, 0));
    let steps = depth.div_ceil(stage.step);
    for step in 0..steps {
        if step > 0 {
            barrier();
        }
        store::<S>(stage, [0, step], a, next_a, |at, block| put(memory, [0, step], at, block));
        store::<S>(stage, [1, step], b, next_b, |at, block| put(memory, [1, step], at, block));
        barrier();
        if step + 1 < steps {
            next_a = prefetch::<S>(stage, 0, a, step + 1);
            next_b = prefetch::<S>(stage, 1, b, step + 1);
        }
        multiply(memory);
    }
}

#[device]
fn blocks(stage: Stage, operand: usize) -> usize {
    stage.rows[operand] / 4 * (stage.step / 4)
}

/// Neighbouring invocations read neighbouring bytes, whichever way the operand lies, and their
/// stores meet in few banks.
#[device]
fn place(stage: Stage, operand: usize, is_row_major: bool, index: usize) -> [usize; 2] {
    let in_runs = |run: usize| {
        let (line, lines) = (index / run, stage.rows[operand] / 4);
        [line % lines * 4, (line / lines * run + index % run) % (stage.step / 4) * 4]
    };
    let most = stage.step / 4;
    if is_row_major { in_runs(stage.run.min(most)) } else { in_runs(most.min(4)) }
}

#[device]
fn prefetch<S: Schedule>(stage: Stage, operand: usize, source: &impl Load, step: usize) -> Words {
    if blocks(stage, operand) <= S::THREADS && S::index() < blocks(stage, operand) {
        let [row, column] = place(stage, operand, source.is_row_major(), S::index());
        source.fetch([row, step * stage.step + column])
    } else {
        [Vec4::ZERO; 4]
    }
}

#[device]
fn store<S: Schedule>(
    stage: Stage,
    [operand, step]: [usize; 2],
    source: &impl Load,
    prefetched: Words,
    mut put: impl FnMut([usize; 2], Block),
) {
    let count = blocks(stage, operand);
    #[unroll]
    for round in 0..count.div_ceil(S::THREADS) {
        let index = round * S::THREADS + S::index();
        if index < count {
            let [row, column] = place(stage, operand, source.is_row_major(), index);
            let at = [row, step * stage.step + column];
            let words = if count <= S::THREADS { prefetched } else { source.fetch(at) };
            put([row, column], source.decode(words, at));
        }
    }
}
