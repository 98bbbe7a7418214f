//! The partial derivatives of the IR's operations, which serve both modes.

use std::f64::consts::{LN_2, LOG2_E};

use super::activity::sources;
use super::terms::Factor::{self, *};
use super::terms::{Writer, derivative_type};
use crate::ir::BinaryOp::*;
use crate::ir::*;

/// How one lane of a result depends on one lane of an operand.
pub struct Partial {
    /// As the instruction names it.
    pub operand: Operand,
    pub operand_lane: usize,
    pub lane: usize,
    pub factors: Vec<Factor>,
}

impl Writer<'_> {
    /// Appends the slopes of a pure instruction. `operands` and `result` hold its values here.
    pub fn partials(
        &mut self,
        instruction: &Instruction,
        operands: &[Operand],
        result: Operand,
    ) -> Vec<Partial> {
        let mut partials = Vec::new();
        for at in sources(&self.builder.module, instruction, self.level) {
            let operand = instruction.operands[at];
            if !self.activity.has_value(operand) {
                continue;
            }
            let moved =
                |operand_lane, lane| Partial { operand, operand_lane, lane, factors: vec![] };
            match instruction.op {
                Op::Compose => partials.push(moved(0, at)),
                Op::Extract(lane) => partials.push(moved(lane, 0)),
                op => {
                    for lane in 0..self.builder.type_of(result).lanes() as usize {
                        let x = Vec::from_iter(operands.iter().map(|&it| self.wide_lane(it, lane)));
                        let y = self.wide_lane(result, lane);
                        let own = lane % self.builder.type_of(operand).lanes() as usize;
                        let factors = self.factors(op, at, &x, y);
                        partials.push(Partial { factors, ..moved(own, lane) });
                    }
                }
            }
        }
        partials
    }

    fn wide_lane(&mut self, operand: Operand, lane: usize) -> Operand {
        match self.lane(operand, lane) {
            half if self.builder.type_of(half) == Scalar::F16.into() => {
                self.builder.convert(half, Scalar::F32)
            }
            other => other,
        }
    }

    /// The derivative of `y` by `x[at]`.
    fn factors(&mut self, op: Op, at: usize, x: &[Operand], y: Operand) -> Vec<Factor> {
        match (op, at) {
            (Op::Negate, _) | (Op::Binary(Sub), 1) => vec![Negated],
            (Op::Binary(Mul) | Op::Math(Math::MulAdd), 0 | 1) => vec![Times(x[1 - at])],
            (Op::Binary(Div), 0) => vec![Over(x[1])],
            (Op::Binary(Div), _) => vec![Over(x[1]), Times(y), Negated],
            (Op::Select, _) => vec![When(x[0], at == 1)],
            (Op::Convert, _) => {
                let [from, to] =
                    [x[0], y].map(|it| derivative_type(self.builder.type_of(it)).scalar());
                vec![Convert(from, to)]
            }
            (Op::Derivative(level, Rule::Slopes), _) if level == self.level => {
                vec![Times(x[at + 1])]
            }
            (Op::Derivative(level, Rule::Gates), _) if level == self.level => vec![Gate(x[at + 1])],
            (Op::Math(math), _) => self.math_factors(math, at, x, y),
            _ => Vec::new(),
        }
    }

    /// The slopes of WGSL's bare functions are made of such functions too.
    fn math_factors(&mut self, math: Math, at: usize, x: &[Operand], y: Operand) -> Vec<Factor> {
        let [zero, half, one, ln_2, log2_e] =
            [0.0, 0.5, 1.0, LN_2, LOG2_E].map(|it| self.constant(y, it));
        let builder = &mut *self.builder;
        match (math, at) {
            (Math::Abs, _) => {
                let [above, below] = [Gt, Lt].map(|op| {
                    let holds = builder.binary(op, x[0], zero);
                    builder.select(holds, one, zero)
                });
                vec![Gate(builder.binary(Sub, above, below))]
            }
            (Math::Min | Math::Max, _) => {
                let wins =
                    builder.binary(if math == Math::Min { Lt } else { Gt }, x[at], x[1 - at]);
                let ties = builder.binary(Eq, x[0], x[1]);
                let otherwise = builder.select(ties, half, zero);
                vec![Gate(builder.select(wins, one, otherwise))]
            }
            (Math::Sqrt, _) => vec![Times(half), Over(y)],
            (Math::InverseSqrt, _) => vec![Times(half), Times(y), Over(x[0]), Negated],
            (Math::Exp, _) => vec![Times(y)],
            (Math::Exp2, _) => vec![Times(ln_2), Times(y)],
            (Math::Ln, _) => vec![Over(x[0])],
            (Math::Log2, _) => vec![Times(log2_e), Over(x[0])],
            (Math::Pow, 0) => vec![Times(x[1]), Times(y), Over(x[0])],
            (Math::Pow, _) => vec![Times(y), Times(builder.math(Math::Ln, &x[..1]))],
            (Math::Sin, _) => vec![Times(builder.math(Math::Cos, x))],
            (Math::Cos, _) => vec![Times(builder.math(Math::Sin, x)), Negated],
            (Math::Tan | Math::Tanh, _) => {
                let square = builder.binary(Mul, y, y);
                vec![Times(builder.binary(if math == Math::Tan { Add } else { Sub }, one, square))]
            }
            _ => Vec::new(),
        }
    }
}
