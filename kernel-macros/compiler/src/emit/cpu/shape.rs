//! How each value differs between the lanes of a subgroup.
//!
//! This is finer than WGSL's uniformity. It speaks only of the lanes that are active, and since
//! those run in step, a load from one place gives all of them one value.

use std::collections::HashMap;

use crate::ir::*;

/// Every level's lane count divides this.
pub const MOST_LANES: u32 = 16;

/// How the invocations of a workgroup run.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Lanes,
    /// One after another, so that every value is uniform.
    Loop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Each lane has this much more than the one before, so lane 0 stands for all. Only a 32-bit
    /// integer has a step other than 0.
    Linear(u32),
    Varying,
}

pub const UNIFORM: Shape = Shape::Linear(0);

impl Shape {
    pub fn rust_type(self) -> &'static str {
        if self == Self::Varying { "S" } else { "u32" }
    }

    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Linear(a), Self::Linear(b)) => Self::Linear(a.wrapping_add(b)),
            _ => Self::Varying,
        }
    }

    pub fn times(self, factor: u32) -> Self {
        match self {
            Self::Linear(step) => Self::Linear(step.wrapping_mul(factor)),
            Self::Varying => self,
        }
    }

    /// Of a value that may be either.
    fn or(self, other: Self) -> Self {
        if self == other { self } else { Self::Varying }
    }

    fn of_input(input: Input, workgroup_size: [u32; 3]) -> Self {
        let total = workgroup_size.iter().product();
        match input {
            Input::GlobalId(axis) | Input::LocalId(axis) => {
                let (length, below) =
                    (workgroup_size[axis], workgroup_size[..axis].iter().product());
                if length == 1 || u32::is_multiple_of(below, MOST_LANES) {
                    UNIFORM
                } else if length == total || below == 1 && length.is_multiple_of(MOST_LANES) {
                    Self::Linear(1)
                } else {
                    Self::Varying
                }
            }
            Input::LocalIndex | Input::SubgroupLane if total > 1 => Self::Linear(1),
            _ => UNIFORM,
        }
    }
}

pub struct Shapes<'m> {
    module: &'m Module,
    pub form: Form,
    values: Vec<Shape>,
    /// `None` until the first store.
    variables: Vec<Option<Shape>>,
    /// By label, whether the lanes may part ways in a loop.
    divergent: Vec<bool>,
    /// For each variable and each loop, how many divergent branches and loops are around it.
    variable_depths: Vec<usize>,
    loop_depths: Vec<usize>,
    results: HashMap<(usize, Vec<Shape>), Shape>,
    has_changed: bool,
}

impl<'m> Shapes<'m> {
    pub fn new(module: &'m Module, form: Form) -> Self {
        Self {
            module,
            form,
            values: vec![UNIFORM; module.values.len()],
            variables: vec![None; module.variables.len()],
            divergent: vec![false; module.label_count],
            variable_depths: vec![0; module.variables.len()],
            loop_depths: vec![0; module.label_count],
            results: HashMap::new(),
            has_changed: false,
        }
    }

    pub fn of(&self, operand: Operand) -> Shape {
        match operand {
            _ if self.form == Form::Loop => UNIFORM,
            Operand::Constant(_) => UNIFORM,
            Operand::Value(value) => self.values[value.0],
            Operand::Input(input) => Shape::of_input(input, self.module.workgroup_size),
        }
    }

    pub fn of_variable(&self, variable: VariableId) -> Shape {
        self.variables[variable.0].unwrap_or(UNIFORM)
    }

    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent[label.0]
    }

    /// Assumes the best of each variable and loop, and gives way until nothing contradicts that.
    pub fn analyse(&mut self, body: &Block) {
        each_statement(body, &mut |statement| match statement {
            Statement::Declare(variable) => self.variables[variable.0] = None,
            Statement::Loop { label, .. } => self.divergent[label.0] = false,
            _ => {}
        });
        let outer = std::mem::replace(&mut self.has_changed, true);
        while std::mem::take(&mut self.has_changed) {
            self.block(body, 0);
        }
        self.has_changed = outer;
    }

    /// Gives the result's shape. The answers about the function are then for these arguments.
    pub fn analyse_function(&mut self, function: &Function, arguments: &[Shape]) -> Shape {
        for (parameter, &shape) in function.parameters.iter().zip(arguments) {
            self.values[parameter.0] = shape;
        }
        self.analyse(&function.body);
        self.of(function.result)
    }

    fn block(&mut self, block: &Block, depth: usize) {
        for statement in block {
            match statement {
                Statement::Do(instruction) => {
                    let shape = self.instruction(instruction, depth);
                    if let Some(result) = instruction.result {
                        self.values[result.0] = shape;
                    }
                }
                Statement::Declare(variable) => self.variable_depths[variable.0] = depth,
                Statement::If { condition, then, otherwise, .. } => {
                    let depth = depth + usize::from(self.of(*condition) != UNIFORM);
                    self.block(then, depth);
                    self.block(otherwise, depth);
                }
                Statement::Loop { label, counter, body, .. } => {
                    if let Some(Counter { value, start, end, .. }) = *counter {
                        self.values[value.0] = self.of(start);
                        self.divergent[label.0] |= self.common(&[start, end]) != UNIFORM;
                    }
                    self.loop_depths[label.0] = depth;
                    self.block(body, depth + usize::from(self.divergent[label.0]));
                }
                Statement::Block { body, .. } => self.block(body, depth),
                Statement::Break(label) | Statement::Continue(label) => {
                    if depth > self.loop_depths[label.0] && !self.divergent[label.0] {
                        (self.divergent[label.0], self.has_changed) = (true, true);
                    }
                }
                // What the lanes that leave held no longer matters.
                Statement::Return => {}
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction, depth: usize) -> Shape {
        let Instruction { op, operands, result, .. } = instruction;
        let common = self.common(operands);
        let private =
            op.variable().filter(|id| self.module.variables[id.0].space == Space::Private);
        match (*op, private) {
            (Op::Load(_), Some(id)) => {
                let is_indexed_alike = common == UNIFORM;
                self.widen(id, if is_indexed_alike { self.of_variable(id) } else { Shape::Varying })
            }
            (Op::Store(_), Some(id)) => {
                let stored = match operands[..] {
                    // The lanes that skip this store keep an older value.
                    _ if depth > self.variable_depths[id.0] => Shape::Varying,
                    [value] if self.module.variables[id.0].dimensions.is_empty() => self.of(value),
                    _ => common,
                };
                self.widen(id, stored)
            }
            (Op::Atomic(..), _) => Shape::Varying,
            (Op::Subgroup(op), _) => self.subgroup(op, operands),
            (Op::Call(index), _) => self.call(index, operands),
            _ if common == UNIFORM => UNIFORM,
            _ => {
                let is_integer = |operand| {
                    matches!(self.module.type_of(operand), Type::Scalar(Scalar::U32 | Scalar::I32))
                };
                let gives_integer = result.is_some_and(|result| is_integer(Operand::Value(result)));
                if gives_integer { self.integer(*op, operands) } else { Shape::Varying }
            }
        }
    }

    fn integer(&self, op: Op, operands: &[Operand]) -> Shape {
        use BinaryOp::{Add, Mul, Shl, Sub};
        match (op, operands) {
            (Op::Copy | Op::Convert, &[a]) => self.of(a),
            (Op::Binary(Add), &[a, b]) => self.of(a).plus(self.of(b)),
            (Op::Binary(Sub), &[a, b]) => self.of(a).plus(self.of(b).times(u32::MAX)),
            (Op::Binary(Mul), &[a, Operand::Constant(b)] | &[Operand::Constant(b), a]) => {
                self.of(a).times(b.bits as u32)
            }
            (Op::Binary(Shl), &[a, Operand::Constant(b)]) => {
                self.of(a).times(1u32.wrapping_shl(b.bits as u32))
            }
            (Op::Select, &[condition, a, b]) if self.of(condition) == UNIFORM => {
                self.of(a).or(self.of(b))
            }
            _ => Shape::Varying,
        }
    }

    fn subgroup(&self, op: Subgroup, operands: &[Operand]) -> Shape {
        use Subgroup::*;
        match op {
            Shuffle => self.common(&operands[1..]),
            InclusiveSum | ExclusiveSum | InclusiveProduct | ExclusiveProduct | ShuffleXor
            | ShuffleUp | ShuffleDown => Shape::Varying,
            _ => UNIFORM,
        }
    }

    fn call(&mut self, index: usize, operands: &[Operand]) -> Shape {
        let key = (index, Vec::from_iter(operands.iter().map(|&operand| self.of(operand))));
        if let Some(&known) = self.results.get(&key) {
            return known;
        }
        let result = self.analyse_function(&self.module.functions[index], &key.1);
        self.results.insert(key, result);
        result
    }

    /// Of any function of these operands.
    fn common(&self, operands: &[Operand]) -> Shape {
        operands.iter().fold(UNIFORM, |all, &operand| all.or(self.of(operand)))
    }

    fn widen(&mut self, variable: VariableId, shape: Shape) -> Shape {
        let known = &mut self.variables[variable.0];
        let wider = known.map_or(shape, |known| known.or(shape));
        self.has_changed |= known.is_some_and(|known| known != wider);
        *known = Some(wider);
        wider
    }
}
