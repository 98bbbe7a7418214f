//! Finds the values and variables that need a derivative: those that depend on an input, and on
//! which an output depends.

use std::collections::HashSet;

use super::graph::{Graph, Node};
use super::{Mode, Region};
use crate::diagnostic::Result;
use crate::ir::*;

pub struct Activity {
    varied: HashSet<Node>,
    useful: HashSet<Node>,
}

/// The positions of the operands that a result's derivative comes from.
///
/// Integers count too, so that a float which is rebuilt from another's bits is found out.
pub fn sources(module: &Module, instruction: &Instruction, level: Level) -> Vec<usize> {
    let Instruction { op, operands, result, .. } = instruction;
    let made = result.map(|result| module.values[result.0].ty.scalar());
    match op {
        _ if made == Some(Scalar::Bool) => Vec::new(),
        Op::Store(_) => vec![operands.len() - 1],
        Op::Load(_) | Op::Check(_) | Op::Native(Native::Prefetch(_)) => Vec::new(),
        Op::Math(Math::Floor | Math::Ceil | Math::Trunc | Math::RoundTiesEven) => Vec::new(),
        Op::Convert if is_float(module, operands[0]) && !made.is_some_and(Scalar::is_float) => {
            Vec::new()
        }
        Op::Select => vec![1, 2],
        Op::Derivative(own, _) if *own != level => vec![0],
        Op::Derivative(_, Rule::Parameter(_)) => Vec::new(),
        Op::Derivative(_, rule) => {
            let is_shut = |slope: Operand| slope.constant().is_some_and(|slope| slope.bits == 0);
            let is_open = |&at: &usize| *rule != Rule::Gates || !is_shut(operands[at + 1]);
            (1..operands.len()).step_by(2).filter(is_open).collect()
        }
        _ => (0..operands.len()).collect(),
    }
}

fn is_float(module: &Module, operand: Operand) -> bool {
    module.type_of(operand).scalar().is_float()
}

fn reads_parameter(instruction: &Instruction, level: Level) -> bool {
    matches!(instruction.op, Op::Derivative(own, Rule::Parameter(_)) if own == level)
}

/// The first instruction that passes the test.
pub fn find(region: &Region, test: impl Fn(&Instruction) -> bool) -> Option<&Instruction> {
    let mut found = None;
    each_statement(&region.body, &mut |statement| match statement {
        Statement::Do(instruction) if found.is_none() && test(instruction) => {
            found = Some(instruction)
        }
        _ => {}
    });
    found
}

impl Activity {
    /// With `has_parameters`, what is read from a marked buffer counts as an input.
    pub fn find(module: &Module, region: &Region, has_parameters: bool) -> Self {
        let (mut users, mut used) = (Graph::default(), Graph::default());
        let mut inputs = Vec::from_iter(region.inputs.iter().filter_map(Node::of));
        each_statement(&region.body, &mut |statement| {
            let Statement::Do(instruction) = statement else { return };
            let (Some(to), read) = Node::ends(instruction) else { return };
            if has_parameters && reads_parameter(instruction, region.level) {
                inputs.push(to);
            }
            let positions = sources(module, instruction, region.level).into_iter();
            for from in positions.filter_map(|at| Node::of(&instruction.operands[at])).chain(read) {
                users.add(from, to);
                used.add(to, from);
            }
        });
        let outputs = region.outputs.iter().filter_map(Node::of).collect();
        Self { varied: users.reach(inputs), useful: used.reach(outputs) }
    }

    fn is_active(&self, node: Node) -> bool {
        self.varied.contains(&node) && self.useful.contains(&node)
    }

    pub fn is_varied(&self, operand: &Operand) -> bool {
        Node::of(operand).is_some_and(|node| self.varied.contains(&node))
    }

    pub fn has_value(&self, operand: Operand) -> bool {
        Node::of(&operand).is_some_and(|node| self.is_active(node))
    }

    pub fn has_variable(&self, id: VariableId) -> bool {
        self.is_active(Node::Variable(id))
    }

    /// Whether what the instruction defines or writes is active.
    pub fn has_target(&self, instruction: &Instruction) -> bool {
        Node::ends(instruction).0.is_some_and(|node| self.is_active(node))
    }

    /// Refuses what needs a derivative and has none.
    pub fn check(&self, module: &Module, region: &Region, mode: Mode) -> Result<()> {
        let has_rule = |Instruction { op, operands, .. }: &Instruction| match op {
            Op::Copy | Op::Select | Op::Compose | Op::Extract(_) => true,
            Op::Load(_) | Op::Store(_) | Op::Derivative(..) => true,
            Op::Math(Math::PackF16) => false,
            Op::Binary(_) | Op::Negate | Op::Math(_) | Op::Convert => is_float(module, operands[0]),
            _ => false,
        };
        if let Some(found) = find(region, |it| self.has_target(it) && !has_rule(it)) {
            let message = "the result depends on a float's bit pattern, which has no derivative: \
                supply a derivative with `custom_jvp`, or pass the float through `stop_gradient`";
            return Err(module.error_at(found.site, message).into());
        }
        match (mode, find(region, |it| reads_parameter(it, region.level))) {
            (Mode::Forward, Some(found)) => {
                let message = "this reads a buffer marked with `requires_grad`, but `jvp` is \
                    forward mode and computes no gradients: use `backward`, `value_and_grad` or \
                    `vjp`";
                Err(module.error_at(found.site, message).into())
            }
            _ => Ok(()),
        }
    }
}
