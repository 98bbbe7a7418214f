//! Rewrites Rust's labelled exits into WGSL's, which leave only the innermost loop.

use std::collections::HashSet;
use std::mem;

use crate::ir::*;

/// Each exit that becomes an `else` nests the rest one level deeper, and WGSL limits nesting.
const MOST_ABSORBED: usize = 24;

/// Replaces each labelled block by `if` and `else` where that will do, and else by a flag or a loop of
/// one pass.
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
    // In a loop, an exit that diverges after a barrier would seem to come before it on the next pass.
    let is_collective = |any: &Statement| matches!(any, Statement::Do(it) if it.op.is_collective());
    if exits <= MOST_ABSORBED && rest.iter().any(|statement| statement.any(&is_collective)) {
        let flag = module.new_local("has_left", Scalar::Bool.into(), Site::default());
        skip_by_flag(module, &mut rest, label, flag);
        return body.into_iter().chain(lowered(flag)).chain(rest).collect();
    }
    if completes(&rest) {
        rest.push(Statement::Break(label));
    }
    body.push(Statement::Loop { label, counter: None, body: rest, site: Site::default() });
    body
}

/// Makes each exit to `label` raise `flag`, and what it would skip run only while that is down.
fn skip_by_flag(module: &mut Module, block: &mut Block, label: Label, flag: VariableId) {
    let Some(first) = first_exit(block, label) else { return };
    let mut rest = block.split_off(first + 1);
    match &mut block[first] {
        exit @ Statement::Break(_) => *exit = raised(flag),
        Statement::Loop { label: own, body, .. } => redirect(body, label, flag, *own),
        other => other.blocks_mut().for_each(|arm| skip_by_flag(module, arm, label, flag)),
    }
    if !rest.is_empty() {
        skip_by_flag(module, &mut rest, label, flag);
        block.extend(branch_on(module, flag, Block::new(), rest));
    }
}

/// Makes each exit to `label` raise `flag`, and go to `instead`.
fn redirect(block: &mut Block, label: Label, flag: VariableId, instead: Label) {
    for mut statement in mem::take(block) {
        statement.blocks_mut().for_each(|inner| redirect(inner, label, flag, instead));
        match is_break(&statement, label) {
            true => block.extend([raised(flag), Statement::Break(instead)]),
            false => block.push(statement),
        }
    }
}

fn lowered(flag: VariableId) -> [Statement; 2] {
    [Statement::Declare(flag), Statement::store(flag, false.into(), Site::default())]
}

fn raised(flag: VariableId) -> Statement {
    Statement::store(flag, true.into(), Site::default())
}

fn branch_on(
    module: &mut Module,
    flag: VariableId,
    then: Block,
    otherwise: Block,
) -> [Statement; 2] {
    let (is_raised, site) = (module.new_value(Scalar::Bool.into()), Site::default());
    let op = Op::Load(Location::Variable(flag));
    [
        Statement::Do(Instruction { result: Some(is_raised), op, operands: Vec::new(), site }),
        Statement::If { condition: Operand::Value(is_raised), then, otherwise, site },
    ]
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
                    block.push(raised(self.flag(exit)));
                    block.extend(innermost.map(Statement::Break));
                    escaping.push(exit);
                }
                Statement::Loop { label, body, .. } => {
                    let mut inner = Vec::new();
                    self.rewrite(body, Some(*label), &mut inner);
                    let own = self.flags.extract_if(.., |((target, _), _)| target == label);
                    body.splice(..0, own.flat_map(|(_, flag)| lowered(flag)));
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
        let jump = if exit == (innermost, true) { Statement::Continue } else { Statement::Break };
        let flag = self.flag(exit);
        block.extend(branch_on(self.module, flag, vec![jump(innermost)], Block::new()));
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
