//! Random programs whose indices lie at the edges of what their conditions allow.

use crate::program::Number::{Constant, Local};
use crate::program::*;

struct Generator {
    rng: fastrand::Rng,
    /// Those in scope, and whether each can be assigned.
    locals: Vec<(usize, bool)>,
    local_count: usize,
    /// Numbers that have been compared or named, and are in scope.
    seen: Vec<Number>,
    is_in_loop: bool,
    is_writer: bool,
    /// Whether lanes, and places within a vector of the tile, are all constants.
    has_fixed_lanes: bool,
}

pub fn generate(seed: u64) -> Program {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (size, has_fixed_lanes) = ([rng.u32(1..=5), rng.u32(1..=2)], rng.bool());
    let (locals, seen, is_in_loop, is_writer) = Default::default();
    let mut generator = Generator {
        rng,
        locals,
        local_count: FIXED.len(),
        seen,
        is_in_loop,
        is_writer,
        has_fixed_lanes,
    };
    Program { size, lane_bits: generator.pick(&[8, 16, 32, 32]), body: generator.block(4, 3) }
}

fn binary(op: &'static str, a: Number, b: Number) -> Number {
    Number::Binary(op, false, [a, b].into())
}

fn compare(op: &'static str, a: Number, b: Number) -> Condition {
    Condition::Compare(op, false, [a, b])
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn constant(&mut self) -> Number {
        Constant(match self.one_in(12) {
            true => self.pick(&[31, 32, 255, 1 << 16, (1 << 31) - 1, 1 << 31, !1, !0]),
            false => self.pick(&[0, 1, 1, 1, 2, 2, 3, 4, 4, 7, 8]),
        })
    }

    /// One that is the same in all invocations.
    fn bound(&mut self) -> Number {
        if self.one_in(4) { self.constant() } else { Local(self.rng.usize(..7)) }
    }

    fn leaf(&mut self) -> Number {
        let latest = self.seen.len().saturating_sub(4);
        match self.rng.u32(..8) {
            0..4 if !self.seen.is_empty() => {
                self.seen[self.rng.usize(latest..self.seen.len())].clone()
            }
            4 if let Some(&(local, _)) = self.rng.choice(&self.locals) => Local(local),
            5 => self.bound(),
            _ => Local(self.rng.usize(7..ME)),
        }
    }

    fn number(&mut self, depth: u32) -> Number {
        if depth == 0 || self.one_in(3) {
            return self.leaf();
        }
        let a = self.number(depth - 1);
        let b = match self.rng.u32(..4) {
            0 | 1 => self.constant(),
            2 => self.bound(),
            _ => self.number(depth - 1),
        };
        let any = ["+", "-", "*", "/", "%", "&", "|", "^", "min", "max", "saturating_sub"];
        match self.rng.u32(..12) {
            0..4 => binary(self.pick(&["+", "+", "-"]), a, b),
            4 => binary("+", binary("*", a, b), self.leaf()),
            5 => binary(self.pick(&["<<", ">>", "div_ceil"]), a, b),
            6 => Number::Choice(self.condition(depth - 1).into(), [a, b].into()),
            7 => Number::Read(self.place(false).into()),
            _ => Number::Binary(self.pick(&any), self.one_in(4), [a, b].into()),
        }
    }

    fn condition(&mut self, depth: u32) -> Condition {
        if depth > 0 && self.one_in(3) {
            let parts = [self.condition(depth - 1), self.condition(depth - 1)];
            return Condition::Join(!self.one_in(3), parts.into());
        }
        let mut operands = [self.number(depth.min(1)), self.bound()];
        match self.rng.u32(..6) {
            0 => operands[1] = self.number(1),
            1 => operands[1] = binary("-", self.bound(), self.leaf()),
            2 => operands.swap(0, 1),
            _ => {}
        }
        self.seen.extend(operands.iter().filter(|it| !matches!(it, Constant(_))).cloned());
        let op = self.pick(&["<", "<", "<", "<=", ">", ">=", "==", "!="]);
        Condition::Compare(op, self.one_in(6), operands)
    }

    fn place(&mut self, writes: bool) -> Place {
        use Memory::{Counts, Rows, Table, Tile, X, Y};
        let memory = match writes {
            _ if self.is_writer && self.rng.bool() => Y,
            true => self.pick(&[Counts, Memory::Local]),
            false => self.pick(&[X, X, X, Rows, Memory::Local, Tile, Table]),
        };
        let index = match memory {
            Tile if self.has_fixed_lanes => {
                let vector = binary("*", self.within(Constant(TILE / 4), 12), Constant(4));
                binary("+", vector, Constant(self.rng.u32(..4)))
            }
            // Such an index out of range hides all other faults of its launch.
            Memory::Local | Tile | Table => self.within(memory.length(), 6),
            _ if self.one_in(4) => self.within(memory.length(), 3),
            _ => self.number(1),
        };
        let lane = matches!(memory, Rows | Y).then(|| match self.has_fixed_lanes {
            true => Constant(self.rng.u32(..4)),
            false => self.within(Constant(4), 8),
        });
        Place { memory, index, lane }
    }

    /// An index that is under `length` by its form, or once in `odds` only nearly so.
    fn within(&mut self, length: Number, odds: u32) -> Number {
        let (value, is_near) = (self.number(1), self.one_in(odds));
        let length = if is_near { binary("+", length, Constant(1)) } else { length };
        let last = binary("-", length.clone(), Constant(1));
        match self.rng.u32(..5) {
            _ if is_near && self.rng.bool() => value,
            0 => binary("min", value, last),
            1 => binary("&", value, last),
            2 => Number::Choice(
                compare("<", value.clone(), length).into(),
                [value, Constant(0)].into(),
            ),
            _ => binary("%", value, length),
        }
    }

    fn declare(&mut self, is_mutable: bool) -> usize {
        self.locals.push((self.local_count, is_mutable));
        self.seen.push(Local(self.local_count));
        self.local_count += 1;
        self.local_count - 1
    }

    fn scoped<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let before = (self.locals.len(), self.seen.len(), self.is_in_loop, self.is_writer);
        let result = generate(self);
        self.locals.truncate(before.0);
        self.seen.truncate(before.1);
        (self.is_in_loop, self.is_writer) = (before.2, before.3);
        result
    }

    fn block(&mut self, most: u32, depth: u32) -> Vec<Statement> {
        self.scoped(|it| (0..it.rng.u32(1..=most)).flat_map(|_| it.statements(depth)).collect())
    }

    fn statements(&mut self, depth: u32) -> Vec<Statement> {
        use Statement::*;
        let assignable = Vec::from_iter(self.locals.iter().filter(|it| it.1).map(|it| it.0));
        vec![match self.rng.u32(if depth == 0 { 0..8 } else { 3..16 }) {
            3 => {
                let value = self.number(2);
                Let(self.declare(true), value)
            }
            4 if let Some(&local) = self.rng.choice(&assignable) => Assign(local, self.number(2)),
            5 if self.is_writer => return self.update(),
            5 | 6 => Write(self.place(true), self.number(1)),
            7 => {
                let exit =
                    if self.is_in_loop { self.pick(&[Break, Continue, Return]) } else { Return };
                If(self.condition(1), [vec![exit], vec![]])
            }
            8..11 => self.scoped(|it| {
                let (condition, then) = (it.condition(2), it.block(3, depth - 1));
                If(condition, [then, if it.one_in(3) { it.block(2, depth - 1) } else { vec![] }])
            }),
            11 => self.scoped(|it| {
                it.is_writer = true;
                If(compare("==", Local(ME), Local(WRITER)), [it.block(3, depth - 1), vec![]])
            }),
            12..15 => self.scoped(|it| {
                let (items, local) = (it.items(), it.declare(false));
                it.is_in_loop = true;
                For(local, items, it.block(3, depth - 1))
            }),
            15 => return self.repeat(depth - 1),
            _ => Observe(Number::Read(self.place(false).into())),
        }]
    }

    /// Writes most or all lanes of one element, from others.
    fn update(&mut self) -> Vec<Statement> {
        let (mut lanes, index) = ([0, 1, 2, 3], self.leaf());
        self.rng.shuffle(&mut lanes);
        let place =
            |lane| Place { memory: Memory::Y, index: index.clone(), lane: Some(Constant(lane)) };
        let count = if self.one_in(4) { 3 } else { 4 };
        let write = |&lane: &u32| {
            let from = if self.one_in(6) { self.rng.u32(..4) } else { lane };
            Statement::Write(
                place(lane),
                binary("+", Number::Read(place(from).into()), self.leaf()),
            )
        };
        lanes[..count].iter().map(write).collect()
    }

    fn items(&mut self) -> Items {
        let start = if self.rng.bool() { Constant(self.rng.u32(..2)) } else { self.number(1) };
        let end = match self.rng.u32(..5) {
            0 => binary("+", start.clone(), self.bound()),
            1 => binary("min", self.bound(), binary("-", self.bound(), self.leaf())),
            2 => self.number(1),
            _ => self.bound(),
        };
        if self.one_in(5) {
            return Items::Slice([start, end]);
        }
        let step = self.one_in(3).then(|| self.bound());
        Items::Range {
            bounds: [start, end],
            is_inclusive: self.one_in(4),
            step,
            is_reversed: self.one_in(5),
        }
    }

    fn repeat(&mut self, depth: u32) -> Vec<Statement> {
        let (first, is_free) = (self.number(1), self.one_in(4));
        let local = self.declare(is_free);
        let (op, by) = self.pick(&[("/", 2), (">>", 1), ("-", 1), ("+", 1), ("+", 3), ("*", 2)]);
        let condition = match op {
            "+" | "*" => compare("<", Local(local), self.bound()),
            _ => compare(self.pick(&[">", "!="]), Local(local), Constant(0)),
        };
        let body = self.scoped(|it| {
            it.is_in_loop = true;
            let (mut body, step) = (it.block(2, depth), binary(op, Local(local), Constant(by)));
            body.insert(if it.one_in(3) { 0 } else { body.len() }, Statement::Assign(local, step));
            body
        });
        vec![Statement::Let(local, first), Statement::While(condition, body)]
    }
}
