//! Random operations on scalars and vectors. None can panic on the host.

use crate::code::{Code, list};
use crate::scope::Generator;
use crate::types::{F32, Ty, U32};

impl Generator {
    /// Its type is left to inference unless `is_suffixed`.
    pub fn integer_literal(&mut self, ty: &Ty, is_suffixed: bool) -> Code {
        let suffix = if is_suffixed { ty.to_string() } else { String::new() };
        match self.rng.u32(0..8) {
            0 => Code::atom(format!("{ty}::{}", self.pick(&["MIN", "MAX"]))),
            1 => Code::atom(format!("{:#x}u32", self.rng.u32(..))).cast(ty),
            2 if ty.is_signed() => {
                Code::unary("-", &Code::atom(format!("{}{suffix}", self.rng.u32(1..128))))
            }
            3 => Code::atom(format!("{}{suffix}", self.rng.u32(0..128))),
            _ => Code::atom(format!("{}{suffix}", self.rng.u32(0..5))),
        }
    }

    pub fn float_literal(&mut self, ty: &Ty, is_suffixed: bool) -> Code {
        let value = f64::from(self.rng.i32(-40..=40)) / 4.0;
        match ty {
            _ if ty.is_half() => Code::atom(format!("{ty}::from_f32({value:?})")),
            _ if is_suffixed => Code::grouped(format!("{value:?}{ty}")),
            _ => Code::grouped(format!("{value:?}")),
        }
    }

    /// A `usize` below `length`.
    pub fn index(&mut self, length: usize, depth: usize) -> Code {
        if depth == 0 || self.one_in(2) {
            return Code::atom(self.rng.usize(0..length).to_string());
        }
        Code::binary(
            &self.expression(&U32, depth - 1).cast("usize"),
            "%",
            &Code::atom(length.to_string()),
        )
    }

    /// A `usize` up to 7, known at run time or not.
    pub fn count(&mut self, depth: usize) -> Code {
        self.index(8, depth)
    }

    pub fn integer(&mut self, ty: &Ty, depth: usize) -> Code {
        let value = self.expression(ty, depth);
        match self.rng.u32(0..16) {
            15 => self.packed_or_matrix(&value.cast(&U32), depth).cast(ty),
            14 => {
                let [from, to] = [(); 2].map(|()| self.pick(&["le", "be"]));
                Code::atom(format!(
                    "{ty}::from_{from}_bytes({})",
                    value.then(format!(".to_{to}_bytes()"))
                ))
            }
            0..4 => Code::binary(
                &value,
                self.pick(&["+", "-", "*", "&", "|", "^"]),
                &self.hinted(ty, depth),
            ),
            4 => {
                let count = self.integer_type();
                Code::binary(&value, self.pick(&["<<", ">>"]), &self.expression(&count, depth))
            }
            5 => {
                let small = Code::binary(&self.expression(ty, depth), "&", &Code::atom("63"));
                let divisor = Code::binary(&small, "+", &Code::atom("2"));
                let divisor = if ty.is_signed() && self.one_in(2) {
                    Code::unary("-", &divisor)
                } else {
                    divisor
                };
                match self.pick(&["/", "%", "div_euclid", "rem_euclid"]) {
                    operator @ ("/" | "%") => Code::binary(&value, operator, &divisor),
                    method => value.then(format!(".{method}({divisor})")),
                }
            }
            6 => Code::unary(if ty.is_signed() && self.one_in(2) { "-" } else { "!" }, &value),
            7 => {
                let methods = [
                    "min",
                    "max",
                    "midpoint",
                    "wrapping_sub",
                    "saturating_add",
                    "saturating_sub",
                    "saturating_mul",
                ];
                value.then(format!(".{}({})", self.pick(&methods), self.hinted(ty, depth)))
            }
            8 => {
                let method = self.pick(&[
                    "checked_add",
                    "checked_sub",
                    "checked_mul",
                    "checked_div",
                    "checked_rem",
                ]);
                value.then(format!(
                    ".{method}({}).unwrap_or({})",
                    self.hinted(ty, depth),
                    self.hinted(ty, 0)
                ))
            }
            9 => {
                let method = self.pick(&[
                    "rotate_left",
                    "rotate_right",
                    "wrapping_pow",
                    "unbounded_shl",
                    "unbounded_shr",
                ]);
                value.then(format!(".{method}({})", self.hinted(&U32, depth)))
            }
            10 => {
                let methods = [
                    "count_ones",
                    "leading_zeros",
                    "trailing_zeros",
                    "reverse_bits",
                    "swap_bytes",
                    "wrapping_neg",
                ];
                value.then(format!(".{}()", self.pick(&methods))).cast(ty)
            }
            _ => {
                let source = self.pick(&[Ty::Bool, Ty::Mode, F32, U32]);
                let source = if source == U32 { self.integer_type() } else { source };
                self.expression(&source, depth).cast(ty)
            }
        }
    }

    /// An integer from the library's helpers for packing and for matrices.
    fn packed_or_matrix(&mut self, word: &Code, depth: usize) -> Code {
        let other = self.expression(&U32, depth);
        Code::atom(match self.rng.u32(0..5) {
            0 => format!("packed::{}({word}, {other})", self.pick(&["dot_u8x4", "dot_i8x4"])),
            1 => format!("packed::pack_i8x4(packed::unpack_i8x4({word}).map(|n| n >> 1))"),
            2 => format!("packed::unpack_u8x4({word})[{}]", self.index(4, depth)),
            3 => format!("({word}).to_le_bytes().iter().position(|&n| n > 9).unwrap_or(7)"),
            _ => format!(
                "((bytes_as_matrix({word}) * bytes_as_matrix({other})).transpose().determinant() as i32)"
            ),
        })
    }

    pub fn float(&mut self, ty: &Ty, depth: usize) -> Code {
        let value = self.expression(ty, depth);
        let wild = match self.rng.u32(0..8) {
            0 | 1 => Code::binary(&value, self.pick(&["+", "-"]), &self.hinted(ty, depth)),
            2 => return Code::unary("-", &value),
            3 => {
                return value.then(format!(
                    ".{}({})",
                    self.pick(&["min", "max"]),
                    self.hinted(ty, depth)
                ));
            }
            4 if !ty.is_half() => Code::binary(&value, "*", &self.hinted(ty, depth)),
            5 if !ty.is_half() => match self.rng.u32(0..4) {
                0 => Code::binary(&value, "%", &Code::atom("1.75")),
                1 => value.then(format!(
                    ".mul_add({}, {})",
                    self.hinted(ty, depth),
                    self.hinted(ty, 0)
                )),
                _ => value.then(format!(
                    ".{}()",
                    self.pick(&["abs", "floor", "ceil", "round", "trunc", "fract"])
                )),
            },
            4 | 5 | 7 if self.one_in(2) => self.generic_maths(&value),
            6 => {
                let source = self.integer_type();
                self.expression(&source, depth).cast("i8").cast("f32")
            }
            _ => {
                let source = self.float_type();
                self.expression(&source, depth)
            }
        };
        Code::atom(format!("{ty}::from_f32(tame({}))", wild.then(".to_f32()")))
    }

    pub fn condition(&mut self, depth: usize) -> Code {
        match self.rng.u32(0..9) {
            0..4 => {
                let ty = self.number_type();
                let operator = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
                // Comparing half floats borrows them.
                let compare = |g: &mut Self| {
                    Code::binary(&g.expression(&ty, depth), operator, &g.hinted(&ty, depth))
                };
                if ty.is_half() { self.read_only(compare) } else { compare(self) }
            }
            4..6 => {
                let operator = self.pick(&["&&", "||", "&&", "||", "&", "|", "^", "<"]);
                Code::binary(
                    &self.expression(&Ty::Bool, depth),
                    operator,
                    &self.expression(&Ty::Bool, depth),
                )
            }
            6 => Code::unary("!", &self.expression(&Ty::Bool, depth)),
            7 => {
                let (ty, operator) = (self.any_type(2), self.pick(&["==", "!="]));
                self.read_only(|g| {
                    Code::binary(&g.expression(&ty, depth), operator, &g.expression(&ty, 0))
                })
            }
            _ => Code::atom(format!(
                "matches!({} % 8, 1 | 3..=5)",
                self.expression(&U32, depth).then("")
            )),
        }
    }

    pub fn vector(&mut self, ty: &Ty, lane: &Ty, count: usize, depth: usize) -> Code {
        let is_float = *lane == F32;
        let operator = self.pick(&["+", "-", "*", "&", "|", "^"][..if is_float { 3 } else { 6 }]);
        // The runtime's own vector code is built with overflow checks, so integers stay small.
        let arithmetic = |left: Code, right: Code| match is_float || !"+-*".contains(operator) {
            true => Code::binary(&left, operator, &right),
            false => {
                let low = |code: &Code| Code::binary(code, "&", &Code::atom("7"));
                Code::binary(
                    &Code::binary(&low(&left), "|", &Code::atom("8")),
                    operator,
                    &low(&right),
                )
            }
        };
        let wild = match self.rng.u32(0..9) {
            7.. => self.shuffled(lane, count, depth),
            0 => Code::atom(format!(
                "vec{count}({})",
                list((0..count).map(|_| self.expression(lane, depth)))
            )),
            1 => Code::atom(format!("Vec{count}::splat({})", self.expression(lane, depth))),
            2 => arithmetic(self.expression(ty, depth), self.expression(lane, depth)),
            3 => self.expression(ty, depth).then(format!(
                ".{}({})",
                self.pick(&["min", "max"]),
                self.expression(ty, depth)
            )),
            4 => self
                .expression(ty, depth)
                .then(format!(".map({})", self.closure(&[lane], lane, depth))),
            _ => arithmetic(self.expression(ty, depth), self.expression(ty, depth)),
        };
        if is_float { wild.then(".map(tame)") } else { wild }
    }
}
