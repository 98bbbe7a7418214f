//! What depends on what, among values and variables.

use std::collections::{HashMap, HashSet};

use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Value(ValueId),
    Variable(VariableId),
}

#[derive(Default)]
pub struct Graph(HashMap<Node, Vec<Node>>);

impl Node {
    pub fn of(operand: &Operand) -> Option<Self> {
        if let Operand::Value(value) = operand { Some(Self::Value(*value)) } else { None }
    }

    /// What an instruction defines or writes, and the variable that it reads.
    pub fn ends(instruction: &Instruction) -> (Option<Self>, Option<Self>) {
        let variable = instruction.op.variable().map(Self::Variable);
        match instruction.result {
            Some(result) => (Some(Self::Value(result)), variable),
            None => (variable, None),
        }
    }
}

impl Graph {
    pub fn add(&mut self, from: Node, to: Node) {
        self.0.entry(from).or_default().push(to);
    }

    pub fn reach(&self, mut waiting: Vec<Node>) -> HashSet<Node> {
        let mut reached = HashSet::new();
        while let Some(node) = waiting.pop() {
            if reached.insert(node) {
                waiting.extend(self.0.get(&node).into_iter().flatten());
            }
        }
        reached
    }
}
