//! Hidden members, whose names only one trait or one `impl` has.
//!
//! A [replica](super::replica) uses the hidden member in place of the real one. That type-checks
//! only if the trait is in scope or is a bound, and only if the bounds of an `impl` hold.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse_quote;
use syn::visit_mut::VisitMut;

use super::host_type::mentions;
use super::kernel::arguments;
use crate::syntax::is_device_member;
use crate::syntax::members::has;

/// What a member's name becomes. The name is all that rustc will show of a fault.
#[derive(Clone, Copy)]
pub enum HiddenName {
    /// With the stamp of the trait's unit.
    OfTrait(u64),
    /// With a hash of the inherent `impl`'s head.
    OfImpl(u64),
    /// Nothing uses it: it only holds the checks of the member's body.
    Copy,
}

impl HiddenName {
    pub fn rename(self, name: &mut syn::Ident) {
        let (old, span) = (name.unraw(), Span::call_site().located_at(name.span()));
        *name = match self {
            Self::OfTrait(id) => {
                format_ident!("__{old}_of_the_trait_that_device_code_takes_{id:x}", span = span)
            }
            Self::OfImpl(id) => {
                format_ident!("__{old}_of_the_impl_that_device_code_takes_{id:x}", span = span)
            }
            Self::Copy => format_ident!("__replica_of_{old}", span = span),
        };
    }
}

/// Gives each member of a device trait, or of each in a module, its hidden member.
pub fn add(item: &mut syn::Item, stamp: u64, runtime: &TokenStream) {
    match item {
        syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            items
                .iter_mut()
                .filter(|item| is_device_member(item))
                .for_each(|item| add(item, stamp, runtime));
        }
        syn::Item::Trait(declared) => {
            let (name, arguments) = (&declared.ident, arguments(&declared.generics));
            let path = quote!(<Self as #name #arguments>);
            let added = Vec::from_iter(
                declared.items.iter().filter_map(|it| hidden_member(it, &path, stamp, runtime)),
            );
            declared.items.extend(added.into_iter().map(syn::TraitItem::Verbatim));
        }
        _ => {}
    }
}

fn hidden_member(
    member: &syn::TraitItem,
    path: &TokenStream,
    stamp: u64,
    runtime: &TokenStream,
) -> Option<TokenStream> {
    let (attributes, definition) = match member {
        syn::TraitItem::Fn(function) if function.sig.asyncness.is_none() => {
            if let syn::ReturnType::Type(_, ty) = &function.sig.output
                && mentions(ty.to_token_stream(), "impl")
            {
                return None;
            }
            let mut signature = bare(&function.sig);
            HiddenName::OfTrait(stamp).rename(&mut signature.ident);
            (&function.attrs, quote!(#signature { loop {} }))
        }
        syn::TraitItem::Const(syn::TraitItemConst { attrs, ident, ty, .. }) => {
            let mut name = ident.clone();
            HiddenName::OfTrait(stamp).rename(&mut name);
            let witness = quote!(#runtime::__private::resolution::Witness);
            match ty.to_token_stream().to_string() == "Self" {
                true => (attrs, quote!(const #name: #witness<Self> = #witness::NEW;)),
                false => (attrs, quote!(const #name: #ty = #path::#ident;)),
            }
        }
        _ => return None,
    };
    let hidden = quote!(#[doc(hidden)] #[cfg(not(any(clippy, doc)))] #[allow(warnings)]);
    (!has("host", attributes) && !has("cfg", attributes)).then(|| quote!(#hidden #definition))
}

/// The signature with no names for its parameters, and with what a body needs of `Self`.
fn bare(signature: &syn::Signature) -> syn::Signature {
    fn holds_self(ty: &syn::Type) -> bool {
        match ty {
            syn::Type::Path(path) => path.qself.is_none() && path.path.is_ident("Self"),
            syn::Type::Tuple(tuple) => tuple.elems.iter().any(holds_self),
            syn::Type::Group(syn::TypeGroup { elem, .. }) => holds_self(elem),
            _ => false,
        }
    }
    let mut signature = signature.clone();
    let mut is_sized = matches!(&signature.output, syn::ReturnType::Type(_, ty) if holds_self(ty));
    for input in &mut signature.inputs {
        match input {
            syn::FnArg::Typed(typed) => {
                is_sized |= holds_self(&typed.ty);
                *typed.pat = syn::Pat::Verbatim(quote!(_));
            }
            syn::FnArg::Receiver(receiver) => {
                is_sized |= matches!(receiver.kind, syn::ReceiverKind::Value);
                receiver.mutability = None;
            }
        }
    }
    if is_sized {
        signature
            .generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: ::core::marker::Sized));
    }
    signature
}

/// A copy of a trait's default members, in a subtrait.
pub fn beside_trait(declared: &mut syn::ItemTrait) -> TokenStream {
    declared.items.retain_mut(|member| match member {
        syn::TraitItem::Fn(syn::TraitItemFn {
            sig: syn::Signature { ident, .. },
            default: Some(_),
            ..
        })
        | syn::TraitItem::Const(syn::TraitItemConst { ident, default: Some(_), .. }) => {
            HiddenName::Copy.rename(ident);
            true
        }
        _ => false,
    });
    let syn::ItemTrait { attrs, ident, generics, items, .. } = declared;
    let ((parameters, _, bounds), arguments) = (generics.split_for_impl(), arguments(generics));
    quote!(#(#attrs)* trait __Replica #parameters: #ident #arguments #bounds { #(#items)* })
}

/// A copy of an `impl`. That of a trait becomes one of a subtrait, which has the same associated types.
pub fn beside_impl(block: &mut syn::ItemImpl, name: HiddenName) -> TokenStream {
    let mut declarations = TokenStream::new();
    block.items.retain_mut(|member| {
        match member {
            syn::ImplItem::Fn(function) => {
                name.rename(&mut function.sig.ident);
                function.attrs.push(parse_quote!(#[doc(hidden)]));
                let signature = bare(&function.sig);
                declarations.extend(quote!(#signature;));
            }
            syn::ImplItem::Const(syn::ImplItemConst { attrs, ident, ty, .. }) => {
                name.rename(ident);
                attrs.push(parse_quote!(#[doc(hidden)]));
                declarations.extend(quote!(const #ident: #ty;));
            }
            syn::ImplItem::Type(syn::ImplItemType { ident, generics, .. })
                if generics.params.is_empty() =>
            {
                name.rename(ident);
                declarations.extend(quote!(type #ident: ?::core::marker::Sized;));
            }
            _ => return false,
        }
        true
    });
    let syn::ItemImpl { attrs, generics, trait_: Some((path, _)), self_ty, items, .. } = block
    else {
        return block.to_token_stream();
    };
    let mut elided = NameLifetimes(false);
    elided.visit_path_mut(path);
    if elided.0 {
        generics.params.insert(0, parse_quote!('__any));
        generics.type_params_mut().for_each(|ty| ty.bounds.push(parse_quote!('__any)));
    }
    let ((parameters, _, bounds), arguments) = (generics.split_for_impl(), arguments(generics));
    let is_unsized = matches!(**self_ty, syn::Type::Slice(_))
        || generics.type_params().any(|ty| {
            ty.ident == self_ty.to_token_stream().to_string()
                && ty.bounds.to_token_stream().to_string().contains('?')
        });
    let sized = (!is_unsized).then(|| quote!(+ ::core::marker::Sized));
    quote! {
        trait __Replica #parameters: #path #sized #bounds { #declarations }
        #(#attrs)*
        impl #parameters __Replica #arguments for #self_ty #bounds { #(#items)* }
    }
}

/// A supertrait cannot leave a lifetime out.
struct NameLifetimes(bool);

impl VisitMut for NameLifetimes {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert(parse_quote!('_));
        syn::visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident == "_" {
            (*lifetime, self.0) = (parse_quote!('__any), true);
        }
    }
}
