//! Lets a check tell a device item from an unmarked one of the same name.
//!
//! An unmarked item can hide a marked one that a glob imports, but not that one's macro. A `use` of
//! the name then gives the macro of one and the value of the other. So each marked item can be
//! recognised: a type and a constant are registered under a number, a function has a lifetime
//! parameter, and a trait has [hidden members](super::hidden_members).

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::assumptions::located;
use super::host_type::mentions;
use super::kernel::arguments;
use crate::infer::{Digest, Identity};
use crate::link::bundle::registered_id;
use crate::syntax::{self, MARK};

/// Gives each function of a unit the lifetime that a replica names.
pub fn mark_functions(unit: &mut syn::Item) {
    match unit {
        syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            items.iter_mut().filter(|it| syntax::is_device_member(it)).for_each(mark_functions);
        }
        syn::Item::Fn(function) if can_be_marked(function) => {
            let mark = syn::Lifetime::new(MARK, Span::call_site());
            let parameter = syn::parse_quote!(#[cfg(not(any(clippy, doc)))] #mark: #mark);
            function.sig.generics.params.insert(0, parameter);
        }
        _ => {}
    }
}

/// Another attribute macro may refuse a generic function. And the mark must be the only lifetime
/// that a caller can name, which one that only the parameters' types have is not.
fn can_be_marked(syn::ItemFn { attrs, sig, .. }: &syn::ItemFn) -> bool {
    let inert = ["doc", "inline", "must_use", "allow", "expect", "deprecated", "device", "cfg"];
    let generics = &sig.generics;
    let is_late_bound = |name: String| {
        let (bounds, clause) = (generics.type_params(), &generics.where_clause);
        mentions(sig.inputs.to_token_stream(), &name)
            && !mentions(sig.inputs.to_token_stream(), "impl")
            && !mentions(quote!(#(#bounds)* #clause), &name)
            && name != MARK[1..]
    };
    attrs.iter().all(|attribute| inert.iter().any(|name| attribute.path().is_ident(name)))
        && generics
            .lifetimes()
            .all(|it| it.bounds.is_empty() && is_late_bound(it.lifetime.ident.to_string()))
}

/// Registers each struct and enum of a unit.
pub fn register_types(unit: &syn::Item, stamp: u64, resolution: &TokenStream) -> TokenStream {
    let entries = syntax::device_members(unit).into_iter().filter_map(|item| {
        let (syn::Item::Struct(syn::ItemStruct { ident, generics, .. })
        | syn::Item::Enum(syn::ItemEnum { ident, generics, .. })) = item
        else {
            return None;
        };
        let (id, example) = (registered_id(stamp, &ident.unraw().to_string()), syntax::example(generics)?);
        let ((parameters, ..), arguments) = (generics.split_for_impl(), arguments(generics));
        Some(quote! {
            impl #parameters #resolution::Registered<#id, #ident #arguments> for #resolution::Registry {
                type Type = #ident #arguments;
                type Example = #ident<#(#example),*>;
            }
        })
    });
    entries.collect()
}

pub fn register_constant(
    name: &Ident,
    id: u64,
    digest: &Digest,
    resolution: &TokenStream,
) -> TokenStream {
    let digest = digest_of(name, digest, resolution);
    quote!({
        pub struct __Key;
        impl #resolution::Registered<#id, __Key> for #resolution::Registry {
            type Type = ();
            type Example = ();
            const DIGEST: u64 = #digest;
        }
    })
}

/// The entry with this id. rustc infers the second argument, since one `impl` alone has the first.
pub fn entry(id: u64, resolution: &TokenStream) -> TokenStream {
    quote!(<#resolution::Registry as #resolution::Registered<#id, _>>)
}

/// Checks that `found`, under which a `use` has imported `name`, is the marked item.
pub fn check(
    found: &Ident,
    name: &Ident,
    identity: &Identity,
    runtime: &TokenStream,
) -> TokenStream {
    let (span, resolution) = (name.span(), quote!(#runtime::__private::resolution));
    let same = |expected: TokenStream, count: usize| {
        let open = vec![quote!(_); count];
        let check = quote!(let _ = || #resolution::same_item(#resolution::Witness::<#found<#(#open),*>>::NEW, #expected););
        located(check, span)
    };
    match identity {
        Identity::Registered(id, count) => same(quote!(#resolution::example::<#id, _>()), *count),
        Identity::Builtin(ty) => {
            let ty = super::probe::spell(ty, &[], runtime);
            same(quote!(#resolution::Witness::<#ty>::NEW), 0)
        }
        Identity::Constant(id, digest) => {
            let (digest, entry) = (digest_of(found, digest, &resolution), entry(*id, &resolution));
            let message = format!(
                "this `{name}` lacks `#[device]`, and shadows a `#[device]` constant from a glob \
                 import: add `#[device]` to it, or rename it"
            );
            quote_spanned!(span=> const _: () = ::core::assert!(#digest == #entry::DIGEST, #message);)
        }
    }
}

/// An expression that hashes the constant `name`.
fn digest_of(name: &Ident, digest: &Digest, resolution: &TokenStream) -> TokenStream {
    let steps = steps(digest, resolution);
    quote!({ let (__value, mut __digest) = (&#name, 0u64); #steps __digest })
}

/// Adds what the reference `__value` points to.
fn steps(digest: &Digest, resolution: &TokenStream) -> TokenStream {
    let add = |bits| quote!(__digest = #resolution::combine_ids(&[__digest, #bits as u64]););
    match digest {
        Digest::Integer => add(quote!(*__value)),
        Digest::Float => add(quote!(__value.to_bits())),
        Digest::Target(target) => {
            let target = steps(target, resolution);
            quote!({ let __value = *__value; #target })
        }
        Digest::Elements(element) => {
            let element = steps(element, resolution);
            quote!({
                let mut __rest: &[_] = __value;
                while let [__value, __others @ ..] = __rest { #element __rest = __others; }
            })
        }
        Digest::Some(inner) => {
            let (inner, mark) = (steps(inner, resolution), add(quote!(1)));
            quote!(if let ::core::option::Option::Some(__value) = __value { #mark #inner })
        }
        Digest::Fields(fields) => {
            let field = |(name, digest): &(String, Digest)| {
                let name = match name.parse::<usize>() {
                    Ok(index) => syn::Index::from(index).into_token_stream(),
                    Err(_) => format_ident!("r#{name}").into_token_stream(),
                };
                let steps = steps(digest, resolution);
                quote!({ let __value = &__value.#name; #steps })
            };
            fields.iter().map(field).collect()
        }
    }
}
