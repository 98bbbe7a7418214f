//! The traits that let a struct or an enum be a buffer's element.
//!
//! A bound with `for<..>` that does not hold is no error: the type just lacks the trait.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse_quote;

use super::host_type::arguments;
use crate::scalar::Scalar;

/// Nothing for a type whose layout is not fixed. `has_pod` if the user derives `bytemuck::Pod`.
pub fn element(
    input: &syn::DeriveInput,
    reprs: &[String],
    runtime: &TokenStream,
    has_pod: bool,
) -> TokenStream {
    let is_generic = !input.generics.params.is_empty();
    match (&input.data, reprs) {
        (syn::Data::Struct(data), _)
            if reprs.contains(&"C".into()) && input.generics.lifetimes().next().is_none() =>
        {
            // Only a struct without generics can make its lack of padding a bound, as `Pod` must.
            let pod = (!is_generic && !has_pod).then(|| pod(&input.ident, &data.fields, runtime));
            let storable = storable_struct(input, &data.fields, runtime);
            quote!(#pod #storable)
        }
        (syn::Data::Enum(data), [repr])
            if !is_generic
                && Scalar::from_name(repr).is_some()
                && data.variants.iter().all(|variant| variant.fields.is_empty()) =>
        {
            storable_enum(&input.ident, data, repr, runtime)
        }
        _ => TokenStream::new(),
    }
}

/// The bytes of the struct `whole` that belong to no field.
fn padding(whole: &TokenStream, fields: &syn::Fields) -> TokenStream {
    let (size, types) = (quote!(::core::mem::size_of), fields.iter().map(|field| &field.ty));
    quote!(#size::<#whole>() #(- #size::<#types>())*)
}

fn no_padding(
    name: &syn::Ident,
    fields: &syn::Fields,
    runtime: &TokenStream,
) -> syn::WherePredicate {
    let padding = padding(&quote!(#name), fields);
    let private = quote!(#runtime::__private);
    parse_quote!(for<'__any> #private::Padding<{ #padding }>: #private::NoPadding)
}

fn pod(name: &syn::Ident, fields: &syn::Fields, runtime: &TokenStream) -> TokenStream {
    let (types, no_padding) =
        (fields.iter().map(|field| &field.ty), no_padding(name, fields, runtime));
    let bounds = quote! {
        where
            for<'__any> #name: ::core::marker::Copy,
            #(for<'__any> #types: #runtime::Element,)*
            #no_padding,
    };
    // SAFETY (of the generated impls): the struct is `repr(C)` and `Copy`, the bounds make each
    // field `Pod`, and the fields' sizes add up to the struct's, so it has no padding.
    quote! {
        unsafe impl #runtime::__private::Zeroable for #name #bounds {}
        unsafe impl #runtime::__private::Pod for #name #bounds {}
    }
}

fn storable_struct(
    input: &syn::DeriveInput,
    fields: &syn::Fields,
    runtime: &TokenStream,
) -> TokenStream {
    let (name, part) = (&input.ident, quote!(#runtime::__private::Field));
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let members: Vec<_> = fields.members().collect();
    let offsets: Vec<_> =
        members.iter().map(|member| quote!(::core::mem::offset_of!(Self, #member))).collect();

    let mut generics = input.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#runtime::DeviceValue));
    }
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.extend(
        types.iter().map(|ty| -> syn::WherePredicate { parse_quote!(for<'__any> #ty: #part) }),
    );
    bounds.push(match input.generics.params.is_empty() {
        true => no_padding(name, fields, runtime),
        false => parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static),
    });
    let ((parameters, _, bounds), arguments) = (generics.split_for_impl(), arguments(&generics));
    let (padding, private) = (padding(&quote!(Self), fields), quote!(#runtime::__private));
    let gap = format!(
        "`{}` has implicit padding with these generic arguments, which is not allowed in a buffer \
         element: add explicit padding fields, or put the widest fields first",
        name.unraw()
    );
    // SAFETY (of the generated impl): the struct is plain only if each field is, and their sizes add
    // up to its own.
    quote! {
        #[automatically_derived]
        impl #parameters #runtime::Storable for #name #arguments #bounds {}

        #[automatically_derived]
        unsafe impl #parameters #part for #name #arguments #bounds {
            const DEVICE_TRANSFER: #private::Transfer = match #padding {
                0 => #private::Transfer::Plain,
                _ => #private::Transfer::Refused(#gap),
            }
            #(.and(<#types as #part>::DEVICE_TRANSFER))*;

            #[inline]
            fn list_scalars(__offset: usize, __scalars: &mut #private::Scalars) {
                #(<#types as #part>::list_scalars(__offset + #offsets, __scalars);)*
            }

            #[inline]
            fn write_device_bytes(__value: &Self, __bytes: &mut [::core::primitive::u8]) {
                #(#part::write_device_bytes(&__value.#members, &mut __bytes[#offsets..]);)*
            }

            #[inline]
            fn read_device_bytes(__bytes: &[::core::primitive::u8]) -> #private::Decoded<Self> {
                ::core::result::Result::Ok(Self {
                    #(#members: #part::read_device_bytes(&__bytes[#offsets..])?,)*
                })
            }
        }
    }
}

fn storable_enum(
    name: &syn::Ident,
    data: &syn::DataEnum,
    repr: &str,
    runtime: &TokenStream,
) -> TokenStream {
    let (repr, part) = (format_ident!("{repr}"), quote!(#runtime::__private::Field));
    let (integer, private) = (quote!(::core::primitive::#repr), quote!(#runtime::__private));
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    // SAFETY (of the generated impl): it does not claim to be plain.
    quote! {
        #[automatically_derived]
        impl #runtime::Storable for #name where for<'__any> #integer: #part {}

        #[automatically_derived]
        unsafe impl #part for #name where for<'__any> #integer: #part {
            const DEVICE_TRANSFER: #private::Transfer = #private::Transfer::ByField;

            #[inline]
            fn list_scalars(__offset: usize, __scalars: &mut #private::Scalars) {
                <#integer as #part>::list_scalars(__offset, __scalars);
            }

            #[inline]
            fn write_device_bytes(__value: &Self, __bytes: &mut [::core::primitive::u8]) {
                let __tag = match __value {
                    #(Self::#variants {} => Self::#variants {} as #integer,)*
                };
                #part::write_device_bytes(&__tag, __bytes);
            }

            #[inline]
            fn read_device_bytes(__bytes: &[::core::primitive::u8]) -> #private::Decoded<Self> {
                match <#integer as #part>::read_device_bytes(__bytes)? {
                    #(__tag if __tag == Self::#variants {} as #integer => {
                        ::core::result::Result::Ok(Self::#variants {})
                    })*
                    __tag => ::core::result::Result::Err(
                        #private::InvalidBits::of::<Self>(__tag as ::core::primitive::i128)
                    ),
                }
            }
        }
    }
}
