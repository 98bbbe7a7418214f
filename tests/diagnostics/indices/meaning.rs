//! What a program computes, by an interpreter that shares nothing with the compiler.

use crate::program::*;

/// Steps of one launch. A launch that needs more is not run.
const FUEL: u32 = 4000;

#[derive(Clone, Debug)]
pub struct Arguments {
    pub groups: [u32; 2],
    /// `a`, `b`, `c` and `writer`.
    pub parameters: [u32; 4],
    /// The scalars of `x`, `rows`, `y`, `counts` and `traces`.
    pub buffers: [Vec<u32>; 5],
}

pub struct Meaning {
    pub buffers: [Vec<u32>; 5],
    /// The lengths of the first four that would just hold every index.
    pub reach: [u64; 4],
    /// Whether it has used a value that the language leaves unspecified, and shaders do not fix.
    pub is_unspecified: bool,
}

struct Invocation<'a> {
    program: &'a Program,
    meaning: &'a mut Meaning,
    fuel: &'a mut u32,
    locals: Vec<u32>,
    array: [u32; LOCAL as usize],
    trace: u32,
}

enum Exit {
    Break,
    Continue,
    Return,
}

pub fn run(program: &Program, arguments: &Arguments) -> Option<Meaning> {
    let Arguments { groups, parameters: [a, b, c, writer], ref buffers } = *arguments;
    let mut meaning = Meaning { buffers: buffers.clone(), reach: [0; 4], is_unspecified: false };
    let ([width, height], mut fuel) = (program.size, FUEL);
    for me in 0..groups[0] * groups[1] * width * height {
        let (group, index) = (me / (width * height), me % (width * height));
        let ([x, y], [column, row]) =
            ([index % width, index / width], [group % groups[0], group / groups[0]]);
        let mut locals = vec![a, b, c];
        locals.extend([1, 4, 4, 1].iter().zip(buffers).map(|(lanes, it)| it.len() as u32 / lanes));
        locals.extend([
            column * width + x,
            row * height + y,
            x,
            y,
            column,
            groups[0],
            index,
            me,
            writer,
        ]);
        let (meaning, fuel, array) = (&mut meaning, &mut fuel, [a; LOCAL as usize]);
        let mut invocation = Invocation { program, meaning, fuel, locals, array, trace: 0 };
        _ = invocation.block(&program.body);
        invocation.meaning.buffers[4][me as usize] = invocation.trace;
    }
    (fuel > 0).then_some(meaning)
}

impl Invocation<'_> {
    fn numbers(&mut self, [a, b]: &[Number; 2], is_signed: bool) -> [i64; 2] {
        [a, b].map(
            |it| if is_signed { (self.number(it) as i32).into() } else { self.number(it).into() },
        )
    }

    fn number(&mut self, number: &Number) -> u32 {
        match number {
            Number::Constant(value) => *value,
            Number::Local(local) => self.locals[*local],
            Number::Binary(op, is_signed, operands) => {
                let [a, b] = self.numbers(operands, *is_signed);
                let least = if *is_signed { i32::MIN.into() } else { 0 };
                (match *op {
                    "/" | "%" | "div_ceil" if b == 0 || (a, b) == (i32::MIN.into(), -1) => {
                        self.meaning.is_unspecified = true;
                        0
                    }
                    "+" => a + b,
                    "-" => a - b,
                    "*" => a.wrapping_mul(b),
                    "/" => a / b,
                    "%" => a % b,
                    "&" => a & b,
                    "|" => a | b,
                    "^" => a ^ b,
                    "<<" => a << (b % 32),
                    ">>" => a >> (b % 32),
                    "min" => a.min(b),
                    "max" => a.max(b),
                    "div_ceil" => (a + b - 1) / b,
                    _ => (a - b).clamp(least, least + i64::from(u32::MAX)),
                }) as u32
            }
            Number::Choice(condition, arms) => {
                let holds = self.holds(condition);
                self.number(&arms[usize::from(!holds)])
            }
            Number::Read(place) => {
                let (index, lane) = self.locate(place);
                self.read(place.memory, index, lane)
            }
        }
    }

    fn holds(&mut self, condition: &Condition) -> bool {
        match condition {
            Condition::Join(true, parts) => self.holds(&parts[0]) && self.holds(&parts[1]),
            Condition::Join(false, parts) => self.holds(&parts[0]) || self.holds(&parts[1]),
            Condition::Compare(op, is_signed, operands) => {
                let [a, b] = self.numbers(operands, *is_signed);
                let [less, equal, greater] =
                    ["<!", "=", ">!"].map(|it| op.contains(|c| it.contains(c)));
                if a == b {
                    equal && *op != "!="
                } else if a < b {
                    less
                } else {
                    greater
                }
            }
        }
    }

    fn locate(&mut self, Place { index, lane, .. }: &Place) -> (u32, Option<u32>) {
        (self.number(index), lane.as_ref().map(|lane| self.number(lane)))
    }

    /// The place among the memory's scalars, unless the index is out of range. A read is clamped.
    fn position(
        &mut self,
        memory: Memory,
        index: u32,
        lane: Option<u32>,
        reads: bool,
    ) -> Option<usize> {
        let length = self.number(&memory.length());
        match self.meaning.reach.get_mut(memory as usize) {
            Some(reach) => *reach = (u64::from(index) + 1).max(*reach),
            None => self.meaning.is_unspecified |= index >= length,
        }
        self.meaning.is_unspecified |= lane >= Some(4) || reads && length == 0;
        let index = if reads { index.min(length.checked_sub(1)?) } else { index };
        (index < length).then(|| lane.map_or(index, |lane| 4 * index + lane % 4) as usize)
    }

    fn read(&mut self, memory: Memory, index: u32, lane: Option<u32>) -> u32 {
        self.position(memory, index, lane, true).map_or(0, |at| match memory {
            Memory::Local => self.array[at],
            Memory::Tile => at as u32 ^ 5,
            Memory::Table => TABLE[at],
            buffer => self.meaning.buffers[buffer as usize][at],
        })
    }

    fn set(&mut self, local: usize, value: u32) {
        self.locals.resize(self.locals.len().max(local + 1), 0);
        self.locals[local] = value;
    }

    /// Runs passes while `next` allows.
    fn repeat(
        &mut self,
        body: &[Statement],
        mut next: impl FnMut(&mut Self) -> bool,
    ) -> Result<(), Exit> {
        while next(self) {
            match self.block(body) {
                Err(Exit::Break) => break,
                Err(Exit::Return) => return Err(Exit::Return),
                _ => {}
            }
        }
        Ok(())
    }

    fn block(&mut self, block: &[Statement]) -> Result<(), Exit> {
        for statement in block {
            *self.fuel = self.fuel.checked_sub(1).ok_or(Exit::Return)?;
            self.statement(statement)?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Exit> {
        match statement {
            Statement::Let(local, value) | Statement::Assign(local, value) => {
                let value = self.number(value);
                self.set(*local, value);
            }
            Statement::Observe(value) => {
                self.trace = self.trace.wrapping_mul(31).wrapping_add(self.number(value));
            }
            Statement::Write(place, value) => {
                let (value, (index, lane)) = (self.number(value), self.locate(place));
                let Some(at) = self.position(place.memory, index, lane, false) else {
                    return Ok(());
                };
                let [_, _, y, counts, _] = &mut self.meaning.buffers;
                match place.memory {
                    Memory::Y => y[at] = value & u32::MAX >> (32 - self.program.lane_bits),
                    Memory::Counts => counts[at] = counts[at].wrapping_add(value),
                    _ => self.array[at] = value,
                }
            }
            Statement::If(condition, arms) => {
                let holds = self.holds(condition);
                return self.block(&arms[usize::from(!holds)]);
            }
            Statement::For(local, Items::Slice(bounds), body) => {
                let [start, end] = self.numbers(bounds, false).map(|it| it as u32);
                let mut indices = (0..end.wrapping_sub(start)).map(|it| start.wrapping_add(it));
                return self.repeat(body, |it| {
                    let item = indices.next().map(|index| it.read(Memory::X, index, None));
                    item.map(|item| it.set(*local, item)).is_some()
                });
            }
            Statement::For(
                local,
                Items::Range { bounds, is_inclusive, step, is_reversed },
                body,
            ) => {
                let [start, end] = self.numbers(bounds, false);
                let step = step.as_ref().map_or(1, |step| self.number(step)) as usize;
                self.meaning.is_unspecified |= step == 0;
                let range = start..end + i64::from(*is_inclusive);
                let items: Box<dyn Iterator<Item = i64>> =
                    if *is_reversed { Box::new(range.rev()) } else { Box::new(range) };
                let mut items = items.step_by(step.max(1));
                return self.repeat(body, |it| {
                    items.next().map(|item| it.set(*local, item as u32)).is_some()
                });
            }
            Statement::While(condition, body) => {
                return self.repeat(body, |it| it.holds(condition));
            }
            Statement::Break => return Err(Exit::Break),
            Statement::Continue => return Err(Exit::Continue),
            Statement::Return => return Err(Exit::Return),
        }
        Ok(())
    }
}
