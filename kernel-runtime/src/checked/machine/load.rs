//! Reading a program. The compiler's `emit::checked` writes it, and describes the text.

use std::str::{FromStr, Lines, SplitAsciiWhitespace};

use super::program::*;
use super::scalar::{Function, Scalar, function};
use crate::checked::Location;

type Texts = &'static [&'static str];

struct Loader {
    program: Program,
    lines: Lines<'static>,
    words: SplitAsciiWhitespace<'static>,
    texts: Texts,
    site: Site,
}

impl Program {
    pub fn load(code: &'static str, texts: Texts) -> Option<Self> {
        let sites = vec![(Location { file: "", line: 0, column: 0 }, 0)];
        let (program, lines) = (Self { sites, ..Self::default() }, code.lines());
        let mut loader =
            Loader { program, lines, words: "".split_ascii_whitespace(), texts, site: 0 };
        loader.program.body = loader.block()?;
        Some(loader.program)
    }
}

impl Loader {
    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.words.next()?.parse().ok()
    }

    fn numbers<const N: usize>(&mut self) -> Option<[usize; N]> {
        let mut numbers = [0; N];
        numbers.iter_mut().try_for_each(|number| self.number().map(|read| *number = read))?;
        Some(numbers)
    }

    fn rest<T: FromStr>(&mut self) -> Option<Vec<T>> {
        self.words.by_ref().map(|word| word.parse().ok()).collect()
    }

    fn text(&mut self) -> Option<&'static str> {
        self.texts.get(self.number::<usize>()?).copied()
    }

    fn terms(&mut self) -> Option<Terms> {
        Some(
            self.rest::<u64>()?
                .as_chunks()
                .0
                .iter()
                .map(|&[slot, stride]| (slot as Slot, stride))
                .collect(),
        )
    }

    /// Reads up to and with the word that ends the block.
    fn block(&mut self) -> Option<Block> {
        let mut block = Block::new();
        while let Some(line) = self.lines.next() {
            self.words = line.split_ascii_whitespace();
            match self.words.next()? {
                "else" | "next" | "end" => break,
                "@" => self.site = self.number()?,
                word @ ("slots" | "site" | "buffer" | "shared" | "table" | "constant" | "input"
                | "function") => {
                    self.declare(word)?;
                }
                word => block.push((self.site, self.op(word)?)),
            }
        }
        Some(block)
    }

    fn declare(&mut self, word: &str) -> Option<()> {
        let (kind, element_bytes) = match word {
            "buffer" => (Kind::Buffer, self.number()?),
            "shared" => {
                let (name, [in_variant, bytes, element_bytes]) = (self.text()?, self.numbers()?);
                let (is_in_variant, dimensions) = (in_variant == 1, self.rest()?);
                (Kind::Shared { name, is_in_variant, bytes, dimensions }, element_bytes as u64)
            }
            "table" => {
                let bytes = self.number()?;
                let scalars = self.rest::<u64>()?.into_iter();
                (
                    Kind::Table(
                        scalars
                            .flat_map(|bits| bits.to_le_bytes().into_iter().take(bytes))
                            .collect(),
                    ),
                    1,
                )
            }
            _ => return self.declare_other(word),
        };
        let grain = 1 << element_bytes.trailing_zeros().min(4);
        self.program.memories.push(Declaration { kind, element_bytes, grain });
        Some(())
    }

    fn declare_other(&mut self, word: &str) -> Option<()> {
        match word {
            "slots" => self.program.slots = self.number()?,
            "site" => {
                let location =
                    Location { file: self.text()?, line: self.number()?, column: self.number()? };
                let caller = self.number()?;
                self.program.sites.push((location, caller));
            }
            "constant" => {
                let constant = (self.number()?, self.number()?);
                self.program.constants.push(constant);
            }
            "input" => {
                let input = (self.number()?, input(self.words.next()?, self.number()?)?);
                self.program.inputs.push(input);
            }
            _ => {
                let body = self.block()?;
                self.program.functions.push(body);
            }
        }
        Some(())
    }

    fn op(&mut self, word: &'static str) -> Option<Op> {
        Some(match word {
            "copy" => self.numbers().map(|[to, from, count]| Op::Copy { to, from, count })?,
            "zero" => self.numbers().map(|[to, count]| Op::Zero { to, count })?,
            "get" => {
                let [first, size, count, to] = self.numbers()?;
                Op::Get { array: Array { first, size, count, terms: self.terms()? }, to }
            }
            "set" => {
                let [first, size, count, from, repeats] = self.numbers()?;
                Op::Set { array: Array { first, size, count, terms: self.terms()? }, from, repeats }
            }
            "load" => {
                let [memory, bytes, count, to] = self.numbers()?;
                Op::Load { place: self.place(memory, bytes, count)?, count, to }
            }
            "store" => {
                let [memory, bytes, count, from, repeats, step] = self.numbers()?;
                let (repeats, step) = (repeats as u64, step as u64);
                Op::Store { place: self.place(memory, bytes, count)?, count, from, repeats, step }
            }
            "atomic" => {
                let (atomic, [memory, to, first, second]) =
                    (atomic(self.words.next()?)?, self.numbers()?);
                Op::Atomic { place: self.place(memory, 4, 1)?, atomic, to, from: [first, second] }
            }
            "subgroup" => {
                let (name, scalar) = (self.words.next()?, Scalar::named(self.words.next()?)?);
                let [to, from, lane] = self.numbers()?;
                Op::Subgroup(Subgroup { kind: exchange(name, scalar)?, scalar, to, from, lane })
            }
            "load_tile" | "store_tile" => {
                let [memory, bytes, size, matrix, stride, by_rows] = self.numbers()?;
                let (place, is_store) = (self.place(memory, bytes, 1)?, word == "store_tile");
                Op::Tile(Tile { place, size, matrix, stride, by_rows: by_rows == 1, is_store })
            }
            "add_product" => {
                let [bytes, size, to, left, right, sum] = self.numbers()?;
                Op::AddProduct { factor: Scalar::float(bytes), size, to, from: [left, right, sum] }
            }
            "barrier" => Op::Barrier,
            "call" => Op::Call(self.number()?),
            "if" => {
                Op::If { condition: self.number()?, then: self.block()?, otherwise: self.block()? }
            }
            "loop" => Op::Loop { body: self.block()?, next: self.block()? },
            "break" => Op::Break,
            "continue" => Op::Continue,
            "return" => Op::Return,
            _ if word.contains('.') => Op::Compute(self.compute(word)?),
            _ => Op::Check(self.check(word)?),
        })
    }

    fn place(&mut self, memory: usize, scalar_bytes: usize, count: usize) -> Option<Place> {
        let grain = &mut self.program.memories.get_mut(memory)?.grain;
        *grain = (*grain).min(1 << (scalar_bytes * count).trailing_zeros());
        Some(Place { memory, scalar_bytes: scalar_bytes as u64, terms: self.terms()? })
    }

    fn compute(&mut self, word: &'static str) -> Option<Compute> {
        let (name, ty) = word.trim_start_matches('~').split_once('.')?;
        let (scalar, to, operands) = (Scalar::named(ty)?, self.number()?, self.rest()?);
        let is_comparison = matches!(name, "eq" | "ne" | "lt" | "le" | "gt" | "ge");
        let is_arithmetic = scalar.is_float() && !is_comparison && !name.starts_with("to_");
        Some(Compute {
            name,
            function: function(name, scalar)?,
            scalar,
            to,
            from: std::array::from_fn(|index| operands.get(index).copied().unwrap_or(0)),
            operand_count: operands.len(),
            is_division: matches!(name, "div" | "rem") && !scalar.is_float(),
            may_report_nan: is_arithmetic && !word.starts_with('~'),
            flops: u64::from(is_arithmetic) + u64::from(name == "mul_add"),
        })
    }

    fn check(&mut self, word: &str) -> Option<Check> {
        Some(match word {
            "index" | "range" => {
                let subject = Subject { name: self.text()?, is_part: self.number::<u8>()? == 1 };
                match *self.rest()? {
                    [index, length] => Check::Index { subject, index, length },
                    [start, end, length] => Check::Range { subject, start, end, length },
                    _ => return None,
                }
            }
            "nan" => {
                let (name, floats) = (self.text()?, self.terms()?.into_iter());
                Check::Nan(
                    name,
                    floats.map(|(slot, bytes)| (slot, Scalar::float(bytes as usize))).collect(),
                )
            }
            "text" => Check::Text(self.text()?),
            "show" => {
                Check::Show { ty: self.words.next()?, format: self.text()?, slot: self.number()? }
            }
            "stdout" => Check::Stdout,
            "stderr" => Check::Stderr,
            "fail" => Check::Fail,
            _ => return None,
        })
    }
}

fn input(name: &str, index: usize) -> Option<Input> {
    Some(match name {
        "global_id" => Input::GlobalId(index),
        "local_id" => Input::LocalId(index),
        "group_id" => Input::GroupId(index),
        "group_count" => Input::GroupCount(index),
        "local_index" => Input::LocalIndex,
        "subgroup_lane" => Input::SubgroupLane,
        "subgroup_size" => Input::SubgroupSize,
        "subgroup_id" => Input::SubgroupId,
        "subgroup_count" => Input::SubgroupCount,
        "in_bounds" => Input::InBounds,
        "length" => Input::Length(index),
        "parameter" => Input::Parameter(index),
        _ => return None,
    })
}

/// The function that joins two values in an atomic or a subgroup operation.
fn combination(name: &str, scalar: Scalar) -> Option<Function> {
    let name = match name {
        "sum" => "add",
        "product" => "mul",
        "and" | "all" => "bitand",
        "or" | "any" => "bitor",
        "xor" => "bitxor",
        _ => name,
    };
    function(name, scalar)
}

fn atomic(word: &str) -> Option<Atomic> {
    let (name, ty) = word.strip_prefix("atomic_")?.split_once('.')?;
    Some(match name {
        "load" => Atomic::Load,
        "store" => Atomic::Store,
        "swap" => Atomic::Update(|_, new, _| new),
        "compare_exchange" => {
            Atomic::Update(|old, expected, new| if old == expected { new } else { old })
        }
        _ => Atomic::Update(combination(name, Scalar::named(ty)?)?),
    })
}

fn exchange(name: &str, scalar: Scalar) -> Option<Exchange> {
    Some(match name.split_once('_').unwrap_or((name, "")) {
        ("inclusive", name) => Exchange::Inclusive(combination(name, scalar)?),
        ("exclusive", name) => {
            let first =
                function(&format!("to_{scalar}"), Scalar::U32)?((name == "product").into(), 0, 0);
            Exchange::Exclusive(combination(name, scalar)?, first)
        }
        ("ballot", _) => Exchange::Ballot,
        ("broadcast", "first") => Exchange::First,
        ("broadcast" | "shuffle", "") => Exchange::Pick(|_, lane| lane),
        ("shuffle", "xor") => Exchange::Pick(|own, mask| own ^ mask),
        ("shuffle", "up") => Exchange::Pick(u64::wrapping_sub),
        ("shuffle", "down") => Exchange::Pick(u64::wrapping_add),
        _ => Exchange::Reduce(combination(name, scalar)?),
    })
}
