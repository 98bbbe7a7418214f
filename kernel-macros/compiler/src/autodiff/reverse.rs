//! Reverse mode, with no tape that grows.
//!
//! A block is run forwards, which leaves its values in scope, and then backwards. A branch or a loop
//! in it is run again when its turn comes, on copies of the variables as they were before it. All that
//! is saved or run again has variables of its own, so whatever no slope needs is plain dead code.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use super::checkpoints::{self, Checkpoints};
use super::graph::Node;
use super::jumps::Exits;
use super::replay::{Accesses, Replay};
use super::terms::{Lanes, Term, Writer, Writes, derivative_type, nested, repeat, when};
use super::{Differentiated, Region};
use crate::ir::BinaryOp::*;
use crate::ir::*;

struct Reverse<'a> {
    replay: Replay<'a>,
    /// What the block at hand has added to each value's gradient so far.
    gradients: BTreeMap<ValueId, Lanes>,
    /// The variables that carry gradients out of the branch or loop at hand, by value and lane.
    carried: BTreeMap<(ValueId, usize), VariableId>,
    /// The gradient of each active variable.
    variables: HashMap<VariableId, VariableId>,
}

/// What a branch or a loop needs to be run again.
struct Saved {
    /// The variables that later code overwrites, and their copies.
    copies: Vec<(VariableId, VariableId)>,
    /// The others that it writes, whose contents do not matter or are on the tape.
    written: Vec<VariableId>,
    tape: Option<Tape>,
}

struct Tape {
    checkpoints: Checkpoints,
    /// The variables that go from pass to pass, and the arrays of their saved states.
    states: Vec<(VariableId, VariableId)>,
    passes: Operand,
}

impl Writes for Reverse<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.replay.builder()
    }
}

pub fn differentiate(
    writer: Writer,
    region: &Region,
    exits: &Exits,
    seeds: &[Operand],
) -> Differentiated {
    let (values, variables, gradients, carried) = Default::default();
    let replay = Replay { writer, exits, is_first: true, values, variables };
    let mut pass = Reverse { replay, gradients, carried, variables: HashMap::new() };
    let saved = pass.forwards(&region.body);
    let results = pass.replay.operands(&region.results);

    pass.replay.is_first = false;
    for (&output, &seed) in region.outputs.iter().zip(seeds) {
        pass.add(output, 0, Term::seed(seed));
    }
    pass.backwards(&region.body, saved);
    let gradient = |&input: &Operand| {
        let own = if let Operand::Value(id) = input { pass.gradients.get(&id) } else { None };
        pass.replay.writer.or_zero(own.and_then(|lanes| lanes[0]), input)
    };
    Differentiated { results, derivatives: region.inputs.iter().map(gradient).collect() }
}

impl<'a> Reverse<'a> {
    fn writer(&mut self) -> &mut Writer<'a> {
        &mut self.replay.writer
    }

    fn add(&mut self, operand: Operand, lane: usize, term: Option<Term>) {
        if let Operand::Value(value) = operand
            && self.writer().activity.has_value(operand)
        {
            let sum = &mut self.gradients.entry(value).or_default()[lane];
            *sum = self.replay.writer.sum(*sum, term);
        }
    }

    /// Runs the block. A branch or a loop in it has a gradient only if it writes an active variable.
    fn forwards(&mut self, block: &Block) -> Vec<Option<Saved>> {
        let accesses = Vec::from_iter(block.iter().map(Accesses::of));
        let mut last_stores = HashMap::new();
        for (position, own) in accesses.iter().enumerate() {
            last_stores.extend(own.stored.iter().map(|&id| (id, position)));
        }
        let run = |(position, (statement, accesses)): (usize, (&Statement, &Accesses))| {
            let activity = &self.replay.writer.activity;
            if matches!(statement, Statement::Do(_))
                || !accesses.stored.iter().any(|&id| activity.has_variable(id))
            {
                self.replay.statement(statement);
                return None;
            }
            let changes =
                |id: &VariableId| last_stores.get(id).is_some_and(|&last| last >= position);
            Some(self.run_and_save(statement, accesses, changes))
        };
        block.iter().zip(&accesses).enumerate().map(run).collect()
    }

    fn run_and_save(
        &mut self,
        statement: &Statement,
        Accesses { loaded, stored }: &Accesses,
        changes: impl Fn(&VariableId) -> bool,
    ) -> Saved {
        let is_loop = matches!(statement, Statement::Loop { .. });
        let needed =
            loaded.iter().filter(|id| changes(id) && !self.replay.exits.flags.contains(id));
        let (mut states, copied): (Vec<_>, Vec<_>) =
            needed.partition(|id| is_loop && stored.contains(id));
        let written = stored.iter().filter(|id| !copied.contains(*id)).copied().collect();
        let copy = |id: VariableId| {
            let (old, new) = (self.replay.variable(id), self.writer().declare_like(id, |_| {}));
            self.replay.copy(id, [(old, &[]), (new, &[])]);
            (id, new)
        };
        let copies = copied.into_iter().map(copy).collect();
        let Statement::Loop { label, counter: Some(counter), body, .. } = statement else {
            self.replay.statement(statement);
            return Saved { copies, written, tape: None };
        };

        let (end, needed) = (self.replay.operand(counter.end), checkpoints::needed(body));
        states.retain(|&id| needed.contains(&Node::Variable(id)));
        let scalars = states.iter().map(|id| self.builder().module.variables[id.0].scalars()).sum();
        let checkpoints = Checkpoints::new(scalars, end.integer().map(|end| end as u64));
        let add_slots = |tape: &mut Variable| {
            tape.name += "_tape";
            tape.dimensions.insert(0, checkpoints.slots);
        };
        let states =
            states.into_iter().map(|id| (id, self.writer().declare_like(id, add_slots))).collect();
        let mut tape = Tape { checkpoints, states, passes: end };
        let may_leave = !self.replay.exits.of_loops[label].is_empty();
        let count = may_leave.then(|| self.writer().local("passes", 0.into()));
        self.replay.repeat(statement, |replay, pass| {
            tape.save(replay, pass);
            if let Some(count) = count {
                let next = replay.builder().binary(Add, pass, 1);
                replay.writer.store(count, &[], next);
            }
        });
        tape.passes = count.map_or(end, |count| self.writer().load(count, &[]));
        Saved { copies, written, tape: Some(tape) }
    }

    fn backwards(&mut self, block: &Block, saved: Vec<Option<Saved>>) {
        for statement in block {
            if let &Statement::Declare(id) = statement
                && self.writer().activity.has_variable(id)
            {
                self.variables.insert(id, self.replay.writer.declare_derivative(id));
            }
        }
        for (statement, saved) in block.iter().zip(saved).rev() {
            match (statement, saved) {
                (Statement::Do(instruction), _) => self.instruction(instruction),
                (_, Some(saved)) => self.compound(statement, saved),
                _ => {}
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { op, result, site, .. } = *instruction;
        self.builder().site = site;
        let variable = op.variable().and_then(|id| self.variables.get(&id)).copied();
        let operands = self.replay.operands(&instruction.operands);
        let Some(result) = result else {
            if let (Some(id), Some(&value)) = (variable, instruction.operands.last()) {
                self.unstore(id, &operands[..operands.len() - 1], value);
            }
            return;
        };
        let Some(&lanes) = self.gradients.get(&result) else { return };
        let writer = &mut self.replay.writer;
        match (op, variable, lanes[0]) {
            (_, Some(id), _) => {
                let old = writer.load(id, &operands);
                let part = writer.gather(lanes, writer.builder.type_of(old));
                let sum = writer.builder.binary(Add, old, part);
                writer.store(id, &operands, sum);
            }
            (Op::Derivative(level, Rule::Parameter(location)), _, Some(term))
                if level == writer.level =>
            {
                accumulate(writer, location, &operands[1..], term.value);
            }
            _ => {
                let made = self.replay.operand(Operand::Value(result));
                for partial in self.writer().partials(instruction, &operands, made) {
                    let term = lanes[partial.lane]
                        .and_then(|it| self.writer().scale(it, &partial.factors));
                    self.add(partial.operand, partial.operand_lane, term);
                }
            }
        }
    }

    /// Moves the gradient of what a store overwrote to the value that it stored.
    fn unstore(&mut self, id: VariableId, indices: &[Operand], value: Operand) {
        let writer = self.writer();
        let zero = writer.gather([None; 4], derivative_type(writer.builder.type_of(value)));
        let gradient = if indices.len() < writer.builder.module.variables[id.0].dimensions.len() {
            let total = writer.local("", zero);
            writer.each_element(id, indices, &mut |writer, indices| {
                let (sum, part) = (writer.load(total, &[]), writer.load(id, indices));
                let sum = writer.builder.binary(Add, sum, part);
                writer.store(total, &[], sum);
            });
            writer.load(total, &[])
        } else {
            writer.load(id, indices)
        };
        writer.store(id, indices, zero);
        for (lane, term) in writer.scatter(gradient).into_iter().enumerate() {
            self.add(value, lane, term);
        }
    }

    fn compound(&mut self, statement: &Statement, Saved { copies, written, tape }: Saved) {
        let (names, around) = (self.replay.variables.clone(), mem::take(&mut self.carried));
        self.replay.variables.extend(copies);
        let reversed = nested(self, |pass| match (statement, &tape) {
            (Statement::Loop { counter: Some(counter), body, site, .. }, Some(tape)) => {
                pass.builder().site = *site;
                pass.reverse_loop(counter.value, body, tape, &written);
            }
            (&Statement::If { condition, ref then, ref otherwise, site }, _) => {
                written.iter().for_each(|&id| _ = pass.replay.renew(id));
                let [then, otherwise] =
                    [then, otherwise].map(|arm| nested(pass, |it| it.both_ways(arm)));
                let condition = pass.replay.operand(condition);
                pass.builder().block.push(Statement::If { condition, then, otherwise, site });
            }
            _ => unreachable!("only branches and loops are saved"),
        });
        self.replay.variables = names;

        let carried = mem::replace(&mut self.carried, around);
        for (&(value, lane), &id) in &carried {
            let so_far = self.gradients.get(&value).and_then(|lanes| lanes[lane]);
            let (first, site) =
                (self.writer().or_zero(so_far, Operand::Value(value)), self.builder().site);
            self.builder()
                .block
                .extend([Statement::Declare(id), Statement::store(id, first, site)]);
        }
        self.builder().block.extend(reversed);
        for ((value, lane), id) in carried {
            let (sum, total) = (
                &mut self.gradients.entry(value).or_default()[lane],
                self.replay.writer.load(id, &[]),
            );
            *sum = Some(Term { value: total, may_be_cut: sum.is_none_or(|term| term.may_be_cut) });
        }
    }

    /// For the body of a branch or a loop.
    fn both_ways(&mut self, block: &Block) {
        let around = mem::take(&mut self.gradients);
        let saved = self.forwards(block);
        self.backwards(block, saved);
        let mut outer = mem::replace(&mut self.gradients, around);
        for statement in block {
            if let Statement::Do(Instruction { result: Some(own), .. }) = statement {
                outer.remove(own);
            }
        }
        let writer = &mut self.replay.writer;
        for (value, lanes) in outer {
            for (lane, term) in lanes.into_iter().enumerate() {
                let Some(Term { value: part, .. }) = term else { continue };
                let (ty, site) = (writer.builder.type_of(part), writer.builder.site);
                let new = || writer.builder.module.new_local("", ty, site);
                let id = *self.carried.entry((value, lane)).or_insert_with(new);
                let old = writer.load(id, &[]);
                let sum = writer.builder.binary(Add, old, part);
                writer.store(id, &[], sum);
            }
        }
    }

    fn reverse_loop(
        &mut self,
        counter: ValueId,
        body: &Block,
        tape: &Tape,
        written: &[VariableId],
    ) {
        repeat(self, [0.into(), tape.passes], |reverse, done, _| {
            let builder = reverse.builder();
            let next = builder.binary(Sub, tape.passes, done);
            let pass = builder.binary(Sub, next, 1);
            if let Some([is_lost, first]) = tape.checkpoints.restart(builder, next) {
                let is_later = builder.binary(Ne, done, 0);
                let condition = builder.binary(BitAnd, is_lost, is_later);
                when(&mut reverse.replay, condition, |replay| {
                    tape.restore(replay, first, written);
                    repeat(replay, [first, pass], |replay, earlier, _| {
                        replay.values.insert(counter, earlier);
                        replay.block(body);
                        let later = replay.builder().binary(Add, earlier, 1);
                        tape.save(replay, later);
                    });
                });
            }
            tape.restore(&mut reverse.replay, pass, written);
            reverse.replay.values.insert(counter, pass);
            reverse.both_ways(body);
        });
    }
}

impl Tape {
    fn save(&self, replay: &mut Replay, pass: Operand) {
        let slot = self.checkpoints.slot(replay.builder(), pass);
        for &(id, tape) in &self.states {
            replay.copy(id, [(replay.variable(id), &[]), (tape, &[slot])]);
        }
    }

    /// Renews each of the variables that the loop has `written`, with the state at the start of `pass`.
    fn restore(&self, replay: &mut Replay, pass: Operand, written: &[VariableId]) {
        let slot = self.checkpoints.slot(replay.builder(), pass);
        written.iter().for_each(|&id| _ = replay.renew(id));
        for &(id, tape) in &self.states {
            replay.copy(id, [(tape, &[slot]), (replay.variable(id), &[])]);
        }
    }
}

/// Adds to an `AtomicF32`. A zero is left out, since invocations would wait for one another over it.
fn accumulate(writer: &mut Writer, location: Location, indices: &[Operand], gradient: Operand) {
    let is_needed = writer.builder.binary(Ne, gradient, writer.constant(gradient, 0.0));
    when(writer, is_needed, |writer| {
        writer.builder.update_atomic(location, indices, Scalar::F32, |builder, old| {
            builder.binary(Add, old, gradient)
        });
    });
}
