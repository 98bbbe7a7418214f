//! The traits that let a struct or an enum be a launch parameter, or a buffer's element.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse_quote;

use super::element::element;
use crate::link::bundle::hash;
use crate::syntax;

/// A struct's or a variant's path, and its fields.
type Constructor<'a> = (TokenStream, &'a syn::Fields);

/// `has_pod` if the user derives `bytemuck::Pod` already.
pub fn derive(input: &syn::DeriveInput, runtime: &TokenStream, has_pod: bool) -> TokenStream {
    let constructors: Vec<Constructor> = match &input.data {
        syn::Data::Struct(data) => vec![(quote!(Self), &data.fields)],
        syn::Data::Enum(data) => data
            .variants
            .iter()
            .map(|syn::Variant { ident, fields, .. }| (quote!(Self::#ident), fields))
            .collect(),
        syn::Data::Union(_) => Vec::new(),
    };
    let reprs = syntax::listed_in("repr", &input.attrs);
    // `#[device]` reports these.
    let Some(first) = constructors.first().filter(|_| !reprs.contains(&"packed".into())) else {
        return TokenStream::new();
    };
    let is_struct = matches!(input.data, syn::Data::Struct(_));
    let is_element = is_struct && input.generics.params.is_empty() && reprs.contains(&"C".into());
    let element = is_element.then(|| element(&input.ident, first.1, runtime, has_pod));
    let value = device_value(input, &constructors, is_struct, runtime);
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    // The two `impl`s conflict if the type has a `Drop`, which the device would never run.
    let has_no_drop = quote_spanned! {Span::call_site().located_at(name.span())=>
        #[allow(dead_code)]
        trait DeviceTypesCannotImplementDrop {}
        #[allow(drop_bounds)]
        impl<T: ::core::ops::Drop> DeviceTypesCannotImplementDrop for T {}
        impl #generics DeviceTypesCannotImplementDrop for #name #arguments #bounds {}
    };
    quote! {
        #[allow(private_bounds, clippy::all, clippy::pedantic)]
        const _: () = { #value #element #has_no_drop };
    }
}

fn device_value(
    input: &syn::DeriveInput,
    constructors: &[Constructor],
    is_struct: bool,
    runtime: &TokenStream,
) -> TokenStream {
    let (name, value) = (&input.ident, quote!(#runtime::DeviceValue));
    let types: Vec<_> =
        constructors.iter().flat_map(|(_, fields)| *fields).map(|field| &field.ty).collect();
    let mut generics = input.generics.clone();
    // With `for<..>`, a bound that does not hold is no error: the type just lacks the trait.
    let bounds =
        types.iter().map(|ty| -> syn::WherePredicate { parse_quote!(for<'__any> #ty: #value) });
    generics.make_where_clause().predicates.extend(bounds);
    let (parameters, arguments, bounds) = generics.split_for_impl();

    let id = hash(format!("{name} {:?}", name.span()));
    let tag_words = usize::from(!is_struct);
    let arms =
        (0..constructors.len()).map(|index| write_arm(constructors, index, is_struct, &value));
    let (first, members) = (&constructors[0].0, constructors[0].1.members());
    quote! {
        #[automatically_derived]
        impl #parameters #value for #name #arguments #bounds {
            const DEVICE_ID: u64 =
                #runtime::__private::combine_ids(&[#id #(, <#types as #value>::DEVICE_ID)*]);
            const DEVICE_WORDS: usize = #tag_words #(+ <#types as #value>::DEVICE_WORDS)*;

            fn write_device_words(&self, __words: &mut #runtime::__private::Words) {
                match self { #(#arms)* }
            }

            fn device_zero() -> Self {
                #first { #(#members: #value::device_zero()),* }
            }
        }
    }
}

/// Writes the tag, and then the fields of every variant, as the compiler lays an enum out.
fn write_arm(
    constructors: &[Constructor],
    active: usize,
    is_struct: bool,
    value: &TokenStream,
) -> TokenStream {
    let (path, fields) = &constructors[active];
    let (members, names) =
        (fields.members(), (0..fields.len()).map(|index| format_ident!("__field{index}")));
    let tag = match constructors.iter().all(|(_, fields)| fields.is_empty()) {
        _ if is_struct => TokenStream::new(),
        true => quote!(__words.push(#path {} as u32);),
        false => quote!(__words.push(#active as u32);),
    };
    let writes = constructors.iter().enumerate().map(|(index, (_, fields))| {
        let (names, types) = (names.clone(), fields.iter().map(|field| &field.ty));
        match index == active {
            true => quote!(#(#value::write_device_words(#names, __words);)*),
            false => quote!(#(__words.skip(<#types as #value>::DEVICE_WORDS);)*),
        }
    });
    let writes: TokenStream = writes.collect();
    quote!(#path { #(#members: #names),* } => { #tag #writes })
}
