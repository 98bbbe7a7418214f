//! Ranges as formulas over what a launch gives: its grid, its lengths and its parameters.
//!
//! A term holds every value that something takes in a launch. Its interval here holds for all
//! launches, and the runtime can work out a narrower one for each.

use super::{Interval, Rule};
use crate::ir::{Input, Scalar};

/// A deeper formula is replaced by its interval.
const MOST_DEPTH: u8 = 48;
/// How far a formula is searched for a bound.
const SEARCH_DEPTH: u8 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term(usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Formula {
    /// Its interval is the same in every launch.
    Fixed,
    Input(Input),
    Rule(Rule, Term, Term),
}

#[derive(Clone, Copy)]
pub struct Node {
    pub formula: Formula,
    pub interval: Interval,
    pub is_signed: bool,
    /// Whether it follows data in memory, with no bound that the code states. A launch is then
    /// unlikely to show that it is in range. It is always `Fixed`.
    pub is_open: bool,
    /// Whether it has one value in a launch.
    pub is_uniform: bool,
    depth: u8,
}

pub struct Terms(Vec<Node>);

impl std::ops::Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.0[term.0]
    }
}

impl Term {
    pub const ZERO: Self = Self(0);

    /// Any value of a `bool`, an `i32` or a `u32`.
    pub fn any(scalar: Scalar) -> Self {
        Self(match scalar {
            Scalar::Bool => 1,
            Scalar::I32 => 2,
            _ => 3,
        })
    }
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self(Vec::new());
        terms.fixed(Interval::point(0));
        for scalar in [Scalar::Bool, Scalar::I32, Scalar::U32] {
            terms.open(Interval::of(scalar));
        }
        terms
    }

    fn add(&mut self, node: Node) -> Term {
        self.0.push(node);
        Term(self.0.len() - 1)
    }

    fn leaf(&mut self, formula: Formula, interval: Interval, is_open: bool) -> Term {
        let is_uniform = match formula {
            Formula::Input(input) => !matches!(input, Input::GlobalId(_) | Input::GroupId(_)),
            _ => interval.low >= interval.high,
        };
        let (is_signed, is_open) = (interval.low < 0, is_open && !is_uniform);
        self.add(Node { formula, interval, is_signed, is_open, is_uniform, depth: 0 })
    }

    pub fn fixed(&mut self, interval: Interval) -> Term {
        self.leaf(Formula::Fixed, interval, false)
    }

    pub fn open(&mut self, interval: Interval) -> Term {
        self.leaf(Formula::Fixed, interval, true)
    }

    pub fn input(&mut self, input: Input, interval: Interval) -> Term {
        self.leaf(Formula::Input(input), interval, false)
    }

    pub fn apply(&mut self, rule: Rule, a: Term, b: Term, is_signed: bool) -> Term {
        use Rule::*;
        let (left, right) = (self[a], self[b]);
        let interval = rule.apply(left.interval, right.interval, is_signed);
        let is_open = match rule {
            Min | And | Below | AtMost | Equal => left.is_open && right.is_open,
            Rem => right.is_open,
            Div | Distance | Above | AtLeast | Unequal | Given => left.is_open,
            Add | Sub | Mul | Max | Either => left.is_open || right.is_open,
        };
        let is_fixed = |node: Node| node.formula == Formula::Fixed;
        // Most conditions tell nothing that was not known.
        let is_idle = match rule {
            Either | Equal if a == b => true,
            Given => is_fixed(right),
            Below => is_fixed(right) && left.interval.high < right.interval.low,
            Above => is_fixed(right) && left.interval.low > right.interval.high,
            AtMost | AtLeast => is_fixed(right) && interval == left.interval,
            _ => false,
        };
        let depth = left.depth.max(right.depth) + 1;
        if is_idle && !interval.is_empty() {
            a
        } else if is_open || depth > MOST_DEPTH {
            self.open(interval)
        } else if is_fixed(left) && is_fixed(right) || interval.is_empty() {
            self.fixed(interval)
        } else {
            let is_uniform = left.is_uniform && (right.is_uniform || rule.narrows());
            let formula = Formula::Rule(rule, a, b);
            self.add(Node { formula, interval, is_signed, is_open, is_uniform, depth })
        }
    }

    /// The length, count or parameter whose very value this is.
    pub fn as_input(&self, mut term: Term) -> Option<Input> {
        loop {
            match self[term].formula {
                Formula::Input(input) if self[term].is_uniform => return Some(input),
                Formula::Rule(rule, a, _) if rule.narrows() => term = a,
                _ => return None,
            }
        }
    }

    /// Whether, in every launch, each of its values is under `bound`. Both have one type.
    pub fn is_under(&self, term: Term, bound: Input) -> bool {
        self.is_within(term, bound, true, SEARCH_DEPTH)
    }

    fn is_within(&self, term: Term, bound: Input, is_strict: bool, depth: u8) -> bool {
        use Rule::*;
        let (rule, a, b) = match self[term].formula {
            Formula::Input(input) => return input == bound && !is_strict,
            Formula::Rule(rule, a, b) if depth > 0 => (rule, a, b),
            _ => return false,
        };
        let within = |term, is_strict| self.is_within(term, bound, is_strict, depth - 1);
        let (left, right) = (self[a].interval, self[b].interval);
        // Arithmetic on these cannot wrap to a greater value.
        let are_natural = left.low >= 0 && right.low >= 0;
        match rule {
            Below => within(b, false) || within(a, is_strict),
            AtMost | Equal | Min => within(b, is_strict) || within(a, is_strict),
            Above | AtLeast | Unequal | Given => within(a, is_strict),
            Max | Either => within(a, is_strict) && within(b, is_strict),
            And => are_natural && (within(a, is_strict) || within(b, is_strict)),
            Div => are_natural && right.low > 0 && within(a, is_strict),
            Rem => are_natural && right.low > 0 && (within(b, false) || within(a, is_strict)),
            Sub if left.low < right.high => false,
            Sub | Distance => are_natural && within(a, is_strict && right.low == 0),
            Add | Mul => false,
        }
    }
}
