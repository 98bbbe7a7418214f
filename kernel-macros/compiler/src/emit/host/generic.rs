//! How an instantiation names the types of its kernel's parameters.
//!
//! Their paths mean something only where the kernel is defined. So the kernel's module gives each an
//! alias, and the instantiation's signature is the kernel's with those aliases.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse_quote;
use syn::visit_mut::{self, VisitMut};

use super::host_type::{self, mentions};
use crate::diagnostic::{Result, Span, fail};
use crate::syntax::instantiation::Call;
use crate::syntax::kernel::{self, Passing, generic_name, generic_parameters};

/// A part of a parameter's type whose meaning depends on where it is written.
enum Part {
    /// A type parameter, or a const parameter as an array's length, by its index.
    Generic(usize),
    /// A type, and whether it depends on the generics.
    Type(Box<syn::Type>, bool),
    Length(Box<syn::Expr>),
}

/// Replaces each [`Part`] by what `replace` gives for it and for the name of its alias.
struct Parts<'a, F> {
    generics: Vec<&'a Ident>,
    runtime: &'a TokenStream,
    count: usize,
    replace: F,
}

impl<F: FnMut(Part, Ident) -> TokenStream> Parts<'_, F> {
    fn replacement(&mut self, tokens: &impl ToTokens, other: Part) -> TokenStream {
        let text = tokens.to_token_stream().to_string();
        let generic = self.generics.iter().position(|name| **name == text);
        self.count += 1;
        (self.replace)(generic.map_or(other, Part::Generic), format_ident!("__PART{}", self.count))
    }
}

impl<F: FnMut(Part, Ident) -> TokenStream> VisitMut for Parts<'_, F> {
    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        let runtime = self.runtime;
        if let Some(Passing::Atomics(scalar)) = kernel::passing(ty) {
            let atomic = format_ident!("Atomic{}", scalar.to_uppercase());
            *ty = parse_quote!(&'static [#runtime::prelude::#atomic]);
        } else if let Some(inner) = host_type::optional(ty) {
            let mut inner = inner.clone();
            self.visit_type_mut(&mut inner);
            *ty = syn::Type::Verbatim(quote!(::core::option::Option<#inner>));
        } else if let syn::Type::Path(_) = ty {
            let is_generic = self.generics.iter().any(|&name| mentions(ty.to_token_stream(), name));
            let replacement = self.replacement(ty, Part::Type(ty.clone().into(), is_generic));
            *ty = syn::Type::Verbatim(replacement);
        } else {
            visit_mut::visit_type_mut(self, ty);
        }
    }

    fn visit_expr_mut(&mut self, length: &mut syn::Expr) {
        let mut bare = &*length;
        while let syn::Expr::Block(block) = bare
            && let [syn::Stmt::Expr(inner, None)] = &*block.block.stmts
        {
            bare = inner;
        }
        if !matches!(bare, syn::Expr::Lit(_)) {
            *length =
                syn::Expr::Verbatim(self.replacement(bare, Part::Length(bare.clone().into())));
        }
    }
}

/// The parameters that a launch passes, with their parts replaced.
fn replace_parts(
    signature: &syn::Signature,
    runtime: &TokenStream,
    replace: impl FnMut(Part, Ident) -> TokenStream,
) -> Vec<syn::FnArg> {
    let generics = generic_parameters(signature).into_iter().map(generic_name).collect();
    let mut parts = Parts { generics, runtime, count: 0, replace };
    let passed = signature.inputs.iter().filter(|input| !kernel::is_closure(input));
    let mut inputs = Vec::from_iter(passed.cloned());
    for input in &mut inputs {
        if let syn::FnArg::Typed(typed) = input {
            parts.visit_type_mut(&mut typed.ty);
        }
    }
    inputs
}

/// What a generic kernel's module holds for its instantiations. `signature` is as that module sees it.
pub fn aliases(signature: &syn::Signature, runtime: &TokenStream) -> TokenStream {
    let (generics, _, bounds) = signature.generics.split_for_impl();
    // An alias must use each of its type parameters.
    let used = Vec::from_iter(signature.generics.type_params().map(|parameter| &parameter.ident));
    let returned = quote!(#runtime::__private::Returned);
    let mut items = Vec::new();
    let define = |part, name| {
        items.extend(match part {
            Part::Generic(_) => None,
            Part::Type(ty, false) => {
                Some(quote!(pub type #name = #returned<fn(&'static ()) -> #ty>;))
            }
            Part::Type(ty, true) => Some(quote! {
                #[allow(type_alias_bounds)]
                pub type #name #generics #bounds = #returned<fn((&'static (), #(#used),*)) -> #ty>;
            }),
            Part::Length(length) => Some(quote!(pub const #name: usize = #length;)),
        });
        quote!(_)
    };
    replace_parts(signature, runtime, define);
    let instantiator = kernel::instantiator(signature);
    quote! {
        #(#[doc(hidden)] #items)*
        #[doc(hidden)]
        #[allow(unused_variables, unused_mut)]
        pub #instantiator {}
    }
}

/// The instantiation's function, with the parameters that its launch takes.
pub fn with_parameters(
    function: &syn::ItemFn,
    Call { module, arguments }: &Call,
    kernel: &syn::Signature,
    runtime: &TokenStream,
) -> Result<syn::ItemFn> {
    let generics = generic_parameters(kernel);
    if generics.len() != arguments.len() {
        let names = Vec::from_iter(generics.iter().map(|own| generic_name(own).to_string()));
        let message = format!(
            "`{}<{}>` needs an argument for each generic parameter, but was given {}",
            kernel.ident,
            names.join(", "),
            arguments.len()
        );
        return fail(Span::of(module), message);
    }
    let arguments = Vec::from_iter(arguments.iter().zip(generics).map(|pair| match pair {
        (syn::GenericArgument::Const(value), syn::GenericParam::Const(_)) => quote!(#value),
        (constant, syn::GenericParam::Const(_)) => quote!({ #constant }),
        (syn::GenericArgument::Type(ty), _) => {
            host_type::nameable(ty, &function.sig.generics, runtime)
        }
        (other, _) => quote!(#other),
    }));
    let inputs = replace_parts(kernel, runtime, |part, name| match part {
        Part::Generic(index) => arguments[index].clone(),
        Part::Type(_, true) => quote!(#module::#name<#(#arguments),*>),
        Part::Type(_, false) | Part::Length(_) => quote!(#module::#name),
    });
    let syn::ItemFn { attrs, vis, sig: syn::Signature { ident, generics, .. }, .. } = function;
    Ok(syn::parse2(quote!(#(#attrs)* #vis fn #ident #generics(#(#inputs),*) {}))?)
}
