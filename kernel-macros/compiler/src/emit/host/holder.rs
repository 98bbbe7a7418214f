//! A struct that may hold buffers, and its host type.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse_quote;
use syn::visit_mut::VisitMut;

use super::host_type::{
    HostTypes, arguments, mentions, mentions_type_parameter, without_lifetimes,
};

/// Frees a struct's types of its lifetimes and of `Self`, which its host type does not share.
struct Detach<'a>(&'a syn::DeriveInput);

impl VisitMut for Detach<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if self.0.generics.lifetimes().any(|own| own.lifetime == *lifetime) {
            *lifetime = syn::Lifetime::new("'static", Span::call_site());
        }
    }

    fn visit_ident_mut(&mut self, ident: &mut Ident) {
        if ident == "Self" {
            *ident = self.0.ident.clone();
        }
    }
}

/// The generated host type, and the struct's `Parameter`, whose id is `id`.
///
/// A struct with a lifetime is always passed as that type. One with only type parameters is passed
/// as it if one of its arguments holds buffers, and otherwise as itself.
pub fn parameter(
    input: &syn::DeriveInput,
    fields: &syn::Fields,
    id: &TokenStream,
    runtime: &TokenStream,
) -> TokenStream {
    let (mut fields, mut generics) = (fields.clone(), without_lifetimes(&input.generics));
    Detach(input).visit_fields_mut(&mut fields);
    Detach(input).visit_generics_mut(&mut generics);
    // A bound such as `T: Trait<'a>` is now known only for `'static`.
    let (clause, lifetime) = (&generics.where_clause, Ident::new("static", Span::call_site()));
    let own_lifetime: syn::GenericParam = match mentions(quote!(#generics #clause), &lifetime) {
        true => parse_quote!('static),
        false => parse_quote!('_),
    };
    let (name, private) = (&input.ident, quote!(#runtime::__private));
    let types = Vec::from_iter(fields.iter().map(|field| &field.ty));

    let mut hosts = HostTypes::new(runtime, "'__host");
    let mut named = |hosts: &mut HostTypes, ty: &syn::Type| {
        if mentions(ty.to_token_stream(), &lifetime) || mentions_type_parameter(ty, &generics) {
            hosts.assume(ty, "Parameter");
            return quote!(#runtime::Host<'__host, #ty>);
        }
        hosts.assume(ty, "DeviceValue");
        quote!(#ty)
    };
    let host_types = Vec::from_iter(types.iter().map(|ty| hosts.of(ty, &mut named)));
    let parameters = Vec::from_iter(generics.type_params().map(|own| own.ident.clone()));
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.extend(hosts.into_bounds());
    for parameter in &parameters {
        bounds.push(parse_quote!(#parameter: #runtime::Parameter + 'static));
    }
    let bounds = bounds.clone();

    let host_type = format_ident!("__Host{}", name.unraw(), span = Span::call_site());
    let (mut with_host, mut with_own) = (generics.clone(), generics.clone());
    with_host.params.insert(0, parse_quote!('__host));
    input.generics.lifetimes().for_each(|_| with_own.params.insert(0, own_lifetime.clone()));
    let (host_generics, host_arguments) = (with_host.split_for_impl().0, arguments(&with_host));
    let (own, own_arguments) = (generics.split_for_impl().0, arguments(&with_own));

    let members = Vec::from_iter(fields.members());
    let visibilities = fields.iter().map(|field| &field.vis);
    let definition = match &fields {
        syn::Fields::Named(_) => quote!(where #bounds { #(#visibilities #members: #host_types),* }),
        _ => quote!((#(#visibilities #host_types),*) where #bounds;),
    };
    let kind = match input.generics.lifetimes().next() {
        Some(_) => quote!(#private::Borrowing),
        None => parameters.iter().fold(quote!(#private::Plain), |rest, parameter| {
            quote!(<<#parameter as #runtime::Parameter>::ParameterKind as #private::Kind>::Or<#rest>)
        }),
    };
    let bounds = Vec::from_iter(bounds);
    let is_copy = quote!(#(#bounds,)* #(for<'__any> #host_types: ::core::marker::Copy,)*);
    let shown = format!("Host<{}>", name.unraw());
    quote! {
        pub struct #host_type #host_generics #definition

        impl #host_generics ::core::marker::Copy for #host_type #host_arguments where #is_copy {}

        impl #host_generics ::core::clone::Clone for #host_type #host_arguments where #is_copy {
            fn clone(&self) -> Self { *self }
        }

        impl #host_generics ::core::fmt::Debug for #host_type #host_arguments where #(#bounds),* {
            fn fmt(&self, __to: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                __to.write_str(#shown)
            }
        }

        impl #host_generics #private::Argument<#name #own_arguments> for #host_type #host_arguments
        where #(#bounds),* {
            fn pass_to_kernel<'__pass>(&'__pass mut self, __to: &mut #private::Arguments<'__pass>) {
                #(#private::Argument::<#types>::pass_to_kernel(&mut self.#members, __to);)*
            }
        }

        impl #own #private::HasHostType for #name #own_arguments where #(#bounds),* {
            type HostType<'__host> = #host_type #host_arguments;
        }

        impl #own #runtime::Parameter for #name #own_arguments
        where #(#bounds,)* #kind: #private::Choose<Self> {
            type ParameterHostType<'__host> = <#kind as #private::Choose<Self>>::Chosen<'__host>;
            type ParameterKind = #kind;
            const DEVICE_ID: u64 = #id;

            fn pass_absent(__to: &mut #private::Arguments<'_>) {
                #(<#types as #runtime::Parameter>::pass_absent(__to);)*
            }
        }
    }
}
