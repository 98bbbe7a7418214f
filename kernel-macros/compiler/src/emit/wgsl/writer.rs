//! The state of writing one function.
//!
//! A value that is used once waits, and is written inside the expression that uses it. Whatever
//! still waits when memory may change, or when a block opens, gets a `let` first.

use std::collections::{BTreeMap, HashMap};

use super::expression::Expression;
use super::globals::Globals;
use super::names::Namer;
use super::spelling;
use crate::ir::*;

pub struct Writer<'g, 'm> {
    pub globals: &'g Globals<'m>,
    pub module: &'m Module,
    pub namer: Namer,
    pub lines: Vec<(String, Site)>,
    pub indent: usize,
    pub site: Site,
    pub names: HashMap<ValueId, String>,
    pub variables: HashMap<VariableId, String>,
    pub waiting: BTreeMap<ValueId, Expression>,
    /// Declared variables whose `var` waits for a first value.
    pub undeclared: std::collections::BTreeSet<VariableId>,
    /// How many barriers have been written.
    pub barriers: usize,
}

impl<'g, 'm> Writer<'g, 'm> {
    pub fn new(globals: &'g Globals<'m>) -> Self {
        Self {
            globals,
            module: globals.module,
            namer: globals.namer.clone(),
            lines: Vec::new(),
            indent: 1,
            site: Site::default(),
            names: HashMap::new(),
            variables: HashMap::new(),
            waiting: BTreeMap::new(),
            undeclared: Default::default(),
            barriers: 0,
        }
    }

    pub fn function(mut self, name: &str, function: &Function) -> Vec<(String, Site)> {
        let parameter = |&value: &ValueId| {
            format!("{}: {}", self.name_value(value), spelling::ty(self.module.values[value.0].ty))
        };
        let parameters = function.parameters.iter().map(parameter).collect::<Vec<_>>().join(", ");
        let result = spelling::ty(self.module.type_of(function.result));
        self.lines.push((format!("fn {name}({parameters}) -> {result} {{"), self.site));
        self.statements(&function.body);
        let result = self.operand(function.result);
        self.line(format!("return {};", result.text));
        self.finish()
    }

    pub fn entry_point(mut self, header: Vec<String>, body: &Block) -> Vec<(String, Site)> {
        self.lines.extend(header.into_iter().map(|line| (line, Site::default())));
        self.statements(body);
        self.finish()
    }

    fn finish(mut self) -> Vec<(String, Site)> {
        self.lines.push(("}".into(), self.site));
        self.lines
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(("    ".repeat(self.indent) + text.as_ref(), self.site));
    }

    pub fn name_value(&mut self, value: ValueId) -> String {
        let name = self.namer.name(self.module.values[value.0].name.as_deref().unwrap_or("t"));
        self.names.insert(value, name.clone());
        name
    }

    pub fn define(&mut self, value: ValueId, expression: &Expression) {
        let name = self.name_value(value);
        // naga would work out what is done with a constant `let`, and refuse an overflow.
        let keyword = if expression.is_constant { "var" } else { "let" };
        self.line(format!("{keyword} {name} = {};", expression.text));
    }

    /// Hides a constant from the shader compiler's checks. naga would see through a `let`.
    pub fn fixed(&mut self, expression: &Expression) -> Expression {
        let name = self.namer.name("t");
        self.line(format!("var {name} = {};", expression.text));
        Expression::primary(name)
    }

    pub fn flush_values(&mut self) {
        for (value, expression) in std::mem::take(&mut self.waiting) {
            self.define(value, &expression);
        }
    }

    pub fn flush(&mut self) {
        self.flush_values();
        while let Some(&id) = self.undeclared.first() {
            self.variable(id);
        }
    }

    /// The variable's name, once it has been declared.
    pub fn variable(&mut self, id: VariableId) -> String {
        let name = self
            .variables
            .get(&id)
            .or_else(|| self.globals.variables.get(&id))
            .cloned()
            .unwrap_or_default();
        if self.undeclared.remove(&id) {
            self.line(format!(
                "var {name}: {};",
                spelling::variable_type(&self.module.variables[id.0], 0)
            ));
        }
        name
    }
}
