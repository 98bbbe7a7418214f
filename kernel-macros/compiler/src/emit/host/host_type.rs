//! The type that the host passes for a parameter: the same, with views in the place of slices.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

use crate::scalar::Scalar;
use crate::syntax::kernel::{Passing, passing, ungrouped};

/// Writes host types, and collects the bounds that they need.
///
/// It spells out what the syntax shows, which reads better and keeps a lifetime covariant. Only a
/// named type goes through the runtime's `Parameter`.
pub struct HostTypes<'a> {
    runtime: &'a TokenStream,
    /// That of the views.
    lifetime: syn::Lifetime,
    bounds: Vec<syn::WherePredicate>,
}

impl<'a> HostTypes<'a> {
    pub fn new(runtime: &'a TokenStream, lifetime: &str) -> Self {
        let lifetime = syn::Lifetime::new(lifetime, Span::call_site());
        Self { runtime, lifetime, bounds: Vec::new() }
    }

    /// `named` gives the host type of each part that is no slice, scalar, array, tuple or `Option`.
    pub fn of(
        &mut self,
        ty: &syn::Type,
        named: &mut impl FnMut(&mut Self, &syn::Type) -> TokenStream,
    ) -> TokenStream {
        let (runtime, lifetime) = (self.runtime, self.lifetime.clone());
        if let Some((element, is_writable)) = self.buffer(ty) {
            let view = if is_writable { quote!(ViewMut) } else { quote!(View) };
            return quote!(#runtime::#view<#lifetime, #element>);
        }
        match ungrouped(ty) {
            syn::Type::Array(syn::TypeArray { elem, len, .. }) => {
                let element = self.of(elem, named);
                quote!([#element; #len])
            }
            // The runtime's traits end at twelve fields, as the standard ones do.
            syn::Type::Tuple(tuple) if tuple.elems.len() <= 12 => {
                let fields = tuple.elems.iter().map(|field| self.of(field, named));
                quote!((#(#fields,)*))
            }
            ty if let Some(inner) = optional(ty) => {
                let inner = self.of(inner, named);
                quote!(::core::option::Option<#inner>)
            }
            ty if scalar(ty).is_some() => quote!(#ty),
            ty => named(self, ty),
        }
    }

    /// If `ty` is a buffer, its element on the host and whether it is writable.
    pub fn buffer(&mut self, ty: &syn::Type) -> Option<(TokenStream, bool)> {
        let passing = passing(ty)?;
        let element = match passing {
            Passing::Value => return None,
            Passing::Atomics(scalar) => format_ident!("{scalar}").to_token_stream(),
            Passing::Buffer { element, .. } => {
                if matches!(scalar(element), None | Some(Scalar::Usize | Scalar::Isize)) {
                    self.assume(element, "Storable");
                }
                element.to_token_stream()
            }
        };
        Some((element, passing.is_writable()))
    }

    /// Assumes that a type has one of the runtime's traits. With `for<..>`, a bound that does not
    /// hold is no error until the item is used.
    pub fn assume(&mut self, ty: &impl ToTokens, bound: &str) {
        let (runtime, bound) = (self.runtime, format_ident!("{bound}"));
        // A type that cannot have a bound is refused elsewhere.
        self.bounds
            .extend(syn::parse2::<syn::WherePredicate>(quote!(for<'__any> #ty: #runtime::#bound)));
    }

    pub fn into_bounds(self) -> Vec<syn::WherePredicate> {
        self.bounds
    }
}

/// Whether it is a path to a type whose host type only rustc can tell.
pub fn is_named(ty: &syn::Type) -> bool {
    let ty = ungrouped(ty);
    matches!(ty, syn::Type::Path(_)) && optional(ty).is_none() && scalar(ty).is_none()
}

/// The type, as a field or a bound can name it: with `'static` for each elided lifetime.
pub fn nameable(ty: &syn::Type, generics: &syn::Generics, runtime: &TokenStream) -> TokenStream {
    let text = ty.to_token_stream().to_string();
    match scalar(ty).is_some() || generics.type_params().any(|own| own.ident == text) {
        true => quote!(#ty),
        false => quote!(#runtime::__private::Returned<fn(&'static ()) -> #ty>),
    }
}

fn scalar(ty: &syn::Type) -> Option<Scalar> {
    Scalar::from_name(&ty.to_token_stream().to_string())
}

/// The `T` of `Option<T>`. rustc confirms that the name means the standard type.
pub fn optional(ty: &syn::Type) -> Option<&syn::Type> {
    let syn::Type::Path(syn::TypePath { qself: None, path, .. }) = ty else { return None };
    let last = path.segments.last().filter(|last| last.ident == "Option")?;
    let syn::PathArguments::AngleBracketed(list) = &last.arguments else { return None };
    match list.args.first()? {
        syn::GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

pub fn mentions<W: ?Sized>(tokens: TokenStream, name: &W) -> bool
where
    Ident: PartialEq<W>,
{
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

pub fn mentions_type_parameter(ty: &syn::Type, generics: &syn::Generics) -> bool {
    generics.type_params().any(|parameter| mentions(ty.to_token_stream(), &parameter.ident))
}

/// Whether a bound shows that the parameter is plain data, and so its own host type.
pub fn is_plain(parameter: &syn::TypeParam) -> bool {
    parameter.bounds.iter().any(|bound| {
        let syn::TypeParamBound::Trait(bound) = bound else { return false };
        let names = ["Float", "Number", "Element", "Storable", "DeviceValue"];
        bound.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
    })
}

/// The parameters as arguments. Without braces, a constant would mean a type of the same name.
pub fn arguments(generics: &syn::Generics) -> TokenStream {
    let arguments = generics.params.iter().map(|parameter| match parameter {
        syn::GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => quote!(#lifetime),
        syn::GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        syn::GenericParam::Const(syn::ConstParam { ident, .. }) => quote!({ #ident }),
    });
    quote!(<#(#arguments),*>)
}

pub fn without_lifetimes(generics: &syn::Generics) -> syn::Generics {
    let params =
        generics.params.iter().filter(|own| !matches!(own, syn::GenericParam::Lifetime(_)));
    syn::Generics { params: params.cloned().collect(), ..generics.clone() }
}

/// A number for each generic argument, which tells it from the others.
pub fn keys(generics: &syn::Generics, runtime: &TokenStream) -> Vec<TokenStream> {
    let key = |parameter: &syn::GenericParam| match parameter {
        syn::GenericParam::Type(syn::TypeParam { ident, .. }) => {
            Some(quote!(<#ident as #runtime::Parameter>::DEVICE_ID))
        }
        syn::GenericParam::Const(syn::ConstParam { ident, .. }) => Some(quote!(#ident as u64)),
        syn::GenericParam::Lifetime(_) => None,
    };
    generics.params.iter().filter_map(key).collect()
}
