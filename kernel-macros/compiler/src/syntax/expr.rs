//! Expressions other than control flow.

use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

use super::ast::*;
use super::parser::{Parser, member, name};
use crate::diagnostic::Span;
use crate::scalar::Scalar;

/// The operator, and whether it also assigns.
fn binary_op(op: &syn::BinOp) -> Option<(BinaryOp, bool)> {
    use syn::BinOp as Syn;
    Some(match op {
        Syn::Add(_) => (BinaryOp::Add, false),
        Syn::Sub(_) => (BinaryOp::Sub, false),
        Syn::Mul(_) => (BinaryOp::Mul, false),
        Syn::Div(_) => (BinaryOp::Div, false),
        Syn::Rem(_) => (BinaryOp::Rem, false),
        Syn::BitAnd(_) => (BinaryOp::BitAnd, false),
        Syn::BitOr(_) => (BinaryOp::BitOr, false),
        Syn::BitXor(_) => (BinaryOp::BitXor, false),
        Syn::Shl(_) => (BinaryOp::Shl, false),
        Syn::Shr(_) => (BinaryOp::Shr, false),
        Syn::Eq(_) => (BinaryOp::Eq, false),
        Syn::Ne(_) => (BinaryOp::Ne, false),
        Syn::Lt(_) => (BinaryOp::Lt, false),
        Syn::Le(_) => (BinaryOp::Le, false),
        Syn::Gt(_) => (BinaryOp::Gt, false),
        Syn::Ge(_) => (BinaryOp::Ge, false),
        Syn::AddAssign(_) => (BinaryOp::Add, true),
        Syn::SubAssign(_) => (BinaryOp::Sub, true),
        Syn::MulAssign(_) => (BinaryOp::Mul, true),
        Syn::DivAssign(_) => (BinaryOp::Div, true),
        Syn::RemAssign(_) => (BinaryOp::Rem, true),
        Syn::BitAndAssign(_) => (BinaryOp::BitAnd, true),
        Syn::BitOrAssign(_) => (BinaryOp::BitOr, true),
        Syn::BitXorAssign(_) => (BinaryOp::BitXor, true),
        Syn::ShlAssign(_) => (BinaryOp::Shl, true),
        Syn::ShrAssign(_) => (BinaryOp::Shr, true),
        _ => return None,
    })
}

impl Parser {
    pub fn expr(&mut self, expr: &syn::Expr) -> Expr {
        self.nested(expr, |parser| parser.expr_at_depth(expr))
            .unwrap_or_else(|| self.new_expr(Span::call_site(), ExprKind::Discard))
    }

    pub fn boxed(&mut self, expr: &syn::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    pub fn optional(&mut self, expr: Option<&syn::Expr>) -> Option<Box<Expr>> {
        expr.map(|expr| self.boxed(expr))
    }

    fn list(&mut self, exprs: &Punctuated<syn::Expr, syn::Token![,]>) -> Vec<Expr> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr_at_depth(&mut self, expr: &syn::Expr) -> Expr {
        let (span, kind) = match expr {
            syn::Expr::Paren(inner) => return self.expr(&inner.expr),
            syn::Expr::Group(inner) => return self.expr(&inner.expr),
            syn::Expr::Lit(literal) => {
                let converted = self.literal(&literal.lit);
                self.refer(&literal.lit, converted.id, None);
                return converted;
            }
            syn::Expr::Path(path) => return self.path_expr(path.qself.as_ref(), &path.path),
            syn::Expr::Unary(unary) => return self.unary(unary),
            syn::Expr::Binary(binary) => return self.binary(binary),
            syn::Expr::Call(call) => return self.call(call),
            syn::Expr::MethodCall(call) => return self.method_call(call),
            syn::Expr::Struct(record) => return self.struct_literal(record),
            syn::Expr::Infer(infer) => (infer.underscore_token.span, ExprKind::Discard),
            syn::Expr::Assign(assign) => {
                let (target, value) = (self.boxed(&assign.left), self.boxed(&assign.right));
                (assign.eq_token.span, ExprKind::Assign { op: None, target, value })
            }
            syn::Expr::Reference(borrow) => {
                let (is_mutable, place) = (borrow.mutability.is_some(), self.boxed(&borrow.expr));
                (borrow.and_token.span, ExprKind::Borrow { is_mutable, place })
            }
            syn::Expr::Cast(cast) => {
                (cast.as_token.span, ExprKind::Cast(self.boxed(&cast.expr), self.ty(&cast.ty)))
            }
            syn::Expr::Field(field) => {
                let name = member(&field.member);
                (name.span.first(), ExprKind::Field(self.boxed(&field.base), name))
            }
            syn::Expr::Index(index) => {
                let kind = ExprKind::Index(self.boxed(&index.expr), self.boxed(&index.index));
                (index.bracket_token.span.join(), kind)
            }
            syn::Expr::Range(range) => {
                let start = self.optional(range.start.as_deref());
                let end = self.optional(range.end.as_deref());
                let is_inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
                (range.limits.span(), ExprKind::Range { start, end, is_inclusive })
            }
            syn::Expr::Tuple(tuple) => {
                (tuple.paren_token.span.join(), ExprKind::Tuple(self.list(&tuple.elems)))
            }
            syn::Expr::Array(array) => {
                (array.bracket_token.span.join(), ExprKind::Array(self.list(&array.elems)))
            }
            syn::Expr::Repeat(array) => {
                let kind = ExprKind::Repeat(self.boxed(&array.expr), self.length(&array.len));
                (array.bracket_token.span.join(), kind)
            }
            other => return self.control_flow(other),
        };
        self.new_expr(span, kind)
    }

    pub fn literal(&mut self, literal: &syn::Lit) -> Expr {
        let span = literal.span();
        let suffix = Scalar::from_name(literal.suffix());
        if suffix.is_none() && !literal.suffix().is_empty() {
            let message = format!(
                "`{}` cannot be used in device code: the widest types are `u64`, `i64` and `f64`",
                literal.suffix()
            );
            return self.refuse(span, message);
        }
        let kind = match literal {
            syn::Lit::Bool(flag) => ExprKind::Bool(flag.value),
            syn::Lit::Byte(byte) => ExprKind::Integer(byte.value().into(), Some(Scalar::U8)),
            syn::Lit::Float(float) => ExprKind::Float(float.base10_digits().into(), suffix),
            syn::Lit::Int(int) if suffix.is_some_and(Scalar::is_float) => {
                ExprKind::Float(int.base10_digits().into(), suffix)
            }
            syn::Lit::Int(int) => {
                // In a pattern, the sign is part of the literal.
                let digits = int.base10_digits();
                let Ok(magnitude) = digits.trim_start_matches('-').parse() else {
                    return self.refuse(span, "this integer does not fit in 64 bits");
                };
                let kind = ExprKind::Integer(magnitude, suffix);
                if digits.starts_with('-') {
                    ExprKind::Negate(Box::new(self.new_expr(span, kind)))
                } else {
                    kind
                }
            }
            _ => {
                return self.refuse(
                    span,
                    "a kernel has no strings or `char`s: use numbers, or a byte such as `b'a'`",
                );
            }
        };
        self.new_expr(span, kind)
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Expr {
        let operand = self.boxed(&unary.expr);
        let kind = match unary.op {
            syn::UnOp::Neg(_) => ExprKind::Negate(operand),
            syn::UnOp::Not(_) => ExprKind::Not(operand),
            _ => ExprKind::Deref(operand),
        };
        self.new_expr(unary.op.span(), kind)
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Expr {
        let (left, right) = (self.boxed(&binary.left), self.boxed(&binary.right));
        let kind = match binary_op(&binary.op) {
            Some((op, false)) => ExprKind::Binary(op, left, right),
            Some((op, true)) => ExprKind::Assign { op: Some(op), target: left, value: right },
            None if matches!(binary.op, syn::BinOp::And(_)) => ExprKind::And(left, right),
            None => ExprKind::Or(left, right),
        };
        self.new_expr(Span::of(&binary.op), kind)
    }

    fn call(&mut self, call: &syn::ExprCall) -> Expr {
        let (callee, arguments) = (self.boxed(&call.func), self.list(&call.args));
        self.new_expr(callee.span, ExprKind::Call { callee, arguments })
    }

    fn method_call(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let receiver = self.boxed(&call.receiver);
        let generics = call.turbofish.as_ref().map(|list| self.bracketed_arguments(list));
        let (generics, arguments) = (generics.unwrap_or_default(), self.list(&call.args));
        let id = self.node();
        self.refer(&call.method, id, Some(receiver.id));
        let kind = ExprKind::Method { receiver, name: name(&call.method), generics, arguments };
        Expr { id, span: call.method.span().into(), kind }
    }

    fn struct_literal(&mut self, record: &syn::ExprStruct) -> Expr {
        let path = self.path(record.qself.as_ref(), &record.path);
        let fields =
            record.fields.iter().map(|field| (member(&field.member), self.expr(&field.expr)));
        let fields = fields.collect();
        let base = self.optional(record.rest.as_deref());
        self.new_expr(Span::of(&record.path), ExprKind::Struct { path, fields, base })
    }
}
