//! An operation with its operands, as a key and a record of how a value was made.

use super::{Op, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    pub op: Op,
    operands: [Operand; 4],
    count: usize,
}

impl Definition {
    /// `None` for a call with many arguments.
    pub fn new(op: Op, given: &[Operand]) -> Option<Self> {
        let mut operands = [Operand::Value(super::ValueId(0)); 4];
        operands.get_mut(..given.len())?.copy_from_slice(given);
        Some(Self { op, operands, count: given.len() })
    }

    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.count]
    }
}

/// Macros run unoptimised, where each write to a hasher is slow.
impl std::hash::Hash for Definition {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let mut all = 0u64;
        for operand in self.operands() {
            let own = match operand {
                Operand::Constant(constant) => constant.bits,
                Operand::Value(value) => (value.0 as u64) << 20,
                Operand::Input(super::Input::Parameter(word)) => (*word as u64) << 40,
                Operand::Input(_) => 1,
            };
            all = (all.rotate_left(26) ^ own).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
        hasher.write_u64(all ^ self.op.variable().map_or(0, |id| id.0 as u64));
    }
}
