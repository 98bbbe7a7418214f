//! The traits that let a struct be a buffer's element.

use proc_macro2::TokenStream;
use quote::quote;

pub fn element(
    name: &syn::Ident,
    fields: &syn::Fields,
    runtime: &TokenStream,
    has_pod: bool,
) -> TokenStream {
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let members = fields.members();
    let size = quote!(::core::mem::size_of);
    let bounds = quote! {
        where
            for<'__any> #name: ::core::marker::Copy,
            #(for<'__any> #types: #runtime::Element,)*
            for<'__any> #runtime::__private::Padding<{ #size::<#name>() #(- #size::<#types>())* }>:
                #runtime::__private::NoPadding,
    };
    // SAFETY (of the generated impls): the struct is `repr(C)` and `Copy`, the bounds make each
    // field `Pod`, and the fields' sizes add up to the struct's, so it has no padding.
    let pod = (!has_pod).then(|| {
        quote! {
            unsafe impl #runtime::__private::Zeroable for #name #bounds {}
            unsafe impl #runtime::__private::Pod for #name #bounds {}
        }
    });
    quote! {
        #pod
        impl #runtime::Element for #name #bounds {
            fn list_scalars(__offset: usize, __scalars: &mut #runtime::__private::Scalars) {
                #(<#types as #runtime::Element>::list_scalars(
                    __offset + ::core::mem::offset_of!(Self, #members), __scalars
                );)*
            }
        }
    }
}
