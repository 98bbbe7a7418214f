//! The traits through which Rust has some of the members that `source/` lists by type.
//!
//! rustc checks each use against this. A wrong entry refuses a valid kernel, and never lets a
//! wrong one through.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    Number,
    Float,
    FloatMath,
    /// `Float` for a float, and else `Ord`.
    FloatOrOrd,
    Ord,
    Iterator,
    ExactSizeIterator,
    IntoIterator,
}

impl Trait {
    /// The bound that gives a generic type this member.
    pub fn with_member(name: &str) -> Option<Self> {
        Some(match name {
            "ZERO" | "ONE" | "MIN" | "MAX" | "from_f32" | "to_f32" => Self::Number,
            "INFINITY" | "NEG_INFINITY" | "abs" | "is_nan" => Self::Float,
            "min" | "max" | "clamp" => Self::FloatOrOrd,
            _ if super::numeric::is_float_math(name) => Self::FloatMath,
            _ => return None,
        })
    }

    /// Whether a generic type with the bound `marker` has this trait's members.
    pub fn is_given_by(self, marker: &str) -> bool {
        matches!(
            (self, marker),
            (Self::Number, "Number" | "Float")
                | (Self::Float | Self::FloatMath | Self::FloatOrOrd, "Float")
        )
    }

    pub fn with_iterator_method(name: &str) -> Self {
        match name {
            "len" => Self::ExactSizeIterator,
            "into_iter" => Self::IntoIterator,
            _ => Self::Iterator,
        }
    }
}
