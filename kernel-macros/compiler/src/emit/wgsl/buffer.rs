//! Buffers, and the functions through which a shader reaches them.
//!
//! A binding is a whole pooled allocation, so each access adds the view's offset. Its guard checks
//! it against the view's length: a read is clamped, and a write past the end is dropped.

use super::expression::{Binding, Expression, binary};
use super::names::Namer;
use super::spelling;
use crate::check::requirements::Features;
use crate::ir::*;

pub struct BufferCode<'m> {
    buffer: &'m Buffer,
    test: &'m Test,
    pub name: String,
    /// The members of `params` that describe the view.
    pub offset: String,
    pub length: String,
    pub last: String,
    /// What the WGSL array holds. A narrow unit is a `u16`.
    unit: Access,
    is_atomic: bool,
    accessors: Vec<(Op, String)>,
}

/// The different accesses to a buffer.
fn uses(module: &Module, index: usize) -> Vec<(Op, Access)> {
    let mut uses = Vec::new();
    module.each_instruction(|instruction| {
        if let Some(Location::Buffer(used, access, _)) = instruction.op.location()
            && used == index
            && !uses.contains(&(with_real_guard(&module.test, instruction.op), access))
        {
            uses.push((with_real_guard(&module.test, instruction.op), access));
        }
    });
    uses
}

fn with_real_guard(test: &Test, mut op: Op) -> Op {
    if let Some(Location::Buffer(buffer, _, guard)) = op.location_mut() {
        *guard = test.resolve(*buffer, *guard);
    }
    op
}

/// The widest vector, if all accesses read it or some of its lanes.
fn widest_read(buffer: &Buffer, uses: &[(Op, Access)]) -> Option<Access> {
    let widest = uses.iter().map(|(_, access)| *access).max_by_key(|access| access.bytes())?;
    let scalar = widest.ty().scalar();
    let reads_lanes = |used: &(Op, Access)| matches!(used, (Op::Load(_), Access::Whole(ty)) if ty.scalar() == scalar);
    let is_whole = scalar.bits() == 32 && buffer.element_bytes.is_multiple_of(widest.bytes());
    (is_whole && uses.iter().all(reads_lanes)).then_some(widest)
}

impl<'m> BufferCode<'m> {
    pub fn new(
        module: &'m Module,
        index: usize,
        features: &Features,
        globals: &mut Namer,
        members: &mut Namer,
    ) -> Self {
        let buffer = &module.buffers[index];
        let (name, uses) = (globals.name(&buffer.name), uses(module, index));
        let has_halves = features.contains("INT16") && module.stores_halves(index);
        // Two invocations may write different bytes of one word.
        let is_atomic = !has_halves
            && (uses.iter()).any(|used| {
                matches!(used, (Op::Atomic(..), _) | (Op::Store(_), Access::Narrow(_)))
            });
        let unit = match uses.first().map(|(_, access)| *access) {
            _ if has_halves => Access::Narrow(2),
            Some(first) if !is_atomic && uses.iter().all(|(_, access)| *access == first) => {
                Access::Whole(first.ty())
            }
            _ if let Some(widest) = widest_read(buffer, &uses) => widest,
            first => Access::Whole(first.map_or(Scalar::U32, |first| first.ty().scalar()).into()),
        };
        let [offset, length, last] = ["offset", "len", "last"]
            .map(|member| members.name(&format!("{}_{member}", buffer.name)));
        let (test, accessors) = (&module.test, Vec::new());
        let mut code =
            Self { buffer, test, name, offset, length, last, unit, is_atomic, accessors };
        for (op, _) in uses {
            let verb = match op {
                _ if code.is_bare(op) => continue,
                Op::Load(_) => "load",
                Op::Store(_) => "store",
                Op::Atomic(op, _) => op.wgsl(),
                _ => continue,
            };
            code.accessors.push((op, globals.name(&format!("{}_{verb}", code.name))));
        }
        code
    }

    pub fn declaration(&self, binding: usize) -> String {
        let mode = if self.buffer.is_writable { "read_write" } else { "read" };
        let unit = if let Access::Whole(ty) = self.unit { spelling::ty(ty) } else { "u16".into() };
        let unit = if self.is_atomic { format!("atomic<{unit}>") } else { unit };
        format!("@group(0) @binding({binding}) var<storage, {mode}> {}: array<{unit}>;", self.name)
    }

    pub fn accessor(&self, op: Op) -> &str {
        let op = with_real_guard(self.test, op);
        self.accessors.iter().find(|accessor| accessor.0 == op).map_or("", |accessor| &accessor.1)
    }

    /// Whether it needs no accessor, but only its [`place`](Self::place).
    pub fn is_bare(&self, op: Op) -> bool {
        let (Op::Load(location) | Op::Store(location)) = op else { return false };
        matches!(location, Location::Buffer(_, access @ Access::Whole(_), Guard::Never) if access == self.unit)
            && !self.is_atomic
    }

    pub fn place(&self, index: &Expression, byte: &Expression, access: Access) -> String {
        format!("{}[{}]", self.name, self.address(index, byte, access))
    }

    /// Whether an accessor takes an offset within the element, after the index.
    pub fn takes_offset(&self, access: Access) -> bool {
        access.bytes() < self.buffer.element_bytes
    }

    pub fn functions(&self) -> impl Iterator<Item = String> {
        self.accessors.iter().filter_map(|(op, name)| match op.location()? {
            Location::Buffer(_, access, guard) => Some(self.function(*op, access, guard, name)),
            Location::Variable(_) => None,
        })
    }

    fn function(&self, op: Op, access: Access, guard: Guard, name: &str) -> String {
        let (ty, length) = (spelling::ty(access.ty()), format!("params.{}", self.length));
        // A user's buffer may have any name, but none that starts with an underscore.
        let mut parameters = vec!["_index: u32".to_owned()];
        parameters.extend(self.takes_offset(access).then(|| "_byte: u32".into()));
        let is_exchange = matches!(op, Op::Atomic(AtomicOp::CompareExchange, _));
        parameters.extend(is_exchange.then(|| format!("_expected: {ty}")));
        let is_read = matches!(op, Op::Load(_) | Op::Atomic(AtomicOp::Load, _));
        parameters.extend((!is_read).then(|| format!("_value: {ty}")));
        let gives_value = !matches!(op, Op::Store(_) | Op::Atomic(AtomicOp::Store, _));
        let result = if gives_value { format!(" -> {ty}") } else { String::new() };

        let clamped = format!("min(_index, params.{})", self.last);
        let index = match guard {
            Guard::Always if is_read => clamped,
            Guard::UnlessInBounds if is_read => format!("select({clamped}, _index, in_bounds)"),
            _ => "_index".into(),
        };
        // An exchange out of range reports success, so that a loop around it ends.
        let nothing = if is_exchange {
            " _expected"
        } else if gives_value {
            " _value"
        } else {
            ""
        };
        let mut lines = Vec::from_iter(match guard {
            Guard::Always if !is_read => {
                Some(format!("if _index >= {length} {{ return{nothing}; }}"))
            }
            Guard::UnlessInBounds if !is_read => {
                Some(format!("if !in_bounds & (_index >= {length}) {{ return{nothing}; }}"))
            }
            _ => None,
        });
        let [index, byte] = [index, "_byte".into()].map(Expression::primary);
        lines.push(format!("let _at = {};", self.address(&index, &byte, access)));
        match is_read {
            true if self.picks_lanes(access) => {
                lines.push(format!("return {};", self.lanes(access)))
            }
            true => lines.push(format!("return {};", self.load(access))),
            false => lines.extend(self.write(op, access)),
        }
        format!("fn {name}({}){result} {{\n    {}\n}}", parameters.join(", "), lines.join("\n    "))
    }

    /// Whether it is to a part of a word.
    fn is_partial(&self, access: Access) -> bool {
        matches!(access, Access::Narrow(_)) && access.bytes() < self.unit.bytes()
    }

    /// Whether it is to some lanes of a vector.
    fn picks_lanes(&self, access: Access) -> bool {
        matches!(access, Access::Whole(_)) && access.bytes() < self.unit.bytes()
    }

    fn lanes(&self, access: Access) -> String {
        let (count, room) = (access.ty().lanes(), self.unit.ty().lanes());
        let lane =
            |step| format!("{}[_at][(_byte & {}u) / 4u{step}]", self.name, 4 * (room - count));
        match count {
            1 => lane(""),
            _ => format!("{}({}, {})", spelling::ty(access.ty()), lane(""), lane(" + 1u")),
        }
    }

    /// In units, or in bytes for a partial access.
    fn address(&self, index: &Expression, byte: &Expression, access: Access) -> String {
        let unit = if self.is_partial(access) { 1 } else { self.unit.bytes() };
        let with = |op, a: Expression, b: u32| match b {
            1 => a,
            _ => binary(op, Scalar::U32, &a, &Expression::primary(format!("{b}u"))),
        };
        let element = format!("params.{} + {}", self.offset, index.at_least(Binding::Product));
        let element = Expression::new(element, Binding::Sum);
        let start = with(BinaryOp::Mul, element, self.buffer.element_bytes / unit);
        if !self.takes_offset(access) || unit == self.buffer.element_bytes {
            return start.text;
        }
        binary(BinaryOp::Add, Scalar::U32, &start, &with(BinaryOp::Div, byte.clone(), unit)).text
    }

    /// The units that an access covers.
    fn units(&self, access: Access) -> Vec<String> {
        let position = |step| match step {
            _ if self.is_partial(access) => "_at / 4u".into(),
            0 => "_at".into(),
            _ => format!("_at + {step}u"),
        };
        (0..access.bytes().div_ceil(self.unit.bytes()))
            .map(|step| format!("{}[{}]", self.name, position(step)))
            .collect()
    }

    fn load(&self, access: Access) -> String {
        let read = |unit| if self.is_atomic { format!("atomicLoad(&{unit})") } else { unit };
        let units: Vec<_> = self.units(access).into_iter().map(read).collect();
        match (access, units.as_slice()) {
            (Access::Narrow(_), [half]) if !self.is_partial(access) => format!("u32({half})"),
            (Access::Narrow(bytes), [word]) => {
                format!("({word} >> (_at % 4u * 8u)) & {}", mask(bytes))
            }
            (_, [unit]) => unit.clone(),
            _ => format!("{}({})", spelling::ty(access.ty()), units.join(", ")),
        }
    }

    fn write(&self, op: Op, access: Access) -> Vec<String> {
        let units = self.units(access);
        let first = &units[0];
        match (op, access) {
            (Op::Atomic(AtomicOp::CompareExchange, _), _) => vec![
                format!("var _found: {};", spelling::ty(self.unit.ty())),
                exchange_loop(first, "_expected", "_value", "_found", "_result"),
                "return _found;".into(),
            ],
            (Op::Atomic(op, _), _) if op != AtomicOp::Store => {
                vec![format!("return {}(&{first}, _value);", op.wgsl())]
            }
            (_, Access::Narrow(_)) if !self.is_partial(access) => {
                vec![format!("{first} = u16(_value);")]
            }
            (_, Access::Narrow(bytes)) => vec![
                "let _shift = _at % 4u * 8u;".into(),
                format!(
                    "atomicXor(&{first}, (((atomicLoad(&{first}) >> _shift) ^ _value) & {}) << _shift);",
                    mask(bytes)
                ),
            ],
            _ => {
                let store = |(lane, unit): (usize, &String)| {
                    let value =
                        if units.len() == 1 { "_value".into() } else { format!("_value[{lane}]") };
                    if self.is_atomic {
                        format!("atomicStore(&{unit}, {value});")
                    } else {
                        format!("{unit} = {value};")
                    }
                };
                units.iter().enumerate().map(store).collect()
            }
        }
    }
}

fn mask(bytes: u32) -> String {
    format!("{:#x}u", (1u32 << (8 * bytes)) - 1)
}

/// WGSL's exchange may fail although the values are equal, so it is tried until it does not.
pub fn exchange_loop(
    atomic: &str,
    expected: &str,
    value: &str,
    found: &str,
    result: &str,
) -> String {
    format!(
        "loop {{ let {result} = atomicCompareExchangeWeak(&{atomic}, {expected}, {value}); \
         {found} = {result}.old_value; if {result}.exchanged || {found} != {expected} {{ break; }} }}"
    )
}
