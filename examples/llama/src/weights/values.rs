use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

/// A tensor's elements, in the type that the file stores.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Brain floats: the upper half of an f32.
    Bf16(Vec<bf16>),
    /// IEEE half precision.
    F16(Vec<f16>),
    /// IEEE single precision.
    F32(Vec<f32>),
}

impl Values {
    /// Widens to f32, which is exact.
    pub fn into_f32(self) -> Vec<f32> {
        match self {
            Self::Bf16(values) => values.to_f32_vec(),
            Self::F16(values) => values.to_f32_vec(),
            Self::F32(values) => values,
        }
    }

    /// These values and then `more`. Only a mix of types is widened.
    pub(crate) fn chain(self, more: Self) -> Self {
        match (self, more) {
            (Self::F32(first), more) if first.is_empty() => more,
            (Self::Bf16(first), Self::Bf16(more)) => Self::Bf16([first, more].concat()),
            (Self::F16(first), Self::F16(more)) => Self::F16([first, more].concat()),
            (first, more) => Self::F32([first.into_f32(), more.into_f32()].concat()),
        }
    }

    pub(super) fn first_non_finite(&self) -> Option<usize> {
        match self {
            Self::Bf16(values) => first_failing(values, bf16::is_finite),
            Self::F16(values) => first_failing(values, f16::is_finite),
            Self::F32(values) => first_failing(values, f32::is_finite),
        }
    }
}

fn first_failing<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Option<usize> {
    // A fold with no early exit is vectorised, and nearly every tensor passes.
    if values.iter().fold(true, |all, &value| all & test(value)) {
        return None;
    }
    values.iter().position(|&value| !test(value))
}
