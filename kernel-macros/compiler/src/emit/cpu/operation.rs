//! Instructions that compute.

use super::register_tile::is_multiply_add;
use super::shape::{Shape, UNIFORM};
use super::term::{Term, list, word_count, words_of};
use super::writer::Writer;
use crate::ir::*;

const SIGN: u32 = 1 << 31;

impl Writer<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { result, op, operands, .. } = instruction;
        if self.changes_nothing(instruction) {
            return;
        }
        let terms = match (op.location(), *result) {
            (Some(_), _) if let Some(words) = self.load_field(instruction) => words,
            (Some(location), _) => self.access(op.without_uniformity(), location, operands),
            (None, Some(result)) => self.compute(*op, operands, result),
            (None, None) if let Op::Native(Native::Prefetch(buffer)) = *op => {
                return self.prefetch(buffer, operands);
            }
            (None, None) => return,
        };
        if let Some(result) = *result {
            self.define(result, terms);
            if self.pins && is_multiply_add(*op) {
                let words = self.terms(Operand::Value(result)).into_iter();
                for word in words.filter(|word| word.shape == Shape::Varying) {
                    self.text.line(format!("{}.pin();", word.text));
                }
            }
            if op.location().is_none() {
                self.define_ramp(result, *op, operands);
            }
        }
    }

    fn compute(&mut self, op: Op, operands: &[Operand], result: ValueId) -> Vec<Term> {
        let (ty, shape) = (self.module.values[result.0].ty, self.shapes.of(Operand::Value(result)));
        let values = Vec::from_iter(operands.iter().map(|&operand| self.terms(operand)));
        let scalar = operands.first().map_or(ty, |&first| self.module.type_of(first)).scalar();
        match op {
            Op::Compose if values.is_empty() => vec![Term::constant(0); word_count(ty) as usize],
            Op::Copy | Op::Bitcast | Op::Compose => values.concat(),
            Op::Extract(lane) => vec![values[0][lane].clone()],
            Op::Select => {
                let choose = |(a, b)| select(&values[0][0], a, b, shape);
                values[1].iter().zip(&values[2]).map(choose).collect()
            }
            Op::Convert => self.convert(&values[0], scalar, ty.scalar(), shape),
            Op::Call(index) => self.call(index, operands, ty, shape),
            Op::Subgroup(op) => self.subgroup(op, scalar, &values, shape),
            Op::Math(math) => self.math(math, scalar, &values, ty, shape),
            Op::Native(Native::LookUp) => self.look_up(&values.concat(), shape),
            Op::Native(op) => vec![on_lanes(op.intrinsic(), &values[0][0], &values[1..], shape)],
            _ if ty.lanes() == 1 => self.operator(op, scalar, operands, &values, shape),
            // A scalar operand serves each lane of a vector.
            _ => (0..ty.lanes() as usize)
                .flat_map(|lane| {
                    let part = |words: &Vec<Term>| vec![words[lane % words.len()].clone()];
                    self.operator(
                        op,
                        scalar,
                        operands,
                        &Vec::from_iter(values.iter().map(part)),
                        shape,
                    )
                })
                .collect(),
        }
    }

    fn operator(
        &mut self,
        op: Op,
        scalar: Scalar,
        operands: &[Operand],
        values: &[Vec<Term>],
        shape: Shape,
    ) -> Vec<Term> {
        let a = &values[0];
        let invert =
            |words: &[Term]| words.iter().map(|word| word.call("invert", &[], shape)).collect();
        let op = match op {
            Op::Binary(op) => op,
            Op::Negate if scalar.is_float() => {
                let (low, high) = a.split_at(a.len() - 1);
                return [low, &[high[0].call("xor", &[&Term::constant(SIGN)], shape)]].concat();
            }
            Op::Negate => {
                let zero = vec![Term::constant(0); a.len()];
                return self.named("sub", scalar, &[zero, a.clone()], scalar, shape);
            }
            _ => return invert(a),
        };
        let b = &values[1];
        let bitwise = |name| a.iter().zip(b).map(|(a, b)| a.call(name, &[b], shape)).collect();
        let mut compare = |name, a: &[Term], b: &[Term]| {
            self.named(name, scalar, &[a.to_vec(), b.to_vec()], Scalar::Bool, shape)
        };
        match op {
            BinaryOp::BitAnd => bitwise("and"),
            BinaryOp::BitOr => bitwise("or"),
            BinaryOp::BitXor => bitwise("xor"),
            BinaryOp::Eq => compare("eq", a, b),
            BinaryOp::Ne => invert(&compare("eq", a, b)),
            BinaryOp::Lt => compare("lt", a, b),
            BinaryOp::Le => compare("le", a, b),
            BinaryOp::Gt => compare("lt", b, a),
            BinaryOp::Ge => compare("le", b, a),
            BinaryOp::Div | BinaryOp::Rem
                if scalar == Scalar::U32
                    && let Some(term) = divide(op, &a[0], &b[0], operands[1].integer(), shape) =>
            {
                vec![term]
            }
            _ => self.named(&op.method(), scalar, values, scalar, shape),
        }
    }

    fn math(
        &mut self,
        math: Math,
        scalar: Scalar,
        values: &[Vec<Term>],
        result: Type,
        shape: Shape,
    ) -> Vec<Term> {
        use Math::*;
        let on_lanes = |name, first: &Term, rest: &[Vec<Term>]| on_lanes(name, first, rest, shape);
        let first = &values[0][0];
        match math {
            Abs if matches!(scalar, Scalar::U32 | Scalar::U64) => values[0].clone(),
            UnpackF16 => {
                let high = first.call("shr_u32", &[&Term::constant(16)], shape);
                vec![on_lanes("widen_f16", first, &[]), on_lanes("widen_f16", &high, &[])]
            }
            DotI8 | DotU8 => vec![on_lanes(math.intrinsic(), first, &values[1..])],
            MulAdd | InverseSqrt | Exp | Exp2 | Ln | Log2 | Pow | Sin | Cos | Tan | Tanh
                if scalar == Scalar::F32 =>
            {
                vec![on_lanes(math.intrinsic(), first, &values[1..])]
            }
            _ => self.named(math.intrinsic(), scalar, values, result.scalar(), shape),
        }
    }

    /// The indices come first, and then the table.
    fn look_up(&mut self, words: &[Term], shape: Shape) -> Vec<Term> {
        if shape == UNIFORM || words[1..].iter().any(|word| word.shape != UNIFORM) {
            return self.lanewise("look_up", Scalar::U32, words, Scalar::U32, shape);
        }
        vec![Term::new(
            format!("{}.look_up_in([{}])", words[0].lanes(), list(&words[1..], UNIFORM)),
            shape,
        )]
    }

    fn convert(&mut self, words: &[Term], from: Scalar, to: Scalar, shape: Shape) -> Vec<Term> {
        if from == Scalar::Bool {
            let one = words_of(Constant::from_integer(to, 1)).into_iter().map(Term::constant);
            one.map(|one| words[0].call("and", &[&one], shape)).collect()
        } else if from.bits() == to.bits() && from.is_float() == to.is_float() {
            words.to_vec()
        } else if (from.bits(), to.bits()) == (32, 32) {
            vec![words[0].call(&format!("{}_to_{}", suffix(from), suffix(to)), &[], shape)]
        } else {
            self.lanewise(&format!("to_{}", suffix(to)), from, words, to, shape)
        }
    }

    /// The runtime's operation of this name on numbers of one type.
    pub fn named(
        &mut self,
        name: &str,
        scalar: Scalar,
        values: &[Vec<Term>],
        result: Scalar,
        shape: Shape,
    ) -> Vec<Term> {
        match method(name, scalar) {
            Some(method) => {
                let rest = Vec::from_iter(values[1..].iter().flatten());
                vec![values[0][0].call(&method, &rest, shape)]
            }
            None => self.lanewise(name, scalar, &values.concat(), result, shape),
        }
    }

    fn lanewise(
        &mut self,
        name: &str,
        of: Scalar,
        words: &[Term],
        result: Scalar,
        shape: Shape,
    ) -> Vec<Term> {
        let module = match (name, of) {
            ("add" | "sub" | "mul" | "shl", Scalar::U64 | Scalar::I64) | ("shr", Scalar::U64)
                if shape == Shape::Varying =>
            {
                "wide".into()
            }
            _ => format!("{}s", suffix(of)),
        };
        let call = format!("{module}::{name}([{}])", list(words, shape));
        self.unpack(&call, word_count(result.into()), shape)
    }

    fn call(&mut self, index: usize, operands: &[Operand], ty: Type, shape: Shape) -> Vec<Term> {
        let shapes = Vec::from_iter(operands.iter().map(|&operand| self.shapes.of(operand)));
        let words = |(&operand, &shape)| format!(", {}", list(&self.terms(operand), shape));
        let arguments = String::from_iter(operands.iter().zip(&shapes).map(words));
        let wanted = (index, shapes);
        let number =
            self.specializations.iter().position(|known| *known == wanted).unwrap_or_else(|| {
                self.specializations.push(wanted);
                self.specializations.len() - 1
            });
        let call = format!(
            "{}::<S>(simd, {}{arguments})",
            self.function_name(number),
            self.scopes.mask().text
        );
        self.unpack(&call, word_count(ty), shape)
    }
}

/// A call of a method that only lanes have.
fn on_lanes(name: &str, first: &Term, rest: &[Vec<Term>], shape: Shape) -> Term {
    let term = first.call(name, &Vec::from_iter(rest.iter().flatten()), Shape::Varying);
    if shape == UNIFORM { Term::new(term.text + ".first()", UNIFORM) } else { term }
}

/// The method of `Word` that does this, if there is a vector instruction for it.
pub fn method(name: &str, scalar: Scalar) -> Option<String> {
    let scalar = match (name, scalar) {
        _ if scalar.bits() == 64 => return None,
        (_, Scalar::F32) | ("shr" | "lt" | "le" | "min" | "max" | "abs", _) => scalar,
        ("add" | "sub" | "mul" | "shl" | "eq", _) => Scalar::U32,
        _ => return None,
    };
    Some(format!("{name}_{}", suffix(scalar)))
}

fn suffix(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool | Scalar::U32 => "u32",
        Scalar::I32 => "i32",
        Scalar::U64 => "u64",
        Scalar::I64 => "i64",
        Scalar::F16 | Scalar::F32 => "f32",
        Scalar::F64 => "f64",
    }
}

fn select(condition: &Term, then: &Term, otherwise: &Term, shape: Shape) -> Term {
    if condition.shape != UNIFORM {
        return condition.call("select", &[then, otherwise], shape);
    }
    let [then, otherwise] = [then, otherwise].map(|term| term.as_shape(shape));
    Term::new(format!("(if {} != 0 {{ {then} }} else {{ {otherwise} }})", condition.text), shape)
}

/// The quotient or remainder of `u32`s, where there is a better way than lane by lane.
fn divide(op: BinaryOp, a: &Term, b: &Term, constant: Option<i128>, shape: Shape) -> Option<Term> {
    let is_quotient = op == BinaryOp::Div;
    match constant.map(|divisor| divisor as u32) {
        Some(divisor) if divisor.is_power_of_two() => Some(match is_quotient {
            true => a.call("shr_u32", &[&Term::constant(divisor.ilog2())], shape),
            false => a.call("and", &[&Term::constant(divisor - 1)], shape),
        }),
        None if shape == Shape::Varying => {
            let quotient = match b.shape {
                UNIFORM => Term::new(format!("{}.divide_by({})", a.lanes(), b.text), shape),
                _ => a.call("divide", &[b], shape),
            };
            let rest = a.call("sub_u32", &[&quotient.call("mul_u32", &[b], shape)], shape);
            Some(if is_quotient { quotient } else { rest })
        }
        _ => None,
    }
}
