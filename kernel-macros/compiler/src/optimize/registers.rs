//! Takes private variables out of memory where it can, so that a register tile stays in registers.

use std::mem;
use std::ops::Range;

use crate::ir::*;

/// The elements of an array that are read, by their places in row-major order, with their variables.
type Elements = Vec<(u64, VariableId)>;

/// How many of an access's operands select among arrays, and the places of the elements that they
/// select, if all are constants.
fn selection(variable: &Variable, access: &Instruction) -> Option<(usize, Range<u64>)> {
    let given = access.operands.len() - usize::from(matches!(access.op, Op::Store(_)));
    let (mut first, mut count) = (0, 1);
    for (level, &length) in variable.dimensions.iter().enumerate() {
        first *= u64::from(length);
        if level >= given {
            count *= u64::from(length);
        } else {
            let index = access.operands[level].integer()?;
            first += (0 <= index && index < length.into()).then_some(index as u64)?;
        }
    }
    Some((given.min(variable.dimensions.len()), first..first + count))
}

/// Gives each element of a private array its own variable, if all its indices are constants.
pub fn split_arrays(module: &mut Module, body: &mut Block) {
    // Only the elements that are read need exist.
    let mut arrays: Vec<Option<Elements>> = vec![None; module.variables.len()];
    each_statement(body, &mut |statement| match statement {
        Statement::Declare(id) if !module.variables[id.0].dimensions.is_empty() => {
            arrays[id.0] = Some(Vec::new());
        }
        Statement::Do(access)
            if let Some(id) = access.op.variable()
                && let Some(elements) = &mut arrays[id.0] =>
        {
            match selection(&module.variables[id.0], access) {
                None => arrays[id.0] = None,
                Some((_, places)) if access.result.is_some() => elements.push((places.start, id)),
                _ => {}
            }
        }
        _ => {}
    });
    for elements in arrays.iter_mut().flatten() {
        elements.sort_by_key(|(place, _)| *place);
        elements.dedup();
        for (place, element) in elements {
            let Variable { name, element: ty, site, dimensions, .. } = &module.variables[element.0];
            let (mut rest, mut suffix) = (*place, String::new());
            for &length in dimensions.iter().rev() {
                suffix = format!("_{}{suffix}", rest % u64::from(length));
                rest /= u64::from(length);
            }
            *element = module.new_local(&format!("{name}{suffix}"), *ty, *site);
        }
    }
    replace_arrays(module, body, &arrays);
}

fn replace_arrays(module: &Module, block: &mut Block, arrays: &[Option<Elements>]) {
    for mut statement in mem::take(block) {
        match &statement {
            Statement::Declare(id) if let Some(elements) = &arrays[id.0] => {
                block.extend(elements.iter().map(|&(_, element)| Statement::Declare(element)));
            }
            Statement::Do(access)
                if let Some(id) = access.op.variable()
                    && let Some(elements) = &arrays[id.0] =>
            {
                let (used, places) = selection(&module.variables[id.0], access).unwrap_or_default();
                let op = if access.result.is_some() { Op::Load } else { Op::Store };
                let mut next = elements.partition_point(|&(place, _)| place < places.start);
                while next < elements.len() && elements[next].0 < places.end {
                    let op = op(Location::Variable(elements[next].1));
                    let operands = access.operands[used..].to_vec();
                    block.push(Statement::Do(Instruction { op, operands, ..*access }));
                    next += 1;
                }
            }
            _ => {
                statement.blocks_mut().for_each(|inner| replace_arrays(module, inner, arrays));
                block.push(statement);
            }
        }
    }
}

/// Replaces the loads of a variable that is stored once, in the block that declares it.
pub fn forward_stores(module: &mut Module, body: &mut Block, result: Option<&mut Operand>) {
    let mut stores = vec![0; module.variables.len()];
    each_statement(body, &mut |statement| {
        if let Statement::Do(Instruction { op: Op::Store(Location::Variable(id)), .. }) = statement
        {
            stores[id.0] += 1;
        }
    });
    let (homes, held) = (vec![0; stores.len()], vec![None; stores.len()]);
    let replaced = vec![None; module.values.len()];
    let mut forwarder = Forwarder { module, stores, blocks: 0, homes, held, replaced };
    forwarder.block(body);
    result.into_iter().for_each(|result| forwarder.replace(result));
}

/// Each list goes by variable or by value.
struct Forwarder<'m> {
    module: &'m mut Module,
    stores: Vec<usize>,
    /// How many have begun.
    blocks: usize,
    /// The number of the block that declares a variable which is no array.
    homes: Vec<usize>,
    held: Vec<Option<Operand>>,
    replaced: Vec<Option<Operand>>,
}

impl Forwarder<'_> {
    fn replace(&self, operand: &mut Operand) {
        if let Operand::Value(value) = operand
            && let Some(replacement) = self.replaced[value.0]
        {
            *operand = replacement;
        }
    }

    fn block(&mut self, block: &mut Block) {
        self.blocks += 1;
        let number = self.blocks;
        for statement in block {
            statement.each_operand_mut(|operand| self.replace(operand));
            match statement {
                Statement::Declare(id) if self.module.variables[id.0].dimensions.is_empty() => {
                    self.homes[id.0] = number;
                }
                Statement::Do(instruction) => self.instruction(instruction, number),
                _ => statement.blocks_mut().for_each(|inner| self.block(inner)),
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction, block: usize) {
        match (instruction.op, instruction.operands.as_slice(), instruction.result) {
            (Op::Store(Location::Variable(id)), &[value], _)
                if self.homes[id.0] == block && self.stores[id.0] == 1 =>
            {
                self.held[id.0] = Some(value);
                let variable = &self.module.variables[id.0];
                if let Operand::Value(value) = value
                    && !variable.is_anonymous()
                {
                    self.module.values[value.0].name.get_or_insert_with(|| variable.name.clone());
                }
            }
            (Op::Load(Location::Variable(id)), [], Some(result)) => {
                self.replaced[result.0] = self.held[id.0];
            }
            (Op::Copy, &[same @ (Operand::Value(_) | Operand::Constant(_))], Some(result)) => {
                self.replaced[result.0] = Some(same);
            }
            (op, operands, Some(result)) => {
                let folded = fold(op, operands, self.module.values[result.0].ty);
                // The checked device must see a NaN being made.
                let is_watched = folded.and_then(Operand::constant).is_some_and(|made| {
                    made.scalar.is_float()
                        && made.float().is_nan()
                        && !self.module.checks.is_empty()
                });
                self.replaced[result.0] = folded.filter(|_| !is_watched);
            }
            _ => {}
        }
    }
}
