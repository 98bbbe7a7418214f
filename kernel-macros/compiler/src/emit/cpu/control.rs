//! Branches, loops and exits.
//!
//! Where all lanes go one way they are Rust's own. Elsewhere they open a *scope*: a labelled block
//! with a mask of the lanes that are in it. No statement runs unless some lane is.

use super::register_tile::needs_pins;
use super::scopes::Exits;
use super::shape::{Shape, UNIFORM};
use super::term::{Term, words_of};
use super::writer::Writer;
use crate::ir::*;

impl Writer<'_> {
    pub fn function_body(&mut self, body: &Block) {
        self.scopes.open.push("active".into());
        self.statements(body);
        self.scopes.open.pop();
    }

    fn statements(&mut self, block: &[Statement]) {
        self.forget();
        self.run(block);
        self.forget();
    }

    pub fn statement(&mut self, statement: &Statement) {
        let outer = self.scopes.left.take();
        match statement {
            Statement::Do(instruction) => self.instruction(instruction),
            Statement::Declare(variable) => self.declare_variable(*variable),
            Statement::If { condition, then, otherwise, .. } => {
                if self.shapes.of(*condition) == UNIFORM {
                    self.uniform_branch(*condition, then, otherwise);
                } else {
                    self.divergent_branch(*condition, then, otherwise);
                    self.leave_if_empty();
                }
            }
            Statement::Loop { label, counter, body, .. } => {
                if self.shapes.is_divergent(*label) {
                    self.divergent_loop(*label, *counter, body);
                    self.leave_if_empty();
                } else {
                    let outer = std::mem::replace(&mut self.pins, needs_pins(body));
                    self.uniform_loop(*counter, body);
                    self.pins = outer;
                    self.release_register_tile(body);
                }
            }
            Statement::Block { body, .. } => self.statements(body),
            Statement::Break(_) | Statement::Continue(_) => {
                let is_continue = usize::from(matches!(statement, Statement::Continue(_)));
                match self.scopes.loops.last().cloned() {
                    Some(Exits::Labels(labels)) => {
                        self.text.line(format!("break '{};", labels[is_continue]))
                    }
                    Some(Exits::Scope(scope)) => self.leave(scope + is_continue),
                    Some(Exits::Workgroup(_)) => {
                        self.text.line(format!("exit = {};", 1 + is_continue));
                        self.leave(0);
                    }
                    None => {}
                }
            }
            Statement::Return => {
                self.retire();
                self.leave(0);
            }
        }
        self.scopes.left = outer.into_iter().chain(self.scopes.left).min();
    }

    fn uniform_branch(&mut self, condition: Operand, then: &Block, otherwise: &Block) {
        self.text.open(format!("if {} != 0", self.term(condition).text));
        self.statements(then);
        if !otherwise.is_empty() {
            self.text.close();
            self.text.open("else");
            self.statements(otherwise);
        }
        self.text.close();
    }

    fn divergent_branch(&mut self, condition: Operand, then: &Block, otherwise: &Block) {
        let mut arms = Vec::new();
        for (block, method) in [(then, "and"), (otherwise, "and_not")] {
            if !block.is_empty() {
                let lanes =
                    self.scopes.mask().call(method, &[&self.term(condition)], Shape::Varying);
                arms.push((self.new_mask(&lanes.call("opaque", &[], Shape::Varying)), block));
            }
        }
        for (mask, block) in arms {
            self.text.open(format!("if {mask}.any()"));
            self.scope(&mask, block);
            self.text.close();
        }
    }

    fn uniform_loop(&mut self, counter: Option<Counter>, body: &Block) {
        let [whole, pass] = [self.fresh("l"), self.fresh("l")];
        self.start_count(counter);
        self.text.open(format!("'{whole}: loop"));
        if let Some(Counter { value, end, .. }) = counter {
            let goes_on = self.is_below(value, self.terms(end), UNIFORM);
            self.text.line(format!("if {} == 0 {{ break '{whole}; }}", goes_on.text));
        }
        self.text.open(format!("'{pass}:"));
        self.scopes.loops.push(Exits::Labels([whole, pass]));
        self.statements(body);
        self.text.close();
        self.close_loop(counter);
    }

    fn divergent_loop(&mut self, label: Label, counter: Option<Counter>, body: &Block) {
        self.start_count(counter);
        let whole = self.new_mask(&self.scopes.mask());
        self.text.open(format!("'{whole}: loop"));
        self.scopes.loops.push(Exits::Scope(self.scopes.depth()));
        self.scopes.open.push(whole.clone());
        if let Some(Counter { value, end, .. }) = counter {
            let goes_on = self.is_below(value, self.terms(end), Shape::Varying);
            self.text.line(format!("{whole} = {whole}.and({}).opaque();", goes_on.lanes()));
        }
        self.text.line(format!("if !{whole}.any() {{ break '{whole}; }}"));
        let pass = self.new_mask(&self.scopes.mask());
        self.scope(&pass, body);
        // The masks hide this from LLVM, which would move each arm of a `match` out of the loop, and
        // so compute them all.
        if !repeats(body, label) {
            self.text.line(format!("break '{whole};"));
        }
        self.scopes.open.pop();
        self.close_loop(counter);
    }

    fn start_count(&mut self, counter: Option<Counter>) {
        let Some(Counter { value, start, .. }) = counter else { return };
        for (name, start) in self.name_value(value).iter().zip(self.terms(start)) {
            self.declare(name, &start);
        }
    }

    pub fn is_below(&mut self, counter: ValueId, end: Vec<Term>, shape: Shape) -> Term {
        let scalar = self.module.values[counter.0].ty.scalar();
        let operands = [self.terms(Operand::Value(counter)), end];
        self.named("lt", scalar, &operands, Scalar::Bool, shape).swap_remove(0)
    }

    pub fn close_loop(&mut self, counter: Option<Counter>) {
        if let Some(Counter { value, start, .. }) = counter {
            let (scalar, names) =
                (self.module.type_of(start).scalar(), self.terms(Operand::Value(value)));
            let one = words_of(Constant::from_integer(scalar, 1)).into_iter().map(Term::constant);
            let next =
                self.named("add", scalar, &[names.clone(), one.collect()], scalar, names[0].shape);
            for (name, next) in names.iter().zip(next) {
                self.text.line(format!("{} = {};", name.text, next.text));
            }
        }
        self.text.close();
        self.scopes.loops.pop();
    }

    fn new_mask(&mut self, lanes: &Term) -> String {
        let mask = Term::new(self.fresh("m"), Shape::Varying);
        self.declare(&mask, lanes);
        mask.text
    }

    pub fn scope(&mut self, mask: &str, block: &[Statement]) {
        self.text.open(format!("'{mask}:"));
        self.scopes.open.push(mask.into());
        self.statements(block);
        self.scopes.open.pop();
        self.text.close();
    }

    /// Takes the active lanes out of all scopes from `target` inwards.
    fn leave(&mut self, target: usize) {
        let (own, innermost) = (self.scopes.mask().text, self.scopes.depth() - 1);
        for scope in target..innermost {
            let mask = &self.scopes.open[scope];
            self.text.line(format!("{mask} = {mask}.and_not({own});"));
        }
        self.text.line(format!("break '{own};"));
        self.scopes.left = Some(target);
    }

    /// For after a statement with scopes of its own, from which lanes may have left this one.
    fn leave_if_empty(&mut self) {
        if self.scopes.left.is_some_and(|target| target < self.scopes.depth()) {
            let own = self.scopes.mask().text;
            self.text.line(format!("if !{own}.any() {{ break '{own}; }}"));
        }
    }
}
