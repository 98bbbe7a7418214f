//! Finds barriers and subgroup operations that only some invocations might reach.
//!
//! This follows the WGSL specification's analysis, which browsers enforce and naga does not. Each
//! value, and each point in the control flow, is a node with edges to what it depends on. An
//! operation that needs uniformity must not reach a source of variation.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use crate::diagnostic::{Diagnostic, Errors, Result};
use crate::ir::*;

type Node = usize;

/// A node that is always uniform.
const UNIFORM: Node = 0;

/// Among which invocations something must be, or is, the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Invocation,
    Subgroup,
    Workgroup,
}

#[derive(Default)]
struct NodeInfo {
    needs: Vec<Node>,
    /// The user's condition, if this is the control flow under one.
    condition: Option<Site>,
    /// What this is and within what it stays the same, if it is a source of variation.
    source: Option<(&'static str, Scope)>,
}

struct Requirement {
    node: Node,
    scope: Scope,
    op: Op,
    site: Site,
    is_argument: bool,
}

/// The ways in which control can leave a statement.
#[derive(Clone, Copy, Default, PartialEq)]
struct Behaviour {
    completes: bool,
    breaks_or_continues: bool,
    returns: bool,
}

const COMPLETES: Behaviour =
    Behaviour { completes: true, breaks_or_continues: false, returns: false };

/// For each variable that a loop stores: its node at the top of the loop, and after the loop.
type LoopVariables = Vec<(VariableId, Node, Node)>;

struct Analysis<'m> {
    module: &'m Module,
    nodes: Vec<NodeInfo>,
    values: HashMap<ValueId, Node>,
    variables: HashMap<VariableId, Node>,
    loops: Vec<LoopVariables>,
    requirements: Vec<Requirement>,
}

pub fn check(module: &Module) -> Result<()> {
    let mut has_collective = false;
    module.each_instruction(|instruction| has_collective |= instruction.op.is_collective());
    if !has_collective {
        return Ok(());
    }
    let mut analysis = Analysis {
        module,
        nodes: vec![NodeInfo::default()],
        values: HashMap::new(),
        variables: HashMap::new(),
        loops: Vec::new(),
        requirements: Vec::new(),
    };
    analysis.block(&module.body, UNIFORM);
    let mut errors = Errors::default();
    // Unrolling repeats one mistake many times.
    let mut reported = HashSet::new();
    for scope in [Scope::Workgroup, Scope::Subgroup] {
        let paths = analysis.paths_to_variation(scope);
        for requirement in
            analysis.requirements.iter().filter(|r| r.scope == scope && paths[r.node].is_some())
        {
            let error = analysis.explain(requirement, &paths);
            errors.0.extend(reported.insert(format!("{:?}", error.span)).then_some(error));
        }
    }
    errors.or(())
}

fn stored_in(statement: &Statement) -> BTreeSet<VariableId> {
    let mut stored = BTreeSet::new();
    for block in statement.blocks() {
        each_statement(block, &mut |inner| {
            if let Statement::Do(Instruction { op: Op::Store(Location::Variable(id)), .. }) = inner
            {
                stored.insert(*id);
            }
        });
    }
    stored
}

impl Analysis<'_> {
    fn node(&mut self, needs: Vec<Node>) -> Node {
        self.nodes.push(NodeInfo { needs, ..NodeInfo::default() });
        self.nodes.len() - 1
    }

    fn variable(&self, id: VariableId) -> Node {
        self.variables.get(&id).copied().unwrap_or(UNIFORM)
    }

    fn operand(&mut self, operand: Operand) -> Node {
        let source = match operand {
            Operand::Value(value) => return self.values.get(&value).copied().unwrap_or(UNIFORM),
            Operand::Input(Input::GlobalId(_)) => ("`global_id()`", Scope::Invocation),
            Operand::Input(Input::LocalId(_)) => ("`local_id()`", Scope::Invocation),
            Operand::Input(Input::LocalIndex) => ("`local_index()`", Scope::Invocation),
            Operand::Input(Input::SubgroupLane) => ("`subgroup::lane()`", Scope::Invocation),
            Operand::Input(Input::SubgroupId) => ("`subgroup::id()`", Scope::Subgroup),
            _ => return UNIFORM,
        };
        self.nodes.push(NodeInfo { source: Some(source), ..NodeInfo::default() });
        self.nodes.len() - 1
    }

    /// A node for the statement's operands, as seen under `flow`.
    fn operands(&mut self, statement: &Statement, flow: Node) -> Node {
        let mut needs = vec![flow];
        statement.each_operand(|operand| needs.push(self.operand(operand)));
        self.node(needs)
    }

    /// The control flow under a branch or in a loop.
    fn condition(&mut self, statement: &Statement, flow: Node, site: Site) -> Node {
        let tested = self.operands(statement, UNIFORM);
        self.nodes[tested].condition = Some(site).filter(|site| *site != Site::default());
        self.node(vec![flow, tested])
    }

    fn block(&mut self, block: &Block, mut flow: Node) -> (Node, Behaviour) {
        let mut all = COMPLETES;
        for statement in block {
            let (after, behaviour) = self.statement(statement, flow);
            (flow, all) =
                (after, Behaviour { completes: behaviour.completes, ..all.or(behaviour) });
        }
        (flow, all)
    }

    fn statement(&mut self, statement: &Statement, flow: Node) -> (Node, Behaviour) {
        match statement {
            Statement::Declare(id) => _ = self.variables.insert(*id, flow),
            Statement::Do(instruction) => {
                let node = self.operands(statement, flow);
                self.instruction(instruction, node, flow);
            }
            Statement::If { site, .. } => return self.branch(statement, flow, *site),
            Statement::Loop { counter, body, site, .. } => {
                return self.repeat(statement, *counter, body, flow, *site);
            }
            Statement::Block { body, .. } => return self.block(body, flow),
            Statement::Break(_) | Statement::Continue(_) => {
                self.jump(matches!(statement, Statement::Break(_)));
                return (flow, Behaviour { breaks_or_continues: true, ..Behaviour::default() });
            }
            Statement::Return => {
                return (flow, Behaviour { returns: true, ..Behaviour::default() });
            }
        }
        (flow, COMPLETES)
    }

    fn instruction(&mut self, instruction: &Instruction, node: Node, flow: Node) {
        let Instruction { op, operands, result, site } = instruction;
        let variable = op.variable().map(|id| (id, &self.module.variables[id.0].space));
        match (*op, variable) {
            (Op::Store(_), Some((id, Space::Private))) => {
                let is_partial =
                    operands.len() > 1 || !self.module.variables[id.0].dimensions.is_empty();
                let old = self.variables.insert(id, node).filter(|_| is_partial);
                self.nodes[node].needs.extend(old);
            }
            (Op::Load(_), Some((id, Space::Private))) => {
                let held = self.variable(id);
                self.nodes[node].needs.push(held);
            }
            _ => self.nodes[node].source = self.variation(*op),
        }
        self.values.extend(result.map(|result| (result, node)));

        let (scope, arguments) = match op {
            Op::Subgroup(Subgroup::ShuffleXor | Subgroup::ShuffleUp | Subgroup::ShuffleDown) => {
                (Scope::Workgroup, &operands[1..])
            }
            Op::Barrier | Op::Subgroup(_) => (Scope::Workgroup, &[][..]),
            Op::UniformLoad(_) => (Scope::Workgroup, &operands[..]),
            Op::MatrixLoad { .. } => (Scope::Subgroup, &operands[..]),
            Op::MatrixStore(_) => (Scope::Subgroup, &operands[..operands.len() - 1]),
            Op::MatrixAddProduct => (Scope::Subgroup, &[][..]),
            _ => return,
        };
        let needs = arguments.iter().map(|argument| self.operand(*argument)).collect();
        let require =
            |node, is_argument| Requirement { node, scope, op: *op, site: *site, is_argument };
        let arguments = require(self.node(needs), true);
        self.requirements.extend([arguments, require(flow, false)]);
    }

    /// Why the result of `op` may differ even where its operands do not.
    fn variation(&self, op: Op) -> Option<(&'static str, Scope)> {
        Some(match op {
            Op::Load(Location::Variable(id))
                if self.module.variables[id.0].space == Space::Shared =>
            {
                ("a value read from shared memory", Scope::Subgroup)
            }
            Op::Load(Location::Buffer(buffer, ..)) if self.module.buffers[buffer].is_writable => {
                ("a value read from a `&mut` buffer", Scope::Subgroup)
            }
            Op::Atomic(..) => ("the result of an atomic operation", Scope::Invocation),
            Op::Subgroup(
                Subgroup::InclusiveSum
                | Subgroup::ExclusiveSum
                | Subgroup::InclusiveProduct
                | Subgroup::ExclusiveProduct,
            ) => ("the result of a subgroup scan", Scope::Invocation),
            Op::Subgroup(_) => ("the result of a subgroup operation", Scope::Subgroup),
            _ => return None,
        })
    }

    fn branch(&mut self, statement: &Statement, flow: Node, site: Site) -> (Node, Behaviour) {
        let inside = self.condition(statement, flow, site);
        let stored: Vec<_> = stored_in(statement)
            .into_iter()
            .map(|id| (id, self.variable(id), self.node(Vec::new())))
            .collect();
        let (mut ends, mut all) = (Vec::new(), Behaviour::default());
        for block in statement.blocks() {
            let (end, behaviour) = self.block(block, inside);
            for &(id, before, after) in &stored {
                let held = self.variables.insert(id, before).filter(|_| behaviour.completes);
                self.nodes[after].needs.extend(held);
            }
            ends.push(end);
            all = all.or(behaviour);
        }
        self.variables.extend(stored.iter().map(|&(id, _, after)| (id, after)));
        // Invocations come together again only if none can have left.
        (if all == COMPLETES { flow } else { self.node(ends) }, all)
    }

    fn repeat(
        &mut self,
        statement: &Statement,
        counter: Option<Counter>,
        body: &Block,
        flow: Node,
        site: Site,
    ) -> (Node, Behaviour) {
        let top = self.condition(statement, flow, site);
        let mut stored = LoopVariables::new();
        for id in stored_in(statement) {
            stored.push((id, self.node(vec![self.variable(id)]), self.node(Vec::new())));
        }
        self.variables.extend(stored.iter().map(|&(id, top, _)| (id, top)));
        self.loops.push(stored);
        if let Some(counter) = counter {
            self.values.insert(counter.value, top);
            self.jump(true);
        }
        let (end, behaviour) = self.block(body, top);
        if behaviour.completes {
            self.jump(false);
        }
        self.nodes[top].needs.push(end);
        self.variables
            .extend(self.loops.pop().into_iter().flatten().map(|(id, _, after)| (id, after)));
        (
            if behaviour.returns { top } else { flow },
            Behaviour { returns: behaviour.returns, ..COMPLETES },
        )
    }

    /// Carries the variables to the end of the innermost loop, or to its top.
    fn jump(&mut self, is_break: bool) {
        for &(id, top, after) in self.loops.last().into_iter().flatten() {
            let held = self.variables.get(&id).copied();
            self.nodes[if is_break { after } else { top }].needs.extend(held);
        }
    }

    /// For each node that varies within `scope`, the next node on a shortest way to the cause.
    fn paths_to_variation(&self, scope: Scope) -> Vec<Option<Node>> {
        let mut users = vec![Vec::new(); self.nodes.len()];
        let (mut paths, mut waiting) = (vec![None; self.nodes.len()], VecDeque::new());
        for (node, info) in self.nodes.iter().enumerate() {
            info.needs.iter().for_each(|&needed| users[needed].push(node));
            if info.source.is_some_and(|(_, same_within)| same_within < scope) {
                paths[node] = Some(node);
                waiting.push_back(node);
            }
        }
        while let Some(node) = waiting.pop_front() {
            for &user in &users[node] {
                if paths[user].is_none() {
                    paths[user] = Some(node);
                    waiting.push_back(user);
                }
            }
        }
        paths
    }

    fn explain(&self, requirement: &Requirement, paths: &[Option<Node>]) -> Diagnostic {
        let path = std::iter::successors(Some(requirement.node), |&node| {
            paths[node].filter(|&next| next != node)
        });
        let path: Vec<_> = path.map(|node| &self.nodes[node]).collect();
        let cause = path.last().and_then(|node| node.source).map_or("", |(cause, _)| cause);
        if let (Op::UniformLoad(_), true) = (requirement.op, requirement.is_argument) {
            let message = format!(
                "`uniform_load` must read the same address in every invocation of a workgroup, but \
                 its index depends on {cause}: compute the index from parameters, `group_id()` and \
                 the results of workgroup reductions"
            );
            return self.module.error_at(requirement.site, message);
        }
        let (what, group) = match requirement.op {
            Op::Barrier | Op::UniformLoad(_) => ("barrier", "workgroup"),
            Op::Subgroup(_) => ("subgroup operation", "workgroup"),
            _ => ("matrix operation", "subgroup"),
        };
        if requirement.is_argument {
            let message = format!(
                "this {what} needs the same offset in every invocation of a {group}, but it \
                 depends on {cause}"
            );
            let advice = if group == "workgroup" {
                ": use `subgroup::shuffle`"
            } else {
                ": compute it from `subgroup::id()` and `group_id()`"
            };
            return self.module.error_at(requirement.site, message + advice);
        }
        let error = self.module.error_at(
            requirement.site,
            format!(
                "every invocation of a {group} must reach this {what}, but the control flow here \
             depends on {cause}: move it out of the branch or loop, and replace an early exit \
             with an `if` around the work that it skips"
            ),
        );
        match path.iter().find_map(|node| node.condition) {
            Some(site) => {
                error.note(self.module.sites[site.0].span, "this can differ between invocations")
            }
            None => error,
        }
    }
}

impl Behaviour {
    fn or(self, other: Self) -> Self {
        Self {
            completes: self.completes || other.completes,
            breaks_or_continues: self.breaks_or_continues || other.breaks_or_continues,
            returns: self.returns || other.returns,
        }
    }
}
