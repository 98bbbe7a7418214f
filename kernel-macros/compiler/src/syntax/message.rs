//! The macros that assert and print, and their format strings.

use quote::{ToTokens, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

use super::ast::{Expr, ExprKind, Message, Outlet, Piece};
use super::origin::{Assumed, Origin};
use super::parser::{Parser, text};
use crate::diagnostic::Span;

/// What an assertion becomes where it fails. Rust itself refuses a macro that is not defined.
const FAIL: &str = "__assertion_fails";

type Arguments = Punctuated<syn::Expr, syn::Token![,]>;

impl Parser {
    /// `None` if `name` is no such macro.
    pub fn message_macro(&mut self, name: &str, call: &syn::Macro, span: Span) -> Option<Expr> {
        let is_assertion = match name.trim_start_matches("debug_") {
            "assert" | "assert_eq" | "assert_ne" => true,
            "print" | "println" | "eprint" | "eprintln" | FAIL => false,
            _ => return None,
        };
        let arguments = call.parse_body_with(Arguments::parse_terminated).map(Vec::from_iter);
        let converted = arguments.and_then(|arguments| match is_assertion {
            true => self.assertion(name, call, &arguments, span),
            false => self.message(name, call, arguments, span),
        });
        let body = converted.unwrap_or_else(|error| self.refuse(error.span(), error.to_string()));
        if name == FAIL {
            return Some(body);
        }
        self.assume(&call.path, Assumed::Item(""));
        let is_constant = self.body.is_constant;
        Some(self.new_expr(span, ExprKind::ForChecks { body: body.into(), is_constant }))
    }

    fn assertion(
        &mut self,
        name: &str,
        call: &syn::Macro,
        arguments: &[syn::Expr],
        span: Span,
    ) -> syn::Result<Expr> {
        let at = span.first();
        let fail = syn::Ident::new(FAIL, at);
        let operator = match name.rsplit('_').next() {
            Some("eq") => Some(quote_spanned!(at=> ==)),
            Some("ne") => Some(quote_spanned!(at=> !=)),
            _ => None,
        };
        let expansion = match (operator, arguments) {
            (None, [condition]) => {
                let source = source_of(call).replace('{', "{{").replace('}', "}}");
                quote_spanned!(at=> if !(#condition) { #fail!(#source); })
            }
            (None, [condition, message @ ..]) => {
                quote_spanned!(at=> if !(#condition) { #fail!(#(#message),*); })
            }
            (Some(operator), [left, right, message @ ..]) => {
                let (own, rest) = match message {
                    [format, rest @ ..] => (format!(": {}", format_string(format)?.value()), rest),
                    [] => (String::new(), message),
                };
                let format = format!(
                    "left {operator} right{own}\n  left: {{__left:?}}\n  right: {{__right:?}}"
                );
                let format = syn::LitStr::new(&format, message.first().map_or(at, Spanned::span));
                quote_spanned! {at=>
                    match (&(#left), &(#right)) {
                        (__left, __right) => if *__left #operator *__right {} else {
                            #fail!(#format, #(#rest,)* __left = __left, __right = __right);
                        }
                    }
                }
            }
            _ => return Err(syn::Error::new(at, format!("`{name}!` needs more arguments"))),
        };
        Ok(self.expansion(call, syn::parse2(expansion)?))
    }

    fn message(
        &mut self,
        name: &str,
        call: &syn::Macro,
        arguments: Vec<syn::Expr>,
        span: Span,
    ) -> syn::Result<Expr> {
        let mut arguments = arguments.into_iter();
        let format = match arguments.next() {
            Some(format) => format_string(&format)?,
            None => syn::LitStr::new("", span.first()),
        };
        let mut arguments = Vec::from_iter(arguments.map(named));
        let mut pieces = pieces(&format, &mut arguments)?;
        pieces.extend(name.ends_with("ln").then(|| Piece::Text("\n".into())));
        let outlet = match name {
            "print" | "println" => Outlet::Stdout,
            FAIL => Outlet::Failure,
            _ => Outlet::Stderr,
        };
        // To rustc's checks, a message is a block that only looks at its arguments.
        let mut block: syn::ExprBlock = syn::parse_quote!({});
        let look = |(_, value)| {
            let borrow = syn::ExprReference { expr: Box::new(value), ..syn::parse_quote!(&()) };
            let look = syn::ExprAssign {
                right: Box::new(syn::Expr::Reference(borrow)),
                ..syn::parse_quote!(_ = ())
            };
            syn::Stmt::Expr(syn::Expr::Assign(look), Some(Default::default()))
        };
        block.block.stmts.extend(arguments.into_iter().map(look));
        let values = block.block.stmts.iter().filter_map(|statement| match statement {
            syn::Stmt::Expr(syn::Expr::Assign(look), _)
                if let syn::Expr::Reference(borrow) = &*look.right =>
            {
                Some(self.expr(&borrow.expr))
            }
            _ => None,
        });
        let arguments = values.collect();
        self.expansions.insert(Origin::of(call), Box::new(syn::Expr::Block(block)));
        Ok(self.new_expr(span, ExprKind::Message(Box::new(Message { outlet, pieces, arguments }))))
    }
}

/// The arguments as they were written, on one line.
fn source_of(call: &syn::Macro) -> String {
    let written = call.delimiter.span().join().source_text();
    let inside = written.as_deref().and_then(|text| text.strip_prefix('(')?.strip_suffix(')'));
    // In a `macro_rules!`, the source still has its variables.
    let source = inside
        .filter(|text| !text.contains('$'))
        .map_or_else(|| call.tokens.to_string(), String::from);
    Vec::from_iter(source.split_whitespace()).join(" ").trim_end_matches(',').into()
}

fn format_string(expr: &syn::Expr) -> syn::Result<syn::LitStr> {
    syn::parse2(expr.to_token_stream()).map_err(|_| {
        syn::Error::new(expr.span(), "in device code, a format string must be a string literal")
    })
}

/// Splits `name = value`.
fn named(argument: syn::Expr) -> (Option<String>, syn::Expr) {
    match argument {
        syn::Expr::Assign(syn::ExprAssign { left, right, .. })
            if let Ok(name) = syn::parse2::<syn::Ident>(left.to_token_stream()) =>
        {
            (Some(text(&name)), *right)
        }
        value => (None, value),
    }
}

/// Adds the variables that the format captures to `arguments`.
fn pieces(
    format: &syn::LitStr,
    arguments: &mut Vec<(Option<String>, syn::Expr)>,
) -> syn::Result<Vec<Piece>> {
    let refuse = |message: &str| syn::Error::new(format.span(), message);
    let (source, mut pieces, mut next) = (format.value(), Vec::new(), 0..);
    let mut rest = source.as_str();
    while let Some(brace) = rest.find(['{', '}']) {
        let (text, from_brace) = rest.split_at(brace);
        if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
            pieces.push(Piece::Text(rest[..=brace].into()));
            rest = &from_brace[2..];
            continue;
        }
        let placeholder = from_brace.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (inner, after) =
            placeholder.ok_or_else(|| refuse("this format string has an unmatched brace"))?;
        let (name, specification) = inner.trim_end().split_once(':').unwrap_or((inner, ""));
        let is_aligned = specification.chars().nth(1).is_some_and(|c| "<^>".contains(c));
        if specification.chars().skip(is_aligned.into()).any(|c| c == '$' || c == '*') {
            return Err(refuse("in device code, a width or a precision must be a literal number"));
        }
        let index = match name.trim() {
            "" => next.next(),
            name if let Ok(position) = name.parse() => Some(position),
            name => Some(find_or_capture(name, format, arguments)?),
        };
        let index = index.filter(|&index| index < arguments.len());
        let index = index.ok_or_else(|| refuse("this format string needs more arguments"))?;
        pieces.extend([Piece::Text(text.into()), Piece::Argument(index, specification.into())]);
        rest = after;
    }
    pieces.push(Piece::Text(rest.into()));
    Ok(pieces)
}

fn find_or_capture(
    name: &str,
    format: &syn::LitStr,
    arguments: &mut Vec<(Option<String>, syn::Expr)>,
) -> syn::Result<usize> {
    if let Some(index) = arguments.iter().position(|(known, _)| known.as_deref() == Some(name)) {
        return Ok(index);
    }
    let invalid =
        |_| syn::Error::new(format.span(), format!("`{name}` is not a valid argument name"));
    let ident = syn::parse_str(name).or_else(|_| syn::parse_str(&format!("r#{name}")));
    let mut ident: syn::Ident = ident.map_err(invalid)?;
    ident.set_span(format.span());
    arguments.push((Some(name.into()), syn::parse_quote!(#ident)));
    Ok(arguments.len() - 1)
}
