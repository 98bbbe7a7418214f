//! Expressions, with the parentheses that WGSL's grammar demands.

use crate::ir::*;

#[derive(Clone)]
pub struct Expression {
    pub text: String,
    pub binding: Binding,
    /// WGSL evaluates such an expression early, and refuses one that overflows or divides by zero.
    pub is_constant: bool,
    /// The operands and operator of a binary expression, from which `a += b` can be written.
    pub split: Option<(String, &'static str, String)>,
}

/// How tightly an expression holds together. WGSL ranks few of its operators against each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Loose,
    Sum,
    Product,
    Unary,
    Primary,
}

impl Expression {
    pub fn new(text: String, binding: Binding) -> Self {
        Self { text, binding, is_constant: false, split: None }
    }

    pub fn primary(text: String) -> Self {
        Self::new(text, Binding::Primary)
    }

    pub fn at_least(&self, binding: Binding) -> String {
        if self.binding >= binding { self.text.clone() } else { format!("({})", self.text) }
    }

    pub fn as_operand(&self) -> String {
        self.at_least(Binding::Sum)
    }

    pub fn negation(&self) -> String {
        format!("!{}", self.at_least(Binding::Primary))
    }
}

pub fn call(function: &str, arguments: &[Expression]) -> Expression {
    // In `f(a < b, c > d)`, WGSL would read a template.
    let is_last = |index: usize| index + 1 == arguments.len();
    let argument = |(index, argument): (usize, &Expression)| {
        if is_last(index) || !argument.text.contains(" < ") {
            argument.text.clone()
        } else {
            argument.as_operand()
        }
    };
    Expression::primary(format!(
        "{function}({})",
        arguments.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ")
    ))
}

pub fn binary(op: BinaryOp, scalar: Scalar, a: &Expression, b: &Expression) -> Expression {
    use Binding::*;
    let (symbol, binding) = match op {
        // naga's `!=` is false for a NaN.
        BinaryOp::Ne if scalar.is_float() => {
            return Expression::new(binary(BinaryOp::Eq, scalar, a, b).negation(), Unary);
        }
        BinaryOp::Add => ("+", Sum),
        BinaryOp::Sub => ("-", Sum),
        BinaryOp::Mul => ("*", Product),
        BinaryOp::Div => ("/", Product),
        BinaryOp::Rem => ("%", Product),
        // Also for `bool`s: `&&` is a branch, and SwiftShader takes minutes over some dozens of those.
        BinaryOp::BitAnd => ("&", Loose),
        BinaryOp::BitOr => ("|", Loose),
        BinaryOp::BitXor => ("^", Loose),
        BinaryOp::Shl => ("<<", Loose),
        BinaryOp::Shr => (">>", Loose),
        BinaryOp::Eq => ("==", Loose),
        BinaryOp::Ne => ("!=", Loose),
        BinaryOp::Lt => ("<", Loose),
        BinaryOp::Le => ("<=", Loose),
        BinaryOp::Gt => (">", Loose),
        BinaryOp::Ge => (">=", Loose),
    };
    let (left, right) = match binding {
        Sum => (Sum, Product),
        Product => (Product, Unary),
        _ if op.is_comparison() => (Sum, Sum),
        _ => (Unary, Unary),
    };
    let text = format!("{} {symbol} {}", a.at_least(left), b.at_least(right));
    let can_assign = !op.is_comparison() && scalar != Scalar::Bool;
    Expression {
        split: can_assign.then(|| (a.text.clone(), symbol, b.text.clone())),
        ..Expression::new(text, binding)
    }
}
