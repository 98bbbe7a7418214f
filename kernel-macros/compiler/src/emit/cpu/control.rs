//! Branches, loops and exits.
//!
//! Where all lanes go one way they are Rust's own. Elsewhere they open a *scope*: a labelled block
//! with a mask of the lanes that are in it. No statement runs unless some lane is.

use super::barriers::{count_in, has_barrier};
use super::scopes::Exits;
use super::shape::{Shape, UNIFORM};
use super::term::{Term, words_of};
use super::writer::Writer;
use crate::ir::*;

impl Writer<'_> {
    pub fn kernel_body(&mut self, present: String) {
        let (body, present) = (&self.module.body, Term::new(present, Shape::Varying));
        let returns = body.iter().any(|any| any.any(&|inner| matches!(inner, Statement::Return)));
        let is_parked = returns && count_in(body) > 0;
        let mask = Term::new(self.fresh("m"), Shape::Varying);
        self.unless_resuming(is_parked, |writer| writer.declare(&mask, &present, is_parked));
        self.scope(&mask.text, body);
    }

    pub fn function_body(&mut self, body: &Block) {
        self.scopes.open.push("active".into());
        self.statements(body);
        self.scopes.open.pop();
    }

    fn statements(&mut self, block: &[Statement]) {
        self.stored.clear();
        let waits = count_in(block) > 0;
        for run in block.chunk_by(|a, b| !waits || !has_barrier(a) && !has_barrier(b)) {
            self.unless_resuming(waits && !has_barrier(&run[0]), |writer| writer.run(run));
        }
        self.stored.clear();
    }

    pub fn statement(&mut self, statement: &Statement) {
        let outer = self.scopes.left.take();
        match statement {
            Statement::Do(Instruction { op: Op::Barrier, .. }) => self.barrier(),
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
                    self.uniform_loop(*counter, body);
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
                    None => {}
                }
            }
            Statement::Return => self.leave(0),
        }
        self.scopes.left = outer.into_iter().chain(self.scopes.left).min();
    }

    fn barrier(&mut self) {
        self.stored.clear();
        self.parking.barriers += 1;
        let (number, root) = (self.parking.barriers, &self.scopes.open[0]);
        self.text.line(format!(
            "if at == {number} {{ at = 0; }} else if at == 0 && subgroups > 1 {{ at = {number}; \
             break '{root}; }}"
        ));
    }

    fn uniform_branch(&mut self, condition: Operand, then: &Block, otherwise: &Block) {
        let waits = count_in(then) + count_in(otherwise) > 0;
        let condition = self.entry(waits, &format!("{} != 0", self.term(condition).text), then);
        self.text.open(format!("if {condition}"));
        self.statements(then);
        if !otherwise.is_empty() {
            let condition = self.entry(waits, "true", otherwise);
            self.text.close();
            self.text.open(if waits { format!("else if {condition}") } else { "else".into() });
            self.statements(otherwise);
        }
        self.text.close();
    }

    fn divergent_branch(&mut self, condition: Operand, then: &Block, otherwise: &Block) {
        let waits = count_in(then) + count_in(otherwise) > 0;
        let mut arms = Vec::new();
        self.unless_resuming(waits, |writer| {
            for (block, method) in [(then, "and"), (otherwise, "and_not")] {
                if !block.is_empty() {
                    let lanes = writer.scopes.mask().call(
                        method,
                        &[&writer.term(condition)],
                        Shape::Varying,
                    );
                    let lanes = lanes.call("opaque", &[], Shape::Varying);
                    arms.push((writer.new_mask(&lanes, waits), block));
                }
            }
        });
        for (mask, block) in arms {
            self.text.open(format!("if {}", self.entry(waits, &format!("{mask}.any()"), block)));
            self.scope(&mask, block);
            self.text.close();
        }
    }

    fn uniform_loop(&mut self, counter: Option<Counter>, body: &Block) {
        let waits = count_in(body) > 0;
        let [whole, pass] = [self.fresh("l"), self.fresh("l")];
        self.unless_resuming(waits, |writer| writer.start_count(counter, waits));
        self.open_loop(&whole, body);
        self.unless_resuming(waits, |writer| {
            if let Some(goes_on) = writer.is_counting(counter, UNIFORM) {
                writer.text.line(format!("if {} == 0 {{ break '{whole}; }}", goes_on.text));
            }
        });
        self.text.open(format!("'{pass}:"));
        self.scopes.loops.push(Exits::Labels([whole, pass]));
        self.statements(body);
        self.text.close();
        self.close_loop(counter);
    }

    fn divergent_loop(&mut self, label: Label, counter: Option<Counter>, body: &Block) {
        let (waits, mut whole, mut pass) = (count_in(body) > 0, String::new(), String::new());
        self.unless_resuming(waits, |writer| {
            writer.start_count(counter, waits);
            whole = writer.new_mask(&writer.scopes.mask(), waits);
        });
        self.open_loop(&whole, body);
        self.scopes.loops.push(Exits::Scope(self.scopes.depth()));
        self.scopes.open.push(whole.clone());
        self.unless_resuming(waits, |writer| {
            if let Some(goes_on) = writer.is_counting(counter, Shape::Varying) {
                writer.text.line(format!("{whole} = {whole}.and({}).opaque();", goes_on.lanes()));
            }
            writer.text.line(format!("if !{whole}.any() {{ break '{whole}; }}"));
            pass = writer.new_mask(&writer.scopes.mask(), waits);
        });
        self.scope(&pass, body);
        // The masks hide this from LLVM, which would move each arm of a `match` out of the loop, and
        // so compute them all.
        if !repeats(body, label) {
            self.text.line(format!("break '{whole};"));
        }
        self.scopes.open.pop();
        self.close_loop(counter);
    }

    fn start_count(&mut self, counter: Option<Counter>, is_parked: bool) {
        let Some(Counter { value, start, .. }) = counter else { return };
        for (name, start) in self.name_value(value).iter().zip(self.terms(start)) {
            self.declare(name, &start, is_parked);
        }
    }

    fn is_counting(&mut self, counter: Option<Counter>, shape: Shape) -> Option<Term> {
        let Counter { value, end, .. } = counter?;
        let scalar = self.module.type_of(end).scalar();
        let operands = [self.terms(Operand::Value(value)), self.terms(end)];
        self.named("lt", scalar, &operands, Scalar::Bool, shape).pop()
    }

    fn open_loop(&mut self, label: &str, body: &Block) {
        let condition = self.entry(count_in(body) > 0, "true", body);
        self.text.open(format!("if {condition}"));
        self.text.open(format!("'{label}: loop"));
    }

    fn close_loop(&mut self, counter: Option<Counter>) {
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
        self.text.close();
        self.scopes.loops.pop();
    }

    fn new_mask(&mut self, lanes: &Term, is_parked: bool) -> String {
        let mask = Term::new(self.fresh("m"), Shape::Varying);
        self.declare(&mask, lanes, is_parked);
        mask.text
    }

    fn scope(&mut self, mask: &str, block: &Block) {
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

    /// The condition for entering `block`, the next to be written. If its statement `waits` at a
    /// barrier, a subgroup may also pass by on its way back to one.
    fn entry(&self, waits: bool, condition: &str, block: &Block) -> String {
        let (before, last) = (self.parking.barriers, self.parking.barriers + count_in(block));
        match waits {
            true => format!("at == 0 && {condition} || at > {before} && at <= {last}"),
            false => condition.into(),
        }
    }

    fn unless_resuming(&mut self, may_be_resuming: bool, write: impl FnOnce(&mut Self)) {
        if may_be_resuming {
            self.text.open("if at == 0");
        }
        write(self);
        if may_be_resuming {
            self.text.close();
        }
    }
}
