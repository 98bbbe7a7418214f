//! Where Rust puts the bytes of a buffer's element. Shaders address by these offsets, so the host
//! and the device agree by construction.

use crate::diagnostic::{Result, Span, fail};
use crate::infer::{Head, Ty, Types};
use crate::limits;
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, Data};

pub struct Layout {
    pub size: u32,
    pub alignment: u32,
    /// Of a struct's fields.
    pub offsets: Vec<u32>,
    /// The type of all its scalars, if they have the same.
    pub scalar: Option<Scalar>,
}

/// `span` is where to report a type that no buffer can hold.
pub fn layout(types: &Types, ty: &Ty, span: Span) -> Result<Layout> {
    let count = types.scalar_count(ty, span)?;
    let refuse =
        |advice: &str| fail(span, format!("a buffer cannot hold `{}`: {advice}", types.show(ty)));
    match ty.head {
        _ if count > limits::VALUE_SCALARS => {
            refuse(&format!("one element can have at most {} scalars", limits::VALUE_SCALARS))
        }
        Head::Builtin(Builtin::Scalar(Scalar::Usize | Scalar::Isize)) => {
            refuse("its size differs between host and device, so use `u32` or `i32`")
        }
        _ if let Some(integer) = stored_as(types, ty) => layout(types, &integer.into(), span),
        Head::Builtin(Builtin::Scalar(scalar)) => {
            let size = scalar.bits() / 8;
            Ok(Layout { size, alignment: size, offsets: Vec::new(), scalar: Some(scalar) })
        }
        _ if ty.length() == Some(0) => refuse("it is zero-sized"),
        _ if let Some(length) = ty.length() => {
            let element = layout(types, &ty.argument(0), span)?;
            Ok(Layout { size: element.size * length as u32, offsets: Vec::new(), ..element })
        }
        Head::Data(id) => match types.program.item(id).data() {
            Some(data) if data.is_enum && has_fields(data) => refuse(
                "its variants have fields, so store a struct with a fieldless enum as its tag",
            ),
            Some(data) if data.is_enum => refuse(
                "give the enum `#[repr(u32)]` or another fixed-size integer `repr`, without \
                 `align`",
            ),
            Some(data) if data.is_repr_c => {
                let spans = data.variants[0].fields.iter().map(|(name, _)| name.span);
                struct_layout(types, ty, spans, types.program.item(id).span)
            }
            _ => refuse("add `#[repr(C)]` to the struct, so that its layout is fixed"),
        },
        // WGSL has no float atomics, so those hold the float's bits.
        Head::Builtin(Builtin::Atomic) => {
            let is_signed = ty.argument(0).as_scalar() == Some(Scalar::I32);
            layout(types, &if is_signed { Scalar::I32 } else { Scalar::U32 }.into(), span)
        }
        _ => refuse("use numbers, arrays, vectors, or a `#[device] #[repr(C)]` struct"),
    }
}

/// The integer that stands for a `bool` or a fieldless enum in a buffer.
pub fn stored_as(types: &Types, ty: &Ty) -> Option<Scalar> {
    match ty.head {
        Head::Builtin(Builtin::Scalar(Scalar::Bool)) => Some(Scalar::U8),
        Head::Data(id) => {
            let repr = types.program.item(id).data().filter(|data| !has_fields(data))?.repr;
            repr.filter(|repr| !matches!(repr, Scalar::Usize | Scalar::Isize))
        }
        _ => None,
    }
}

fn has_fields(data: &Data) -> bool {
    data.variants.iter().any(|variant| !variant.fields.is_empty())
}

fn struct_layout(
    types: &Types,
    ty: &Ty,
    spans: impl Iterator<Item = Span>,
    whole: Span,
) -> Result<Layout> {
    let mut all = Layout { size: 0, alignment: 1, offsets: Vec::new(), scalar: None };
    for ((name, field), span) in types.fields(ty)?.iter().zip(spans) {
        let field = layout(types, field, span)?;
        if let Some(padding) = padding(all.size, field.alignment) {
            // Other instances of a generic struct may have no gap.
            let instance = match ty.arguments.is_empty() {
                true => String::new(),
                false => format!(" in `{}`", types.show(ty)),
            };
            return fail(
                span,
                format!(
                    "there is implicit padding before `{name}`{instance}, which is not allowed in \
                     a buffer element: add `_pad: {padding}` before that field, or put the widest \
                     fields first"
                ),
            );
        }
        all.scalar = field.scalar.filter(|_| all.offsets.is_empty() || all.scalar == field.scalar);
        all.offsets.push(all.size);
        all.size += field.size;
        all.alignment = all.alignment.max(field.alignment);
    }
    match padding(all.size, all.alignment) {
        Some(padding) => fail(
            whole,
            format!(
                "there is implicit padding at the end of `{}`, which is not allowed in a buffer \
                 element: add `_pad: {padding}` as its last field",
                types.show(ty)
            ),
        ),
        None if all.size == 0 => fail(whole, "a buffer's element needs at least one field"),
        None => Ok(all),
    }
}

/// The type of the field that would bring `size` to a multiple of `alignment`.
fn padding(size: u32, alignment: u32) -> Option<String> {
    match size.next_multiple_of(alignment) - size {
        0 => None,
        4 => Some("u32".into()),
        bytes => Some(format!("[u8; {bytes}]")),
    }
}
