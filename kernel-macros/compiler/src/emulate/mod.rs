//! Rewrites a module for devices that have no 64-bit integers.
//!
//! A `u64` or an `i64` becomes a vector of two `u32`s with the low word first, which has the same
//! bytes. So buffers, variables and functions keep their shape, and only operations are replaced.

mod arithmetic;
mod operation;
mod word;

use std::mem;

use crate::ir::*;
use word::{Builder, PAIR, Pair};

/// The optimised module without 64-bit integers. It is left with dead code.
///
/// `None` if it converts between one and an `f64`: WGSL gives an `f64`'s bits only as a `u64`.
pub fn int64(original: &Module) -> Option<Module> {
    let mut module = original.clone();
    let (functions, body) = (mem::take(&mut module.functions), mem::take(&mut module.body));
    module.values.iter_mut().filter(|value| is_wide(value.ty)).for_each(|value| value.ty = PAIR);
    for variable in module.variables.iter_mut().filter(|variable| is_wide(variable.element)) {
        variable.element = PAIR;
        if let Space::Constant(table) = &mut variable.space {
            *table = table.iter().copied().flat_map(words).collect();
        }
    }
    let (builder, replaced) = (Builder::new(module), vec![None; original.values.len()]);
    let mut pass = Pass { original, builder: &builder, replaced, functions: Vec::new() };
    for function in functions {
        let (body, result) = builder.nested(|| {
            pass.statements(function.body)?;
            Some(pass.operand(function.result))
        });
        pass.functions.push(builder.add_function(Function { body, result: result?, ..function }));
    }
    let body = pass.block(body)?;
    Some(Module { body, ..builder.finish() })
}

fn is_wide(ty: Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::U64 | Scalar::I64))
}

fn words(constant: Constant) -> [Constant; 2] {
    [constant.bits, constant.bits >> 32].map(|bits| Constant::from_bits(Scalar::U32, bits))
}

struct Pass<'a> {
    /// It still knows each value's width and sign.
    original: &'a Module,
    builder: &'a Builder,
    /// What stands for the result of each operation that is gone.
    replaced: Vec<Option<Operand>>,
    /// Each function's new index. The helpers that it calls come before it.
    functions: Vec<usize>,
}

impl Pass<'_> {
    fn operand(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => self.replaced[value.0].unwrap_or(operand),
            Operand::Constant(constant) if is_wide(constant.scalar.into()) => {
                let [low, high] = words(constant).map(|word| self.builder.word(word));
                Pair { low, high }.into()
            }
            _ => operand,
        }
    }

    fn block(&mut self, block: Block) -> Option<Block> {
        let (block, outcome) = self.builder.nested(|| self.statements(block));
        outcome.map(|()| block)
    }

    fn statements(&mut self, block: Block) -> Option<()> {
        for mut statement in block {
            match statement {
                Statement::Do(instruction) => self.instruction(instruction)?,
                Statement::Loop { label, counter: Some(counter), body, site }
                    if is_wide(self.original.type_of(counter.start)) =>
                {
                    self.counted_loop(label, counter, body, site)?;
                }
                _ => {
                    statement.each_operand_mut(|operand| *operand = self.operand(*operand));
                    for inner in statement.blocks_mut() {
                        *inner = self.block(mem::take(inner))?;
                    }
                    self.builder.push(statement);
                }
            }
        }
        Some(())
    }

    fn instruction(&mut self, instruction: Instruction) -> Option<()> {
        let Instruction { result, mut op, operands, site } = instruction;
        self.builder.locate(site);
        let types = operands.iter().copied().chain(result.map(Operand::Value));
        let types = Vec::from_iter(types.map(|operand| self.original.type_of(operand)));
        let operands = Vec::from_iter(operands.iter().map(|operand| self.operand(*operand)));
        if let Some(Location::Buffer(_, access, _)) = op.location_mut()
            && is_wide(access.ty())
        {
            *access = Access::Whole(PAIR);
        }
        let op = match op {
            Op::Call(index) => Op::Call(self.functions[index]),
            // These only move a value.
            _ if matches!(op, Op::Copy | Op::Select) || op.location().is_some() => op,
            _ if types.iter().copied().any(is_wide) => {
                let (result, from, to) = (result?, types[0].scalar(), types.last()?.scalar());
                let value = operation::replace(self.builder, op, &operands, from, to)?;
                self.builder.name_like(value, result);
                self.replaced[result.0] = Some(value);
                return Some(());
            }
            _ => op,
        };
        self.builder.push(Statement::Do(Instruction { result, op, operands, site }));
        Some(())
    }

    /// WGSL cannot count with a vector. The step comes before the body, which may `continue`.
    fn counted_loop(
        &mut self,
        label: Label,
        Counter { value, start, end, .. }: Counter,
        body: Block,
        site: Site,
    ) -> Option<()> {
        let (builder, scalar) = (self.builder, self.original.type_of(start).scalar());
        builder.locate(site);
        let (start, end) = (self.operand(start), self.operand(end));
        let next = builder.declare("next", start);
        let (body, outcome) = builder.nested(|| {
            let (op, operands) = (Op::Load(Location::Variable(next)), Vec::new());
            builder.push(Statement::Do(Instruction { result: Some(value), op, operands, site }));
            let with = |op, other| {
                let operands = [Operand::Value(value), other];
                operation::replace(builder, Op::Binary(op), &operands, scalar, scalar)
            };
            let (then, otherwise) = (Vec::new(), vec![Statement::Break(label)]);
            let condition = with(BinaryOp::Lt, end)?;
            builder.push(Statement::If { condition, then, otherwise, site });
            let one = self.operand(Constant::from_integer(scalar, 1).into());
            builder.push(Statement::store(next, with(BinaryOp::Add, one)?, site));
            self.statements(body)
        });
        builder.push(Statement::Loop { label, counter: None, body, site });
        outcome
    }
}
