//! Leaving blocks, loops and inlined functions, perhaps with a value.

use super::exit::{Exit, Join, Scope};
use super::lowerer::{Flow, Lowerer, Stop, completed};
use super::merge::merge;
use super::value::Value;
use crate::ir::{Block, Label, Operand, Statement, VariableId};

impl Lowerer<'_, '_> {
    pub fn join(&self) -> Join {
        Join { first_value: self.builder.module.values.len(), arrivals: Vec::new() }
    }

    pub fn arrive(&mut self, join: &mut Join, value: Value) -> Statement {
        let label = self.builder.module.new_label();
        join.arrivals.push((label, value));
        Statement::Block { label, body: Block::new() }
    }

    /// Appends `branches`, and gives the value that came out of them.
    pub fn meet(
        &mut self,
        join: Join,
        branches: impl IntoIterator<Item = Statement>,
    ) -> Flow<Value> {
        let (labels, values): (Vec<_>, Vec<_>) = join.arrivals.into_iter().unzip();
        let mut after = Block::new();
        let merged = merge(&values.iter().map(Some).collect::<Vec<_>>(), &mut |operands| {
            let mut present = operands.iter().flatten();
            let first = *present.next()?;
            let is_in_scope =
                !matches!(first, Operand::Value(value) if value.0 >= join.first_value);
            if is_in_scope && present.all(|operand| *operand == first) {
                return Some(first);
            }
            let (ty, site) = (self.builder.type_of(first), self.builder.site);
            let variable = self.builder.module.new_local("", ty, site);
            self.builder.block.push(Statement::Declare(variable));
            for (label, operand) in labels.iter().zip(operands) {
                let stores = self.exit_stores.entry(*label).or_default();
                stores.extend(operand.map(|operand| Statement::store(variable, operand, site)));
            }
            let loaded = self.builder.load(variable, &[]);
            after.extend(self.builder.block.pop());
            Some(loaded)
        });
        let mut branches = Vec::from_iter(branches);
        // A reference may point to a temporary of one branch, as an array's copy for an index is.
        let mut targets = Vec::new();
        merged.iter().for_each(|value| value.each_target(&mut |id| targets.push(id)));
        if !targets.is_empty() {
            hoist(&mut branches, &targets, &mut self.builder.block);
        }
        self.builder.block.extend(branches);
        self.builder.block.append(&mut after);
        self.merged(merged)
    }

    pub fn merged(&self, value: Option<Value>) -> Flow<Value> {
        value.map_or_else(
            || {
                self.fail(
                    "device code cannot choose at run time between references to different memory, \
                     or between closures, because a GPU has no pointers: choose a value, as in \
                     `.copied().unwrap_or(0.0)`, or an index",
                )
            },
            Ok,
        )
    }

    /// Lowers `body` as the target of `exit`. `body` gets the scope's label, for a loop to use.
    pub fn scope(
        &mut self,
        exit: Exit,
        body: impl FnOnce(&mut Self, Label) -> Flow<Value>,
    ) -> Flow<Value> {
        let label = self.builder.module.new_label();
        let start = self.builder.block.len();
        let (flow, mut scope) = self.within(exit, label, false, |lowerer| body(lowerer, label));
        let last = completed(flow)?.or(scope.certain);
        let Some(mark) = scope.first_exit else { return last.ok_or(Stop::Diverged) };
        let mut body = self.builder.block.split_off(start);
        if let Some(value) = last {
            body.push(self.arrive(&mut scope.join, value));
        }
        self.builder.knowledge.forget_since(mark);
        self.meet(
            scope.join,
            if scope.is_loop { body } else { vec![Statement::Block { label, body }] },
        )
    }

    pub fn within<T>(
        &mut self,
        exit: Exit,
        label: Label,
        is_loop: bool,
        body: impl FnOnce(&mut Self) -> T,
    ) -> (T, Scope) {
        let (depth, join) = (self.builder.depth, self.join());
        self.scopes.push(Scope {
            exit,
            label,
            is_loop,
            depth,
            join,
            certain: None,
            first_exit: None,
        });
        let result = body(self);
        (result, self.scopes.pop().expect("scopes nest"))
    }

    pub fn exit<T>(&mut self, exit: Exit, value: Value) -> Flow<T> {
        let Some(index) = self.scopes.iter().rposition(|scope| scope.exit == exit) else {
            self.builder.block.push(Statement::Return);
            return Err(Stop::Diverged);
        };
        let Scope { label, is_loop, depth, .. } = self.scopes[index];
        if is_loop && matches!(exit, Exit::Continue(_)) {
            self.builder.block.push(Statement::Continue(label));
        } else if depth == self.builder.depth
            && self.scopes[index..].iter().all(|scope| scope.first_exit.is_none())
        {
            self.scopes[index].certain = Some(value);
        } else {
            self.scopes[index].first_exit.get_or_insert(self.builder.knowledge.mark());
            let body = Block::new();
            let placeholder = self.builder.module.new_label();
            self.scopes[index].join.arrivals.push((placeholder, value));
            self.builder
                .block
                .extend([Statement::Block { label: placeholder, body }, Statement::Break(label)]);
        }
        Err(Stop::Diverged)
    }
}

/// Moves the declarations of `variables` from anywhere in `block` to the end of `outer`.
fn hoist(block: &mut Block, variables: &[VariableId], outer: &mut Block) {
    let is_wanted =
        |own: &mut Statement| matches!(own, Statement::Declare(id) if variables.contains(id));
    outer.extend(block.extract_if(.., is_wanted));
    for inner in block.iter_mut().flat_map(Statement::blocks_mut) {
        hoist(inner, variables, outer);
    }
}
