//! Has rustc check the names that were taken for locals, or for those of `core`.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use crate::scalar::Scalar;
use crate::syntax::origin::{Assumed, Assumption};

/// Items that are there only for rustc to check. The user's own code has had its lints.
///
/// To allow a lint that the user forbids is an error, so this names only those that fire.
pub fn only_checked(items: TokenStream) -> TokenStream {
    if items.is_empty() {
        return items;
    }
    quote! {
        #[cfg(not(any(clippy, doc)))]
        #[allow(warnings, dead_code, unreachable_code, unused_imports, unused_variables)]
        #[allow(unreachable_pub, unused_mut, late_bound_lifetime_arguments)]
        const _: () = { #items };
    }
}

/// A path of ours, placed on the user's token so that an error points there.
pub fn located(path: TokenStream, span: Span) -> TokenStream {
    let place = |mut token: TokenTree| {
        let own = token.span();
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), located(group.stream(), span)).into();
        }
        token.set_span(own.located_at(span));
        token
    };
    path.into_iter().map(place).collect()
}

/// The type, by a path that nothing can hide.
pub fn scalar_type(scalar: Scalar, runtime: &TokenStream) -> TokenStream {
    let name = format_ident!("{}", scalar.name());
    match scalar {
        Scalar::F16 | Scalar::Bf16 => quote!(#runtime::#name),
        _ => quote!(::core::primitive::#name),
    }
}

pub fn check(assumptions: &[Assumption], runtime: &TokenStream) -> TokenStream {
    let checks = assumptions.iter().filter_map(|assumption| {
        let name = &assumption.path.segments.last()?.ident;
        let check =
            assumption.imports.iter().rfold(claim(assumption, name, runtime), |inner, names| {
                let names = names.iter().map(|name| match name.as_str() {
                    "*" => quote!(*),
                    name => format_ident!("{name}").into_token_stream(),
                });
                quote!(use #(#names)::*; { #inner })
            });
        Some(match assumption.meaning {
            // Importing a name that both a glob and an outer scope have is an error.
            Assumed::Absent => quote!({ struct #name; { #check } }),
            _ => quote!({ #check }),
        })
    });
    only_checked(checks.collect())
}

fn claim(assumption: &Assumption, name: &Ident, runtime: &TokenStream) -> TokenStream {
    let (path, span) = (&assumption.path, name.span());
    let resolution = located(quote!(#runtime::__private::resolution), span);
    let mut standard = name.clone();
    standard.set_span(Span::call_site());
    let in_std = |module: &str| {
        let module = module.split_terminator("::").map(|name| format_ident!("{name}"));
        quote!(#resolution::std #(::#module)* ::#standard)
    };
    match assumption.meaning {
        Assumed::Absent => quote!(use #name as _;),
        Assumed::Scalar(scalar) => {
            let scalar = scalar_type(scalar, runtime);
            quote!(let _ = #resolution::same_type::<#path, #scalar>;)
        }
        Assumed::Constant(scalar) => {
            let (ty, float) = (scalar_type(scalar, runtime), format_ident!("{}", scalar.name()));
            let message = format!(
                "device code treats this name as `core::{float}::consts::{name}`, but here it has \
                 a different value: rename your own constant, or write `self::{name}`"
            );
            let found = located(quote!(#resolution::float_constant::<_, #ty>), span);
            let standard = quote!(::core::#float::consts::#standard);
            let value = located(quote!(#found(#path) as #ty), span);
            quote_spanned!(span=> const _: () = ::core::assert!(#value == #standard, #message);)
        }
        Assumed::Item(module) => same_item(path, name, &in_std(module)),
        Assumed::Type(module, count) => {
            let arguments = [Scalar::U32, Scalar::I32].map(|scalar| scalar_type(scalar, runtime));
            let (arguments, standard) = (&arguments[..count], in_std(module));
            let arguments = located(quote!(<#(#arguments),*>), span);
            quote!(let _ = #resolution::same_type::<#path #arguments, #standard #arguments>;)
        }
        Assumed::Local(ref locals) => {
            let (local, later) = (&locals[0], &locals[1..]);
            quote! {
                let #local = #resolution::Local;
                #(let #later = ();)*
                #resolution::is_local(#name);
            }
        }
        Assumed::RuntimeTrait => same_item(path, name, &quote!(#runtime::#standard)),
    }
}

/// The name is all that rustc will show of the fault.
fn same_item(path: &syn::Path, name: &Ident, standard: &TokenStream) -> TokenStream {
    let (name, span) = (name.unraw(), name.span());
    let alias = format_ident!("device_code_takes_{name}_for_the_standard_one", span = span);
    let found = quote_spanned!(span=> use #path as #alias;);
    quote!(#found { mod standard { pub use #standard as #alias; } use standard::*; use #alias as _; })
}
