//! Finds a trait by the name of a member, for code that never names the trait.
//!
//! A macro cannot see the `use` that brings a trait into scope. So a `#[device] mod` also defines a
//! macro for each member of its traits, which is in scope below the module and through a glob.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::bundle::hash;
use super::chain::macro_name;
use crate::diagnostic::Diagnostic;
use crate::syntax::members::{attributes, device_members, has};

const PREFIX: &str = "a_device_trait_with_the_member_";

/// The import that leads to a trait with this member.
pub fn search(member: &str, span: Span) -> syn::Path {
    format_ident!("{PREFIX}{member}", span = span).into()
}

pub fn is_search(path: &syn::Path) -> bool {
    path.get_ident().is_some_and(|name| name.to_string().starts_with(PREFIX))
}

/// Defines the macro for each member of the traits in `module`.
pub fn answers(module: &syn::Item) -> TokenStream {
    let mut traits = BTreeMap::new();
    for item in device_members(module).into_iter().filter(|_| matches!(module, syn::Item::Mod(_))) {
        let syn::Item::Trait(declared) = item else { continue };
        for member in &declared.items {
            let name = match member {
                syn::TraitItem::Fn(function) => &function.sig.ident,
                syn::TraitItem::Const(constant) => &constant.ident,
                _ => continue,
            };
            traits.insert(name.unraw().to_string(), macro_name(&declared.ident));
        }
    }
    let answer = |(member, link): (String, Ident)| {
        let name = search(&member, Span::call_site());
        quote! {
            #[allow(unused_macros, unused_macro_rules)]
            macro_rules! #name {
                ($found:ident) => { impl $found for () {} };
                ($($chain:tt)*) => { #link! { $($chain)* } };
            }
            #[allow(unused_imports, clippy::single_component_path_imports)]
            pub(crate) use #name;
        }
    };
    traits.into_iter().map(answer).collect()
}

/// Whether `module` needs `#[macro_use]`. That would let out any macros of the user's too.
pub fn is_in_scope_below(module: &syn::Item) -> bool {
    let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = module else {
        return false;
    };
    let may_define = |item: &syn::Item| {
        matches!(item, syn::Item::Macro(_)) || has("macro_use", attributes(item))
    };
    !answers(module).is_empty() && !items.iter().any(may_define)
}

/// Has rustc report `error` if nothing answers the search that it wants.
pub fn report_unless_found(error: &Diagnostic, search: &syn::Path) -> TokenStream {
    let (message, span) = (error.message.replace('{', "{{").replace('}', "}}"), error.span.first());
    let found = format_ident!("Found{:x}", hash(&message));
    let check = quote_spanned!(span=> need::<()>());
    quote! {
        #[allow(non_local_definitions, clippy::all, clippy::pedantic)]
        const _: () = {
            #[diagnostic::on_unimplemented(message = #message, label = "not in device code")]
            trait #found {}
            const fn need<T: #found>() {}
            #search! { #found }
            #check;
        };
    }
}
