//! Accesses to buffers, shared arrays, tables and private variables.

use std::fmt::Write;

use super::slots::width;
use super::{Writer, type_name, write_line};
use crate::ir::*;

/// What some indices select.
struct Selection {
    /// Pairs of a slot and a stride.
    terms: String,
    index_count: usize,
    /// How many elements, and how far apart they are.
    elements: usize,
    step: usize,
}

fn scalar_bytes(scalar: Scalar) -> usize {
    if scalar == Scalar::Bool { 4 } else { scalar.bits() as usize / 8 }
}

/// In memory, as in WGSL, a vector of three takes the room of four.
fn element_bytes(element: Type) -> usize {
    width(element).next_power_of_two() * scalar_bytes(element.scalar())
}

/// `lane` and `element` are the sizes of a scalar and of an element, in slots or in bytes.
fn select(variable: &Variable, indices: &[usize], lane: usize, element: usize) -> Selection {
    let mut elements = variable.dimensions.iter().map(|&length| length as usize).product::<usize>();
    let mut terms = String::new();
    for (level, slot) in indices.iter().enumerate() {
        let stride = variable.dimensions.get(level).map_or(lane, |&length| {
            elements /= length as usize;
            elements * element
        });
        write!(terms, " {slot} {stride}").ok();
    }
    Selection { terms, index_count: indices.len(), elements, step: element }
}

impl Writer<'_> {
    pub fn access(&mut self, op: Op, (to, ty): (usize, Type), from: &[usize], types: &[Type]) {
        let location = op.location().expect("the caller matched an access");
        let (indices, values) = from.split_at(op.index_count(from.len()));
        let moved = if op.has_effect() && !values.is_empty() { types[types.len() - 1] } else { ty };
        let (memory, bytes, selection) = match location {
            Location::Variable(id) if self.module.variables[id.0].space == Space::Private => {
                return self.private_access(id, indices, values.first().copied(), to, width(moved));
            }
            Location::Variable(id) => {
                let variable = &self.module.variables[id.0];
                let bytes = scalar_bytes(variable.element.scalar());
                (
                    self.memory(id),
                    bytes,
                    select(variable, indices, bytes, element_bytes(variable.element)),
                )
            }
            Location::Buffer(buffer, access, _) => {
                let stride = self.module.buffers[buffer].element_bytes;
                let terms = format!(" {} {stride} {} 1", indices[0], indices[1]);
                let bytes = (access.bytes() / access.ty().lanes()) as usize;
                (buffer, bytes, Selection { terms, index_count: 2, elements: 1, step: 0 })
            }
        };
        let (Selection { terms, elements, step, .. }, count) = (selection, width(moved));
        let value = |index: usize| values.get(index).copied().unwrap_or(0);
        let line = match op {
            Op::Load(_) => format!("load {memory} {bytes} {count} {to}"),
            Op::Store(_) => {
                format!("store {memory} {bytes} {count} {} {elements} {step}", value(0))
            }
            Op::Atomic(op, _) => {
                let (name, ty) = (op.intrinsic(), type_name(moved.scalar()));
                format!("atomic {name}.{ty} {memory} {to} {} {}", value(0), value(1))
            }
            Op::MatrixLoad { by_rows, .. } => {
                let (size, by_rows) = (count.isqrt(), u8::from(by_rows));
                format!("load_tile {memory} {bytes} {size} {to} {} {by_rows}", value(0))
            }
            _ => {
                format!("store_tile {memory} {bytes} {} {} {} 1", count.isqrt(), value(1), value(0))
            }
        };
        write_line!(self.code, "{line}{terms}");
    }

    fn private_access(
        &mut self,
        id: VariableId,
        indices: &[usize],
        stored: Option<usize>,
        to: usize,
        count: usize,
    ) {
        let variable = &self.module.variables[id.0];
        let (first, size) = self.slots.variable(id, variable);
        let Selection { terms, index_count, elements, .. } =
            select(variable, indices, 1, width(variable.element));
        match (stored, index_count == 0 && elements == 1) {
            (None, true) => write_line!(self.code, "copy {to} {first} {count}"),
            (Some(from), true) => write_line!(self.code, "copy {first} {from} {count}"),
            (None, false) => write_line!(self.code, "get {first} {size} {count} {to}{terms}"),
            (Some(from), false) => {
                write_line!(self.code, "set {first} {size} {count} {from} {elements}{terms}");
            }
        }
    }

    /// The number of a shared array or a table, which is declared at its first use.
    fn memory(&mut self, id: VariableId) -> usize {
        if let Some(&number) = self.memories.get(&id) {
            return number;
        }
        let variable @ Variable { spelling, element, dimensions, .. } =
            &self.module.variables[id.0];
        let line = if let Space::Constant(scalars) = &variable.space {
            let padding = if width(*element) == 3 { " 0" } else { "" };
            let bits = |lanes: &[Constant]| {
                String::from_iter(lanes.iter().map(|lane| format!(" {}", lane.bits))) + padding
            };
            let scalars = String::from_iter(scalars.chunks(width(*element)).map(bits));
            format!("table {}{scalars}", scalar_bytes(element.scalar()))
        } else {
            let root = if spelling.root.is_empty() { "shared()" } else { &spelling.root };
            let name = self.text(&format!("{root}{}", spelling.steps.concat()));
            let stride = element_bytes(*element);
            let bytes = dimensions
                .iter()
                .fold(stride, |bytes, &length| bytes.saturating_mul(length as usize));
            let dimensions =
                String::from_iter(dimensions.iter().map(|length| format!(" {length}")));
            format!(
                "shared {name} {} {bytes} {stride}{dimensions}",
                u8::from(variable.is_in_variant)
            )
        };
        write_line!(self.declarations, "{line}");
        let number = self.module.buffers.len() + self.memories.len();
        self.memories.insert(id, number);
        number
    }
}
