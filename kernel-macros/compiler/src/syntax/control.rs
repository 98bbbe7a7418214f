//! Blocks, branches, loops and closures.

use std::mem;
use std::rc::Rc;

use quote::{quote, quote_spanned};
use syn::parse::ParseStream;

use super::ast::*;
use super::origin::Assumed;
use super::parser::{Dialect, Parser, Target, hygiene, text};
use crate::diagnostic::Span;

/// Splits the type off a pattern such as `x: f32`.
fn annotation(pattern: &syn::Pat) -> (&syn::Pat, Option<&syn::Type>) {
    match pattern {
        syn::Pat::Type(typed) => (&typed.pat, Some(&typed.ty)),
        other => (other, None),
    }
}

fn split_guard(pattern: &syn::Pat) -> (&syn::Pat, Option<&syn::Expr>) {
    match pattern {
        syn::Pat::Guard(guarded) => (&guarded.pat, Some(&guarded.guard)),
        other => (other, None),
    }
}

/// The `match` that these arguments of `matches!` stand for.
fn as_match(input: ParseStream, span: proc_macro2::Span) -> syn::Result<syn::Expr> {
    let value: syn::Expr = input.parse()?;
    input.parse::<syn::Token![,]>()?;
    let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
    let guard = match input.parse::<Option<syn::Token![if]>>()? {
        Some(keyword) => Some(input.parse().map(|guard: syn::Expr| quote!(#keyword #guard))?),
        None => None,
    };
    input.parse::<Option<syn::Token![,]>>()?;
    let choice = quote_spanned!(span=> match () { #pattern #guard => true, _ => false });
    Ok(syn::Expr::Match(syn::ExprMatch { expr: Box::new(value), ..syn::parse2(choice)? }))
}

impl Parser {
    pub fn control_flow(&mut self, expr: &syn::Expr) -> Expr {
        match expr {
            syn::Expr::Block(block) => self.block(&block.block, block.label.as_ref()),
            syn::Expr::Const(block) => {
                let outer = mem::replace(&mut self.body.is_constant, true);
                let block = self.block(&block.block, None);
                self.body.is_constant = outer;
                block
            }
            syn::Expr::If(branch) => self.if_expr(branch),
            syn::Expr::Match(choice) => self.match_expr(choice),
            syn::Expr::Loop(repeat) => self.loop_expr(repeat),
            syn::Expr::While(repeat) => self.while_loop(repeat),
            syn::Expr::ForLoop(repeat) => self.for_loop(repeat),
            syn::Expr::Closure(closure) => self.closure(closure),
            syn::Expr::Macro(call) => self.macro_call(&call.mac),
            syn::Expr::Let(test) => {
                let value = self.boxed(&test.expr);
                let pattern = Box::new(self.refutable_pattern(&test.pat));
                self.new_expr(test.let_token.span, ExprKind::Let(pattern, value))
            }
            syn::Expr::Break(exit) => {
                let value = self.optional(exit.expr.as_deref());
                self.exit(exit.break_token.span, exit.label.as_ref(), |id| {
                    ExprKind::Break(id, value)
                })
            }
            syn::Expr::Continue(exit) => {
                self.exit(exit.continue_token.span, exit.label.as_ref(), ExprKind::Continue)
            }
            syn::Expr::Return(exit) => {
                let value = self.optional(exit.expr.as_deref());
                self.new_expr(exit.return_token.span, ExprKind::Return(value))
            }
            syn::Expr::Unsafe(block) => self.refuse(
                block.unsafe_token.span,
                "device code has no `unsafe` operations: remove the block",
            ),
            syn::Expr::Try(attempt) => {
                let kind = ExprKind::Try(self.boxed(&attempt.expr));
                self.new_expr(attempt.question_token.span, kind)
            }
            syn::Expr::Async(_) | syn::Expr::Await(_) => self.refuse(
                Span::of(expr),
                "device code cannot use `async` or `.await`: call the function directly",
            ),
            syn::Expr::RawAddr(_) => {
                self.refuse(Span::of(expr), "a kernel has no raw pointers: use a reference")
            }
            _ => self.refuse(Span::of(expr), "device code cannot use this form of expression"),
        }
    }

    pub fn block(&mut self, block: &syn::Block, label: Option<&syn::Label>) -> Expr {
        let id = self.node();
        let items = block.stmts.iter().filter_map(|statement| match statement {
            syn::Stmt::Item(item) => Some(item),
            _ => None,
        });
        let outer_imports = self.std_imports.len();
        self.uses(block);
        self.items(&items.collect::<Vec<_>>());
        let (statements, tail) = match label {
            Some(_) => self.with_target(id, label, false, |parser| parser.statements(block)),
            None => self.statements(block),
        };
        self.item_scopes.pop();
        self.std_imports.truncate(outer_imports);
        let kind = ExprKind::Block { is_labelled: label.is_some(), statements, tail };
        Expr { id, span: block.brace_token.span.open().into(), kind }
    }

    fn statements(&mut self, block: &syn::Block) -> (Vec<Statement>, Option<Box<Expr>>) {
        self.scoped(|parser| {
            let (mut statements, mut tail) = (Vec::new(), None);
            for (index, statement) in block.stmts.iter().enumerate() {
                let (expr, semicolon) = match statement {
                    syn::Stmt::Item(_) => continue,
                    syn::Stmt::Local(local) => {
                        statements.push(parser.let_statement(local));
                        continue;
                    }
                    syn::Stmt::Expr(expr, semicolon) => (parser.expr(expr), semicolon),
                    syn::Stmt::Macro(call) => (parser.macro_call(&call.mac), &call.semi_token),
                };
                if semicolon.is_none() && index + 1 == block.stmts.len() {
                    tail = Some(Box::new(expr));
                } else {
                    statements.push(Statement::Expr(expr));
                }
            }
            (statements, tail)
        })
    }

    fn let_statement(&mut self, local: &syn::Local) -> Statement {
        let (pattern, ty) = annotation(&local.pat);
        let ty = ty.map_or(Type::infer(local.let_token.span), |ty| self.ty(ty));
        let value = local.init.as_ref().map(|init| self.boxed(&init.expr));
        let otherwise = local.init.as_ref().and_then(|init| init.diverge.as_ref());
        let otherwise = otherwise.map(|(_, block)| self.boxed(block));
        let pattern = match otherwise {
            Some(_) => self.refutable_pattern(pattern),
            None => self.irrefutable_pattern(pattern),
        };
        Statement::Let { pattern: Box::new(pattern), ty, value, otherwise }
    }

    /// Errors about uniformity show a whole condition, so it gets its full span.
    fn condition(&mut self, condition: &syn::Expr) -> Expr {
        Expr { span: Span::of(condition), ..self.expr(condition) }
    }

    fn if_expr(&mut self, branch: &syn::ExprIf) -> Expr {
        let (condition, then) = self.scoped(|parser| {
            (
                Box::new(parser.condition(&branch.cond)),
                Box::new(parser.block(&branch.then_branch, None)),
            )
        });
        let otherwise = branch.else_branch.as_ref().map(|(_, otherwise)| self.boxed(otherwise));
        self.new_expr(branch.if_token.span, ExprKind::If { condition, then, otherwise })
    }

    fn match_expr(&mut self, choice: &syn::ExprMatch) -> Expr {
        let value = Box::new(self.condition(&choice.expr));
        let arms = choice.arms.iter().map(|arm| self.arm(arm)).collect();
        self.new_expr(choice.match_token.span, ExprKind::Match(value, arms))
    }

    fn arm(&mut self, arm: &syn::Arm) -> Arm {
        let (pattern, guard) = split_guard(&arm.pat);
        self.scoped(|parser| {
            let before = parser.body.binding_alternatives;
            let pattern = parser.refutable_pattern(pattern);
            // Rust would try the guard once for each alternative that matches.
            if guard.is_some() && parser.body.binding_alternatives > before {
                let message = "in device code, alternatives that bind names cannot share a guard: \
                               write an arm for each";
                parser.errors.add(pattern.span, message);
            }
            let guard = guard.map(|guard| parser.condition(guard));
            Arm { pattern, guard, body: parser.expr(&arm.body) }
        })
    }

    fn loop_expr(&mut self, repeat: &syn::ExprLoop) -> Expr {
        let (id, unroll) = (self.node(), self.unroll(&repeat.attrs));
        let body = self.loop_body(id, repeat.label.as_ref(), &repeat.body);
        Expr { id, span: repeat.loop_token.span.into(), kind: ExprKind::Loop { unroll, body } }
    }

    fn while_loop(&mut self, repeat: &syn::ExprWhile) -> Expr {
        let (id, unroll, span) = (self.node(), self.unroll(&repeat.attrs), repeat.while_token.span);
        let (condition, then) = self.scoped(|parser| {
            parser.with_target(id, repeat.label.as_ref(), true, |parser| {
                (
                    Box::new(parser.condition(&repeat.cond)),
                    Box::new(parser.block(&repeat.body, None)),
                )
            })
        });
        let otherwise = Some(Box::new(self.new_expr(span, ExprKind::Break(id, None))));
        let body = Box::new(self.new_expr(span, ExprKind::If { condition, then, otherwise }));
        Expr { id, span: span.into(), kind: ExprKind::Loop { unroll, body } }
    }

    fn for_loop(&mut self, repeat: &syn::ExprForLoop) -> Expr {
        let (id, unroll) = (self.node(), self.unroll(&repeat.attrs));
        let iterable = Box::new(self.condition(&repeat.expr));
        let (pattern, body) = self.scoped(|parser| {
            let pattern = Box::new(parser.irrefutable_pattern(&repeat.pat));
            (pattern, parser.loop_body(id, repeat.label.as_ref(), &repeat.body))
        });
        let kind = ExprKind::For { unroll, pattern, iterable, body };
        Expr { id, span: repeat.for_token.span.into(), kind }
    }

    fn loop_body(
        &mut self,
        id: NodeId,
        label: Option<&syn::Label>,
        body: &syn::Block,
    ) -> Box<Expr> {
        self.with_target(id, label, true, |parser| Box::new(parser.block(body, None)))
    }

    fn unroll(&mut self, attributes: &[syn::Attribute]) -> Unroll {
        let Some(attribute) = attributes.iter().find(|a| a.path().is_ident("unroll")) else {
            return Unroll::Never;
        };
        match attribute.meta {
            syn::Meta::Path(_) => Unroll::Always,
            _ if self.dialect == Dialect::Builtin => Unroll::IfShort,
            _ => {
                self.errors.add(Span::of(attribute), "`#[unroll]` takes no arguments");
                Unroll::Never
            }
        }
    }

    fn with_target<T>(
        &mut self,
        id: NodeId,
        label: Option<&syn::Label>,
        is_loop: bool,
        convert: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let label = label.map(|label| label.name.ident.clone());
        self.body.targets.push(Target { id, label, is_loop });
        let result = convert(self);
        self.body.targets.pop();
        result
    }

    fn exit(
        &mut self,
        span: proc_macro2::Span,
        label: Option<&syn::Lifetime>,
        kind: impl FnOnce(NodeId) -> ExprKind,
    ) -> Expr {
        let label = label.map(|label| &label.ident);
        let is_named = |target: &&Target| match label {
            Some(_) => target.label.as_ref().map(text) == label.map(text),
            None => target.is_loop,
        };
        // As with locals, a `macro_rules!` and its caller each see their own.
        let is_own = |target: &&Target| {
            label.is_some() && target.label.as_ref().map(hygiene) == label.map(hygiene)
        };
        let mut named = self.body.targets.iter().rev().filter(is_named);
        match named.clone().find(is_own).or(named.next()).map(|target| target.id) {
            Some(id) => self.new_expr(span, kind(id)),
            None => self.refuse(span, "there is no such loop or labelled block around this"),
        }
    }

    fn closure(&mut self, closure: &syn::ExprClosure) -> Expr {
        let span = closure.inputs_begin.span;
        let targets = mem::take(&mut self.body.targets);
        let moved_locals = self.body.moved_locals;
        if closure.capture.is_some() {
            self.body.moved_locals = self.body.locals.len();
        }
        let converted = self.scoped(|parser| {
            let parameters = closure.inputs.iter().map(|input| {
                let (pattern, ty) = annotation(input);
                let pattern = parser.irrefutable_pattern(pattern);
                let ty = ty.map_or(Type::infer(pattern.span), |ty| parser.ty(ty));
                (pattern, ty)
            });
            let parameters = parameters.collect();
            let result = parser.return_type(&closure.output, Type::infer(span));
            Closure { parameters, result, body: parser.expr(&closure.body) }
        });
        (self.body.targets, self.body.moved_locals) = (targets, moved_locals);
        self.new_expr(span, ExprKind::Closure(Rc::new(converted)))
    }

    fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        let span = Span::of(&call.path);
        let name = call.path.segments.last().map(|last| text(&last.ident)).unwrap_or_default();
        if let Some(message) = self.message_macro(&name, call, span) {
            return message;
        }
        let instead = match name.as_str() {
            "matches" => return self.matches(call, span),
            "vec" | "format" => "a kernel has no heap; use an array",
            "dbg" => "use `println!`, which prints on the checked device",
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                "a kernel cannot panic; use `assert!`, which the checked device reports"
            }
            _ => "the kernel compiler cannot expand macros; use a `#[device]` function",
        };
        self.refuse(span, format!("`{name}!` cannot be used in device code: {instead}"))
    }

    fn matches(&mut self, call: &syn::Macro, span: Span) -> Expr {
        self.assume(&call.path, Assumed::Item(""));
        match call.parse_body_with(|input: ParseStream| as_match(input, span.first())) {
            Ok(choice) => self.expansion(call, choice),
            Err(error) => self.refuse(error.span(), error.to_string()),
        }
    }
}
