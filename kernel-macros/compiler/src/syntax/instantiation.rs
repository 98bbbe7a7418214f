//! The input of `instantiate!`, which is kept as a function that calls the kernel's instantiator.
//!
//! `name<G> = path<A>(closures)` becomes `fn name<G>() { path::__generic_kernel::<A>(closures) }`.
//! Each stage then checks the arguments as it does any call.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;

use super::ast::{Body, Expr, ExprKind, Function};
use super::kernel::INSTANTIATOR;

pub struct Instantiation {
    pub function: syn::ItemFn,
    pub options: TokenStream,
}

/// The call in an instantiation's function.
pub struct Call {
    /// The kernel's module.
    pub module: syn::Path,
    pub arguments: Vec<syn::GenericArgument>,
}

impl Parse for Instantiation {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let docs = input.call(syn::Attribute::parse_outer)?;
        if let Some(other) = docs.iter().find(|attribute| !attribute.path().is_ident("doc")) {
            let message =
                "only doc comments are allowed here: put other attributes before `instantiate!`";
            return Err(syn::Error::new_spanned(other, message));
        }
        let (visibility, name): (syn::Visibility, syn::Ident) = (input.parse()?, input.parse()?);
        let generics: syn::Generics = input.parse()?;
        if input.parse::<Option<syn::Token![=]>>()?.is_none() {
            return Err(
                input.error("expected `=`, as in `instantiate!(name = path::kernel<f32, 4>)`")
            );
        }
        let mut callee: syn::Path = input.parse()?;
        let last = callee.segments.last_mut().ok_or_else(|| input.error("expected a kernel"))?;
        let ident = syn::Ident::new(INSTANTIATOR, last.ident.span());
        let mut arguments = std::mem::take(&mut last.arguments);
        if let syn::PathArguments::AngleBracketed(list) = &mut arguments {
            list.colon2_token.get_or_insert_default();
            // Without braces, a const parameter would mean a type of the same name.
            for argument in &mut list.args {
                let text = argument.to_token_stream().to_string();
                if generics.const_params().any(|own| own.ident == text) {
                    *argument = syn::GenericArgument::Const(syn::parse2(quote!({ #argument }))?);
                }
            }
        }
        callee.segments.push(syn::PathSegment { ident, arguments });

        let (mut closures, mut span) =
            (Punctuated::<syn::Expr, syn::Token![,]>::new(), name.span());
        if input.peek(syn::token::Paren) {
            let content;
            span = syn::parenthesized!(content in input).span.join();
            closures = Punctuated::parse_terminated(&content)?;
        }
        if !input.is_empty() {
            input.parse::<syn::Token![,]>()?;
        }
        let closures = quote_spanned!(span=> (#closures));
        let function =
            syn::parse2(quote!(#(#docs)* #visibility fn #name #generics() { #callee #closures }))?;
        Ok(Self { function, options: input.parse()? })
    }
}

impl Call {
    pub fn of(function: &syn::ItemFn) -> Option<Self> {
        let [syn::Stmt::Expr(syn::Expr::Call(call), None)] = &*function.block.stmts else {
            return None;
        };
        let syn::Expr::Path(syn::ExprPath { path, .. }) = &*call.func else { return None };
        let arguments = match &path.segments.last()?.arguments {
            syn::PathArguments::AngleBracketed(list) => list.args.iter().cloned().collect(),
            _ => Vec::new(),
        };
        let segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
        Some(Self { module: syn::Path { segments, ..path.clone() }, arguments })
    }
}

/// The callee and the closures of the same call, once it is converted.
pub fn converted(function: &Function) -> Option<(&Expr, &[Expr])> {
    let Body::Code(Expr { kind: ExprKind::Block { tail: Some(call), .. }, .. }) = &function.body
    else {
        return None;
    };
    match &call.kind {
        ExprKind::Call { callee, arguments } => Some((callee, arguments)),
        _ => None,
    }
}
