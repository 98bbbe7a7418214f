//! The range and the alignment of each 32-bit integer and `bool`, at one point of a function.
//!
//! A pass walks the code in order, and tells this of each definition and each condition that it
//! passes. A value's range is worked out again from its operands when a condition has narrowed one
//! of those, so an index that was computed above an `if` gains from it too.

use std::collections::HashMap;

use super::terms::Terms;
use super::{Interval, Rule, Term};
use crate::ir::*;
use crate::limits::webgpu::SUBGROUP_LANES;

/// How many definitions back a condition is followed to an index.
const DEPTH: usize = 8;
/// How many of the latest comparisons are searched.
const ORDERS: usize = 12;

/// What is known of one value or input.
#[derive(Clone, Copy)]
struct Known {
    term: Term,
    /// The number of facts when one last narrowed it, and when it was last brought up to date.
    changed: usize,
    checked: usize,
    /// Whether it knows more than its definition tells.
    is_narrowed: bool,
}

/// A point to come back to, after a branch or a loop.
#[derive(Clone, Copy)]
pub struct Mark {
    trail: usize,
    facts: usize,
    orders: usize,
    reach: Term,
}

#[derive(Clone, Copy, Default)]
struct Value {
    definition: Option<Definition>,
    known: Option<Known>,
    /// Its trailing zeros.
    zeros: u32,
}

pub struct Ranges {
    pub terms: Terms,
    /// Empty for a launch whose own values keep it from this point.
    pub reach: Term,
    values: Vec<Value>,
    inputs: HashMap<Input, Known>,
    facts: usize,
    trail: Vec<(Operand, Option<Known>)>,
    /// Pairs of which the first is at most the second, and whether it is less.
    orders: Vec<(Operand, Operand, bool)>,
}

/// The scalar, if values of this type have a range.
pub fn ranged(ty: Type) -> Option<Scalar> {
    match ty {
        Type::Scalar(scalar @ (Scalar::Bool | Scalar::U32 | Scalar::I32)) => Some(scalar),
        _ => None,
    }
}

impl Ranges {
    pub fn new() -> Self {
        let (values, inputs, trail, orders) = Default::default();
        Self { terms: Terms::new(), reach: Term::ZERO, values, inputs, facts: 0, trail, orders }
    }

    pub fn mark(&self) -> Mark {
        let Self { facts, reach, .. } = *self;
        Mark { trail: self.trail.len(), facts, orders: self.orders.len(), reach }
    }

    /// Forgets the conditions since `mark`.
    pub fn restore(&mut self, mark: Mark) {
        for (operand, known) in self.trail.split_off(mark.trail).into_iter().rev() {
            self.replace(operand, known);
        }
        self.orders.truncate(mark.orders);
        (self.facts, self.reach) = (mark.facts, mark.reach);
    }

    fn value(&mut self, ValueId(id): ValueId) -> &mut Value {
        if id >= self.values.len() {
            self.values.resize(id + 1, Value::default());
        }
        &mut self.values[id]
    }

    fn replace(&mut self, operand: Operand, known: Option<Known>) -> Option<Known> {
        match (operand, known) {
            (Operand::Value(value), _) => std::mem::replace(&mut self.value(value).known, known),
            (Operand::Input(input), Some(known)) => self.inputs.insert(input, known),
            (Operand::Input(input), None) => self.inputs.remove(&input),
            (Operand::Constant(_), _) => None,
        }
    }

    fn set(&mut self, operand: Operand, known: Known) {
        let old = self.replace(operand, Some(known));
        self.trail.push((operand, old));
    }

    pub fn definition(&self, operand: Operand) -> Option<Definition> {
        let Operand::Value(ValueId(id)) = operand else { return None };
        self.values.get(id)?.definition
    }

    /// Notes a new value. One that comes from memory has no `definition`.
    pub fn define(&mut self, value: ValueId, definition: Option<Definition>, term: Option<Term>) {
        let zeros = definition.filter(|_| term.is_some()).map_or(0, |it| self.zeros_after(&it));
        let known =
            term.map(|term| Known { term, changed: 0, checked: self.facts, is_narrowed: false });
        *self.value(value) = Value { definition, known, zeros };
    }

    /// The number is a multiple of 2 to this power.
    pub fn zeros(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Constant(constant) => (constant.bits as u32).trailing_zeros(),
            Operand::Value(ValueId(id)) => self.values.get(id).map_or(0, |value| value.zeros),
            Operand::Input(_) => 0,
        }
    }

    fn zeros_after(&self, definition: &Definition) -> u32 {
        use BinaryOp::*;
        let zeros = |index: usize| self.zeros(definition.operands()[index]);
        match (definition.op, definition.operands()) {
            (Op::Copy | Op::Bounded { .. }, _) => zeros(0),
            (Op::Binary(Add | Sub | BitOr | BitXor) | Op::Math(Math::Min | Math::Max), _) => {
                zeros(0).min(zeros(1))
            }
            (Op::Binary(Mul), _) => (zeros(0) + zeros(1)).min(32),
            (Op::Binary(BitAnd), _) => zeros(0).max(zeros(1)),
            (Op::Binary(Shl), [_, count]) => {
                (zeros(0) + count.integer().unwrap_or(0) as u32).min(32)
            }
            (Op::Select, _) => zeros(1).min(zeros(2)),
            _ => 0,
        }
    }

    /// The operand must be [`ranged`].
    pub fn term(&mut self, module: &Module, operand: Operand) -> Term {
        self.known(module, operand, DEPTH).term
    }

    pub fn interval(&mut self, module: &Module, operand: Operand) -> Interval {
        let term = self.term(module, operand);
        self.terms[term].interval
    }

    fn known(&mut self, module: &Module, operand: Operand, depth: usize) -> Known {
        let fresh = |term| Known { term, changed: 0, checked: 0, is_narrowed: false };
        let scalar = module.type_of(operand).scalar();
        let known = match operand {
            Operand::Constant(constant) => {
                return fresh(self.terms.fixed(Interval::point(constant.integer() as i64)));
            }
            Operand::Input(input) => {
                let new =
                    || fresh(input_term(&mut self.terms, input, scalar, module.workgroup_size));
                return *self.inputs.entry(input).or_insert_with(new);
            }
            Operand::Value(value) => self.value(value).known.unwrap_or(fresh(Term::any(scalar))),
        };
        let is_stale = known.checked < self.facts && depth > 0;
        let Some(definition) = self.definition(operand).filter(|_| is_stale) else { return known };
        let mut newest = 0;
        for &source in definition.operands() {
            if source.constant().is_none() && ranged(module.type_of(source)).is_some() {
                newest = newest.max(self.known(module, source, depth - 1).changed);
            }
        }
        let mut new = Known { checked: self.facts, ..known };
        if newest > known.checked {
            (new.term, new.changed) = (self.derive(module, &definition, scalar, depth - 1), newest);
            if known.is_narrowed {
                new.term =
                    self.terms.apply(Rule::Equal, new.term, known.term, scalar == Scalar::I32);
            }
        }
        self.set(operand, new);
        new
    }

    /// The range of what `definition` gives, which is a `scalar`.
    pub fn evaluate(&mut self, module: &Module, definition: &Definition, scalar: Scalar) -> Term {
        self.derive(module, definition, scalar, DEPTH)
    }

    fn derive(&mut self, module: &Module, of: &Definition, scalar: Scalar, depth: usize) -> Term {
        use BinaryOp::*;
        let (operands, is_signed) = (of.operands(), scalar == Scalar::I32);
        if operands.iter().any(|&operand| ranged(module.type_of(operand)).is_none()) {
            return Term::any(scalar);
        }
        if let (Op::Select, &[condition, then, otherwise]) = (of.op, operands) {
            let [then, otherwise] = [(true, then), (false, otherwise)].map(|(holds, value)| {
                let mark = self.mark();
                self.reach = Term::ZERO;
                self.narrow_by(module, condition, holds, depth / 2);
                let term = self.known(module, value, depth / 2).term;
                let term = self.terms.apply(Rule::Given, term, self.reach, is_signed);
                self.restore(mark);
                term
            });
            return self.terms.apply(Rule::Either, then, otherwise, is_signed);
        }
        let (Some(&x), Some(&y)) = (operands.first(), operands.last()) else {
            return Term::any(scalar);
        };
        let [a, mut b] = [x, y].map(|operand| self.known(module, operand, depth).term);
        let (left, right) = (self.terms[a].interval, self.terms[b].interval);
        let rule = match of.op {
            Op::Copy => return a,
            Op::Binary(op) if op.is_comparison() => {
                let verdict = self.compare(op, [x, y], [a, b]);
                return verdict.map_or(Term::any(scalar), |holds| {
                    self.terms.fixed(Interval::point(holds.into()))
                });
            }
            _ if scalar == Scalar::Bool => return Term::any(scalar),
            Op::Bounded { is_inclusive } => {
                let least = self.known(module, operands[1], depth).term;
                let above = self.terms.apply(Rule::AtLeast, a, least, is_signed);
                let rule = if is_inclusive { Rule::AtMost } else { Rule::Below };
                return self.terms.apply(rule, above, b, is_signed);
            }
            Op::Convert => return self.terms.apply(Rule::Add, a, Term::ZERO, is_signed),
            Op::Negate => return self.terms.apply(Rule::Sub, Term::ZERO, a, is_signed),
            Op::Binary(Add) => {
                let sum = self.terms.apply(Rule::Add, a, b, is_signed);
                return if is_signed { sum } else { self.within_whole(module, sum, [x, y], depth) };
            }
            Op::Binary(Sub) if self.order(y, x).is_some() => Rule::Distance,
            Op::Binary(Sub) => Rule::Sub,
            Op::Binary(Mul) => Rule::Mul,
            Op::Binary(Div) => Rule::Div,
            Op::Binary(Rem) => Rule::Rem,
            Op::Binary(BitAnd) => Rule::And,
            Op::Math(Math::Min) => Rule::Min,
            Op::Math(Math::Max) => Rule::Max,
            Op::Binary(op @ (Shl | Shr)) if op == Shl || left.low >= 0 => {
                let [least, most] = [right.low, right.high].map(|count| 1 << count.clamp(0, 31));
                b = self.terms.fixed(Interval::new(least, most));
                if op == Shl { Rule::Mul } else { Rule::Div }
            }
            Op::Binary(BitOr | BitXor) if left.low >= 0 && right.low >= 0 => {
                let bits = 64 - left.high.max(right.high).leading_zeros();
                return self.terms.open(Interval::new(0, (1 << bits) - 1));
            }
            Op::Math(Math::CountOnes | Math::LeadingZeros | Math::TrailingZeros) => {
                return self.terms.open(Interval::new(0, 32));
            }
            _ => return Term::any(scalar),
        };
        self.terms.apply(rule, a, b, is_signed)
    }

    /// Narrows `start + i` by `i < end - start`, as in a loop over `x[start..end]`.
    fn within_whole(
        &mut self,
        module: &Module,
        sum: Term,
        parts: [Operand; 2],
        depth: usize,
    ) -> Term {
        let end_of = |length: Operand, start: Operand| match self.definition(length)? {
            it if it.op == Op::Binary(BinaryOp::Sub) && it.operands()[1] == start => {
                Some(it.operands()[0])
            }
            _ => None,
        };
        let found = self.orders.iter().rev().take(ORDERS).find_map(|&(index, length, is_less)| {
            let start = parts[1 - parts.iter().position(|&part| is_less && part == index)?];
            let end = match self.definition(length)? {
                it if it.op == Op::Math(Math::Min) => {
                    it.operands().iter().find_map(|&length| end_of(length, start))
                }
                _ => end_of(length, start),
            };
            Some([start, end?])
        });
        let Some([start, end]) = found else { return sum };
        let [first, last] = [start, end].map(|operand| self.known(module, operand, depth).term);
        let within = self.terms.apply(Rule::Below, sum, last, false);
        if self.order(start, end).is_some() {
            return within;
        }
        let wraps = self.terms.apply(Rule::Above, first, last, false);
        let beyond = self.terms.apply(Rule::Given, sum, wraps, false);
        self.terms.apply(Rule::Either, within, beyond, false)
    }

    /// `Some` if a condition has shown that `a <= b`, with whether `a < b`.
    fn order(&self, a: Operand, b: Operand) -> Option<bool> {
        let mut latest = self.orders.iter().rev().take(ORDERS);
        latest.find(|order| (order.0, order.1) == (a, b)).map(|order| order.2)
    }

    fn compare(&self, op: BinaryOp, [x, y]: [Operand; 2], [a, b]: [Term; 2]) -> Option<bool> {
        use BinaryOp::*;
        let (left, right) = (self.terms[a].interval, self.terms[b].interval);
        if left.is_empty() || right.is_empty() {
            return None;
        }
        let is_less = |(x, a, left): (_, _, Interval), (y, b, right): (_, _, Interval)| {
            let is_under = |bound| self.terms.is_under(a, bound);
            if left.high < right.low || self.terms.as_input(b).is_some_and(is_under) {
                Some(true)
            } else if left.low >= right.high || x == y || self.order(y, x).is_some() {
                Some(false)
            } else {
                self.order(x, y).filter(|&is_less| is_less)
            }
        };
        let (first, second) = ((x, a, left), (y, b, right));
        match op {
            Lt | Ge => is_less(first, second).map(|holds| holds == (op == Lt)),
            Gt | Le => is_less(second, first).map(|holds| holds == (op == Gt)),
            _ => match (is_less(first, second), is_less(second, first)) {
                (Some(true), _) | (_, Some(true)) => Some(op == Ne),
                (Some(false), Some(false)) => Some(op == Eq),
                _ => None,
            },
        }
    }

    /// From here on, `condition` is known to be `holds`.
    pub fn assume(&mut self, module: &Module, condition: Operand, holds: bool) {
        self.narrow_by(module, condition, holds, DEPTH);
    }

    fn narrow_by(&mut self, module: &Module, condition: Operand, holds: bool, depth: usize) {
        use BinaryOp::*;
        let verdict = self.terms.fixed(Interval::point(holds.into()));
        self.narrow(module, condition, verdict, 0);
        let Some(definition) = self.definition(condition).filter(|_| depth > 0) else { return };
        match (definition.op, definition.operands()) {
            (Op::Not, &[inner]) => self.narrow_by(module, inner, !holds, depth - 1),
            (Op::Binary(op @ (BitAnd | BitOr)), &[a, b]) if holds == (op == BitAnd) => {
                // A chain of them leans to the left.
                self.narrow_by(module, a, holds, depth - 1);
                self.narrow_by(module, b, holds, depth / 2);
            }
            (Op::Binary(op), &[a, b])
                if op.is_comparison()
                    && matches!(ranged(module.type_of(a)), Some(Scalar::U32 | Scalar::I32)) =>
            {
                let (op, a, b) = match (op, holds) {
                    (Lt | Le | Eq | Ne, true) => (op, a, b),
                    (Gt, true) | (Le, false) => (Lt, b, a),
                    (Ge, true) | (Lt, false) => (Le, b, a),
                    (Gt, false) => (Le, a, b),
                    (Ge, false) => (Lt, a, b),
                    (Eq, false) => (Ne, a, b),
                    _ => (Eq, a, b),
                };
                self.relate(module, op, a, b, depth);
            }
            _ => {}
        }
    }

    /// In a loop's body, `start <= counter < end`.
    pub fn count(&mut self, module: &Module, Counter { value, start, end, .. }: Counter) {
        if ranged(module.type_of(start)).is_some() {
            self.relate(module, BinaryOp::Lt, Operand::Value(value), end, DEPTH);
            self.relate(module, BinaryOp::Le, start, Operand::Value(value), DEPTH);
        }
    }

    /// `op` is `Lt`, `Le`, `Eq` or `Ne`.
    fn relate(&mut self, module: &Module, op: BinaryOp, x: Operand, y: Operand, depth: usize) {
        let is_signed = module.type_of(x).scalar() == Scalar::I32;
        let [a, b] = [x, y].map(|operand| self.known(module, operand, depth).term);
        let rules = match op {
            BinaryOp::Lt => [Rule::Below, Rule::Above],
            BinaryOp::Le => [Rule::AtMost, Rule::AtLeast],
            BinaryOp::Eq => [Rule::Equal; 2],
            _ => [Rule::Unequal; 2],
        };
        let left = self.terms.apply(rules[0], a, b, is_signed);
        let right = self.terms.apply(rules[1], b, a, is_signed);
        if self.terms[a].is_uniform && self.terms[b].is_uniform {
            self.reach = self.terms.apply(Rule::Given, left, self.reach, is_signed);
        }
        if matches!(op, BinaryOp::Lt | BinaryOp::Le) {
            self.orders.push((x, y, op == BinaryOp::Lt));
        }
        for (operand, old, new) in [(x, a, left), (y, b, right)] {
            // A bound from something that varies would only make a length's formula longer.
            let is_idle = self.terms[old].is_uniform
                && !self.terms[new].interval.is_empty()
                && self.terms[old].interval == self.terms[new].interval;
            if old != new && !is_idle {
                self.narrow(module, operand, new, 2);
            }
        }
    }

    /// Gives `operand` a narrower term, and through `steps` definitions those that it was made of.
    fn narrow(&mut self, module: &Module, operand: Operand, term: Term, steps: usize) {
        if operand.constant().is_some() {
            return;
        }
        if let Some(definition) = self.definition(operand).filter(|_| steps > 0)
            && let Some((rule, source, other)) = match (definition.op, definition.operands()) {
                (Op::Copy | Op::Convert, &[source]) => Some((Rule::Add, source, 0.into())),
                (Op::Binary(op), &[source, other @ Operand::Constant(_)]) => match op {
                    BinaryOp::Add => Some((Rule::Sub, source, other)),
                    BinaryOp::Sub => Some((Rule::Add, source, other)),
                    _ => None,
                },
                _ => None,
            }
            && let Some(scalar @ (Scalar::U32 | Scalar::I32)) = ranged(module.type_of(source))
        {
            let [old, other] = [source, other].map(|it| self.known(module, it, 0).term);
            let is_signed = scalar == Scalar::I32;
            if definition.op == Op::Copy {
                self.narrow(module, source, term, steps - 1);
            } else if !self.terms[old].is_uniform {
                let undone = self.terms.apply(rule, term, other, is_signed);
                let new = self.terms.apply(Rule::Equal, old, undone, is_signed);
                self.narrow(module, source, new, steps - 1);
            }
        }
        self.facts += 1;
        let now = self.facts;
        self.set(operand, Known { term, changed: now, checked: now, is_narrowed: true });
    }
}

fn input_term(terms: &mut Terms, input: Input, scalar: Scalar, size: [u32; 3]) -> Term {
    let most_lanes = i64::from(SUBGROUP_LANES);
    let size = size.map(i64::from);
    let invocations = size.iter().product();
    match input {
        Input::LocalId(axis) => terms.fixed(Interval::new(0, size[axis] - 1)),
        Input::LocalIndex => terms.fixed(Interval::new(0, invocations - 1)),
        // A launch does not tell the size of its subgroups.
        Input::SubgroupLane => terms.open(Interval::new(0, most_lanes - 1)),
        Input::SubgroupSize => terms.open(Interval::new(1, most_lanes)),
        Input::SubgroupId => terms.open(Interval::new(0, invocations - 1)),
        Input::SubgroupCount => terms.open(Interval::new(1, invocations)),
        Input::InBounds => Term::any(scalar),
        // A grid has at most 2³² invocations along an axis.
        Input::GroupId(axis) => terms.input(input, Interval::new(0, (1 << 32) / size[axis] - 1)),
        Input::GroupCount(axis) => {
            terms.input(input, Interval::new(1, ((1 << 32) / size[axis]).min(u32::MAX.into())))
        }
        Input::GlobalId(_) | Input::Length(_) | Input::Parameter(_) => {
            terms.input(input, Interval::of(scalar))
        }
    }
}
