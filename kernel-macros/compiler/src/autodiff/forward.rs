//! Forward mode: each active value and variable gets a tangent beside it, under the same control flow.

use std::collections::HashMap;

use super::terms::{Lanes, Term, Writer, Writes, derivative_type, nested};
use super::{Differentiated, Region};
use crate::ir::*;

struct Forward<'a> {
    writer: Writer<'a>,
    values: HashMap<Operand, Lanes>,
    variables: HashMap<VariableId, VariableId>,
}

impl Writes for Forward<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.writer.builder
    }
}

pub fn differentiate(writer: Writer, region: &Region, tangents: &[Operand]) -> Differentiated {
    let seed = |(&input, &tangent)| (input, [Term::seed(tangent), None, None, None]);
    let values = region.inputs.iter().zip(tangents).map(seed).collect();
    let mut pass = Forward { writer, values, variables: HashMap::new() };
    pass.block(region.body.clone());
    let tangent = |&output: &Operand| pass.writer.or_zero(pass.tangent(output)[0], output);
    let derivatives = region.outputs.iter().map(tangent).collect();
    Differentiated { results: region.results.clone(), derivatives }
}

impl Forward<'_> {
    fn tangent(&self, operand: Operand) -> Lanes {
        self.values.get(&operand).copied().unwrap_or_default()
    }

    fn block(&mut self, block: Block) {
        for mut statement in block {
            for inner in statement.blocks_mut() {
                *inner = nested(self, |pass| pass.block(std::mem::take(inner)));
            }
            match statement {
                Statement::Do(instruction) => {
                    let own = instruction.clone().without_derivative(self.writer.level);
                    self.builder().block.push(Statement::Do(own));
                    self.instruction(&instruction);
                }
                Statement::Declare(id) if self.writer.activity.has_variable(id) => {
                    self.builder().block.push(statement);
                    self.variables.insert(id, self.writer.declare_derivative(id));
                }
                _ => self.builder().block.push(statement),
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { op, operands, result, site } = instruction;
        self.builder().site = *site;
        let variable = op.variable().and_then(|id| self.variables.get(&id)).copied();
        match (result.map(Operand::Value), variable, &operands[..]) {
            (None, Some(id), [indices @ .., value]) => {
                let ty = derivative_type(self.builder().type_of(*value));
                let tangent = self.writer.gather(self.tangent(*value), ty);
                self.writer.store(id, indices, tangent);
            }
            (Some(result), Some(id), indices) => {
                let tangent = self.writer.load(id, indices);
                self.values.insert(result, self.writer.scatter(tangent));
            }
            (Some(result), None, _) if self.writer.activity.has_value(result) => {
                let mut lanes = self.tangent(result);
                for partial in self.writer.partials(instruction, operands, result) {
                    let term = self.tangent(partial.operand)[partial.operand_lane];
                    let term = term.and_then(|term| self.writer.scale(term, &partial.factors));
                    lanes[partial.lane] = self.writer.sum(lanes[partial.lane], term);
                }
                self.values.insert(result, lanes);
            }
            _ => {}
        }
    }
}
