//! Barriers. They cut a kernel into *regions*, each of which is a loop over the subgroups.
//!
//! All invocations take the same way to a barrier, so the branches and loops around one are the
//! workgroup's, and stand outside those loops. What outlives its region is *parked* in arrays.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::scopes::Exits;
use super::shape::{Form, MOST_LANES, Shape, UNIFORM};
use super::term::Term;
use super::writer::Writer;
use crate::ir::*;

/// The lanes of the narrowest level.
const FEWEST_LANES: u32 = 4;

/// The lanes that have not returned.
const ALIVE: &str = "alive";

pub fn has_barrier(statement: &Statement) -> bool {
    statement.any(&|inner| matches!(inner, Statement::Do(Instruction { op: Op::Barrier, .. })))
}

fn returns(statements: &[Statement]) -> bool {
    statements.iter().any(|any| any.any(&|inner| matches!(inner, Statement::Return)))
}

/// The regions, and between them each statement that has a barrier.
fn parts(block: &[Statement]) -> impl Iterator<Item = &[Statement]> {
    block.chunk_by(|a, b| !has_barrier(a) && !has_barrier(b))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Name {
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
    /// Whether a region follows one that has a `return`.
    tracks_returns: bool,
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
        let Some(last) = module.body.iter().rposition(has_barrier) else { return parking };
        search(&module.body, &mut 0, &mut |name, part| {
            if *homes.entry(name).or_insert(part) != part {
                parking.crossing.insert(name);
            }
        });
        Self { tracks_returns: returns(&module.body[..=last]), ..parking }
    }

    pub fn has_variable(&self, variable: VariableId) -> bool {
        self.crossing.contains(&Name::Variable(variable.0))
    }
}

impl Writer<'_> {
    /// What one workgroup does.
    pub fn workgroup(&mut self) {
        let module = self.module;
        if self.parking.tracks_returns {
            self.reserve(ALIVE, Shape::Varying);
            self.open_subgroups();
            self.text.line(format!("{ALIVE}.put(subgroup, {});", self.present()));
            self.text.close();
        }
        self.regions(&module.body);
    }

    fn regions(&mut self, block: &Block) {
        for statements in parts(block) {
            match &statements[0] {
                first if !has_barrier(first) => self.region(statements),
                Statement::If { condition, then, otherwise, .. } => {
                    let condition = self.of_workgroup(*condition).swap_remove(0);
                    self.text.open(format!("if {} != 0", condition.text));
                    self.regions(then);
                    self.text.close();
                    self.text.open("else");
                    self.regions(otherwise);
                    self.text.close();
                }
                Statement::Loop { counter, body, .. } => self.workgroup_loop(*counter, body),
                Statement::Block { body, .. } => self.regions(body),
                _ => {}
            }
        }
    }

    fn workgroup_loop(&mut self, counter: Option<Counter>, body: &Block) {
        let labels = [self.fresh("l"), self.fresh("l")];
        let count = counter.map(|Counter { value, start, end, .. }| {
            let start = self.of_workgroup(start);
            let names = Vec::from_iter(start.iter().map(|word| self.copy(word)));
            self.set_terms(value, names);
            (value, self.of_workgroup(end))
        });
        self.text.open(format!("'{}: loop", labels[0]));
        if let Some((value, end)) = count {
            let goes_on = self.is_below(value, end, UNIFORM);
            self.text.line(format!("if {} == 0 {{ break '{}; }}", goes_on.text, labels[0]));
        }
        self.text.open(format!("'{}:", labels[1]));
        self.scopes.loops.push(Exits::Workgroup(labels));
        self.regions(body);
        self.text.close();
        self.close_loop(counter);
    }

    /// The words of an operand that is the same in all invocations.
    fn of_workgroup(&mut self, operand: Operand) -> Vec<Term> {
        let count = super::term::word_count(self.module.type_of(operand));
        let names = Vec::from_iter((0..count).map(|_| Term::new(self.fresh("v"), UNIFORM)));
        names.iter().for_each(|name| self.text.declare(&name.text, "u32"));
        self.text.open("");
        self.text.line("let subgroup = 0u32;");
        self.define_ids();
        if let Operand::Value(value) = operand {
            self.unpark(Name::Value(value.0));
        }
        for (name, word) in names.iter().zip(self.terms(operand)) {
            let first = if word.shape == Shape::Varying { ".first()" } else { "" };
            self.text.line(format!("{} = {}{first};", name.text, word.text));
        }
        self.text.close();
        names
    }

    fn region(&mut self, statements: &[Statement]) {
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
        let exits = self.scopes.loops.last().cloned();
        if exits.is_some() {
            self.text.line("let mut exit = 0;");
        }
        self.open_subgroups();
        self.ramps.names.clear();
        mentioned.iter().for_each(|&name| self.unpark(name));
        let mask = Term::new(self.fresh("m"), Shape::Varying);
        if self.parking.tracks_returns {
            self.declare(&mask, &parked(ALIVE, Shape::Varying));
            self.text.line(format!("if !{}.any() {{ continue; }}", mask.text));
        } else {
            self.declare(&mask, &Term::new(self.present(), Shape::Varying));
        }
        self.scope(&mask.text, statements);
        for &name in mentioned.intersection(&written) {
            for word in self.parked_words(name) {
                self.text.line(format!("k{0}.put(subgroup, {0});", word.text));
            }
        }
        self.text.close();

        if self.parking.tracks_returns && returns(statements) {
            let alive = parked(ALIVE, Shape::Varying).text;
            self.text.line(format!(
                "if !(0..subgroups).any(|subgroup| {alive}.any()) {{ continue 'groups; }}"
            ));
        }
        if let Some(Exits::Workgroup([whole, pass])) = exits {
            self.text.line(format!(
                "if exit == 1 {{ break '{whole}; }} else if exit == 2 {{ break '{pass}; }}"
            ));
        }
    }

    /// For a `return`, before the lanes leave.
    pub fn retire(&mut self) {
        if self.parking.tracks_returns {
            let rest = parked(ALIVE, Shape::Varying).call(
                "and_not",
                &[&self.scopes.mask()],
                Shape::Varying,
            );
            self.text.line(format!("{ALIVE}.put(subgroup, {});", rest.text));
        }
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
    fn unpark(&mut self, name: Name) {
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

    fn reserve(&mut self, array: &str, shape: Shape) {
        let size = self.module.invocations();
        let (words, around) = match shape {
            Shape::Varying => (size.next_multiple_of(MOST_LANES), "Parked"),
            _ => (size.div_ceil(FEWEST_LANES), ""),
        };
        self.array_bytes += 4 * words as usize;
        self.parking.room += &format!("let mut {array} = {around}([0u32; {words}]);\n");
    }

    fn open_subgroups(&mut self) {
        self.text.open("for subgroup in 0..subgroups");
        self.define_ids();
    }

    fn present(&self) -> String {
        match self.shapes.form {
            Form::Lanes => format!("S::present(simd, first, {})", self.module.invocations()),
            Form::Loop => "S::splat(simd, u32::MAX)".into(),
        }
    }
}

/// This subgroup's part of an array.
fn parked(array: &str, shape: Shape) -> Term {
    match shape {
        Shape::Varying => Term::new(format!("{array}.get::<S>(simd, subgroup)"), shape),
        _ => Term::new(format!("{array}.at(subgroup)"), shape),
    }
}
