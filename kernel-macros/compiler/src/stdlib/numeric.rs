//! Lists of the members in `source/` that the stages treat in a way of their own.

/// The members of the runtime's `FloatMath` that `f16` and `bf16` compute in `f32`.
const IN_F32: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh div_euclid erf erfc \
    exp exp2 exp_m1 floor fract hypot ln ln_1p log log10 log2 midpoint mul_add powf powi recip \
    rem_euclid round round_ties_even sin sin_cos sinh sqrt tan tanh to_degrees to_radians trunc";

/// Those that work on the bits, and that the `half` crate lacks too.
const ON_BITS: &str = "is_subnormal next_down next_up";

/// Those that every float type also has as its own.
const INHERENT: &str = "EPSILON MANTISSA_DIGITS MIN_POSITIVE NAN clamp copysign is_finite \
    is_infinite is_normal is_sign_negative is_sign_positive signum total_cmp";

/// Those that only `f16` and `bf16` have as their own.
const CONSTANTS: &str = "E FRAC_1_SQRT_2 LN_2 LOG2_E PI SQRT_2";

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// Whether `FloatMath`, and so a type with the bound `Float`, has this member.
pub fn is_float_math(name: &str) -> bool {
    [IN_F32, ON_BITS, INHERENT, CONSTANTS].iter().any(|list| has(list, name))
}

/// Whether a float type has this member through `FloatMath` alone.
pub fn needs_float_math(name: &str, is_half: bool) -> bool {
    match is_half {
        true => has(IN_F32, name) || has(ON_BITS, name),
        false => has(CONSTANTS, name) || matches!(name, "erf" | "erfc"),
    }
}

pub fn is_in_f32(name: &str) -> bool {
    has(IN_F32, name)
}

/// Whether an iterator's method takes `&mut self`, and leaves the rest of the items.
pub fn advances_iterator(name: &str) -> bool {
    has("all any find find_map next nth position", name)
}

/// The vector method that stands for a name such as `zyx`, and its const arguments: the lanes.
pub fn swizzle(name: &str) -> Option<(&'static str, Vec<i128>)> {
    let method = ["swizzle2", "swizzle3", "swizzle4"].get(name.len().checked_sub(2)?)?;
    let lanes = name.chars().map(|letter| Some("xyzw".find(letter)? as i128));
    Some((method, lanes.collect::<Option<_>>()?))
}
