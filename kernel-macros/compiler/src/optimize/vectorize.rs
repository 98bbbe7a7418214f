//! Merges the accesses to neighbouring scalars into loads and stores of whole vectors.
//!
//! A shader declares a memory with one type, and a store to one lane of a vector may rewrite the
//! others. So a memory is merged as a whole or not at all, and only if its stores fill their vectors.

use std::collections::{BTreeMap, HashMap};

use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Memory {
    Buffer(usize),
    Shared(VariableId),
}

/// What is known of the `u32`s that may be indices of shared arrays.
#[derive(Default)]
struct Indices(HashMap<Operand, (Operand, u32)>);

/// The operands that select a vector, and its offset from there in bytes.
type Key = (Vec<Operand>, u32);

/// An access to part of a vector.
struct Part {
    key: Key,
    /// Within the vector, in bytes.
    start: u32,
    access: Access,
}

struct Merger<'m> {
    module: &'m mut Module,
    indices: &'m Indices,
    memory: Memory,
    vector: Type,
    /// How many fewer accesses there are.
    saved: usize,
    block: Block,
    site: Site,
}

pub fn vectorize(module: &mut Module) {
    let indices = Indices::new(&module.body);
    // The scalar and the narrowest access of each memory that may be merged.
    let mut candidates = BTreeMap::new();
    each_statement(&module.body, &mut |statement| {
        if let Statement::Do(instruction) = statement
            && let Some(memory) = memory_of(module, instruction.op)
            && !is_matrix_in_vectors(module, instruction)
            && !picks_lanes(module, instruction.op, &instruction.operands)
        {
            let access = part(module, &indices, instruction, 16).map(|part| part.access);
            let known: &mut Option<Access> = candidates.entry(memory).or_insert(access);
            *known = known.zip(access).map(|(a, b)| if b.bytes() < a.bytes() { b } else { a });
        }
    });
    for (memory, narrowest) in candidates {
        let Some(narrowest) = narrowest else { continue };
        let widths = match memory {
            Memory::Buffer(buffer) => {
                [16, 8, 4].map(|it| module.buffers[buffer].element_bytes.is_multiple_of(it))
            }
            Memory::Shared(_) => [true, false, false],
        };
        for (lanes, _) in [4, 2, 1]
            .into_iter()
            .zip(widths)
            .filter(|&(lanes, fits)| fits && 4 * u32::from(lanes) > narrowest.bytes())
        {
            let scalar = narrowest.ty().scalar();
            let vector = if lanes == 1 { scalar.into() } else { Type::Vector(scalar, lanes) };
            let (body, site) = (module.body.clone(), Site::default());
            let mut merger = Merger {
                module,
                indices: &indices,
                memory,
                vector,
                saved: 0,
                block: Block::new(),
                site,
            };
            if let Some(body) = merger.merge(body).filter(|_| merger.saved > 0) {
                module.body = body;
                if let Memory::Shared(id) = memory {
                    let Variable { element, dimensions, .. } = &mut module.variables[id.0];
                    *element = vector;
                    dimensions.iter_mut().last().into_iter().for_each(|length| *length /= 4);
                }
                break;
            }
        }
    }
}

fn memory_of(module: &Module, op: Op) -> Option<Memory> {
    match op.location()? {
        Location::Buffer(buffer, ..) => Some(Memory::Buffer(buffer)),
        Location::Variable(id) => {
            (module.variables[id.0].space == Space::Shared).then_some(Memory::Shared(id))
        }
    }
}

/// Whether it loads or stores a cooperative matrix in an array that may hold vectors. Metal needs a
/// pointer to a scalar, but has no matrices of 16×16.
fn is_matrix_in_vectors(
    module: &Module,
    Instruction { op, result, operands, .. }: &Instruction,
) -> bool {
    let matrix = result.map(Operand::Value).or(operands.last().copied());
    op.is_tile()
        && op.variable().is_some()
        && matrix.is_some_and(|it| matches!(module.type_of(it), Type::Matrix(it) if it.size == 16))
}

/// Whether it reads words of a read-only buffer's element at an offset that is not a constant. It can
/// take those from the vectors of the other loads.
fn picks_lanes(module: &Module, op: Op, operands: &[Operand]) -> bool {
    matches!(op, Op::Load(Location::Buffer(buffer, Access::Whole(ty), _))
        if !module.buffers[buffer].is_writable
            && ty.scalar().bits() == 32
            && operands[op.index_count(operands.len()) - 1].integer().is_none())
}

/// `None` unless it is a plain access, at a known place in a vector of `width` bytes.
fn part(module: &Module, indices: &Indices, instruction: &Instruction, width: u32) -> Option<Part> {
    let Instruction { op: op @ (Op::Load(location) | Op::Store(location)), operands, .. } =
        instruction
    else {
        return None;
    };
    let (&last, outer) = operands[..op.index_count(operands.len())].split_last()?;
    let (selectors, offset, access) = match *location {
        Location::Buffer(_, access, _) => (outer.to_vec(), last.integer()? as u32, access),
        Location::Variable(id) => {
            let Variable { element, dimensions, .. } = &module.variables[id.0];
            let is_whole = element.lanes() == 1 && dimensions.len() == outer.len() + 1;
            dimensions.last().filter(|length| is_whole && length.is_multiple_of(4))?;
            let (base, offset) = indices.of(last)?;
            (
                [outer, &[base]].concat(),
                offset.checked_mul(element.bytes())?,
                Access::Whole(*element),
            )
        }
    };
    let start = offset % width;
    let is_shared_half = op.variable().is_some() && access.ty() == Scalar::F16.into();
    ((access.ty().scalar().bits() == 32 || is_shared_half) && access.bytes() <= width)
        .then_some(Part { key: (selectors, offset - start), start, access })
}

impl Indices {
    fn new(body: &Block) -> Self {
        let mut indices = Self::default();
        each_statement(body, &mut |statement| {
            let Statement::Do(Instruction { result: Some(result), op, operands, .. }) = statement
            else {
                return;
            };
            let value = Operand::Value(*result);
            let is_aligned = |it: Operand| indices.of(it).is_some_and(|(_, rest)| rest % 4 == 0);
            let known = match (op, &operands[..]) {
                (Op::Copy, &[a]) => indices.of(a),
                (Op::Binary(BinaryOp::Add), &[a, b] | &[b, a]) if let Some(step) = b.integer() => {
                    indices.of(a).map(|(base, rest)| (base, rest.wrapping_add(step as u32)))
                }
                (Op::Binary(BinaryOp::Add), &[a, b]) => {
                    (is_aligned(a) && is_aligned(b)).then_some((value, 0))
                }
                (Op::Binary(BinaryOp::Mul), &[a, b]) => {
                    (is_aligned(a) || is_aligned(b)).then_some((value, 0))
                }
                (Op::Binary(BinaryOp::Shl), &[_, count]) => {
                    (count.integer() >= Some(2)).then_some((value, 0))
                }
                _ => None,
            };
            indices.0.extend(known.map(|known| (value, known)));
        });
        indices
    }

    /// The index as a multiple of 4, and a constant that is added to that.
    fn of(&self, index: Operand) -> Option<(Operand, u32)> {
        index.integer().map(|it| (0.into(), it as u32)).or_else(|| self.0.get(&index).copied())
    }
}

impl Merger<'_> {
    fn emit(&mut self, op: Op, operands: &[Operand], ty: impl Into<Type>) -> Operand {
        let ty = ty.into();
        fold(op, operands, ty).unwrap_or_else(|| {
            let result = self.module.new_value(ty);
            self.push(Some(result), op, operands.to_vec());
            Operand::Value(result)
        })
    }

    fn push(&mut self, result: Option<ValueId>, op: Op, operands: Vec<Operand>) {
        self.block.push(Statement::Do(Instruction { result, op, operands, site: self.site }));
    }

    fn word(&mut self, op: BinaryOp, a: Operand, b: impl Into<Operand>) -> Operand {
        self.emit(Op::Binary(op), &[a, b.into()], Scalar::U32)
    }

    /// `None` if a store would have to pass another access to its bytes, or does not fill its vector.
    fn merge(&mut self, block: Block) -> Option<Block> {
        let outer = std::mem::take(&mut self.block);
        let mut loaded = HashMap::new();
        // The stores that wait for the rest of their vector, with a bit for each byte that they have.
        let mut waiting = HashMap::<Key, (u32, Vec<(Part, Operand)>)>::new();
        let width = self.vector.bytes();
        for mut statement in block {
            let instruction = match statement {
                Statement::Do(it)
                    if memory_of(self.module, it.op) == Some(self.memory)
                        && !picks_lanes(self.module, it.op, &it.operands) =>
                {
                    it
                }
                Statement::Do(Instruction { op, .. }) if op != Op::Barrier => {
                    self.block.push(statement);
                    continue;
                }
                Statement::Declare(_) => {
                    self.block.push(statement);
                    continue;
                }
                _ if !waiting.is_empty() => return None,
                _ => {
                    loaded.clear();
                    for inner in statement.blocks_mut() {
                        *inner = self.merge(std::mem::take(inner))?;
                    }
                    self.block.push(statement);
                    continue;
                }
            };
            if is_matrix_in_vectors(self.module, &instruction) {
                waiting.is_empty().then(|| self.move_matrix(instruction))?;
                loaded.clear();
                continue;
            }
            let part = part(self.module, self.indices, &instruction, width)?;
            let (location, bytes) =
                (instruction.op.location()?, ((1 << part.access.bytes()) - 1) << part.start);
            if waiting.values().any(|(filled, _)| filled & bytes != 0) {
                return None;
            }
            (self.site, self.saved) = (instruction.site, self.saved + 1);
            if let Some(result) = instruction.result {
                if !loaded.contains_key(&part.key) {
                    let (location, indices) = self.place(location, &part.key);
                    loaded.insert(
                        part.key.clone(),
                        self.emit(Op::Load(location), &indices, self.vector),
                    );
                }
                let value = self.take(loaded[&part.key], &part);
                self.push(Some(result), Op::Copy, vec![value]);
                continue;
            }
            let key = part.key.clone();
            let (filled, parts) = waiting.entry(key.clone()).or_default();
            *filled |= bytes;
            parts.push((part, *instruction.operands.last()?));
            if filled.count_ones() == width {
                let vector = self.put_together(&waiting.remove(&key)?.1);
                let (location, mut operands) = self.place(location, &key);
                operands.push(vector);
                self.push(None, Op::Store(location), operands);
                loaded.clear();
            }
        }
        waiting.is_empty().then(|| std::mem::replace(&mut self.block, outer))
    }

    /// Its last index and its stride are multiples of 16 bytes, and now count vectors.
    fn move_matrix(&mut self, Instruction { result, op, mut operands, site }: Instruction) {
        self.site = site;
        for operand in operands.iter_mut().rev().skip(usize::from(result.is_none())).take(2) {
            *operand = self.word(BinaryOp::Div, *operand, 4);
        }
        self.push(result, op, operands);
    }

    fn scalar_bytes(&self) -> u32 {
        self.vector.scalar().bits() / 8
    }

    /// Where a whole vector is.
    fn place(&mut self, location: Location, (selectors, offset): &Key) -> (Location, Vec<Operand>) {
        self.saved -= 1;
        let mut indices = selectors.clone();
        if let Location::Buffer(buffer, _, guard) = location {
            indices.push((*offset).into());
            return (Location::Buffer(buffer, Access::Whole(self.vector), guard), indices);
        }
        if let Some(last) = indices.last_mut() {
            let first = self.word(BinaryOp::Add, *last, offset / self.scalar_bytes());
            *last = self.word(BinaryOp::Div, first, 4);
        }
        (location, indices)
    }

    fn lane(&mut self, vector: Operand, lane: u32) -> Operand {
        match self.module.type_of(vector) {
            Type::Vector(scalar, _) => self.emit(Op::Extract(lane as usize), &[vector], scalar),
            _ => vector,
        }
    }

    fn compose(&mut self, lanes: &[Operand]) -> Operand {
        match lanes {
            [only] => *only,
            _ => {
                self.emit(Op::Compose, lanes, Type::Vector(self.vector.scalar(), lanes.len() as u8))
            }
        }
    }

    fn take(&mut self, vector: Operand, &Part { start, access, .. }: &Part) -> Operand {
        if let Access::Narrow(bytes) = access {
            let word = self.lane(vector, start / 4);
            let low = self.word(BinaryOp::Shr, word, start % 4 * 8);
            let is_last = start % 4 + bytes == 4;
            return if is_last {
                low
            } else {
                self.word(BinaryOp::BitAnd, low, (1 << (8 * bytes)) - 1)
            };
        }
        if access.ty() == self.vector {
            return vector;
        }
        let lanes = (0..access.ty().lanes())
            .map(|lane| self.lane(vector, start / self.scalar_bytes() + lane));
        let lanes = Vec::from_iter(lanes);
        self.compose(&lanes)
    }

    fn put_together(&mut self, parts: &[(Part, Operand)]) -> Operand {
        if let [(_, whole)] = parts {
            return *whole;
        }
        let mut lanes = vec![Operand::from(0); self.vector.lanes() as usize];
        for &(Part { start, access, .. }, value) in parts {
            let first = (start / self.scalar_bytes()) as usize;
            if let Access::Narrow(bytes) = access {
                let low = self.word(BinaryOp::BitAnd, value, (1 << (8 * bytes)) - 1);
                let placed = self.word(BinaryOp::Shl, low, start % 4 * 8);
                lanes[first] = self.word(BinaryOp::BitOr, lanes[first], placed);
                continue;
            }
            for lane in 0..access.ty().lanes() {
                lanes[first + lane as usize] = self.lane(value, lane);
            }
        }
        self.compose(&lanes)
    }
}
