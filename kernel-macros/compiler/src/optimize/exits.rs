//! Rewrites Rust's labelled exits into WGSL's, which leave only the innermost loop.

use std::collections::HashSet;
use std::mem;

use crate::ir::*;

/// Each exit that becomes an `else` nests the rest one level deeper, and WGSL limits nesting.
const MOST_ABSORBED: usize = 24;

/// Replaces each labelled block by `if` and `else` where that will do, and else by a loop of one pass.
pub fn remove_blocks(module: &mut Module, block: &mut Block) {
    for mut statement in mem::take(block) {
        statement.blocks_mut().for_each(|inner| remove_blocks(module, inner));
        match statement {
            Statement::Block { label, body } => block.extend(without_label(module, label, body)),
            other => block.push(other),
        }
    }
}

fn without_label(module: &mut Module, label: Label, mut body: Block) -> Block {
    let mut exits = 0;
    each_statement(&body, &mut |inner| exits += usize::from(is_break(inner, label)));
    if exits <= MOST_ABSORBED {
        absorb(&mut body, label);
    }
    let Some(first) = first_exit(&body, label) else { return body };
    let mut rest = body.split_off(first);
    separate_tail(module, label, &mut rest);
    if completes(&rest) {
        rest.push(Statement::Break(label));
    }
    body.push(Statement::Loop { label, counter: None, body: rest, site: Site::default() });
    body
}

/// Gives the exits after the last barrier a target of their own. They may diverge, and in one loop
/// with the barrier they would seem to come before it on the next pass.
fn separate_tail(module: &mut Module, label: Label, block: &mut Block) {
    let is_collective = |any: &Statement| matches!(any, Statement::Do(it) if it.op.is_collective());
    let Some(last) = block.iter().rposition(|statement| statement.any(&is_collective)) else {
        return;
    };
    let (mut tail, own) = (block.split_off(last + 1), module.new_label());
    if let (true, Statement::If { then, otherwise, .. }) = (tail.is_empty(), &mut block[last]) {
        return [then, otherwise].into_iter().for_each(|arm| separate_tail(module, label, arm));
    }
    each_statement_mut(&mut tail, &mut |statement| {
        if is_break(statement, label) {
            *statement = Statement::Break(own);
        }
    });
    block.extend(without_label(module, own, tail));
}

fn is_break(statement: &Statement, label: Label) -> bool {
    matches!(statement, Statement::Break(target) if *target == label)
}

fn first_exit(block: &Block, label: Label) -> Option<usize> {
    block.iter().position(|statement| statement.any(&|inner| is_break(inner, label)))
}

/// Removes the exits to `label` that do no more than skip the rest of `block`.
fn absorb(block: &mut Block, label: Label) {
    let Some(first) = first_exit(block, label) else { return };
    let mut rest = block.split_off(first + 1);
    match &mut block[first] {
        Statement::Break(_) => block.truncate(first),
        Statement::If { then, otherwise, .. }
            if rest.is_empty() || !completes(then) || !completes(otherwise) =>
        {
            if completes(then) { &mut *then } else { &mut *otherwise }.append(&mut rest);
            absorb(then, label);
            absorb(otherwise, label);
        }
        _ => block.append(&mut rest),
    }
}

/// An exit from an outer loop sets a flag and breaks, and each loop on the way tests the flag.
pub fn leave_loops_in_turn(module: &mut Module, body: &mut Block) {
    Flags { module, flags: Vec::new() }.rewrite(body, None, &mut Vec::new());
}

/// A loop's label, and whether the exit continues it.
type Exit = (Label, bool);

struct Flags<'m> {
    module: &'m mut Module,
    flags: Vec<(Exit, VariableId)>,
}

impl Flags<'_> {
    /// Adds to `escaping` the exits that go beyond `innermost`.
    fn rewrite(&mut self, block: &mut Block, innermost: Option<Label>, escaping: &mut Vec<Exit>) {
        for mut statement in mem::take(block) {
            match &mut statement {
                Statement::Break(target) | Statement::Continue(target)
                    if Some(*target) != innermost =>
                {
                    let exit = (*target, matches!(statement, Statement::Continue(_)));
                    block.push(Statement::store(self.flag(exit), true.into(), Site::default()));
                    block.extend(innermost.map(Statement::Break));
                    escaping.push(exit);
                }
                Statement::Loop { label, body, .. } => {
                    let mut inner = Vec::new();
                    self.rewrite(body, Some(*label), &mut inner);
                    let own = self.flags.extract_if(.., |((target, _), _)| target == label);
                    let declare = |(_, flag)| {
                        [
                            Statement::Declare(flag),
                            Statement::store(flag, false.into(), Site::default()),
                        ]
                    };
                    body.splice(..0, own.flat_map(declare));
                    block.push(statement);
                    let mut seen = HashSet::new();
                    for exit in inner.into_iter().filter(|exit| seen.insert(*exit)) {
                        self.resume(block, exit, innermost, escaping);
                    }
                }
                _ => {
                    statement
                        .blocks_mut()
                        .for_each(|inner| self.rewrite(inner, innermost, escaping));
                    block.push(statement);
                }
            }
        }
    }

    /// Carries on an exit that has just left a loop.
    fn resume(
        &mut self,
        block: &mut Block,
        exit: Exit,
        innermost: Option<Label>,
        escaping: &mut Vec<Exit>,
    ) {
        let Some(innermost) = innermost else { return };
        let (flag, is_set) = (self.flag(exit), self.module.new_value(Scalar::Bool.into()));
        let jump = if exit == (innermost, true) { Statement::Continue } else { Statement::Break };
        let (op, site) = (Op::Load(Location::Variable(flag)), Site::default());
        block.push(Statement::Do(Instruction {
            result: Some(is_set),
            op,
            operands: Vec::new(),
            site,
        }));
        block.push(Statement::If {
            condition: Operand::Value(is_set),
            then: vec![jump(innermost)],
            otherwise: Block::new(),
            site,
        });
        if exit.0 != innermost {
            escaping.push(exit);
        }
    }

    fn flag(&mut self, exit: Exit) -> VariableId {
        if let Some((_, flag)) = self.flags.iter().find(|(known, _)| *known == exit) {
            return *flag;
        }
        let name = if exit.1 { "continues" } else { "breaks" };
        let flag = self.module.new_local(name, Scalar::Bool.into(), Site::default());
        self.flags.push((exit, flag));
        flag
    }
}
