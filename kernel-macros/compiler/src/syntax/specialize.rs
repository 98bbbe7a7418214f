//! `#[specialize]`, on a kernel's parameter or on a struct's field.

use super::ast::ItemKind;
use super::origin::Origin;
use super::parser::Parser;
use crate::diagnostic::Span;

pub const SPECIALIZE: &str = "specialize";

fn marks(attributes: &[syn::Attribute]) -> impl Iterator<Item = &syn::Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident(SPECIALIZE))
}

impl Parser {
    /// Converts a kernel's own function, which alone may have marked parameters.
    pub fn kernel_function(&mut self, kernel: &syn::ItemFn) -> ItemKind {
        let marked = self.accept_marks(kernel.sig.inputs.iter().map(|input| match input {
            syn::FnArg::Typed(typed) => &typed.attrs,
            syn::FnArg::Receiver(receiver) => &receiver.attrs,
        }));
        let mut kind = self.function(&kernel.attrs, &kernel.sig, &kernel.block);
        if let ItemKind::Function(function) = &mut kind {
            function.specialized = marked;
        }
        kind
    }

    /// The positions of the lists that have a mark. Call it before they are converted.
    pub fn accept_marks<'a>(
        &mut self,
        lists: impl Iterator<Item = &'a Vec<syn::Attribute>>,
    ) -> Vec<usize> {
        let mut marked = Vec::new();
        for (position, attributes) in lists.enumerate() {
            for mark in marks(attributes) {
                if mark.meta.require_path_only().is_err() {
                    self.errors.add(Span::of(mark), "`#[specialize]` takes no arguments");
                }
                self.context.marks.push(Origin::of(mark));
                marked.push(position);
            }
        }
        marked
    }

    pub fn refuse_other_marks(&mut self, attributes: &[syn::Attribute]) {
        for mark in marks(attributes) {
            if !self.context.marks.contains(&Origin::of(mark)) {
                let message =
                    "`#[specialize]` belongs on a kernel's parameter, or on a struct's field";
                self.errors.add(Span::of(mark), message);
            }
        }
    }
}
