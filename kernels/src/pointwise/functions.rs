//! The functions that the pointwise kernel can apply. A driver compiles it for one at a time.

use kernel_runtime::device;

pub use on_device::{Binary, Cast, Function, Ternary, Unary, clamp};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::math::{erf, erfc};
    use kernel_runtime::prelude::*;

    use crate::dtype::DType;

    /// A function of `N` words.
    pub trait Function<const N: usize>: Copy {
        /// `types` are those of the last input and of the result.
        fn apply<const W: usize>(self, inputs: [[u32; W]; N], types: [DType; 2]) -> [u32; W];
    }

    fn float(word: u32) -> f32 {
        f32::from_bits(word)
    }

    /// Applies a long function in a loop, so that the shader has one copy of it.
    fn in_turn<const W: usize, const N: usize>(
        mut inputs: [[u32; W]; N],
        function: impl Fn([u32; N]) -> u32,
    ) -> [u32; W] {
        for _ in 0..W {
            let result = function(inputs.map(|input| input[0]));
            inputs = inputs
                .map(|input| from_fn(|i| if i + 1 < W { input[(i + 1) % W] } else { result }));
        }
        inputs[0]
    }

    /// Rust's `as`, and for a `bool` a comparison with zero.
    #[derive(Clone, Copy)]
    pub enum Cast {
        Convert,
    }

    impl Function<1> for Cast {
        fn apply<const W: usize>(self, [x]: [[u32; W]; 1], [from, to]: [DType; 2]) -> [u32; W] {
            let most = u32::MAX >> (32 - 8 * to.size());
            match (from.is_float(), to.is_float()) {
                (_, _) if to == DType::Bool => {
                    x.map(|word| u32::from(word << u32::from(from.is_float()) != 0))
                }
                (true, false) if to.is_signed_integer() => {
                    let most = (most / 2) as i32;
                    x.map(|word| (float(word) as i32).clamp(-most - 1, most) as u32)
                }
                (true, false) => x.map(|word| (float(word) as u32).min(most)),
                (false, true) if from.is_signed_integer() => {
                    x.map(|word| (word as i32 as f32).to_bits())
                }
                (false, true) => x.map(|word| (word as f32).to_bits()),
                _ => x,
            }
        }
    }

    #[derive(Clone, Copy, PartialEq)]
    #[allow(missing_docs)]
    pub enum Unary {
        Abs,
        Neg,
        Sign,
        Square,
        Cube,
        Sqrt,
        Rsqrt,
        Reciprocal,
        Floor,
        Ceil,
        Round,
        Trunc,
        Exp,
        Exp2,
        Expm1,
        Log,
        Log2,
        Log10,
        Log1p,
        Sin,
        Cos,
        Tan,
        Asin,
        Acos,
        Atan,
        Sinh,
        Cosh,
        Asinh,
        Acosh,
        Atanh,
        Erf,
        Erfc,
        IsNan,
        IsInf,
        IsFinite,
    }

    impl Function<1> for Unary {
        fn apply<const W: usize>(self, inputs: [[u32; W]; 1], [dtype, _]: [DType; 2]) -> [u32; W] {
            in_turn(inputs, |[x]| match self {
                _ if !dtype.is_float() => self.of_integer(x, dtype.sign_bit() & x != 0),
                Self::IsNan => u32::from(float(x).is_nan()),
                Self::IsInf => u32::from(float(x).is_infinite()),
                Self::IsFinite => u32::from(float(x).is_finite()),
                _ => self.of_float(float(x)).to_bits(),
            })
        }
    }

    impl Unary {
        fn of_integer(self, x: u32, is_negative: bool) -> u32 {
            match self {
                Self::Abs if !is_negative => x,
                Self::Abs | Self::Neg => x.wrapping_neg(),
                Self::Sign if is_negative => u32::MAX,
                Self::Sign => x.min(1),
                _ => x.wrapping_mul(x),
            }
        }

        fn of_float(self, x: f32) -> f32 {
            match self {
                Self::Abs => x.abs(),
                Self::Neg => -x,
                Self::Sign if x == 0.0 || x.is_nan() => 0.0,
                Self::Sign => x.signum(),
                Self::Square => x * x,
                Self::Cube => x * x * x,
                Self::Sqrt => x.sqrt(),
                Self::Rsqrt => x.sqrt().recip(),
                Self::Reciprocal => x.recip(),
                Self::Floor => x.floor(),
                Self::Ceil => x.ceil(),
                Self::Round => x.round_ties_even(),
                Self::Trunc => x.trunc(),
                Self::Exp => x.exp(),
                Self::Exp2 => x.exp2(),
                Self::Expm1 => x.exp_m1(),
                Self::Log => x.ln(),
                Self::Log2 => x.log2(),
                Self::Log10 => x.log10(),
                Self::Log1p => x.ln_1p(),
                Self::Sin => x.sin(),
                Self::Cos => x.cos(),
                Self::Tan => x.tan(),
                Self::Asin => x.asin(),
                Self::Acos => x.acos(),
                Self::Atan => x.atan(),
                Self::Sinh => x.sinh(),
                Self::Cosh => x.cosh(),
                Self::Asinh => x.asinh(),
                Self::Acosh => x.acosh(),
                Self::Atanh => x.atanh(),
                Self::Erf => erf(x),
                _ => erfc(x),
            }
        }
    }

    #[derive(Clone, Copy, PartialEq)]
    #[allow(missing_docs)]
    pub enum Binary {
        Add,
        Sub,
        Mul,
        Div,
        FloorDivide,
        Remainder,
        Fmod,
        Pow,
        Atan2,
        Hypot,
        Maximum,
        Minimum,
        Eq,
        Ne,
        Lt,
        Le,
        Gt,
        Ge,
        And,
        Or,
        Xor,
        SquaredDifference,
        /// The binary cross-entropy of a logit and a probability.
        LogLoss,
    }

    impl Function<2> for Binary {
        fn apply<const W: usize>(self, [a, b]: [[u32; W]; 2], [dtype, _]: [DType; 2]) -> [u32; W] {
            match self {
                _ if !dtype.is_float() => {
                    in_turn([a, b], |[a, b]| self.of_integers(a, b, dtype.sign_bit()))
                }
                Self::Add => from_fn(|i| (float(a[i]) + float(b[i])).to_bits()),
                Self::Sub => from_fn(|i| (float(a[i]) - float(b[i])).to_bits()),
                Self::Mul => from_fn(|i| (float(a[i]) * float(b[i])).to_bits()),
                Self::Div => from_fn(|i| (float(a[i]) / float(b[i])).to_bits()),
                Self::Eq => compare([a, b], |a, b| a == b),
                Self::Ne => compare([a, b], |a, b| a == b).map(|holds| holds ^ 1),
                Self::Lt => compare([a, b], |a, b| a < b),
                Self::Le => compare([a, b], |a, b| a <= b),
                Self::Gt => compare([b, a], |a, b| a < b),
                Self::Ge => compare([b, a], |a, b| a <= b),
                _ => in_turn([a, b], |[a, b]| self.of_floats(float(a), float(b)).to_bits()),
            }
        }
    }

    /// NaN is found by its bits, since a driver may assume that there is none.
    fn compare<const W: usize>(
        [a, b]: [[u32; W]; 2],
        holds: impl Fn(f32, f32) -> bool,
    ) -> [u32; W] {
        from_fn(|i| {
            u32::from(
                holds(float(a[i]), float(b[i])) & !(float(a[i]).is_nan() | float(b[i]).is_nan()),
            )
        })
    }

    impl Binary {
        pub(crate) fn is_comparison(self) -> bool {
            (Self::Eq as u32..=Self::Ge as u32).contains(&(self as u32))
        }

        fn verdict(self, [is_less, is_equal, is_greater]: [bool; 3]) -> u32 {
            let holds = is_less & matches!(self, Self::Lt | Self::Le)
                | is_equal & matches!(self, Self::Eq | Self::Ne | Self::Le | Self::Ge)
                | is_greater & matches!(self, Self::Gt | Self::Ge);
            u32::from(holds != (self == Self::Ne))
        }

        fn of_integers(self, a: u32, b: u32, sign_bit: u32) -> u32 {
            let is_less = a ^ sign_bit < b ^ sign_bit;
            match self {
                Self::Add => a.wrapping_add(b),
                Self::Sub => a.wrapping_sub(b),
                Self::Mul => a.wrapping_mul(b),
                Self::And => a & b,
                Self::Or => a | b,
                Self::Xor => a ^ b,
                Self::Maximum | Self::Minimum if is_less == (self == Self::Minimum) => a,
                Self::Maximum | Self::Minimum => b,
                // Only 1 and -1 have a negative power that is whole.
                Self::Pow if b & sign_bit != 0 && a != 1 && a != u32::MAX => 0,
                Self::Pow => a.wrapping_pow(b),
                _ if self.is_comparison() => self.verdict([is_less, a == b, !is_less & (a != b)]),
                _ if b == 0 => 0,
                _ => self.divide(a, b, sign_bit),
            }
        }

        fn divide(self, a: u32, b: u32, sign_bit: u32) -> u32 {
            let signed =
                |x: u32, like: u32| if like & sign_bit == 0 { x } else { x.wrapping_neg() };
            let quotient = signed(signed(a, a) / signed(b, b), a ^ b);
            let rest = a.wrapping_sub(quotient.wrapping_mul(b));
            let was_rounded_up = u32::from(rest != 0 && (a ^ b) & sign_bit != 0);
            match self {
                Self::Div => quotient,
                Self::FloorDivide => quotient.wrapping_sub(was_rounded_up),
                Self::Remainder => rest.wrapping_add(b * was_rounded_up),
                _ => rest,
            }
        }

        fn of_floats(self, a: f32, b: f32) -> f32 {
            match self {
                Self::Maximum | Self::Minimum => extreme(a, b, self == Self::Maximum),
                Self::Pow => a.powf(b),
                Self::Atan2 => a.atan2(b),
                Self::Hypot => a.hypot(b),
                Self::SquaredDifference => (a - b) * (a - b),
                Self::LogLoss => (1.0 - b) * a + (-a).max(0.0) + (-a.abs()).exp().ln_1p(),
                _ => {
                    let rest = a % b;
                    let was_rounded_up = rest != 0.0 && (rest < 0.0) != (b < 0.0);
                    match self {
                        Self::FloorDivide if b == 0.0 => a / b,
                        Self::FloorDivide => {
                            ((a - rest) / b).round_ties_even() - f32::from(was_rounded_up)
                        }
                        Self::Remainder if was_rounded_up => rest + b,
                        _ => rest,
                    }
                }
            }
        }
    }

    /// It is NaN if any is.
    pub fn clamp([x, least, most]: [f32; 3]) -> f32 {
        let number = native::min(native::max(x, least), most);
        if x.is_nan() | least.is_nan() | most.is_nan() { f32::NAN } else { number }
    }

    /// It is NaN if either is.
    fn extreme(a: f32, b: f32, is_maximum: bool) -> f32 {
        let number = if is_maximum { native::max(a, b) } else { native::min(a, b) };
        if a.is_nan() | b.is_nan() { f32::NAN } else { number }
    }

    #[derive(Clone, Copy, PartialEq)]
    pub enum Ternary {
        /// The second where the first is true, and else the third.
        Where,
        /// The first, between the second and the third.
        Clamp,
        /// The first times the second, plus the third.
        MulAdd,
        /// The second times the third where the first is true, and else 0.
        Masked,
    }

    impl Function<3> for Ternary {
        fn apply<const W: usize>(
            self,
            [a, b, c]: [[u32; W]; 3],
            [dtype, _]: [DType; 2],
        ) -> [u32; W] {
            let (flip, floats) = (dtype.sign_bit(), |i: usize| [a[i], b[i], c[i]].map(float));
            match (self, dtype.is_float()) {
                (Self::Where, _) => from_fn(|i| if a[i] == 0 { c[i] } else { b[i] }),
                (Self::Clamp, false) => {
                    from_fn(|i| (a[i] ^ flip).max(b[i] ^ flip).min(c[i] ^ flip) ^ flip)
                }
                (Self::Clamp, true) => from_fn(|i| clamp(floats(i)).to_bits()),
                (Self::MulAdd, false) => from_fn(|i| a[i].wrapping_mul(b[i]).wrapping_add(c[i])),
                (Self::MulAdd, true) => {
                    from_fn(|i| float(a[i]).mul_add(float(b[i]), float(c[i])).to_bits())
                }
                (Self::Masked, _) => {
                    from_fn(|i| if a[i] == 0 { 0 } else { (float(b[i]) * float(c[i])).to_bits() })
                }
            }
        }
    }
}
