//! Variables, shared memory, tables and buffers.

use super::operation::method;
use super::shape::{Form, Shape, UNIFORM};
use super::term::{Term, list, word_count, words_of};
use super::writer::Writer;
use crate::ir::*;

const VECTOR_BYTES: usize = 64;

fn total_words(variable: &Variable) -> u32 {
    variable.dimensions.iter().product::<u32>() * word_count(variable.element)
}

/// The distances between a variable's elements, and between the words of one.
fn strides(variable: &Variable) -> [u32; 2] {
    match variable.space {
        // With each word in an array of its own, neighbouring lanes' words are adjacent.
        Space::Shared => [1, variable.dimensions.iter().product()],
        _ => [word_count(variable.element), 1],
    }
}

pub fn tables(module: &Module) -> String {
    let table = |VariableId(id)| {
        let Space::Constant(scalars) = &module.variables[id].space else { return None };
        let words = Vec::from_iter(scalars.iter().flat_map(|&scalar| words_of(scalar)));
        Some(format!("const A{id}: &[u32] = &{words:?};\n"))
    };
    module.used_variables().into_iter().filter_map(table).collect()
}

/// One access of each lane to a `Memory`.
struct Place {
    memory: String,
    element_bytes: u32,
    index: Term,
    /// Of the index.
    ramp: Option<String>,
    offset: Term,
    bytes: u32,
}

/// How the lanes' places lie.
enum Spread<'a> {
    One,
    AcrossElements,
    WithinElement,
    /// Perhaps across elements, as this ramp will tell.
    Along(&'a str),
    Scattered,
}

impl Place {
    fn spread(&self) -> Spread<'_> {
        match (self.index.shape, self.offset.shape) {
            (UNIFORM, UNIFORM) => Spread::One,
            (Shape::Linear(1), _) if self.bytes == self.element_bytes => Spread::AcrossElements,
            (UNIFORM, Shape::Linear(step)) if step == self.bytes => Spread::WithinElement,
            (Shape::Varying, _) if self.bytes == self.element_bytes => {
                self.ramp.as_deref().map_or(Spread::Scattered, Spread::Along)
            }
            _ => Spread::Scattered,
        }
    }

    fn at(&self, shape: Shape) -> String {
        list([&self.index, &self.offset], shape)
    }
}

impl Writer<'_> {
    pub fn bind_memory(&mut self) {
        for (slot, Buffer { is_writable, element_bytes, .. }) in
            self.module.buffers.iter().enumerate()
        {
            let kind = if *is_writable { "output" } else { "input" };
            self.text.line(format!("let b{slot} = job.{kind}::<{element_bytes}>({slot});"));
        }
        for VariableId(id) in self.module.used_variables() {
            if self.module.variables[id].space == Space::Shared {
                let words = total_words(&self.module.variables[id]) as usize;
                self.array_bytes += 4 * words;
                self.text.line(format!(
                    "let mut a{id} = [0u32; {words}]; let a{id} = shared(&mut a{id});"
                ));
            }
        }
    }

    pub fn declare_variable(&mut self, id: VariableId) {
        self.declared_depths[id.0] = self.scopes.depth();
        self.declared_loops[id.0] = self.scopes.loops.len();
        let (is_parked, zero) = (self.parking.has_variable(id), Term::constant(0));
        if !self.arrays.contains(&id) {
            for word in self.variable_words(id, &[]) {
                if !is_parked {
                    self.text.declare(
                        &word.text,
                        if self.is_float(id) { "f32" } else { word.shape.rust_type() },
                    );
                }
                self.assign(id, &word.text, zero.as_shape(word.shape));
            }
            return;
        }
        if is_parked {
            return;
        }
        let (name, words, shape) =
            (format!("a{}", id.0), self.array_words(id), self.shapes.of_variable(id));
        self.array_bytes += VECTOR_BYTES * words;
        self.text.declare(&name, &format!("[{}; {words}]", shape.rust_type()));
        self.text.line(format!("{name} = [{}; {words}];", zero.as_shape(shape)));
    }

    pub fn array_words(&self, id: VariableId) -> usize {
        total_words(&self.module.variables[id.0]).max(1) as usize
    }

    /// Whether its Rust variables are `f32`s. LLVM would move a loop's `u32` between two kinds of register.
    fn is_float(&self, id: VariableId) -> bool {
        self.shapes.form == Form::Loop
            && !self.parking.has_variable(id)
            && self.module.variables[id.0].element.scalar() == Scalar::F32
    }

    fn assign(&mut self, id: VariableId, name: &str, word: String) {
        let value = if self.is_float(id) { format!("f32::from_bits({word})") } else { word };
        self.text.line(format!("{name} = {value};"));
    }

    /// Writes a load, a store or an atomic operation, and gives its result.
    pub fn access(&mut self, op: Op, location: Location, operands: &[Operand]) -> Vec<Term> {
        let (indices, values) = operands.split_at(op.index_count(operands.len()));
        let words = Vec::from_iter(values.iter().flat_map(|&value| self.terms(value)));
        let (slot, access) = match location {
            Location::Variable(id) => return self.access_variable(op, id, indices, &words),
            Location::Buffer(slot, access, _) => (slot, access),
        };
        if op.has_effect() {
            self.loaded.retain(|&(own, _), _| own != slot);
        }
        let place = Place {
            memory: format!("b{slot}"),
            element_bytes: self.module.buffers[slot].element_bytes,
            index: self.term(indices[0]),
            ramp: self.ramp(indices[0]),
            offset: self.term(indices[1]),
            bytes: access.bytes(),
        };
        self.access_memory(op, &place, access.ty().scalar(), &words)
    }

    fn access_variable(
        &mut self,
        op: Op,
        id: VariableId,
        indices: &[Operand],
        words: &[Term],
    ) -> Vec<Term> {
        let variable = &self.module.variables[id.0];
        if variable.space == Space::Private && !self.arrays.contains(&id) {
            return self.access_plain_variable(id, indices, words);
        }

        let [element_stride, word_stride] = strides(variable);
        let mut first = self.flat_index(variable, indices);
        let filled = variable.dimensions.get(indices.len()..).filter(|rest| !rest.is_empty());
        if let Some(rest) = filled {
            self.text.open(format!("for i in 0..{}u32", rest.iter().product::<u32>()));
            first = first.plus(&Term::new("i", UNIFORM).times(element_stride));
        }
        let is_one_lane = indices.len() > variable.dimensions.len();
        let count = if is_one_lane { 1 } else { word_count(variable.element) };
        let first = if count > 1 { self.settle(first) } else { first };
        let mut results = Vec::new();
        for word in 0..count {
            let index = if word == 0 {
                first.clone()
            } else {
                first.plus(&Term::constant(word * word_stride))
            };
            let own =
                if words.len() == count as usize { &words[word as usize..][..1] } else { words };
            results.extend(self.access_word(op, id, index, own));
        }
        if filled.is_some() {
            self.text.close();
        }
        results
    }

    fn access_plain_variable(
        &mut self,
        id: VariableId,
        lane: &[Operand],
        words: &[Term],
    ) -> Vec<Term> {
        let names = self.variable_words(id, lane);
        if words.is_empty() {
            let bits = if self.is_float(id) { ".to_bits()" } else { "" };
            let load = |name: &Term| {
                let held = Term::new(format!("{}{bits}", name.text), name.shape);
                self.stored.get(&name.text).cloned().unwrap_or_else(|| self.copy(&held))
            };
            return names.iter().map(load).collect();
        }
        for (name, word) in names.into_iter().zip(words.iter().cycle()) {
            self.assign(id, &name.text, self.blend(id, word, &name.text));
            self.stored.insert(name.text, word.clone());
        }
        Vec::new()
    }

    /// The Rust variables of a private variable that is no array, or of one lane of it.
    pub fn variable_words(&self, id: VariableId, lane: &[Operand]) -> Vec<Term> {
        let words = match lane.first().and_then(|lane| lane.integer()) {
            Some(lane) => lane as u32..lane as u32 + 1,
            None => 0..word_count(self.module.variables[id.0].element),
        };
        words
            .map(|word| Term::new(format!("x{}_{word}", id.0), self.shapes.of_variable(id)))
            .collect()
    }

    /// The first word that the indices select.
    fn flat_index(&self, variable: &Variable, indices: &[Operand]) -> Term {
        let [element_stride, word_stride] = strides(variable);
        let (mut fixed, mut terms) = (0u32, Vec::new());
        for (level, &index) in indices.iter().enumerate() {
            let inner = variable.dimensions.get(level + 1..);
            let stride =
                inner.map_or(word_stride, |inner| inner.iter().product::<u32>() * element_stride);
            match index.integer() {
                Some(index) => fixed = fixed.wrapping_add((index as u32).wrapping_mul(stride)),
                None => terms.push(self.term(index).times(stride)),
            }
        }
        terms.extend((fixed > 0).then(|| Term::constant(fixed)));
        terms.into_iter().reduce(|sum, term| sum.plus(&term)).unwrap_or_else(|| Term::constant(0))
    }

    /// What a private variable holds after a store, which leaves the inactive lanes as they are.
    fn blend(&self, id: VariableId, word: &Term, old: &str) -> String {
        if self.scopes.depth() > self.declared_depths[id.0] {
            format!("{}.select({}, {old})", self.scopes.mask().text, word.lanes())
        } else {
            word.as_shape(self.shapes.of_variable(id))
        }
    }

    fn access_word(&mut self, op: Op, id: VariableId, index: Term, words: &[Term]) -> Vec<Term> {
        let (Variable { space, element, .. }, name) =
            (&self.module.variables[id.0], format!("a{}", id.0));
        if *space != Space::Private {
            let memory = if *space == Space::Shared { name } else { format!("table(A{})", id.0) };
            let offset = Term::constant(0);
            let place = Place { memory, element_bytes: 4, index, ramp: None, offset, bytes: 4 };
            return self.access_memory(op, &place, element.scalar(), words);
        }
        let is_uniform = index.shape == UNIFORM;
        let old = match is_uniform {
            true => format!("{name}.at({})", index.text),
            false => format!("{name}.at_each({})", index.lanes()),
        };
        let [word] = words else { return vec![Term::new(old, self.shapes.of_variable(id))] };
        self.text.line(if is_uniform {
            format!("{name}.put({}, {});", index.text, self.blend(id, word, &old))
        } else {
            let operands = list([&index, word, &self.scopes.mask()], Shape::Varying);
            format!("{name}.put_each({operands});")
        });
        Vec::new()
    }

    fn access_memory(
        &mut self,
        op: Op,
        place: &Place,
        scalar: Scalar,
        words: &[Term],
    ) -> Vec<Term> {
        let is_wide = self.shapes.form == Form::Loop && scalar.bits() == 64 && place.bytes == 8;
        match op {
            Op::Atomic(op, _) => return vec![self.atomic(op, place, scalar, words)],
            Op::Load(_) if is_wide => {
                return self.unpack(
                    &format!("{}.load_wide::<S>(simd, {})", place.memory, place.at(UNIFORM)),
                    2,
                    UNIFORM,
                );
            }
            Op::Load(_) => return self.load(place),
            _ => {}
        }
        let Place { memory, index, bytes, .. } = place;
        let (count, [one, each]) =
            (words.len(), [UNIFORM, Shape::Varying].map(|shape| place.at(shape)));
        let lanes = format!("[{}], {}", list(words, Shape::Varying), self.scopes.mask().text);
        let call = match place.spread() {
            _ if is_wide => format!("store_wide::<S>(simd, {one}, [{}])", list(words, UNIFORM)),
            Spread::One if words.iter().all(|word| word.shape == UNIFORM) => {
                format!("store::<{bytes}, {count}>({one}, [{}])", list(words, UNIFORM))
            }
            Spread::AcrossElements => {
                format!("store_across::<S, {count}>({}, {lanes})", index.text)
            }
            Spread::WithinElement => format!("store_within::<S, {bytes}, {count}>({one}, {lanes})"),
            Spread::Along(ramp) => {
                format!("store_along::<S, {count}>({ramp}, {}, {lanes})", index.text)
            }
            _ => format!("store_each::<S, {bytes}, {count}>({each}, {lanes})"),
        };
        self.text.line(format!("{memory}.{call};"));
        Vec::new()
    }

    fn load(&mut self, place: &Place) -> Vec<Term> {
        let Place { memory, index, bytes, .. } = place;
        let (count, [one, each]) =
            (bytes.div_ceil(4), [UNIFORM, Shape::Varying].map(|shape| place.at(shape)));
        let call = match place.spread() {
            _ if self.shapes.form == Form::Loop => format!("load_alone::<{bytes}, {count}>({one})"),
            Spread::One => format!("load::<{bytes}, {count}>({one})"),
            Spread::AcrossElements => format!("load_across::<S, {count}>(simd, {})", index.text),
            Spread::WithinElement => format!("load_within::<S, {bytes}, {count}>(simd, {one})"),
            Spread::Along(ramp) => format!("load_along::<S, {count}>({ramp}, {})", index.text),
            // Backwards, or every other element.
            Spread::Scattered
                if let (Shape::Linear(2 | u32::MAX), Some(ramp)) = (index.shape, &place.ramp)
                    && *bytes == place.element_bytes
                    && matches!(bytes, 4 | 8) =>
            {
                format!("load_along::<S, {count}>({ramp}, {})", index.lanes())
            }
            Spread::Scattered => format!("load_each::<S, {bytes}, {count}>({each})"),
        };
        let shape = if let Spread::One = place.spread() { UNIFORM } else { Shape::Varying };
        self.unpack(&format!("{memory}.{call}"), count, shape)
    }

    pub fn prefetch(&mut self, buffer: usize, operands: &[Operand]) {
        let first = |&operand: &Operand| match self.term(operand) {
            Term { text, shape: Shape::Varying } => text + ".first()",
            term => term.text,
        };
        let place = Vec::from_iter(operands.iter().map(first)).join(", ");
        self.text.line(format!("b{buffer}.prefetch({place});"));
    }

    fn atomic(&mut self, op: AtomicOp, place: &Place, scalar: Scalar, words: &[Term]) -> Term {
        let combine =
            |name| format!("old.{}(operands[0])", method(name, scalar).unwrap_or_default());
        let change = match op {
            AtomicOp::Load => "old".into(),
            AtomicOp::Store | AtomicOp::Swap => "operands[0]".into(),
            AtomicOp::Add => combine("add"),
            AtomicOp::Min => combine("min"),
            AtomicOp::Max => combine("max"),
            AtomicOp::And => "old & operands[0]".into(),
            AtomicOp::Or => "old | operands[0]".into(),
            AtomicOp::Xor => "old ^ operands[0]".into(),
            AtomicOp::CompareExchange => {
                "if old == operands[0] { operands[1] } else { old }".into()
            }
        };
        let text = format!(
            "{}.update_each({}, [{}], {}, |old, operands| {change})",
            place.memory,
            place.at(Shape::Varying),
            list(words, Shape::Varying),
            self.scopes.mask().text,
        );
        self.copy(&match self.shapes.form {
            Form::Lanes => Term::new(text, Shape::Varying),
            Form::Loop => Term::new(text + ".first()", UNIFORM),
        })
    }
}
