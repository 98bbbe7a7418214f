//! Operators on scalars, vectors and users' types.

use super::cast::is_half;
use super::lowerer::{Context, Flow, Lowerer};
use super::value::{Place, Value};
use crate::infer::{Head, Ty};
use crate::ir::{self, BinaryOp, Op, Operand};
use crate::scalar::Scalar;
use crate::syntax::ast::Builtin;

/// A value with its type.
pub type Typed = (Ty, Value);

pub fn is_data(ty: &Ty) -> bool {
    matches!(ty.peeled().0.head, Head::Data(_))
}

/// Whether a result of `usize` or `isize` would wrap here, but not on a 64-bit host.
fn outgrows(op: BinaryOp, scalar: Scalar, a: Operand, b: Operand) -> bool {
    let (Scalar::Usize | Scalar::Isize, Some(a), Some(b)) = (scalar, a.integer(), b.integer())
    else {
        return false;
    };
    let exact = match op {
        BinaryOp::Shl | BinaryOp::Shr if b >= 32 => return true,
        BinaryOp::Shl => a << b.max(0),
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        _ => return false,
    };
    let (least, greatest) = scalar.integer_range();
    !(least..=greatest).contains(&exact)
}

impl Lowerer<'_, '_> {
    /// `method` is `neg` or `not`.
    pub fn unary(&mut self, method: &str, operand: Typed) -> Flow<Value> {
        if is_data(&operand.0) {
            return self.overloaded(method, vec![operand]);
        }
        let (ty, value) = self.peel_value(operand.0, operand.1)?;
        if ty.is(Builtin::Vector) {
            let lanes = self.parts(&value)?;
            return self.build(&ty, |lowerer, index, lane| {
                lowerer.unary(method, (lane, lanes[index].clone()))
            });
        }
        let (scalar, value) = (self.scalar(&ty)?, self.leaf(&value)?);
        let register = self.register(scalar);
        let result = match (method, register) {
            ("not", _) if !scalar.is_float() => self.builder.not(value),
            ("neg", ir::Scalar::U32) if is_half(scalar) => {
                let negated = self.builder.binary(BinaryOp::BitXor, value, 0x8000);
                self.proportional(negated, value, -1.0)
            }
            ("neg", _) if scalar.is_float() || scalar.is_signed_integer() => {
                self.builder.emit(Op::Negate, &[value], register)
            }
            _ => return self.ill_typed(),
        };
        Ok(self.wrap(scalar, result).into())
    }

    pub fn binary(&mut self, op: BinaryOp, left: Typed, right: Typed) -> Flow<Value> {
        if !op.is_comparison() && (is_data(&left.0) || is_data(&right.0)) {
            return self.overloaded(&op.method(), vec![left, right]);
        }
        let layers = [&left, &right].map(|(ty, _)| ty.peeled().1);
        if layers[0] != layers[1] && (is_data(&left.0) || is_data(&right.0)) {
            let mut operands = [left, right];
            for (ty, value) in &mut operands {
                for _ in 0..layers[0].min(layers[1]) {
                    let target = self.deref(&Place::temporary(ty.clone(), value.clone()))?;
                    (*ty, *value) = (ty.argument(0), self.load(&target)?);
                }
            }
            return self.comparison(&op.method(), operands);
        }
        let (left, right) = (self.peel_value(left.0, left.1)?, self.peel_value(right.0, right.1)?);
        if let (Some(scalar), Some(other)) = (left.0.as_scalar(), right.0.as_scalar()) {
            if scalar != other && !op.is_shift() {
                return self.ill_typed();
            }
            return Ok(self
                .scalar_binary(op, scalar, self.leaf(&left.1)?, self.leaf(&right.1)?)?
                .into());
        }
        if op.is_comparison() {
            return self.comparison(&op.method(), [left, right]);
        }
        self.vector_binary(op, left, right)
    }

    /// Calls a method of `PartialEq` or `PartialOrd`.
    pub fn comparison(&mut self, method: &str, operands: [Typed; 2]) -> Flow<Value> {
        let types = operands.each_ref().map(|(ty, _)| ty.clone());
        let references = operands.map(|(ty, value)| Value::reference(Place::temporary(ty, value)));
        self.call_trait(method, &types, references.into())
    }

    pub fn overloaded(&mut self, method: &str, operands: Vec<Typed>) -> Flow<Value> {
        let (types, values): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
        if self.types.program.is_std(self.frame.item) {
            return self.fail(
                "your own `impl` of `Sum` or `Product` is not available in device code: use `fold` \
                 with the operator",
            );
        }
        self.call_trait(method, &types, values)
    }

    /// Inference takes an operator from a host's trait to give its operand's type.
    pub fn check_output(&self, method: &str, operands: &[Ty], assumed: &Ty) -> Flow<()> {
        if self.frame.is_builtin || !operands.iter().any(is_data) {
            return Ok(());
        }
        let instance = self.dispatch(&self.types.standard_method(method, operands.to_vec())?)?;
        match self.types.signature(&instance)?.1 {
            found if found == *assumed => Ok(()),
            found => self.fail(format!(
                "this operator returns `{}`, but no trait bound here declares that: add a bound \
                 with that `Output`",
                self.types.show(&found)
            )),
        }
    }

    fn vector_binary(&mut self, op: BinaryOp, left: Typed, right: Typed) -> Flow<Value> {
        let Some(vector) =
            [&left.0, &right.0].into_iter().find(|ty| ty.is(Builtin::Vector)).cloned()
        else {
            return self.ill_typed();
        };
        if let (Value::Leaf(a), Value::Leaf(b)) = (&left.1, &right.1) {
            let is_float = self.builder.type_of(*a).scalar().is_float();
            let is_direct = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)
                || op == BinaryOp::Div && is_float;
            if is_direct && !(self.is_constant(&left.1) && self.is_constant(&right.1)) {
                return Ok(self.builder.binary(op, *a, *b).into());
            }
        }
        let mut lanes = |(ty, value): Typed| -> Flow<Vec<Typed>> {
            if !ty.is(Builtin::Vector) {
                return Ok(vec![(ty, value)]);
            }
            Ok(self.parts(&value)?.into_iter().map(|lane| (ty.argument(0), lane)).collect())
        };
        let (left, right) = (lanes(left)?, lanes(right)?);
        self.build(&vector, |lowerer, lane, _| {
            lowerer.binary(op, left[lane % left.len()].clone(), right[lane % right.len()].clone())
        })
    }

    pub fn scalar_binary(
        &mut self,
        op: BinaryOp,
        scalar: Scalar,
        a: Operand,
        b: Operand,
    ) -> Flow<Operand> {
        use BinaryOp::*;
        let is_bitwise = matches!(op, BitAnd | BitOr | BitXor);
        let is_valid = match scalar {
            Scalar::Bool => is_bitwise || op.is_comparison(),
            _ => scalar.is_integer() || !(is_bitwise || op.is_shift()),
        };
        if !is_valid {
            return self.ill_typed();
        }
        if self.context == Context::Constant && !self.frame.is_builtin && outgrows(op, scalar, a, b)
        {
            return self.fail(format!(
                "`{}` has 32 bits in device code, and a step in computing this constant overflows \
                 it: compute the constant in `u64`",
                scalar.name()
            ));
        }
        self.f16.is_used |= scalar == Scalar::F16;
        if is_half(scalar) && (self.register(scalar) != ir::Scalar::F16 || op == Rem) {
            let (a, b) = (self.widen(scalar, a), self.widen(scalar, b));
            let wide = self.scalar_binary(op, Scalar::F32, a, b)?;
            return if op.is_comparison() { Ok(wide) } else { self.round_to(scalar, wide) };
        }
        let result = match op {
            Rem if scalar.is_float() && a.constant().and(b.constant()).is_none() => {
                self.call_std("remainder", &[scalar], &[a, b])?
            }
            BitXor if scalar == Scalar::Bool => self.builder.binary(Ne, a, b),
            Lt | Le | Gt | Ge if scalar == Scalar::Bool => {
                let [a, b] = [a, b].map(|flag| self.builder.convert(flag, ir::Scalar::U32));
                self.builder.binary(op, a, b)
            }
            Shl | Shr => {
                let count = self.builder.convert(b, ir::Scalar::U32);
                let count = self.builder.binary(BitAnd, count, scalar.bits() - 1);
                self.builder.binary(op, a, count)
            }
            _ => self.builder.binary(op, a, b),
        };
        self.check_folded(|| op.method(), result, &[a, b]);
        Ok(if matches!(op, Add | Sub | Mul | Div | Shl) {
            self.wrap(scalar, result)
        } else {
            result
        })
    }

    pub fn compare_tag(&mut self, op: BinaryOp, found: &Value, tag: i128) -> Flow<Operand> {
        let found = self.leaf(found)?;
        let tag = ir::Constant::from_integer(self.builder.type_of(found).scalar(), tag);
        Ok(self.builder.binary(op, found, tag))
    }
}
