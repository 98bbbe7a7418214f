//! Keeps each access within its array or its view.
//!
//! A shader runs with no other checks, so memory safety rests on this: each index is proved to be in
//! range by the analysis, or by the launch's test, or is guarded. `docs/optimizer.md` has the argument.

use super::simplify::Simplifier;
use crate::analysis::bounds::Need;
use crate::ir::*;

impl Simplifier<'_> {
    pub fn guard(&mut self, Instruction { op, operands, .. }: &mut Instruction) {
        let (limit, is_tile) = (op.index_count(operands.len()), op.is_tile());
        match op.location_mut() {
            Some(Location::Variable(id)) => {
                let Variable { dimensions, element, .. } = &self.module.variables[id.0];
                // The library tests a tile's whole reach, from its last index on.
                let count = limit - usize::from(is_tile);
                let lengths = dimensions.iter().copied().chain([element.lanes()]).take(count);
                for (index, length) in operands.iter_mut().zip(Vec::from_iter(lengths)) {
                    *index = self.clamp(*index, length - 1);
                }
            }
            Some(Location::Buffer(buffer, access, guard)) if !is_tile => {
                let last = self.module.buffers[*buffer].element_bytes - access.bytes();
                operands[1] = self.clamp(operands[1], last);
                *guard = self.guard_of(*buffer, operands[0]);
            }
            _ => {}
        }
    }

    fn clamp(&mut self, index: Operand, last: u32) -> Operand {
        match index.integer() {
            Some(index) => last.min(index as u32).into(),
            None if last == 0 => 0.into(),
            None if self.ranges.interval(self.module, index).high <= last.into() => index,
            None => self.compute(Op::Clamp, &[index, last.into()], Scalar::U32),
        }
    }

    fn guard_of(&mut self, buffer: usize, index: Operand) -> Guard {
        let length = Input::Length(buffer);
        let index = self.ranges.term(self.module, index);
        let least = self.ranges.interval(self.module, Operand::Input(length)).low;
        let terms = &self.ranges.terms;
        if terms[index].interval.high < least || terms.is_under(index, length) {
            Guard::Never
        } else if terms[index].is_open {
            Guard::Always
        } else {
            self.needs.push(Need { buffer, index, reach: self.ranges.reach, depth: self.depth });
            Guard::UnlessInBounds
        }
    }
}
