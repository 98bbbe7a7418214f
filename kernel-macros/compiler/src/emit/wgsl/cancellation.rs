//! Finds the sums whose rounding the code depends on.
//!
//! A shader compiler may treat floats as real numbers, and so turn `(a + b) - a` into `b`. That
//! undoes Kahan's sum, two-sum and their kin. So wherever a term is both added and subtracted, the
//! sums on the way are hidden from it. All other arithmetic is left as it is.
//!
//! This follows values through memory and short helpers, in the order of the text. A wrong guess
//! there costs one integer operation.

use std::collections::{HashMap, HashSet};

use crate::ir::*;
use crate::link::bundle::hash;

/// How many sums deep a term is looked for.
const DEPTH: usize = 4;
/// The most instructions in a helper that is followed, with those that it calls.
const SHORT: usize = 64;

/// For each value, whether it must be rounded as written.
pub fn exact_values(module: &Module) -> Vec<bool> {
    let mut exact = vec![false; module.values.len()];
    let mut subtracts = false;
    module.each_instruction(|instruction| subtracts |= may_subtract(module, instruction));
    for is_coarse in [false, true].into_iter().filter(|_| subtracts) {
        let values = vec![None; module.values.len()];
        let mut finder = Finder { is_coarse, values, ..Finder::default() };
        for function in &module.functions {
            let mut size = 0usize;
            each_statement(&function.body, &mut |statement| {
                size = size.saturating_add(match statement {
                    Statement::Do(Instruction { op: Op::Call(index), .. }) => finder.sizes[*index],
                    _ => 1,
                });
            });
            finder.sizes.push(size.saturating_add(1));
            finder.block(module, &function.body);
        }
        finder.block(module, &module.body);
        for (index, sum) in finder.sums.iter().enumerate() {
            exact[sum.value.0] |= finder.exact.contains(&finder.key(index));
        }
    }
    exact
}

fn may_subtract(module: &Module, instruction: &Instruction) -> bool {
    let is_negative = |operand: &Operand| operand.constant().is_some_and(|c| c.float() < 0.0);
    instruction.result.is_some_and(|result| module.values[result.0].ty.scalar().is_float())
        && match instruction.op {
            Op::Binary(BinaryOp::Sub) | Op::Negate => true,
            Op::Binary(BinaryOp::Add) => instruction.operands.iter().any(is_negative),
            _ => false,
        }
}

/// One lane of a value.
#[derive(Clone, Copy, Default)]
struct Term {
    /// Equal for lanes that are computed alike, but for the sign. That of a float's zero is 0.
    number: u64,
    is_negated: bool,
    /// An index into [`Finder::sums`].
    sum: Option<usize>,
}

type Lanes = [Term; 4];

struct Sum {
    terms: [Term; 2],
    number: u64,
    value: ValueId,
    subtracts: bool,
    is_stored: bool,
}

#[derive(Default)]
struct Finder {
    /// Whether all the elements of an array count as one. The indices of one loop cannot be matched
    /// with those of the next, though a driver that unrolls both can match them.
    is_coarse: bool,
    /// The [keys](Self::key) of the sums to hide.
    exact: HashSet<u64>,
    values: Vec<Option<Lanes>>,
    sums: Vec<Sum>,
    /// What was last stored at each address.
    memory: HashMap<u64, Term>,
    /// How many loops have begun. Each may find anything in memory.
    loops: u64,
    /// Of the functions so far.
    sizes: Vec<usize>,
}

fn mix(a: u64, b: u64) -> u64 {
    (a.rotate_left(23) ^ b).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Term {
    fn atom(number: u64) -> Self {
        Self { number, ..Self::default() }
    }

    fn negated(self, is_negated: bool) -> Self {
        Self { is_negated: self.is_negated != is_negated, ..self }
    }

    fn signed_number(self) -> u64 {
        mix(self.number, self.is_negated.into())
    }
}

impl Finder {
    fn block(&mut self, module: &Module, block: &Block) {
        each_statement(block, &mut |statement| match statement {
            Statement::Do(instruction) => self.instruction(module, instruction),
            Statement::Loop { .. } => self.loops += 1,
            _ => {}
        });
    }

    /// A scalar is the same in each lane.
    fn lanes(&self, module: &Module, operand: Operand) -> Lanes {
        match operand {
            Operand::Value(value) if let Some(lanes) = self.values[value.0] => lanes,
            Operand::Constant(constant) if constant.scalar.is_float() => {
                let value = constant.float();
                [Term::atom(value.abs().to_bits()).negated(value < 0.0); 4]
            }
            Operand::Constant(constant) => [Term::atom(mix(1, constant.bits)); 4],
            _ => atoms(hash(operand), module.type_of(operand)),
        }
    }

    fn instruction(&mut self, module: &Module, instruction: &Instruction) {
        let Instruction { op, operands, result, .. } = instruction;
        let inputs = Vec::from_iter(operands.iter().map(|operand| self.lanes(module, *operand)));
        let Some(result) = *result else {
            if let (Op::Store(location), [indices @ .., stored]) = (op, &inputs[..]) {
                for sum in stored.iter().filter_map(|term| term.sum) {
                    self.sums[sum].is_stored = true;
                }
                let start = self.address(*location, indices);
                match module.type_of(operands[indices.len()]) {
                    Type::Vector(_, count) => (0..count.into()).for_each(|lane| {
                        self.memory.insert(self.lane_address(start, indices, lane), stored[lane]);
                    }),
                    _ => _ = self.memory.insert(start, stored[0]),
                }
            }
            return;
        };
        let ty = module.values[result.0].ty;
        if let Op::Call(index) = *op
            && ty.scalar().is_float()
            && self.sizes[index] <= SHORT
        {
            let function = &module.functions[index];
            for (parameter, argument) in function.parameters.iter().zip(inputs) {
                self.values[parameter.0] = Some(argument);
            }
            self.block(module, &function.body);
            self.values[result.0] = Some(self.lanes(module, function.result));
            return;
        }
        let mut lanes = [self.lane(*op, &inputs, result, ty, 0); 4];
        for (lane, term) in lanes.iter_mut().enumerate().take(ty.lanes() as usize).skip(1) {
            *term = self.lane(*op, &inputs, result, ty, lane);
        }
        self.values[result.0] = Some(lanes);
    }

    fn lane(&mut self, op: Op, inputs: &[Lanes], result: ValueId, ty: Type, lane: usize) -> Term {
        let computed = |op: Op, inputs: &[Lanes]| {
            let numbers = inputs.iter().map(|input| input[lane].signed_number());
            Term::atom(numbers.fold(hash(op), mix))
        };
        match (op, inputs) {
            (Op::Copy, [input]) => input[lane],
            (Op::Extract(lane), [vector]) => vector[lane],
            (Op::Compose, [_, ..]) => inputs[lane][0],
            (Op::Load(location) | Op::UniformLoad(location), _) => {
                let start = self.address(location, inputs);
                let address =
                    if ty.lanes() > 1 { self.lane_address(start, inputs, lane) } else { start };
                self.memory.get(&address).copied().unwrap_or(Term::atom(address))
            }
            _ if !ty.scalar().is_float() => computed(op, inputs),
            (Op::Negate, [input]) => input[lane].negated(true),
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), [a, b]) => {
                self.sum([a[lane], b[lane].negated(op == BinaryOp::Sub)], result)
            }
            (Op::Math(Math::MulAdd), [factors @ .., addend]) => {
                self.sum([computed(Op::Binary(BinaryOp::Mul), factors), addend[lane]], result)
            }
            _ => computed(op, inputs),
        }
    }

    fn address(&self, location: Location, indices: &[Lanes]) -> u64 {
        let base = match location {
            Location::Variable(id) => mix(2, id.0 as u64),
            Location::Buffer(buffer, ..) => mix(3, buffer as u64),
        };
        if self.is_coarse {
            return base;
        }
        indices.iter().fold(mix(base, self.loops), |address, index| mix(address, index[0].number))
    }

    /// The address that one more index, a constant, would give. An array's vectors may be its scalars,
    /// which the optimiser has merged.
    fn lane_address(&self, vector: u64, indices: &[Lanes], lane: usize) -> u64 {
        let is_one = self.is_coarse && !indices.is_empty();
        if is_one { vector } else { mix(vector, mix(1, lane as u64)) }
    }

    fn sum(&mut self, terms: [Term; 2], value: ValueId) -> Term {
        let subtracts = terms
            .iter()
            .any(|term| term.is_negated || term.sum.is_some_and(|sum| self.sums[sum].subtracts));
        let number = mix(terms[0].signed_number(), terms[1].signed_number());
        let index = self.sums.len();
        self.sums.push(Sum { terms, number, value, subtracts, is_stored: false });
        if subtracts && terms.iter().any(|term| term.sum.is_some()) {
            let [left, right] = terms.map(|term| {
                let mut parts = Vec::new();
                self.expand(term, DEPTH, &mut parts);
                parts
            });
            let cancels = |a: &Term| {
                a.number != 0
                    && right.iter().any(|b| a.number == b.number && a.is_negated != b.is_negated)
            };
            let sums = left.iter().chain(&right).filter_map(|part| part.sum);
            // Otherwise a coarse match is only a stencil, such as `u[i - 1] + u[i + 1] - u[i]`.
            let counts = !self.is_coarse || sums.clone().any(|sum| self.sums[sum].is_stored);
            if counts && left.iter().any(cancels) {
                for sum in sums.chain([index]) {
                    self.exact.insert(self.key(sum));
                }
            }
        }
        Term { number, is_negated: false, sum: Some(index) }
    }

    /// A coarse match sees only an array's last element, so it hides all sums that are made alike.
    fn key(&self, sum: usize) -> u64 {
        if self.is_coarse { self.sums[sum].number } else { sum as u64 }
    }

    /// The term, and all that it is a sum of.
    fn expand(&self, term: Term, depth: usize, parts: &mut Vec<Term>) {
        parts.push(term);
        if let Some(sum) = term.sum.filter(|_| depth > 0) {
            for inner in self.sums[sum].terms {
                self.expand(inner.negated(term.is_negated), depth - 1, parts);
            }
        }
    }
}

fn atoms(number: u64, ty: Type) -> Lanes {
    [0, 1, 2, 3].map(|lane| Term::atom(mix(number, if ty.lanes() > 1 { lane } else { 0 })))
}
