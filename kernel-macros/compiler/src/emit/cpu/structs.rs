//! Moves the structs of neighbouring invocations whole. One access to each field would go lane by lane.

use std::collections::HashMap;
use std::ops::Range;

use super::shape::{Form, Shape};
use super::term::{Term, list};
use super::writer::Writer;
use crate::ir::*;

/// Some words of the elements of a buffer that follow the one at an index.
pub struct Field {
    slot: usize,
    index: Operand,
    first: usize,
    len: usize,
    /// Those of an element.
    words: usize,
}

/// The words of the elements that have been loaded since the last branch, loop or store to them.
pub type Loaded = HashMap<(usize, Operand), Vec<Term>>;

/// A value that some bytes of an element are known to have.
#[derive(PartialEq)]
pub struct Held {
    slot: usize,
    index: Operand,
    bytes: Range<i128>,
    value: Operand,
}

impl Field {
    /// That of a load or a store, if its element is small enough to be transposed in registers.
    pub fn of(
        module: &Module,
        Instruction { op, operands, .. }: &Instruction,
        index: Shape,
    ) -> Option<Self> {
        let (Op::Load(location) | Op::Store(location)) = *op else { return None };
        let Location::Buffer(slot, access, _) = location else { return None };
        let (size, bytes, offset) =
            (module.buffers[slot].element_bytes, access.bytes(), operands[1].integer()? as u32);
        let words = size as usize / 4;
        let is_whole = (size | bytes | offset).is_multiple_of(4)
            && bytes < size
            && offset.checked_add(bytes)? <= size;
        (is_whole
            && index == Shape::Linear(1)
            && words <= 16
            && words >> words.trailing_zeros() < 8)
            .then(|| Self {
                slot,
                index: operands[0],
                first: offset as usize / 4,
                len: bytes as usize / 4,
                words,
            })
    }
}

/// The stores at the start of `run`, if they fill one struct. Pure instructions may lie among them.
pub fn whole_store(
    module: &Module,
    run: &[Statement],
    shape: impl Fn(Operand) -> Shape,
) -> Option<usize> {
    let field = |it: &Instruction| {
        Field::of(module, it, shape(*it.operands.first()?)).filter(|_| it.op.has_effect())
    };
    let (mut target, mut filled) = (None, 0u32);
    for (position, statement) in run.iter().enumerate() {
        let Statement::Do(instruction) = statement else { return None };
        if position > 0 && instruction.op.is_pure() {
            continue;
        }
        let Field { slot, index, first, len, words } = field(instruction)?;
        if *target.get_or_insert((slot, index)) != (slot, index) {
            return None;
        }
        filled |= ((1 << len) - 1) << first;
        if filled.count_ones() as usize == words {
            return Some(position + 1);
        }
    }
    None
}

impl Writer<'_> {
    fn field(&self, instruction: &Instruction) -> Option<Field> {
        Field::of(self.module, instruction, self.shapes.of(*instruction.operands.first()?))
    }

    /// The words of a load, if it is of a field.
    pub fn load_field(&mut self, instruction: &Instruction) -> Option<Vec<Term>> {
        let Field { slot, index, first, len, words } =
            self.field(instruction).filter(|_| instruction.result.is_some())?;
        if !self.loaded.contains_key(&(slot, index)) {
            let call =
                format!("b{slot}.load_across::<S, {words}>(simd, {})", self.term(index).text);
            let all = self.unpack(&call, words as u32, Shape::Varying);
            self.loaded.insert((slot, index), all);
        }
        Some(self.loaded[&(slot, index)][first..][..len].to_vec())
    }

    /// Whether it stores a field that was loaded from there, as the update of a whole struct does.
    /// It must see each instruction.
    pub fn changes_nothing(
        &mut self,
        Instruction { op, operands, result, .. }: &Instruction,
    ) -> bool {
        let Some(Location::Buffer(slot, access, _)) =
            op.location().filter(|_| self.shapes.form == Form::Loop)
        else {
            return false;
        };
        let bytes = operands[1].integer().map(|first| first..first + i128::from(access.bytes()));
        let field = |value| Some(Held { slot, index: operands[0], bytes: bytes.clone()?, value });
        match (op, result) {
            (Op::Load(_), Some(result)) => self.held.extend(field(Operand::Value(*result))),
            (Op::Store(_), _)
                if field(operands[2]).is_some_and(|field| self.held.contains(&field)) =>
            {
                return true;
            }
            _ => {
                let is_apart = |own: &Range<i128>| {
                    bytes.as_ref().is_some_and(|it| it.end <= own.start || own.end <= it.start)
                };
                self.held.retain(|held| held.slot != slot || is_apart(&held.bytes));
            }
        }
        false
    }

    /// Writes the statements that [`whole_store`] has counted.
    pub fn store_whole(&mut self, run: &[Statement]) {
        let (mut all, mut target) = (Vec::new(), None);
        for statement in run {
            let Statement::Do(instruction) = statement else { continue };
            let Some(Field { slot, index, first, len, words }) = self.field(instruction) else {
                self.instruction(instruction);
                continue;
            };
            all.resize(words, Term::constant(0));
            all[first..][..len].clone_from_slice(&self.terms(instruction.operands[2]));
            target = Some((slot, self.term(index).text));
        }
        let Some((slot, index)) = target else { return };
        let (words, mask) = (list(&all, Shape::Varying), self.scopes.mask().text);
        self.text
            .line(format!("b{slot}.store_across::<S, {}>({index}, [{words}], {mask});", all.len()));
        self.loaded.retain(|&(own, _), _| own != slot);
    }
}
