//! The state of the output: its text, and the names of values.

use std::collections::{HashMap, HashSet};

use super::parking::Parking;
use super::scopes::Scopes;
use super::shape::{Form, Shape, Shapes, UNIFORM};
use super::structs::{Held, Loaded};
use super::survey::{Ramps, private_arrays};
use super::term::{Term, word_count, words_of};
use super::text::Text;
use crate::ir::*;

pub struct Writer<'m> {
    pub module: &'m Module,
    pub shapes: Shapes<'m>,
    /// Those whose local or global id is read.
    axes: Vec<usize>,
    pub parking: Parking,
    pub scopes: Scopes,
    pub ramps: Ramps,
    /// The helpers that are called, each with its arguments' shapes.
    pub specializations: Vec<(usize, Vec<Shape>)>,
    /// The private variables that are Rust arrays. Any other is one Rust variable for each word.
    pub arrays: HashSet<VariableId>,
    /// The stack that private and shared arrays take.
    pub array_bytes: usize,
    /// How many scopes were open where each variable was declared.
    pub declared_depths: Vec<usize>,
    /// How many loops were.
    pub declared_loops: Vec<usize>,
    /// What variables got since the last branch or loop. To read that and not the variable
    /// keeps the blending of inactive lanes out of a chain of updates.
    pub stored: HashMap<String, Term>,
    /// Whether the innermost loop is a register tile whose multiply-adds are pinned.
    pub pins: bool,
    pub loaded: Loaded,
    pub held: Vec<Held>,
    /// How often each value is an operand.
    pub uses: Vec<usize>,
    values: Vec<Vec<Term>>,
    pub text: Text,
    names: usize,
}

impl<'m> Writer<'m> {
    pub fn new(module: &'m Module, form: Form) -> Self {
        let has_ids = |axis| {
            module.reads(|input| input == Input::LocalId(axis) || input == Input::GlobalId(axis))
        };
        Self {
            module,
            shapes: Shapes::new(module, form),
            axes: (0..3).filter(|&axis| has_ids(axis)).collect(),
            parking: Parking::new(module),
            scopes: Scopes::default(),
            ramps: Ramps::new(module),
            specializations: Vec::new(),
            arrays: private_arrays(module),
            array_bytes: 0,
            declared_depths: vec![0; module.variables.len()],
            declared_loops: vec![0; module.variables.len()],
            stored: HashMap::new(),
            pins: false,
            loaded: Loaded::new(),
            held: Vec::new(),
            values: vec![Vec::new(); module.values.len()],
            uses: module.use_counts(),
            text: Text::default(),
            names: 0,
        }
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// For the start and the end of a block, whose names do not outlive it.
    pub fn forget(&mut self) {
        self.stored.clear();
        self.loaded.clear();
        self.held.clear();
    }

    pub fn function_name(&self, specialization: usize) -> String {
        format!("{}{specialization}", if self.shapes.form == Form::Lanes { "f" } else { "g" })
    }

    /// The words of an operand. They may be less varying than its shape.
    pub fn terms(&self, operand: Operand) -> Vec<Term> {
        match operand {
            Operand::Constant(constant) => {
                words_of(constant).into_iter().map(Term::constant).collect()
            }
            Operand::Value(value) => self.values[value.0].clone(),
            Operand::Input(input) => vec![Term::new(input_name(input), self.shapes.of(operand))],
        }
    }

    pub fn term(&self, operand: Operand) -> Term {
        self.terms(operand).swap_remove(0)
    }

    /// Gives a value's words their names, without declaring them.
    pub fn name_value(&mut self, value: ValueId) -> Vec<Term> {
        let shape = self.shapes.of(Operand::Value(value));
        let words = 0..word_count(self.module.values[value.0].ty);
        self.values[value.0] = words.map(|_| Term::new(self.fresh("v"), shape)).collect();
        self.values[value.0].clone()
    }

    pub fn set_terms(&mut self, value: ValueId, terms: Vec<Term>) {
        self.values[value.0] = terms;
    }

    /// Declares a Rust variable.
    pub fn declare(&mut self, name: &Term, initial: &Term) {
        self.text.declare(&name.text, name.shape.rust_type());
        self.text.line(format!("{} = {};", name.text, initial.as_shape(name.shape)));
    }

    /// Evaluates a term here, unless it is a name or a literal.
    pub fn settle(&mut self, term: Term) -> Term {
        if term.text.chars().all(|c| c.is_alphanumeric() || c == '_') {
            term
        } else {
            self.copy(&term)
        }
    }

    /// Evaluates a term here, also if it names a variable.
    pub fn copy(&mut self, term: &Term) -> Term {
        let name = Term::new(self.fresh("v"), term.shape);
        self.declare(&name, term);
        name
    }

    /// Evaluates an expression that gives an array of words.
    pub fn unpack(&mut self, array: &str, count: u32, shape: Shape) -> Vec<Term> {
        let terms = Vec::from_iter((0..count).map(|_| Term::new(self.fresh("v"), shape)));
        terms.iter().for_each(|term| self.text.declare(&term.text, shape.rust_type()));
        self.text.line(format!("[{}] = {array};", super::term::list(&terms, shape)));
        terms
    }

    pub fn define(&mut self, value: ValueId, terms: Vec<Term>) {
        self.values[value.0] = terms.into_iter().map(|term| self.settle(term)).collect();
        self.park(value);
    }

    /// Declares the local index `first` of the subgroup's lane 0, and the ids that follow from it.
    pub fn define_ids(&mut self) {
        self.text.line("let first = subgroup * lane_count::<S>();");
        self.axes.clone().into_iter().for_each(|axis| self.define_ids_along(axis));
    }

    fn define_ids_along(&mut self, axis: usize) {
        let size = self.module.workgroup_size;
        let (length, below) = (size[axis], size[..axis].iter().product::<u32>());
        let shape = self.shapes.of(Operand::Input(Input::LocalId(axis)));
        let [index, below_term, length_term] =
            [Term::new("first", Shape::Linear(1)), Term::constant(below), Term::constant(length)]
                .map(|term| term.as_shape(shape));
        let local = Term::new(input_name(Input::LocalId(axis)), shape);
        self.text.line(format!(
            "let [{}] = u32s::rem([u32s::div([{index}, {below_term}])[0], {length_term}]);",
            local.text
        ));
        let global =
            Term::new(input_name(Input::GroupId(axis)), UNIFORM).times(length).plus(&local);
        self.text.line(format!("let {} = {};", input_name(Input::GlobalId(axis)), global.text));
    }
}

fn input_name(input: Input) -> String {
    match input {
        Input::GlobalId(axis) => format!("global{axis}"),
        Input::LocalId(axis) => format!("local{axis}"),
        Input::GroupId(axis) => format!("group{axis}"),
        Input::GroupCount(axis) => format!("count{axis}"),
        Input::LocalIndex => "first".into(),
        Input::SubgroupLane => "0u32".into(),
        Input::SubgroupSize => "lane_count::<S>()".into(),
        Input::SubgroupId => "subgroup".into(),
        Input::SubgroupCount => "subgroups".into(),
        Input::Length(buffer) => format!("b{buffer}.length()"),
        Input::Parameter(index) => format!("p{index}"),
        Input::InBounds => "0u32".into(),
    }
}
