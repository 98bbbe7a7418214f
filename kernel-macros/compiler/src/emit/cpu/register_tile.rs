//! Keeps the accumulators of a loop in registers, whatever code follows it.
//!
//! LLVM gives a value one place for as long as it can. Sums that go on into long code with calls then
//! look cheap to spill, and it spills them in their loop too. So they leave the loop through memory.
//!
//! It also moves arithmetic past each bounds check, as far down as it can. All the loads of an unrolled
//! body then come first, and their values do not fit. So there each multiply-add is *pinned* in its place.

use std::collections::BTreeSet;

use super::shape::Shape;
use super::term::list;
use super::writer::Writer;
use crate::ir::*;

/// With fewer accumulators, every instruction set has registers to spare.
const FEWEST: usize = 12;

/// With fewer multiply-adds, the values that they load fit in any case.
const FEWEST_PINNED: usize = 16;

pub fn is_multiply_add(op: Op) -> bool {
    use Native::{DotI16, DotU4I8, DotU8I8};
    matches!(op, Op::Math(Math::MulAdd) | Op::Native(DotU8I8 | DotU4I8 | DotI16))
}

/// Whether a loop with this body needs its pins.
pub fn needs_pins(body: &Block) -> bool {
    let is_counted =
        |statement: &&Statement| matches!(statement, Statement::Do(it) if is_multiply_add(it.op));
    body.iter().filter(is_counted).count() >= FEWEST_PINNED
}

impl Writer<'_> {
    /// For after a loop. It acts on the sums that no enclosing loop carries.
    pub fn release_register_tile(&mut self, body: &Block) {
        let (mut written, mut declared, mut multiply_adds) = (BTreeSet::new(), BTreeSet::new(), 0);
        each_statement(body, &mut |statement| match statement {
            Statement::Declare(id) => drop(declared.insert(id.0)),
            Statement::Do(Instruction { op: Op::Store(Location::Variable(id)), .. }) => {
                written.insert(id.0);
            }
            Statement::Do(Instruction { op: Op::Math(Math::MulAdd), .. }) => multiply_adds += 1,
            _ => {}
        });
        let sums = written.difference(&declared).map(|&id| VariableId(id)).filter(|id| {
            self.module.variables[id.0].space == Space::Private
                && !self.arrays.contains(id)
                && self.shapes.of_variable(*id) == Shape::Varying
                && self.declared_loops[id.0] == self.scopes.loops.len()
        });
        let sums = Vec::from_iter(sums.flat_map(|id| self.variable_words(id, &[])));
        if (FEWEST..=multiply_adds).contains(&sums.len()) {
            let sums = list(&sums, Shape::Varying);
            self.text.line(format!("[{sums}] = black_box([{sums}]);"));
        }
    }
}
