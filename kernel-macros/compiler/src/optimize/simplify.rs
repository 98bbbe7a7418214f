//! One walk over each function, which numbers its values, simplifies them by their ranges, and
//! guards its indices.

use std::collections::HashMap;
use std::mem;

use super::memory::Memory;
use super::unroll;
use crate::analysis::bounds::{self, Need};
use crate::analysis::ranges::{Ranges, ranged};
use crate::analysis::{Rule, Term};
use crate::ir::*;

/// A helper on integers of at most this many instructions is inlined, since it may make an index.
const SHORT_HELPER: usize = 16;

pub struct Simplifier<'m> {
    pub module: &'m mut Module,
    pub ranges: Ranges,
    pub memory: Memory,
    pub needs: Vec<Need>,
    /// The statements so far of the innermost block.
    pub block: Block,
    /// How many loops are around it.
    pub depth: u32,
    pub site: Site,
    /// What stands for each value that is gone.
    replaced: Vec<Option<Operand>>,
    /// Each with the version of the memory that it read, and with its scope.
    numbers: HashMap<(Definition, usize), (ValueId, usize)>,
    /// Whether the values of each scope can still be used. The last is the innermost.
    is_live: Vec<bool>,
    scopes: Vec<usize>,
    /// Whether a loop around has no counter. WGSL needs such a loop to keep an exit.
    needs_exits: bool,
}

pub fn simplify(module: &mut Module) {
    let mut simplifier = Simplifier {
        memory: Memory::new(module),
        replaced: vec![None; module.values.len()],
        module,
        ranges: Ranges::new(),
        needs: Vec::new(),
        block: Block::new(),
        depth: 0,
        site: Site::default(),
        numbers: HashMap::new(),
        is_live: Vec::new(),
        scopes: Vec::new(),
        needs_exits: false,
    };
    for index in 0..simplifier.module.functions.len() {
        let body = mem::take(&mut simplifier.module.functions[index].body);
        let body = simplifier.body(body);
        let result = simplifier.operand(simplifier.module.functions[index].result);
        let function = &mut simplifier.module.functions[index];
        (function.body, function.result) = (body, result);
    }
    let body = mem::take(&mut simplifier.module.body);
    simplifier.module.body = simplifier.body(body);
    simplifier.module.test = bounds::test(&simplifier.ranges.terms, &simplifier.needs);
    simplifier.module.drop_hints(|op| matches!(op, Op::Bounded { .. }));
}

impl Simplifier<'_> {
    fn operand(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => {
                self.replaced.get(value.0).copied().flatten().unwrap_or(operand)
            }
            _ => operand,
        }
    }

    fn body(&mut self, body: Block) -> Block {
        let mark = self.ranges.mark();
        let body = self.nested(body);
        self.ranges.restore(mark);
        body
    }

    /// The caller restores the ranges.
    fn nested(&mut self, block: Block) -> Block {
        let outer = mem::take(&mut self.block);
        self.scopes.push(self.is_live.len());
        self.is_live.push(true);
        self.memory.forget_stores();
        self.statements(block);
        self.memory.forget_stores();
        self.is_live[self.scopes.pop().unwrap_or_default()] = false;
        let mut block = mem::replace(&mut self.block, outer);
        // What is left of a store that a later one has replaced.
        block.retain(|statement| !matches!(statement, Statement::Block { .. }));
        block
    }

    fn statements(&mut self, block: Block) {
        for mut statement in block {
            statement.each_operand_mut(|operand| *operand = self.operand(*operand));
            match statement {
                Statement::Do(instruction) => self.instruction(instruction),
                Statement::Declare(id) => {
                    self.declare(id);
                    self.block.push(statement);
                }
                Statement::If { condition, then, otherwise, site } => {
                    self.branch(condition, [then, otherwise], site);
                    if !completes(&self.block) {
                        return;
                    }
                }
                Statement::Loop { label, counter, body, site } => {
                    self.repeat(label, counter, body, site);
                }
                _ => self.block.push(statement),
            }
        }
    }

    /// The value of a condition, if it is known here.
    pub fn truth(&mut self, condition: Operand) -> Option<bool> {
        self.ranges.interval(self.module, condition).single().map(|value| value != 0)
    }

    fn branch(&mut self, condition: Operand, [then, otherwise]: [Block; 2], site: Site) {
        let is_exit = |any: &Statement| {
            matches!(any, Statement::Break(_) | Statement::Continue(_) | Statement::Return)
        };
        if let Some(holds) = self.truth(condition)
            && !(self.needs_exits && then.iter().chain(&otherwise).any(|any| any.any(&is_exit)))
        {
            return self.statements(if holds { then } else { otherwise });
        }
        let mut ends = Vec::new();
        let [then, otherwise] = [(true, then), (false, otherwise)].map(|(holds, arm)| {
            let (mark, variables) = (self.ranges.mark(), self.memory.mark());
            self.ranges.assume(self.module, condition, holds);
            let arm = self.nested(arm);
            let end = completes(&arm).then(|| self.end_of_arm(variables, ends.first()));
            ends.extend(end);
            self.memory.restore(variables);
            self.ranges.restore(mark);
            arm
        });
        if completes(&then) != completes(&otherwise) {
            self.ranges.assume(self.module, condition, completes(&then));
        }
        self.join(condition, &ends);
        self.block.push(Statement::If { condition, then, otherwise, site });
    }

    fn repeat(&mut self, label: Label, counter: Option<Counter>, body: Block, site: Site) {
        if let Some(passes) = counter.and_then(|counter| unroll::passes(counter, &body)) {
            return passes.for_each(|count| {
                let pass = unroll::pass(self.module, &body, count);
                self.replaced.resize(self.module.values.len(), None);
                self.statements(pass);
            });
        }
        if self.enter_loop(&body) {
            self.forget_numbers();
        }
        let (mark, variables) = (self.ranges.mark(), self.memory.mark());
        counter.inspect(|&counter| self.ranges.count(self.module, counter));
        let needs_exits = self.needs_exits;
        (self.needs_exits, self.depth) = (needs_exits || counter.is_none(), self.depth + 1);
        let body = self.nested(body);
        (self.needs_exits, self.depth) = (needs_exits, self.depth - 1);
        self.memory.restore(variables);
        self.ranges.restore(mark);
        self.block.push(Statement::Loop { label, counter, body, site });
    }

    /// For a barrier. To keep a value across one costs more than to compute it again: the CPU device
    /// must save and restore it.
    pub fn forget_numbers(&mut self) {
        for scope in &mut self.scopes {
            self.is_live[*scope] = false;
            *scope = self.is_live.len();
            self.is_live.push(true);
        }
    }

    fn instruction(&mut self, instruction: Instruction) {
        self.site = instruction.site;
        let result = instruction.result;
        let value = match result {
            Some(result) if instruction.op.is_pure() => {
                let ty = self.module.values[result.0].ty;
                Some(self.compute_as(Some(result), instruction.op, &instruction.operands, ty))
            }
            _ => self.access(instruction),
        };
        if let (Some(result), Some(value)) = (result, value)
            && value != Operand::Value(result)
        {
            self.replaced[result.0] = Some(value);
            if let Operand::Value(value) = value
                && let Some(name) = self.module.values[result.0].name.take()
            {
                self.module.values[value.0].name.get_or_insert(name);
            }
        }
    }

    /// The result of a pure operation. It adds an instruction only if it must.
    pub fn compute(&mut self, op: Op, operands: &[Operand], ty: impl Into<Type>) -> Operand {
        self.compute_as(None, op, operands, ty.into())
    }

    fn compute_as(
        &mut self,
        id: Option<ValueId>,
        op: Op,
        operands: &[Operand],
        ty: Type,
    ) -> Operand {
        let simpler = fold(op, operands, ty).or_else(|| self.rewrite(op, operands, ty));
        if let Some(simpler) = simpler.or_else(|| self.inline(op, operands)) {
            return simpler;
        }
        let definition = Definition::new(op, operands);
        let term = ranged(ty)
            .zip(definition)
            .map(|(scalar, definition)| self.ranges.evaluate(self.module, &definition, scalar));
        if let Some(value) = term.and_then(|term| self.ranges.terms[term].interval.single()) {
            return Constant::from_integer(ty.scalar(), value.into()).into();
        }
        if let Some(known) = definition.and_then(|definition| self.find(definition, 0, ty)) {
            return known;
        }
        let result = id.unwrap_or_else(|| self.module.new_value(ty));
        self.ranges.define(result, definition, term);
        definition.inspect(|&definition| self.number(definition, 0, result));
        self.push(Some(result), op, operands.to_vec());
        Operand::Value(result)
    }

    pub fn push(&mut self, result: Option<ValueId>, op: Op, operands: Vec<Operand>) {
        self.block.push(Statement::Do(Instruction { result, op, operands, site: self.site }));
    }

    /// A value in scope that was made in the same way, from this version of its memory.
    pub fn find(&self, definition: Definition, version: usize, ty: Type) -> Option<Operand> {
        let &(value, scope) = self.numbers.get(&(in_order(definition), version))?;
        (self.is_live[scope] && self.module.values[value.0].ty == ty)
            .then_some(Operand::Value(value))
    }

    pub fn number(&mut self, definition: Definition, version: usize, value: ValueId) {
        let scope = self.scopes.last().copied().unwrap_or_default();
        self.numbers.insert((in_order(definition), version), (value, scope));
    }

    fn inline(&mut self, op: Op, arguments: &[Operand]) -> Option<Operand> {
        let Op::Call(index) = op else { return None };
        let Function { parameters, body, result, .. } = &self.module.functions[index];
        let is_ranged = |operand: &Operand| ranged(self.module.type_of(*operand)).is_some();
        if !arguments.iter().chain([result]).all(is_ranged) {
            return None;
        }
        // Its dead code is still there.
        let (mut wanted, mut steps) = (vec![*result], Vec::new());
        for statement in body.iter().rev() {
            let Statement::Do(step @ Instruction { result: Some(value), .. }) = statement else {
                return None;
            };
            if wanted.contains(&Operand::Value(*value)) {
                if !step.op.is_pure() || steps.len() == SHORT_HELPER {
                    return None;
                }
                wanted.extend(&step.operands);
                steps.push((*value, step.op, step.operands.clone()));
            }
        }
        let parameters = parameters.iter().map(|&parameter| Operand::Value(parameter));
        let (mut inlined, result) =
            (HashMap::<_, _>::from_iter(parameters.zip(arguments.iter().copied())), *result);
        for (value, op, mut operands) in steps.into_iter().rev() {
            operands
                .iter_mut()
                .for_each(|operand| *operand = *inlined.get(operand).unwrap_or(operand));
            let ty = self.module.values[value.0].ty;
            inlined.insert(Operand::Value(value), self.compute(op, &operands, ty));
        }
        Some(*inlined.get(&result).unwrap_or(&result))
    }

    /// `term`, in a launch that gets here.
    pub fn if_reached(&mut self, term: Term) -> Term {
        let is_signed = self.ranges.terms[term].is_signed;
        self.ranges.terms.apply(Rule::Given, term, self.ranges.reach, is_signed)
    }
}

/// The same for `a + b` as for `b + a`.
fn in_order(definition: Definition) -> Definition {
    use BinaryOp::*;
    let rank = |operand: Operand| match operand {
        Operand::Value(value) => value.0 + 2,
        Operand::Input(_) => 1,
        Operand::Constant(_) => 0,
    };
    match (definition.op, definition.operands()) {
        (Op::Binary(Add | Mul | BitAnd | BitOr | BitXor | Eq | Ne), &[a, b])
            if rank(a) < rank(b) =>
        {
            Definition::new(definition.op, &[b, a]).unwrap_or(definition)
        }
        _ => definition,
    }
}
