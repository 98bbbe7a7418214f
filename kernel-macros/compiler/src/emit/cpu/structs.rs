//! Moves the structs of neighbouring invocations whole. One access to each field would go lane by lane.

use std::collections::HashMap;

use super::shape::Shape;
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
