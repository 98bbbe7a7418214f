//! The traits that let a struct or an enum be a launch parameter, or a buffer's element.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse_quote;

use super::element::element;
use super::host_type::HostTypes;
use super::{holder, host_type};
use crate::link::bundle::{registered_id, stamp};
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
    if constructors.is_empty() || reprs.contains(&"packed".into()) {
        return TokenStream::new();
    }
    let is_struct = matches!(input.data, syn::Data::Struct(_));
    let element = element(input, &reprs, runtime, has_pod);
    let value = parameter(input, &constructors, is_struct, runtime);
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    // The two `impl`s conflict if the type has a `Drop`, which the device would never run.
    let has_no_drop = quote_spanned! {Span::call_site().located_at(name.span())=>
        #[allow(dead_code)]
        trait DeviceTypesCannotImplementDrop {}
        #[allow(drop_bounds)]
        impl<T: ::core::ops::Drop> DeviceTypesCannotImplementDrop for T {}
        impl #generics DeviceTypesCannotImplementDrop for #name #arguments #bounds {}
    };
    let lifetime_lint =
        input.generics.lifetimes().next().map(|_| quote!(#[allow(single_use_lifetimes)]));
    quote! {
        #lifetime_lint
        #[allow(private_bounds, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = { #value #element #has_no_drop };
    }
}

fn parameter(
    input: &syn::DeriveInput,
    constructors: &[Constructor],
    is_struct: bool,
    runtime: &TokenStream,
) -> TokenStream {
    let (name, private) = (&input.ident, quote!(#runtime::__private));
    let (own, keys) =
        (registered_id(stamp(name), &name.to_string()), host_type::keys(&input.generics, runtime));
    // One token of a macro can name a type in each of several modules.
    let module = quote!(#private::id_of(::core::module_path!()));
    let id = quote!(#private::combine_ids(&[#own, #module #(, #keys)*]));
    let has_lifetime = input.generics.lifetimes().next().is_some();
    let may_hold_buffers = has_lifetime || !input.generics.type_params().all(host_type::is_plain);
    let holder = (is_struct && may_hold_buffers)
        .then(|| holder::parameter(input, constructors[0].1, &id, runtime));
    if has_lifetime {
        return holder.unwrap_or_default();
    }

    let types: Vec<_> =
        constructors.iter().flat_map(|(_, fields)| *fields).map(|field| &field.ty).collect();
    let (mut generics, value) = (input.generics.clone(), quote!(#runtime::DeviceValue));
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#value)));
    // With `for<..>`, a bound that does not hold is no error: the type just lacks the trait.
    let bounds =
        types.iter().map(|ty| -> syn::WherePredicate { parse_quote!(for<'__any> #ty: #value) });
    generics.make_where_clause().predicates.extend(bounds);
    if holder.is_some() {
        // Its `Parameter` assumes something of each part, which a bound on the whole does not imply.
        let mut parts = HostTypes::new(runtime, "'static");
        for ty in &types {
            parts.of(ty, &mut |parts, part| {
                if !std::ptr::eq(part, *ty) {
                    parts.assume(part, "DeviceValue");
                }
                TokenStream::new()
            });
        }
        generics.make_where_clause().predicates.extend(parts.into_bounds());
    }
    let ((parameters, _, bounds), arguments) =
        (generics.split_for_impl(), host_type::arguments(&generics));

    let tag = (!is_struct).then(|| quote!(__to.push(0);));
    let parameter = holder.unwrap_or_else(|| {
        quote! {
            #[automatically_derived]
            impl #parameters #runtime::Parameter for #name #arguments #bounds {
                type ParameterHostType<'__host> = Self;
                type ParameterKind = #private::Plain;
                const DEVICE_ID: u64 = #id;

                fn pass_absent(__to: &mut #private::Arguments<'_>) {
                    #tag
                    #(<#types as #runtime::Parameter>::pass_absent(__to);)*
                }
            }
        }
    });
    let arms =
        (0..constructors.len()).map(|index| write_arm(constructors, index, is_struct, runtime));
    let (first, members) = (&constructors[0].0, constructors[0].1.members());
    quote! {
        #parameter

        #[automatically_derived]
        impl #parameters #private::Argument<Self> for #name #arguments #bounds {
            fn pass_to_kernel<'__pass>(&'__pass mut self, __to: &mut #private::Arguments<'__pass>) {
                match self { #(#arms)* }
            }
        }

        #[automatically_derived]
        impl #parameters #value for #name #arguments #bounds {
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
    runtime: &TokenStream,
) -> TokenStream {
    let (path, fields) = &constructors[active];
    let (members, names) =
        (fields.members(), (0..fields.len()).map(|index| format_ident!("__field{index}")));
    let tag = match constructors.iter().all(|(_, fields)| fields.is_empty()) {
        _ if is_struct => TokenStream::new(),
        true => quote!(__to.push(#path {} as u32);),
        false => quote!(__to.push(#active as u32);),
    };
    let writes = constructors.iter().enumerate().map(|(index, (_, fields))| {
        let (names, types) = (names.clone(), fields.iter().map(|field| &field.ty));
        match index == active {
            true => {
                quote!(#(#runtime::__private::Argument::<#types>::pass_to_kernel(#names, __to);)*)
            }
            false => quote!(#(<#types as #runtime::Parameter>::pass_absent(__to);)*),
        }
    });
    let writes: TokenStream = writes.collect();
    quote!(#path { #(#members: #names),* } => { #tag #writes })
}
