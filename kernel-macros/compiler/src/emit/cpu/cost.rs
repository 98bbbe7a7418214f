//! Whether a kernel might be faster as a plain loop over its invocations.
//!
//! Arithmetic never is, since each vector instruction serves at least one lane. What loses is memory
//! that the lanes reach one by one, and a loop that goes on for a few of them.

use std::collections::HashMap;

use super::operation::method;
use super::shape::{Shape, Shapes, UNIFORM};
use crate::ir::*;

/// Those of the commonest level.
const LANES: f64 = 8.0;
/// The instructions that it takes to serve one lane by itself, besides one for each word.
const FOR_A_LANE: f64 = 3.0;
/// How often a loop is taken to repeat.
const PASSES: f64 = 8.0;
/// The share of the lanes that a loop is taken to keep busy, if each leaves it in its own time.
const BUSY: f64 = 0.25;
/// Lanes get no rival if they seem this much faster.
const CLEAR_LEAD: f64 = 2.0;

/// Instructions for a subgroup with lanes, and for one invocation without.
#[derive(Clone, Copy, Default)]
struct Cost {
    lanes: f64,
    alone: f64,
}

/// `None` if only lanes need code. Otherwise, whether the loop seems faster.
pub fn loop_is_faster(module: &Module, shapes: &mut Shapes) -> Option<bool> {
    use Input::{SubgroupCount, SubgroupId, SubgroupLane, SubgroupSize};
    let mut has_subgroups =
        module.reads(|it| matches!(it, SubgroupLane | SubgroupSize | SubgroupId | SubgroupCount));
    module
        .each_instruction(|instruction| has_subgroups |= matches!(instruction.op, Op::Subgroup(_)));
    if has_subgroups || module.invocations() == 1 {
        return None;
    }
    shapes.analyse(&module.body);
    let cost = Estimate { module, shapes, calls: HashMap::new() }.block(&module.body);
    let looped = cost.alone * LANES.min(module.invocations().into());
    (CLEAR_LEAD * cost.lanes > looped).then_some(cost.lanes > looped)
}

struct Estimate<'a, 'm> {
    module: &'a Module,
    shapes: &'a mut Shapes<'m>,
    calls: HashMap<(usize, Vec<Shape>), Cost>,
}

impl Estimate<'_, '_> {
    fn block(&mut self, block: &Block) -> Cost {
        let mut all = Cost::default();
        for statement in block {
            let (passes, busy) = match statement {
                Statement::Loop { label, body, .. } if repeats(body, *label) => {
                    (PASSES, if self.shapes.is_divergent(*label) { BUSY } else { 1.0 })
                }
                _ => (1.0, 1.0),
            };
            let own = match statement {
                Statement::Do(instruction) => self.instruction(instruction),
                _ => Cost { lanes: 1.0, alone: 1.0 },
            };
            for Cost { lanes, alone } in
                statement.blocks().map(|inner| self.block(inner)).chain([own])
            {
                all = Cost {
                    lanes: all.lanes + passes * lanes / busy,
                    alone: all.alone + passes * alone,
                };
            }
        }
        all
    }

    fn instruction(&mut self, Instruction { op, operands, result, .. }: &Instruction) -> Cost {
        let shapes = Vec::from_iter(operands.iter().map(|&operand| self.shapes.of(operand)));
        let indices = &shapes[..op.index_count(shapes.len())];
        let is_uniform = |shapes: &[Shape]| shapes.iter().all(|&shape| shape == UNIFORM);
        let is_lane_by_lane = match (*op, op.location()) {
            (Op::Call(index), _) => return self.call(index, shapes),
            // These are only names for registers.
            (Op::Copy | Op::Bitcast | Op::Compose | Op::Extract(_), _) => return Cost::default(),
            (_, Some(Location::Variable(id)))
                if indices.is_empty() && self.module.variables[id.0].space == Space::Private =>
            {
                return Cost::default();
            }
            (Op::Atomic(..), _) => true,
            (_, Some(Location::Buffer(slot, access, _))) => match *indices {
                [UNIFORM, UNIFORM] => false,
                [UNIFORM, offset] => offset != Shape::Linear(access.bytes()),
                [index, _] => {
                    index != Shape::Linear(1)
                        || access.bytes() != self.module.buffers[slot].element_bytes
                }
                _ => true,
            },
            (_, Some(Location::Variable(id))) => match indices {
                [outer @ .., Shape::Linear(1)]
                    if self.module.variables[id.0].space != Space::Private =>
                {
                    !is_uniform(outer)
                }
                _ => !is_uniform(indices),
            },
            _ if is_uniform(&shapes) => false,
            (Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)), _) => {
                let scalar = self.module.type_of(operands[0]).scalar();
                scalar != Scalar::U32 && method(&op.method(), scalar).is_none()
            }
            _ => result.is_some_and(|value| self.module.values[value.0].ty.scalar().bits() == 64),
        };
        // A plain loop moves a short vector at once, and lanes must also transpose it.
        let words = match op.location() {
            Some(Location::Buffer(_, access, _)) => access.bytes().div_ceil(4),
            _ => 1,
        };
        Cost {
            lanes: if is_lane_by_lane { LANES * (FOR_A_LANE + f64::from(words)) } else { 1.0 },
            alone: 1.0,
        }
    }

    fn call(&mut self, index: usize, arguments: Vec<Shape>) -> Cost {
        let (key, function) = ((index, arguments), &self.module.functions[index]);
        if let Some(&known) = self.calls.get(&key) {
            return known;
        }
        self.shapes.analyse_function(function, &key.1);
        let cost = self.block(&function.body);
        self.calls.insert(key, cost);
        cost
    }
}
