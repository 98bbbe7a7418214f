//! Barriers. They cut a kernel into *regions*, each of which is a loop over the subgroups.
//!
//! All invocations take the same way to a barrier, so the branches and loops around one are the
//! workgroup's, and stand outside those loops. What outlives its region is *parked* in arrays.

use super::parking::{Name, has_barrier, parked, parts};
use super::scopes::Exits;
use super::shape::{Shape, UNIFORM};
use super::term::{Term, word_count};
use super::writer::Writer;
use crate::ir::*;

/// The parked mask of the lanes that have not returned.
const ALIVE: &str = "alive";

fn returns(statements: &[Statement]) -> bool {
    statements.iter().any(|any| any.any(&|inner| matches!(inner, Statement::Return)))
}

impl Writer<'_> {
    /// What one workgroup does.
    pub fn workgroup(&mut self) {
        let body = &self.module.body;
        let last = body.iter().rposition(has_barrier);
        if last.is_some_and(|last| returns(&body[..=last])) {
            self.reserve(ALIVE, Shape::Varying);
            self.open_subgroups();
            self.text.line(format!("{ALIVE}.put(subgroup, {});", self.present().text));
            self.text.close();
            self.parking.tracks_returns = true;
        }
        self.regions(body);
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
        let count = word_count(self.module.type_of(operand));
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
        let exits = self.scopes.loops.last().cloned();
        if let Some(Exits::Workgroup(_)) = exits {
            self.text.line("let mut exit = 0;");
        }
        self.open_subgroups();
        self.ramps.names.clear();
        let written = self.unpark_all(statements);
        let mask = Term::new(self.fresh("m"), Shape::Varying);
        self.declare(&mask, &self.present());
        if self.parking.tracks_returns {
            self.text.line(format!("if !{}.any() {{ continue; }}", mask.text));
        }
        self.scope(&mask.text, statements);
        for word in written {
            self.text.line(format!("k{0}.put(subgroup, {0});", word.text));
        }
        self.text.close();

        if self.parking.tracks_returns && returns(statements) {
            let lanes = self.present().text;
            self.text.line(format!(
                "if !(0..subgroups).any(|subgroup| {lanes}.any()) {{ continue 'groups; }}"
            ));
        }
        if let Some(Exits::Workgroup([whole, pass])) = exits {
            self.text.line(format!(
                "if exit == 1 {{ break '{whole}; }} else if exit == 2 {{ break '{pass}; }}"
            ));
        }
    }

    /// For a `return`, before the active lanes leave.
    pub fn retire(&mut self) {
        if self.parking.tracks_returns {
            let rest = self.present().call("and_not", &[&self.scopes.mask()], Shape::Varying);
            self.text.line(format!("{ALIVE}.put(subgroup, {});", rest.text));
        }
    }

    fn open_subgroups(&mut self) {
        self.text.open("for subgroup in 0..subgroups");
        self.define_ids();
    }

    /// The lanes that enter a region.
    fn present(&self) -> Term {
        if self.parking.tracks_returns {
            return parked(ALIVE, Shape::Varying);
        }
        Term::new(format!("S::present(simd, first, {})", self.module.invocations()), Shape::Varying)
    }
}
