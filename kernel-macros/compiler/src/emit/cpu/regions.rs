//! Barriers. They cut a kernel into *regions*, each of which is a loop over the subgroups.
//!
//! All invocations take the same way to a barrier, so the branches and loops around one are the
//! workgroup's, and stand outside those loops. What outlives its region is *parked* in arrays.
//!
//! After the last barrier of the kernel, or of a loop that never repeats, some may leave before
//! others. Those two get a parked mask of the lanes that are still in them.

use super::parking::{Name, has_barrier, parked, parts};
use super::scopes::Exits;
use super::shape::{Shape, UNIFORM};
use super::term::{Term, word_count};
use super::writer::Writer;
use crate::ir::*;

fn returns(statements: &[Statement]) -> bool {
    statements.iter().any(|any| any.any(&|inner| matches!(inner, Statement::Return)))
}

impl Writer<'_> {
    /// What one workgroup does.
    pub fn workgroup(&mut self) {
        let body = &self.module.body;
        match body.iter().rposition(has_barrier) {
            Some(last) if returns(&body[..=last]) => self.masked(body),
            _ => self.regions(body),
        }
    }

    /// A block that some lanes may leave before others.
    fn masked(&mut self, block: &Block) {
        let mask = self.fresh("km");
        self.reserve(&mask, Shape::Varying);
        self.open_subgroups();
        self.text.line(format!("{mask}.put(subgroup, {});", self.present().text));
        self.text.close();
        self.text.open(format!("'{mask}:"));
        self.parking.masks.push(mask);
        self.regions(block);
        self.parking.masks.pop();
        self.text.close();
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
                Statement::Loop { label, counter, body, .. } => {
                    self.workgroup_loop(*label, *counter, body)
                }
                Statement::Block { body, .. } => self.regions(body),
                _ => {}
            }
            let may_have_left =
                returns(statements) || matches!(self.scopes.loops.last(), Some(Exits::Masked));
            if let Some(mask) = self.parking.masks.last().filter(|_| may_have_left) {
                let lanes = parked(mask, Shape::Varying).text;
                self.text.line(format!(
                    "if !(0..subgroups).any(|subgroup| {lanes}.any()) {{ break '{mask}; }}"
                ));
            }
        }
    }

    fn workgroup_loop(&mut self, label: Label, counter: Option<Counter>, body: &Block) {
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
        if repeats(body, label) {
            self.text.open(format!("'{}:", labels[1]));
            self.scopes.loops.push(Exits::Workgroup(labels));
            self.regions(body);
            self.text.close();
        } else {
            let blends = usize::from(self.shapes.is_divergent(label));
            self.scopes.loops.push(Exits::Masked);
            self.scopes.parked += blends;
            self.masked(body);
            self.scopes.parked -= blends;
            self.text.line(format!("break '{};", labels[0]));
        }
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
        if !self.parking.masks.is_empty() {
            self.text.line(format!("if !{}.any() {{ continue; }}", mask.text));
        }
        self.scope(&mask.text, statements);
        for word in written {
            self.text.line(format!("k{0}.put(subgroup, {0});", word.text));
        }
        self.text.close();

        if let Some(Exits::Workgroup([whole, pass])) = exits {
            self.text.line(format!(
                "if exit == 1 {{ break '{whole}; }} else if exit == 2 {{ break '{pass}; }}"
            ));
        }
    }

    /// Takes the active lanes out of so many of the innermost parked masks.
    pub fn retire(&mut self, masks: usize) {
        for mask in self.parking.masks.iter().rev().take(masks) {
            let rest = parked(mask, Shape::Varying).call(
                "and_not",
                &[&self.scopes.mask()],
                Shape::Varying,
            );
            self.text.line(format!("{mask}.put(subgroup, {});", rest.text));
        }
    }

    fn open_subgroups(&mut self) {
        self.text.open("for subgroup in 0..subgroups");
        self.define_ids();
    }

    /// The lanes that enter a region.
    fn present(&self) -> Term {
        match self.parking.masks.last() {
            Some(mask) => parked(mask, Shape::Varying),
            None => Term::new(
                format!("S::present(simd, first, {})", self.module.invocations()),
                Shape::Varying,
            ),
        }
    }
}
