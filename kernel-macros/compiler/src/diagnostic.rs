//! Errors, and how they reach rustc.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};

/// A range of the user's tokens. Stable Rust cannot join spans, so both ends are kept.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    first: proc_macro2::Span,
    last: proc_macro2::Span,
}

impl Span {
    /// The whole of `node`. This walks its tokens, so hot paths take one token's span instead.
    pub(crate) fn of(node: &impl ToTokens) -> Self {
        let mut spans = node.to_token_stream().into_iter().map(|token| token.span());
        let first = spans.next().unwrap_or_else(proc_macro2::Span::call_site);
        Self { first, last: spans.last().unwrap_or(first) }
    }

    /// The span of the range's first token.
    pub fn first(self) -> proc_macro2::Span {
        self.first
    }

    /// The file, line and column of the first token, as `Location::caller` would give them.
    pub(crate) fn place(self) -> (String, usize, usize) {
        let start = self.first.start();
        (self.first.file(), start.line, start.column + 1)
    }

    pub(crate) fn call_site() -> Self {
        proc_macro2::Span::call_site().into()
    }

    fn compile_error(self, message: &str) -> TokenStream {
        let mut message = proc_macro2::Literal::string(message);
        message.set_span(self.last);
        let name = quote_spanned!(self.first=> ::core::compile_error!);
        let arguments = quote_spanned!(self.last=> { #message });
        quote!(#name #arguments)
    }
}

impl From<proc_macro2::Span> for Span {
    fn from(span: proc_macro2::Span) -> Self {
        Self { first: span, last: span }
    }
}

/// One mistake in the user's code.
#[derive(Clone)]
pub struct Diagnostic {
    /// Where it is.
    pub span: Span,
    /// What is wrong, and what to write instead.
    pub message: String,
    /// Other places that explain it.
    pub notes: Vec<(Span, String)>,
    /// Whether rustc finds this mistake too, and explains it better.
    pub is_left_to_rustc: bool,
    /// An import that may mend it.
    pub wanted: Option<syn::Path>,
}

impl Diagnostic {
    pub(crate) fn new(span: impl Into<Span>, message: impl Into<String>) -> Self {
        let (span, message) = (span.into(), message.into());
        Self { span, message, notes: Vec::new(), is_left_to_rustc: false, wanted: None }
    }

    pub(crate) fn left_to_rustc(span: impl Into<Span>, message: impl Into<String>) -> Self {
        Self { is_left_to_rustc: true, ..Self::new(span, message) }
    }

    pub(crate) fn note(mut self, span: Span, message: impl Into<String>) -> Self {
        self.notes.push((span, message.into()));
        self
    }

    /// Adds each of `reasons` as a note.
    pub(crate) fn because(mut self, reasons: &Errors) -> Self {
        for reason in &reasons.0 {
            self.notes.push((reason.span, reason.message.clone()));
            self.notes.extend(reason.notes.iter().cloned());
        }
        self
    }

    /// A lint, because lints run only once rustc has found no type error of its own.
    fn as_lint(&self) -> TokenStream {
        let message = &self.message;
        // Within an expansion, rustc suggests no edit of the user's code.
        quote_spanned! {proc_macro2::Span::call_site().located_at(self.span.first)=>
            const _: () = {
                #[must_use = #message]
                fn unsupported_in_device_code() {}
                #[deny(unused_must_use)]
                fn _report() {
                    unsupported_in_device_code();
                }
            };
        }
    }
}

/// The mistakes that one stage found.
#[derive(Clone, Default)]
pub struct Errors(pub Vec<Diagnostic>);

pub(crate) type Result<T> = std::result::Result<T, Errors>;

impl Errors {
    pub(crate) fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    pub(crate) fn add(&mut self, span: impl Into<Span>, message: impl Into<String>) {
        self.push(Diagnostic::new(span, message));
    }

    /// Keeps the errors of `result`, so that the stage can go on and find more.
    pub(crate) fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|errors| self.0.extend(errors.0)).ok()
    }

    pub(crate) fn or<T>(self, value: T) -> Result<T> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl From<Diagnostic> for Errors {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<syn::Error> for Errors {
    fn from(error: syn::Error) -> Self {
        Self(error.into_iter().map(|e| Diagnostic::new(e.span(), e.to_string())).collect())
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        if let Some(first) = self.0.first()
            && self.0.iter().all(|error| error.is_left_to_rustc)
        {
            tokens.extend(first.as_lint());
        }
        for error in self.0.iter().filter(|error| !error.is_left_to_rustc) {
            tokens.extend(error.span.compile_error(&error.message));
            for (span, note) in &error.notes {
                tokens.extend(span.compile_error(&format!("note: {note}")));
            }
        }
    }
}

pub(crate) fn fail<T>(span: impl Into<Span>, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::new(span, message).into())
}
