//! How WGSL writes types and constants.

use crate::ir::{Constant, Role, Scalar, Type, Variable};

pub fn scalar(scalar: Scalar) -> String {
    format!("{scalar:?}").to_lowercase()
}

pub fn ty(ty: Type) -> String {
    match ty {
        Type::Scalar(element) => scalar(element),
        Type::Vector(element, lanes) => format!("vec{lanes}<{}>", scalar(element)),
        Type::Matrix(matrix) => {
            let role = match matrix.role {
                Role::Left => "A",
                Role::Right => "B",
                Role::Accumulator => "C",
            };
            format!("coop_mat{0}x{0}<{1}, {role}>", matrix.size, scalar(matrix.scalar))
        }
    }
}

/// The type of what is left of `variable` after `depth` indices.
pub fn variable_type(variable: &Variable, depth: usize) -> String {
    let element = ty(variable.element);
    let element = if variable.is_atomic { format!("atomic<{element}>") } else { element };
    variable.dimensions[depth..]
        .iter()
        .rfold(element, |inner, length| format!("array<{inner}, {length}>"))
}

/// `None` unless it [has one](Constant::has_literal).
pub fn literal(constant: Constant) -> Option<String> {
    Some(match constant.scalar {
        Scalar::Bool => (constant.bits != 0).to_string(),
        Scalar::U32 if constant.bits >= 0xffff && !constant.bits.is_multiple_of(1000) => {
            format!("{:#x}u", constant.bits)
        }
        Scalar::U32 => format!("{}u", constant.bits),
        Scalar::U64 => format!("{}lu", constant.bits),
        // A literal has no sign, so the least value's magnitude does not fit its type.
        Scalar::I32 if constant.integer() == i32::MIN.into() => "i32(-2147483648)".into(),
        Scalar::I64 if constant.integer() == i64::MIN.into() => {
            "(-9223372036854775807li - 1li)".into()
        }
        Scalar::I32 => format!("{}i", constant.integer()),
        Scalar::I64 => format!("{}li", constant.integer()),
        _ if !constant.has_literal() => return None,
        Scalar::F16 => format!("{:?}h", constant.float()),
        Scalar::F64 => format!("{:?}lf", constant.float()),
        // The shortest digits of the largest floats round up past the type's range.
        Scalar::F32 if constant.float().abs() > 1e38 => format!("{:?}f", constant.float()),
        Scalar::F32 => format!("{:?}f", constant.float() as f32),
    })
}

/// The initialiser of the part of a table that is left after `depth` indices.
pub fn table(variable: &Variable, depth: usize, scalars: &[Constant]) -> String {
    let parts: Vec<_> = match variable.dimensions.get(depth) {
        Some(&length) => scalars
            .chunks(scalars.len() / length as usize)
            .map(|part| table(variable, depth + 1, part))
            .collect(),
        None => scalars.iter().copied().filter_map(literal).collect(),
    };
    let is_scalar = depth == variable.dimensions.len() && variable.element.lanes() == 1;
    if is_scalar {
        parts.concat()
    } else {
        format!("{}({})", variable_type(variable, depth), parts.join(", "))
    }
}
