//! What the simplifier knows of memory: the values of plain variables, and which loads still hold.

use std::collections::{BTreeMap, HashMap};

use super::simplify::Simplifier;
use crate::analysis::ranges::ranged;
use crate::analysis::{Interval, Rule, Term};
use crate::ir::*;

/// What a private variable that is no array holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Held {
    /// A value that is in scope.
    value: Option<Operand>,
    term: Option<Term>,
    /// For a `bool` that a `&&` or a `||` has left, the same with `&` or `|`. Its second operand is out
    /// of scope, so this only tells what a later branch on the variable implies.
    meaning: Option<Definition>,
}

/// What each variable that an arm of a branch has changed holds at its end.
pub type End = BTreeMap<VariableId, Held>;

pub struct Memory {
    held: Vec<Held>,
    trail: Vec<(VariableId, Held)>,
    /// When each variable, and then each buffer, was last written.
    versions: Vec<usize>,
    last_barrier: usize,
    clock: usize,
    /// The place in the current block of each variable's store, while nothing can have read it.
    unread: HashMap<VariableId, usize>,
}

impl Memory {
    pub fn new(module: &Module) -> Self {
        Self {
            held: vec![Held::default(); module.variables.len()],
            trail: Vec::new(),
            versions: vec![0; module.variables.len() + module.buffers.len()],
            last_barrier: 0,
            clock: 0,
            unread: HashMap::new(),
        }
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn restore(&mut self, mark: usize) {
        for (id, held) in self.trail.drain(mark..).rev() {
            self.held[id.0] = held;
        }
    }

    /// For where a block begins or ends.
    pub fn forget_stores(&mut self) {
        if !self.unread.is_empty() {
            self.unread = HashMap::new();
        }
    }

    fn hold(&mut self, id: VariableId, held: Held) {
        self.trail.push((id, std::mem::replace(&mut self.held[id.0], held)));
    }

    fn version(&mut self, location: Location) -> &mut usize {
        match location {
            Location::Variable(id) => &mut self.versions[id.0],
            Location::Buffer(buffer, ..) => &mut self.versions[self.held.len() + buffer],
        }
    }

    /// Notes an operation that has an effect.
    fn change(&mut self, op: Op) {
        self.clock += 1;
        let now = self.clock;
        match op.location() {
            Some(location) => *self.version(location) = now,
            None => self.last_barrier = now,
        }
    }
}

impl Simplifier<'_> {
    fn plain_variable(&self, op: Op) -> Option<VariableId> {
        op.variable().filter(|id| {
            let Variable { space, dimensions, element, .. } = &self.module.variables[id.0];
            *space == Space::Private && dimensions.is_empty() && !matches!(element, Type::Matrix(_))
        })
    }

    pub fn declare(&mut self, id: VariableId) {
        self.memory.change(Op::Store(Location::Variable(id)));
        self.memory.hold(id, Held::default());
    }

    /// Adds an instruction that is not pure, or gives the value that stands for it.
    pub fn access(&mut self, mut instruction: Instruction) -> Option<Operand> {
        self.guard(&mut instruction);
        let Instruction { result, op, ref operands, .. } = instruction;
        if op == Op::Barrier {
            self.forget_numbers();
        }
        if op.has_effect() {
            self.memory.change(op);
        }
        let known = match (self.plain_variable(op), result, op) {
            (Some(id), None, _) => {
                self.store(id, operands);
                None
            }
            (Some(id), Some(result), _) => self.load(id, operands, result),
            (None, Some(result), Op::Load(location)) => self.reload(location, operands, result),
            _ => None,
        };
        if known.is_none() {
            self.block.push(Statement::Do(instruction));
        }
        known
    }

    fn store(&mut self, id: VariableId, operands: &[Operand]) {
        let &[value] = operands else {
            self.memory.unread.remove(&id);
            return self.memory.hold(id, Held::default());
        };
        if let Some(position) = self.memory.unread.insert(id, self.block.len()) {
            self.block[position] = Statement::Block { label: Label(0), body: Block::new() };
        }
        let term = ranged(self.module.type_of(value)).map(|_| self.ranges.term(self.module, value));
        self.memory.hold(id, Held { value: Some(value), term, meaning: None });
    }

    fn load(&mut self, id: VariableId, lane: &[Operand], result: ValueId) -> Option<Operand> {
        let (held, ty) = (self.memory.held[id.0], self.module.values[result.0].ty);
        match (held.value, lane) {
            (Some(value), []) => return Some(value),
            (Some(vector), [Operand::Constant(lane)]) => {
                return Some(self.compute(Op::Extract(lane.bits as usize), &[vector], ty));
            }
            (None, []) => {
                self.ranges.define(result, held.meaning, held.term);
                self.memory.hold(id, Held { value: Some(Operand::Value(result)), ..held });
            }
            _ => {}
        }
        self.memory.unread.remove(&id);
        None
    }

    /// An earlier load of the same place, if nothing has written it since.
    fn reload(
        &mut self,
        location: Location,
        indices: &[Operand],
        result: ValueId,
    ) -> Option<Operand> {
        let (same, interval) = match location {
            Location::Buffer(buffer, access, _) => {
                let bits = if let Access::Narrow(bytes) = access { 8 * bytes } else { 0 };
                let interval = (bits > 0).then(|| Interval::new(0, (1 << bits) - 1));
                (Location::Buffer(buffer, access, Guard::Always), interval)
            }
            Location::Variable(_) => (location, None),
        };
        let version = self.memory.last_barrier.max(*self.memory.version(location));
        let definition = Definition::new(Op::Load(same), indices)?;
        let known = self.find(definition, version, self.module.values[result.0].ty);
        if known.is_none() {
            self.number(definition, version, result);
            let term = interval.map(|interval| self.ranges.terms.open(interval));
            self.ranges.define(result, None, term);
        }
        known
    }

    /// Makes what is known true at the top of each pass, and after the loop. Tells if it has a barrier.
    pub fn enter_loop(&mut self, body: &Block) -> bool {
        // For each value, the variable whose earlier value it does not exceed.
        let (mut under, mut only_shrinks) = (HashMap::new(), BTreeMap::new());
        let mut has_barrier = false;
        each_statement(body, &mut |statement| {
            let Statement::Do(Instruction { result, op, operands, .. }) = statement else { return };
            has_barrier |= *op == Op::Barrier;
            if op.has_effect() {
                self.memory.change(*op);
            }
            let is_unsigned = |value: ValueId| self.module.values[value.0].ty == Scalar::U32.into();
            let source = match (*op, &operands[..], self.plain_variable(*op)) {
                (Op::Store(_), [.., value], Some(id)) => {
                    *only_shrinks.entry(id).or_insert(true) &= under.get(value) == Some(&id);
                    None
                }
                _ if !result.is_some_and(is_unsigned) => None,
                (Op::Load(_), [], id) => id,
                (Op::Binary(BinaryOp::Shr), [a, _], _) => under.get(a).copied(),
                (Op::Binary(BinaryOp::Div), [a, b], _) if b.integer() > Some(0) => {
                    under.get(a).copied()
                }
                _ => None,
            };
            under.extend(result.map(Operand::Value).zip(source));
        });
        for (id, only_shrinks) in only_shrinks {
            let first = self.held_term(id).filter(|_| only_shrinks);
            let any = Term::any(Scalar::U32);
            let term = first.map(|first| self.ranges.terms.apply(Rule::And, first, any, false));
            self.memory.hold(id, Held { term, ..Held::default() });
        }
        has_barrier
    }

    fn held_term(&mut self, id: VariableId) -> Option<Term> {
        match self.memory.held[id.0] {
            Held { value: Some(value), term: Some(_), .. } => {
                Some(self.ranges.term(self.module, value))
            }
            Held { term, .. } => term,
        }
    }

    /// Of the variables changed since `mark`, and of those that the `other` arm changed.
    pub fn end_of_arm(&mut self, mark: usize, other: Option<&End>) -> End {
        let own = self.memory.trail[mark..].iter().map(|(id, _)| *id);
        let changed = Vec::from_iter(own.chain(other.into_iter().flat_map(End::keys).copied()));
        let mut end = End::new();
        for id in changed {
            end.entry(id).or_insert_with(|| {
                let term = self.held_term(id).map(|term| self.if_reached(term));
                Held { term, ..self.memory.held[id.0] }
            });
        }
        end
    }

    /// For after a branch, from the ends of the arms that complete.
    pub fn join(&mut self, condition: Operand, ends: &[End]) {
        for (&id, &last) in ends.last().into_iter().flatten() {
            let before = self.memory.held[id.0];
            let first = ends[0].get(&id).copied().unwrap_or(before);
            let is_outer = |value: &Operand| ends.len() > 1 || value.constant().is_some();
            let is_signed = self.module.variables[id.0].element == Scalar::I32.into();
            let either = |(a, b)| self.ranges.terms.apply(Rule::Either, a, b, is_signed);
            let term = first.term.zip(last.term).map(either);
            let value = last.value.filter(|value| first.value == Some(*value) && is_outer(value));
            let is = |end: Held, truth| {
                end.value == Some(Operand::from(Constant::from_integer(Scalar::Bool, truth)))
            };
            let parts = match ends.len() {
                2 if is(last, 0) => first.value.map(|rest| (BinaryOp::BitAnd, rest)),
                2 if is(first, 1) => last.value.map(|rest| (BinaryOp::BitOr, rest)),
                _ => None,
            };
            let meaning =
                parts.and_then(|(op, rest)| Definition::new(Op::Binary(op), &[condition, rest]));
            self.memory.hold(id, Held { value, term, meaning });
        }
    }
}
