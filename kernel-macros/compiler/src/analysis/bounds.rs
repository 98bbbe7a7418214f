//! The test by which a launch shows, once, that the indices of all its invocations are in range.
//!
//! Most checks depend on how a launch's sizes relate, such as `x.len() >= y.len()`, which no build
//! can know. So the indices' ranges go to the runtime as a short program. Its `bounds` module has
//! the format.

use std::collections::{BTreeMap, HashMap};

use super::terms::{Formula, Terms};
use super::{Interval, Rule, Term};
use crate::ir::{Input, Test};

/// The host runs the test for each launch, at a few nanoseconds a step.
const MOST_STEPS: usize = 128;

/// An access whose index depends on the launch.
pub struct Need {
    pub buffer: usize,
    pub index: Term,
    /// Empty if the launch does not get there.
    pub reach: Term,
    /// How many loops are around it.
    pub depth: u32,
}

/// A code, whether it is signed, and two operands.
type Step = (u8, bool, u32, u32);

struct Writer<'t> {
    terms: &'t Terms,
    steps: Vec<Step>,
    numbers: HashMap<Step, u32>,
    of_terms: HashMap<Term, u32>,
}

/// Covers the buffers whose accesses are worth the steps that they take.
pub fn test(terms: &Terms, needs: &[Need]) -> Test {
    let mut by_buffer = BTreeMap::<usize, (usize, Vec<&Need>)>::new();
    for need in needs {
        let (weight, own) = by_buffer.entry(need.buffer).or_default();
        *weight += 8usize.pow(need.depth.min(2));
        own.push(need);
    }
    let mut by_weight = Vec::from_iter(by_buffer);
    by_weight.sort_by_key(|(_, (weight, _))| std::cmp::Reverse(*weight));

    let (steps, numbers, of_terms) = Default::default();
    let (mut writer, mut test) = (Writer { terms, steps, numbers, of_terms }, Test::default());
    for (buffer, (weight, needs)) in by_weight {
        let before = writer.steps.len();
        if writer.cover(buffer, &needs, MOST_STEPS.min(before + 20 + 4 * weight)) {
            test.buffers.insert(buffer);
        } else {
            writer.steps.truncate(before);
            writer.numbers.retain(|_, number| (*number as usize) < before);
            writer.of_terms.retain(|_, number| (*number as usize) < before);
        }
    }
    for (code, is_signed, a, b) in writer.steps {
        test.program.extend([code, is_signed.into()]);
        test.program.extend([a, b].into_iter().flat_map(u32::to_le_bytes));
    }
    test
}

impl Writer<'_> {
    /// Whether the buffer's steps end within `limit`.
    fn cover(&mut self, buffer: usize, needs: &[&Need], limit: usize) -> bool {
        // Unrolled code has many indices that differ by constants.
        let mut offsets = BTreeMap::new();
        for need in needs {
            let (base, offset) = match self.terms[need.index].formula {
                Formula::Rule(Rule::Add, a, b) if let Some(b) = self.terms[b].interval.single() => {
                    (a, i64::from(b as i32))
                }
                _ => (need.index, 0),
            };
            let reach = self.terms[need.reach].formula != Formula::Fixed;
            let key = (self.term(base), reach.then(|| self.term(need.reach)));
            let all = offsets.entry(key).or_insert(Interval::EMPTY);
            *all = Rule::Either.apply(*all, Interval::point(offset), true);
            if self.steps.len() > limit {
                return false;
            }
        }
        for ((base, reach), offsets) in offsets {
            let is_plain = offsets == Interval::point(0) && !self.steps[base as usize].1;
            let mut index = base;
            if !is_plain {
                let offsets = self.fixed(offsets);
                index = self.step((Rule::Add as u8, false, base, offsets));
            }
            if let Some(reach) = reach {
                index = self.step((Rule::Given as u8, false, index, reach));
            }
            self.step((b'i', false, index, buffer as u32));
        }
        self.steps.len() <= limit
    }

    fn step(&mut self, step: Step) -> u32 {
        *self.numbers.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.steps.len() as u32 - 1
        })
    }

    fn fixed(&mut self, Interval { low, high }: Interval) -> u32 {
        self.step((b'c', low < 0, low as u32, high as u32))
    }

    fn term(&mut self, term: Term) -> u32 {
        if let Some(&number) = self.of_terms.get(&term) {
            return number;
        }
        let node = self.terms[term];
        let number = match node.formula {
            Formula::Rule(rule, a, b) => {
                let step = (rule as u8, node.is_signed, self.term(a), self.term(b));
                self.step(step)
            }
            Formula::Input(input) if let Some((code, index)) = code_of(input) => {
                self.step((code, node.is_signed, index as u32, 0))
            }
            _ => self.fixed(node.interval),
        };
        self.of_terms.insert(term, number);
        number
    }
}

fn code_of(input: Input) -> Option<(u8, usize)> {
    Some(match input {
        Input::Parameter(word) => (b'p', word),
        Input::Length(buffer) => (b'l', buffer),
        Input::GlobalId(axis) => (b't', axis),
        Input::GroupId(axis) => (b'g', axis),
        Input::GroupCount(axis) => (b'n', axis),
        _ => return None,
    })
}
