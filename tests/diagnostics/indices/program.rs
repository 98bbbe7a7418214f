//! A small language of indices, conditions and loops, and its spelling as a kernel.

use std::fmt::{self, Display, Formatter};

/// All numbers are `u32`s.
#[derive(Clone)]
pub enum Number {
    Constant(u32),
    /// A local, by its place in [`FIXED`] or its number past those.
    Local(usize),
    /// An operator or a method, and whether it works on `i32`s.
    Binary(&'static str, bool, Box<[Number; 2]>),
    Choice(Box<Condition>, Box<[Number; 2]>),
    Read(Box<Place>),
}

#[derive(Clone)]
pub enum Condition {
    Compare(&'static str, bool, [Number; 2]),
    /// With `true`, both must hold.
    Join(bool, Box<[Condition; 2]>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    X,
    /// Its elements have four lanes.
    Rows,
    /// So have these, of [`Program::lane_bits`]. Only one invocation uses it.
    Y,
    Counts,
    Local,
    Tile,
    Table,
}

#[derive(Clone)]
pub struct Place {
    pub memory: Memory,
    pub index: Number,
    pub lane: Option<Number>,
}

#[derive(Clone)]
pub enum Items {
    Range {
        bounds: [Number; 2],
        is_inclusive: bool,
        step: Option<Number>,
        is_reversed: bool,
    },
    /// The elements of a slice of `x`.
    Slice([Number; 2]),
}

#[derive(Clone)]
pub enum Statement {
    Let(usize, Number),
    Assign(usize, Number),
    /// Mixes the number into the invocation's result.
    Observe(Number),
    Write(Place, Number),
    If(Condition, [Vec<Statement>; 2]),
    For(usize, Items, Vec<Statement>),
    While(Condition, Vec<Statement>),
    Break,
    Continue,
    Return,
}

pub struct Program {
    pub size: [u32; 2],
    pub lane_bits: u32,
    pub body: Vec<Statement>,
}

/// The locals that each program starts with. The last is true in the one invocation that may use `y`.
pub const FIXED: [&str; 16] = [
    "a",
    "b",
    "c",
    "x.len() as u32",
    "rows.len() as u32",
    "y.len() as u32",
    "counts.len() as u32",
    "global_id().x as u32",
    "global_id().y as u32",
    "local_id().x as u32",
    "local_id().y as u32",
    "group_id().x as u32",
    "group_count().x as u32",
    "local_index() as u32",
    "me",
    "writer",
];
pub const ME: usize = 14;
pub const WRITER: usize = 15;
pub const TABLE: [u32; 5] = [3, 0, 4, 1, 9];
pub const LOCAL: u32 = 6;
pub const TILE: u32 = 16;

impl Memory {
    pub fn length(self) -> Number {
        match self {
            Self::Local => Number::Constant(LOCAL),
            Self::Tile => Number::Constant(TILE),
            Self::Table => Number::Constant(TABLE.len() as u32),
            buffer => Number::Local(3 + buffer as usize),
        }
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Constant(value) => write!(f, "{value}u32"),
            Self::Local(local) if *local < FIXED.len() => write!(f, "({})", FIXED[*local]),
            Self::Local(local) => write!(f, "v{local}"),
            Self::Binary(op, is_signed, operands) => {
                let [a, b] = typed(operands, *is_signed);
                match op.starts_with(char::is_alphabetic) {
                    true => write!(f, "({a}.{op}({b}) as u32)"),
                    false => write!(f, "(({a} {op} {b}) as u32)"),
                }
            }
            Self::Choice(condition, arms) => {
                write!(f, "(if {condition} {{ {} }} else {{ {} }})", arms[0], arms[1])
            }
            Self::Read(place) => write!(f, "({place} as u32)"),
        }
    }
}

fn typed(numbers: &[Number; 2], is_signed: bool) -> [String; 2] {
    numbers.each_ref().map(|it| if is_signed { format!("({it} as i32)") } else { it.to_string() })
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Compare(op, is_signed, operands) => {
                let [a, b] = typed(operands, *is_signed);
                write!(f, "{a} {op} {b}")
            }
            Self::Join(both, parts) => {
                write!(f, "({} {} {})", parts[0], if *both { "&&" } else { "||" }, parts[1])
            }
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let name = ["x", "rows", "y", "counts", "local", "tile", "table"][self.memory as usize];
        write!(f, "{name}[{} as usize]", self.index)?;
        self.lane.iter().try_for_each(|lane| write!(f, "[{lane} as usize]"))
    }
}

fn block(statements: &[Statement]) -> String {
    statements.iter().map(|statement| format!("{statement}\n")).collect()
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Let(local, value) => write!(f, "let mut v{local} = {value};"),
            Self::Assign(local, value) => write!(f, "v{local} = {value};"),
            Self::Observe(value) => write!(f, "trace = trace * 31 + {value};"),
            Self::Write(place, value) => match place.memory {
                Memory::Counts => write!(f, "{place}.fetch_add({value}, Ordering::Relaxed);"),
                _ => write!(f, "{place} = {value} as _;"),
            },
            Self::If(condition, [then, otherwise]) => {
                write!(f, "if {condition} {{\n{}}} else {{\n{}}}", block(then), block(otherwise))
            }
            Self::For(local, Items::Slice([start, end]), body) => {
                let items = format!("&x[{start} as usize..{end} as usize]");
                write!(f, "for &v{local} in {items} {{\n{}}}", block(body))
            }
            Self::For(local, Items::Range { bounds, is_inclusive, step, is_reversed }, body) => {
                let ([start, end], dots) = (bounds, if *is_inclusive { "..=" } else { ".." });
                let turn = if *is_reversed { ".rev()" } else { "" };
                let step =
                    String::from_iter(step.iter().map(|it| format!(".step_by({it} as usize)")));
                write!(f, "for v{local} in ({start}{dots}{end}){turn}{step} {{\n{}}}", block(body))
            }
            Self::While(condition, body) => write!(f, "while {condition} {{\n{}}}", block(body)),
            Self::Break => f.write_str("break;"),
            Self::Continue => f.write_str("continue;"),
            Self::Return => f.write_str("traces[me as usize] = trace; return;"),
        }
    }
}

/// The imports of each program, in the order in which it first names them.
pub const IMPORTS: [&str; 7] =
    ["global_id", "local_id", "group_id", "group_count", "local_index", "shared", "barrier"];

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "fn program(
    a: u32, b: u32, c: u32, writer: u32,
    x: &[u32], rows: &[[u32; 4]], y: &mut [[u{}; 4]], counts: &[AtomicU32], traces: &mut [u32],
) {{
let _ = (global_id(), local_id());
let me = ((group_id().y * group_count().x + group_id().x) * {} + local_index()) as u32;
let tile: &mut [u32; {TILE}] = shared();
if local_index() == 0 {{
    for i in 0..{TILE} / 4 {{
        #[unroll]
        for lane in 0..4 {{ tile[4 * i + lane] = (4 * i + lane) as u32 ^ 5; }}
    }}
}}
barrier();
let (table, mut local, mut trace): ([u32; 5], _, u32) = ({TABLE:?}, [a; {LOCAL}], 0);
{}traces[me as usize] = trace;
}}",
            self.lane_bits,
            self.size[0] * self.size[1],
            block(&self.body),
        )
    }
}
