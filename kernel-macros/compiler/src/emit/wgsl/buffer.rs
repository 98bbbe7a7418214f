//! Buffers, and the functions through which a shader reaches them.
//!
//! A binding is a whole pooled allocation, so each access adds the view's offset and is checked
//! against the view's length: a read is clamped, and a write past the end is dropped.

use super::names::Namer;
use super::spelling;
use crate::ir::{Access, AtomicOp, Buffer, Location, Module, Op, Scalar, Type};

pub struct BufferCode<'m> {
    buffer: &'m Buffer,
    pub name: String,
    /// The members of `params` that describe the view.
    pub offset: String,
    pub length: String,
    /// The element type of the WGSL array.
    unit: Type,
    is_atomic: bool,
    accessors: Vec<(Op, Access, String)>,
}

impl<'m> BufferCode<'m> {
    pub fn new(module: &'m Module, index: usize, globals: &mut Namer, members: &mut Namer) -> Self {
        let buffer = &module.buffers[index];
        let (name, mut uses) = (globals.name(&buffer.name), Vec::new());
        module.each_instruction(|instruction| {
            if let Some(Location::Buffer(used, access)) = instruction.op.location()
                && used == index
                && !uses.contains(&(instruction.op, access))
            {
                uses.push((instruction.op, access));
            }
        });
        // Two invocations may write different bytes of one word.
        let is_atomic = uses
            .iter()
            .any(|used| matches!(used, (Op::Atomic(..), _) | (Op::Store(_), Access::Narrow(_))));
        let unit = match uses.first().map(|(_, access)| *access) {
            Some(first) if !is_atomic && uses.iter().all(|(_, access)| *access == first) => {
                first.ty()
            }
            first => first.map_or(Scalar::U32, |first| first.ty().scalar()).into(),
        };
        let accessors = uses.into_iter().filter_map(|(op, access)| {
            let verb = match op {
                Op::Load(_) => "load",
                Op::Store(_) => "store",
                Op::Atomic(op, _) => op.wgsl(),
                _ => return None,
            };
            Some((op, access, globals.name(&format!("{name}_{verb}"))))
        });
        let accessors = accessors.collect();
        let [offset, length] =
            ["offset", "len"].map(|member| members.name(&format!("{}_{member}", buffer.name)));
        Self { buffer, name, offset, length, unit, is_atomic, accessors }
    }

    pub fn declaration(&self, binding: usize) -> String {
        let mode = if self.buffer.is_writable { "read_write" } else { "read" };
        let unit = spelling::ty(self.unit);
        let unit = if self.is_atomic { format!("atomic<{unit}>") } else { unit };
        format!("@group(0) @binding({binding}) var<storage, {mode}> {}: array<{unit}>;", self.name)
    }

    pub fn accessor(&self, op: Op) -> &str {
        self.accessors.iter().find(|accessor| accessor.0 == op).map_or("", |accessor| &accessor.2)
    }

    /// Whether an accessor takes an offset within the element, after the index.
    pub fn takes_offset(&self, access: Access) -> bool {
        access.bytes() < self.buffer.element_bytes
    }

    pub fn functions(&self) -> impl Iterator<Item = String> {
        self.accessors.iter().map(|(op, access, name)| self.function(*op, *access, name))
    }

    fn function(&self, op: Op, access: Access, name: &str) -> String {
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

        let mut lines = Vec::new();
        if is_read {
            lines.push(format!(
                "let _at = {};",
                self.address(&format!("min(_index, max({length}, 1u) - 1u)"), access)
            ));
            lines.push(format!("return {};", self.load(access)));
        } else {
            // An exchange out of range reports success, so that a loop around it ends.
            let nothing = if is_exchange {
                " _expected"
            } else if gives_value {
                " _value"
            } else {
                ""
            };
            lines.push(format!("if _index >= {length} {{ return{nothing}; }}"));
            lines.push(format!("let _at = {};", self.address("_index", access)));
            lines.extend(self.write(op, access));
        }
        format!("fn {name}({}){result} {{\n    {}\n}}", parameters.join(", "), lines.join("\n    "))
    }

    /// In units, or in bytes for a narrow access.
    fn address(&self, index: &str, access: Access) -> String {
        let unit = if let Access::Narrow(_) = access { 1 } else { self.unit.bytes() };
        let (element, size) =
            (format!("params.{} + {index}", self.offset), self.buffer.element_bytes);
        let start = if size == unit { element } else { format!("({element}) * {}u", size / unit) };
        match (self.takes_offset(access), size - access.bytes()) {
            (false, _) => start,
            (true, last) if unit == 1 => format!("{start} + min(_byte, {last}u)"),
            (true, last) => format!("{start} + min(_byte, {last}u) / {unit}u"),
        }
    }

    /// The units that an access covers.
    fn units(&self, access: Access) -> Vec<String> {
        let position = |step| match (access, step) {
            (Access::Narrow(_), _) => "_at / 4u".into(),
            (_, 0) => "_at".into(),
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
                format!("var _found: {};", spelling::ty(self.unit)),
                exchange_loop(first, "_expected", "_value", "_found", "_result"),
                "return _found;".into(),
            ],
            (Op::Atomic(op, _), _) if op != AtomicOp::Store => {
                vec![format!("return {}(&{first}, _value);", op.wgsl())]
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
