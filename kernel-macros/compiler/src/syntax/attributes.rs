//! The attributes inside a function's body.

use syn::visit::Visit;

use super::parser::Parser;
use crate::diagnostic::Span;

struct Checker<'a>(&'a mut Parser);

impl<'ast> Visit<'ast> for Checker<'_> {
    fn visit_attribute(&mut self, attribute: &'ast syn::Attribute) {
        self.0.refuse_cfg(std::slice::from_ref(attribute));
        if attribute.path().is_ident("unroll") {
            let message = "`#[unroll]` belongs on a `for`, `while` or `loop`";
            self.0.errors.add(Span::of(attribute), message);
        }
    }

    fn visit_expr(&mut self, expr: &'ast syn::Expr) {
        let (attributes, head, body) = match expr {
            syn::Expr::ForLoop(repeat) => (&repeat.attrs, Some(&*repeat.expr), &repeat.body),
            syn::Expr::While(repeat) => (&repeat.attrs, Some(&*repeat.cond), &repeat.body),
            syn::Expr::Loop(repeat) => (&repeat.attrs, None, &repeat.body),
            other => return syn::visit::visit_expr(self, other),
        };
        self.0.refuse_cfg(attributes);
        head.into_iter().for_each(|head| self.visit_expr(head));
        self.visit_block(body);
    }

    // An inner item is checked when it is converted.
    fn visit_item(&mut self, _: &'ast syn::Item) {}
}

impl Parser {
    pub fn check_attributes(&mut self, body: &syn::Block) {
        Checker(self).visit_block(body);
    }
}
