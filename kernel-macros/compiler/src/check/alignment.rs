//! Vulkan needs each row of a cooperative matrix's tile to start at a multiple of 16 bytes
//! (VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986), and nothing checks that on the device.
//!
//! So each offset and stride must be a multiple by its form, or by the launch's arguments, which
//! the runtime then checks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::diagnostic::{Errors, Result};
use crate::ir::*;

const TILE_BYTES: u32 = 16;
/// The trailing zeros of 0.
const ALL: i32 = 32;

/// A number that a launch gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Argument {
    /// An index into [`Module::parameters`].
    Parameter(usize),
    /// That of a buffer.
    Length(usize),
}

/// What a launch must give.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alignments {
    /// The buffers that must start at a multiple of 16 bytes.
    pub buffers: BTreeSet<usize>,
    /// What each must be a multiple of.
    pub arguments: BTreeMap<Argument, u32>,
    /// The names of all parameters.
    pub names: Vec<String>,
}

/// A term has at least `sure` trailing zeros, and at least `shift` more than its argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Zeros {
    sure: i32,
    shift: i32,
}

/// A sum of terms, by the argument that each is a multiple of. With none it is 0.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Multiple(BTreeMap<Option<Argument>, Zeros>);

impl Multiple {
    fn of(argument: Option<Argument>, sure: i32) -> Self {
        Self([(argument, Zeros { sure, shift: 0 })].into())
    }

    fn any() -> Self {
        Self::of(None, 0)
    }

    fn sure(&self) -> i32 {
        self.0.values().map(|zeros| zeros.sure).min().unwrap_or(ALL)
    }

    /// Holds for a sum of the two, and for either.
    fn or(mut self, other: &Self) -> Self {
        for (&argument, &new) in &other.0 {
            let zeros = self.0.entry(argument).or_insert(new);
            *zeros = Zeros { sure: zeros.sure.min(new.sure), shift: zeros.shift.min(new.shift) };
        }
        self
    }

    fn shifted(mut self, by: i32) -> Self {
        for Zeros { sure, shift } in self.0.values_mut() {
            (*sure, *shift) = ((*sure + by).clamp(0, ALL), (*shift + by).clamp(-ALL, ALL));
        }
        self
    }

    /// One factor is enough. That which only arguments make up is most likely a stride.
    fn times(self, other: Self) -> Self {
        let rank = |factor: &Self| (!factor.0.contains_key(&None), -factor.sure());
        let has_argument = |factor: &Self| factor.0.keys().any(Option::is_some);
        match (has_argument(&self), rank(&self)) > (has_argument(&other), rank(&other)) {
            true => self.shifted(other.sure()),
            false => other.shifted(self.sure()),
        }
    }
}

struct Analysis<'m> {
    module: &'m Module,
    values: Vec<Multiple>,
    /// All that each may hold.
    variables: Vec<Multiple>,
    calls: HashMap<(usize, Vec<Multiple>), Multiple>,
    has_changed: bool,
}

pub fn check(module: &Module) -> Result<Alignments> {
    let mut accesses = Vec::new();
    module.each_instruction(|instruction| {
        if let Op::MatrixLoad { location, .. } | Op::MatrixStore(location) = instruction.op {
            accesses.push((location, instruction));
        }
    });
    let (mut alignments, mut errors) = (Alignments::default(), Errors::default());
    if accesses.is_empty() {
        return Ok(alignments);
    }
    let analysis = Analysis::new(module);
    alignments.names = module.parameters.iter().map(|(name, _)| name.clone()).collect();
    for (location, Instruction { operands, site, .. }) in accesses {
        let (bytes, offset, stride) = match location {
            Location::Buffer(buffer, access, _) => {
                alignments.buffers.insert(buffer);
                (access.bytes(), analysis.operand(operands[0]), operands[2])
            }
            Location::Variable(id) => {
                let Variable { element, dimensions, .. } = &module.variables[id.0];
                let offset = dimensions.iter().zip(operands).fold(
                    Multiple::default(),
                    |outer, (length, index)| {
                        outer.shifted(length.trailing_zeros() as i32).or(&analysis.operand(*index))
                    },
                );
                (element.bytes(), offset, operands[dimensions.len()])
            }
        };
        let count = TILE_BYTES / bytes;
        for (what, multiple) in [("offset", offset), ("stride", analysis.operand(stride))] {
            if !alignments.require(&multiple, count) && errors.0.is_empty() {
                let message = format!(
                    "a cooperative matrix's rows must be aligned to {TILE_BYTES} bytes, but the \
                     kernel compiler cannot prove that this {what} is a multiple of {count} \
                     elements: write it as `n * {count}`, or pass it as a kernel parameter"
                );
                errors.push(module.error_at(*site, message));
            }
        }
    }
    errors.or(alignments)
}

impl Alignments {
    /// Whether the right arguments make it a multiple of `count`.
    fn require(&mut self, multiple: &Multiple, count: u32) -> bool {
        let needed = count.trailing_zeros() as i32;
        multiple.0.iter().filter(|(_, zeros)| zeros.sure < needed).all(|(argument, zeros)| {
            let factor = 1u32.checked_shl((needed - zeros.shift).max(0) as u32);
            let (Some(argument), Some(factor)) = (*argument, factor) else { return false };
            let known = self.arguments.entry(argument).or_insert(factor);
            *known = factor.max(*known);
            true
        })
    }
}

impl<'m> Analysis<'m> {
    fn new(module: &'m Module) -> Self {
        let held = |variable: &Variable| match &variable.space {
            Space::Private => Multiple::default(),
            Space::Constant(table) => {
                table.iter().fold(Multiple::default(), |all, entry| all.or(&constant(*entry)))
            }
            Space::Shared => Multiple::any(),
        };
        let mut analysis = Self {
            module,
            values: vec![Multiple::any(); module.values.len()],
            variables: module.variables.iter().map(held).collect(),
            calls: HashMap::new(),
            has_changed: true,
        };
        while std::mem::take(&mut analysis.has_changed) {
            analysis.calls.clear();
            analysis.block(&module.body);
        }
        analysis
    }

    fn operand(&self, operand: Operand) -> Multiple {
        match operand {
            Operand::Constant(value) => constant(value),
            Operand::Value(value) => self.values[value.0].clone(),
            Operand::Input(Input::Parameter(index)) => {
                Multiple::of(Some(Argument::Parameter(index)), 0)
            }
            Operand::Input(Input::Length(buffer)) => {
                Multiple::of(Some(Argument::Length(buffer)), 0)
            }
            Operand::Input(_) => Multiple::any(),
        }
    }

    fn block(&mut self, block: &'m Block) {
        each_statement(block, &mut |statement| {
            if let Statement::Loop { counter: Some(counter), .. } = statement
                && let Some(step) = counter.step
            {
                self.values[counter.value.0] = self.operand(counter.start).or(&self.operand(step));
            }
            let Statement::Do(Instruction { op, operands, result, .. }) = statement else { return };
            let is_integer = |operand: &Operand| match self.module.type_of(*operand) {
                Type::Scalar(scalar) => !scalar.is_float(),
                _ => false,
            };
            if let (Op::Store(Location::Variable(id)), Some(stored)) = (op, operands.last()) {
                let is_whole = self.module.variables[id.0].element.lanes() == 1;
                let new = if is_whole && is_integer(stored) {
                    self.operand(*stored)
                } else {
                    Multiple::any()
                };
                let all = self.variables[id.0].clone().or(&new);
                self.has_changed |= all != self.variables[id.0];
                self.variables[id.0] = all;
            } else if let Some(result) = *result
                && is_integer(&Operand::Value(result))
                && operands.iter().all(is_integer)
            {
                self.values[result.0] = self.result(*op, operands);
            }
        });
    }

    fn result(&mut self, op: Op, operands: &[Operand]) -> Multiple {
        use BinaryOp::*;
        let inputs = Vec::from_iter(operands.iter().map(|operand| self.operand(*operand)));
        let count = operands.get(1).and_then(|count| count.integer());
        match (op, &inputs[..]) {
            (Op::Copy | Op::Bounded { .. } | Op::Convert | Op::Bitcast | Op::Negate, [a, ..]) => {
                a.clone()
            }
            (
                Op::Binary(Add | Sub | Rem | BitOr | BitXor) | Op::Math(Math::Min | Math::Max),
                [a, b],
            )
            | (Op::Select, [_, a, b]) => a.clone().or(b),
            (Op::Binary(Mul), [a, b]) => a.clone().times(b.clone()),
            (Op::Binary(BitAnd), [a, b]) => if a.sure() >= b.sure() { a } else { b }.clone(),
            (Op::Binary(Shl), [a, _]) => a.clone().shifted(count.unwrap_or(0) as i32),
            (Op::Binary(Shr), [a, _]) if let Some(count) = count => {
                a.clone().shifted(-count as i32)
            }
            (Op::Binary(Div), [a, _])
                if let Some(divisor) = count.filter(|divisor| divisor.count_ones() == 1) =>
            {
                a.clone().shifted(-(divisor.trailing_zeros() as i32))
            }
            (Op::Load(Location::Variable(id)), _) => self.variables[id.0].clone(),
            (Op::Call(index), _) => self.call(index, inputs),
            _ => Multiple::any(),
        }
    }

    fn call(&mut self, index: usize, arguments: Vec<Multiple>) -> Multiple {
        let (function, key) = (&self.module.functions[index], (index, arguments));
        if let Some(known) = self.calls.get(&key) {
            return known.clone();
        }
        for (parameter, argument) in function.parameters.iter().zip(&key.1) {
            self.values[parameter.0] = argument.clone();
        }
        self.block(&function.body);
        let result = self.operand(function.result);
        self.calls.insert(key, result.clone());
        result
    }
}

fn constant(value: Constant) -> Multiple {
    match value.bits {
        0 => Multiple::default(),
        bits => Multiple::of(None, ALL.min(bits.trailing_zeros() as i32)),
    }
}
