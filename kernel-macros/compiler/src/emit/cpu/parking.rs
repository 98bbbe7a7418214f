//! The values and the variables that outlive a region, and the arrays that hold them between.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::shape::{Form, MOST_LANES, Shape};
use super::term::Term;
use super::writer::Writer;
use crate::ir::*;

/// The lanes of the narrowest level.
const FEWEST_LANES: u32 = 4;

pub fn has_barrier(statement: &Statement) -> bool {
    statement.any(&|inner| matches!(inner, Statement::Do(Instruction { op: Op::Barrier, .. })))
}

/// The regions, and between them each statement that has a barrier.
pub fn parts(block: &[Statement]) -> impl Iterator<Item = &[Statement]> {
    block.chunk_by(|a, b| !has_barrier(a) && !has_barrier(b))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Name {
    Value(usize),
    Variable(usize),
}

fn each_name(statement: &Statement, mention: &mut impl FnMut(Name)) {
    statement.each_operand(|operand| {
        if let Operand::Value(value) = operand {
            mention(Name::Value(value.0));
        }
    });
    match statement {
        Statement::Do(Instruction { result, op, .. }) => {
            result.iter().for_each(|value| mention(Name::Value(value.0)));
            op.variable().iter().for_each(|id| mention(Name::Variable(id.0)));
        }
        Statement::Declare(id) => mention(Name::Variable(id.0)),
        _ => {}
    }
}

fn each_name_within(statements: &[Statement], mention: &mut impl FnMut(Name)) {
    for statement in statements {
        each_name(statement, mention);
        statement.blocks().for_each(|inner| each_name_within(inner, mention));
    }
}

#[derive(Default)]
pub struct Parking {
    /// Those that more than one region mentions.
    crossing: HashSet<Name>,
    /// Those of them that the regions so far have defined.
    parked: HashSet<Name>,
    /// Whether a region may follow one that has a `return`.
    pub tracks_returns: bool,
    /// The statements that make the arrays.
    pub room: String,
}

impl Parking {
    pub fn new(module: &Module) -> Self {
        fn search(block: &Block, part: &mut usize, visit: &mut impl FnMut(Name, usize)) {
            for statements in parts(block) {
                *part += 1;
                let own = *part;
                if has_barrier(&statements[0]) {
                    each_name(&statements[0], &mut |name| visit(name, own));
                    statements[0].blocks().for_each(|inner| search(inner, part, visit));
                } else {
                    each_name_within(statements, &mut |name| visit(name, own));
                }
            }
        }

        let (mut homes, mut parking) = (HashMap::new(), Self::default());
        if !module.body.iter().any(has_barrier) {
            return parking;
        }
        search(&module.body, &mut 0, &mut |name, part| {
            if *homes.entry(name).or_insert(part) != part {
                parking.crossing.insert(name);
            }
        });
        parking
    }

    pub fn has_variable(&self, variable: VariableId) -> bool {
        self.crossing.contains(&Name::Variable(variable.0))
    }
}

impl Writer<'_> {
    /// Brings what a region mentions into its scope. Gives the variables' words to park at its end.
    pub fn unpark_all(&mut self, statements: &[Statement]) -> Vec<Term> {
        let (mut mentioned, mut written) = (BTreeSet::new(), BTreeSet::new());
        if !self.parking.crossing.is_empty() {
            let crossing = &self.parking.crossing;
            each_name_within(statements, &mut |name| {
                mentioned.extend(crossing.get(&name).copied())
            });
            each_statement(statements, &mut |statement| match statement {
                Statement::Declare(id)
                | Statement::Do(Instruction { op: Op::Store(Location::Variable(id)), .. }) => {
                    written.insert(Name::Variable(id.0));
                }
                _ => {}
            });
        }
        mentioned.iter().for_each(|&name| self.unpark(name));
        mentioned.intersection(&written).flat_map(|&name| self.parked_words(name)).collect()
    }

    /// For a value that has just been defined.
    pub fn park(&mut self, value: ValueId) {
        if self.parking.crossing.contains(&Name::Value(value.0)) {
            let shape = self.shapes.of(Operand::Value(value));
            for (index, word) in self.terms(Operand::Value(value)).iter().enumerate() {
                let array = format!("k{}_{index}", value.0);
                self.reserve(&array, shape);
                self.text.line(format!("{array}.put(subgroup, {});", word.as_shape(shape)));
            }
            self.parking.parked.insert(Name::Value(value.0));
        }
    }

    /// Brings a name into the scope of a region.
    pub fn unpark(&mut self, name: Name) {
        match name {
            // This region defines it, or it counts the passes of a workgroup's loop.
            Name::Value(_) if !self.parking.parked.contains(&name) => {}
            Name::Value(value) => {
                for (index, word) in self.name_value(ValueId(value)).iter().enumerate() {
                    self.declare(word, &parked(&format!("k{value}_{index}"), word.shape));
                }
            }
            Name::Variable(id) if self.arrays.contains(&VariableId(id)) => {
                let (words, shape) =
                    (self.array_words(VariableId(id)), self.shapes.of_variable(VariableId(id)));
                if self.parking.parked.insert(name) {
                    let zero = Term::constant(0).as_shape(shape);
                    self.parking.room += &format!(
                        "let mut ka{id} = per_subgroup(subgroups, {words}, {zero});
                        let ka{id} = ka{id}.as_chunks_mut::<{words}>().0;\n"
                    );
                }
                self.text.line(format!("let a{id} = &mut ka{id}[subgroup as usize];"));
            }
            Name::Variable(_) => {
                let is_new = self.parking.parked.insert(name);
                for word in self.parked_words(name) {
                    let array = format!("k{}", word.text);
                    if is_new {
                        self.reserve(&array, word.shape);
                    }
                    self.declare(&word, &parked(&array, word.shape));
                }
            }
        }
    }

    /// The Rust variables of a private variable that is no array.
    fn parked_words(&self, name: Name) -> Vec<Term> {
        match name {
            Name::Variable(id)
                if self.module.variables[id].space == Space::Private
                    && !self.arrays.contains(&VariableId(id)) =>
            {
                self.variable_words(VariableId(id), &[])
            }
            _ => Vec::new(),
        }
    }

    pub fn reserve(&mut self, array: &str, shape: Shape) {
        let size = self.module.invocations();
        let (words, around) = match shape {
            Shape::Varying => (size.next_multiple_of(MOST_LANES), "Parked"),
            _ if self.shapes.form == Form::Loop => (size, ""),
            _ => (size.div_ceil(FEWEST_LANES), ""),
        };
        self.array_bytes += 4 * words as usize;
        self.parking.room += &format!("let mut {array} = {around}([0u32; {words}]);\n");
    }
}

/// This subgroup's part of an array.
pub fn parked(array: &str, shape: Shape) -> Term {
    match shape {
        Shape::Varying => Term::new(format!("{array}.get::<S>(simd, subgroup)"), shape),
        _ => Term::new(format!("{array}.at(subgroup)"), shape),
    }
}
