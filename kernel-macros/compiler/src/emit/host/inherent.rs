//! Has rustc check that no inherent member, which only the host has, hides a trait's.
//!
//! The check lies in a module where no trait is in scope but one of its own, which every type has. So
//! it finds that trait's member unless there is an inherent one.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use super::assumptions::{located, scalar_type};
use super::registry;
use crate::infer::{Member, Provider, Ty};
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, Receiver};

/// `None` for an owner that can have no such member.
pub fn check_absent(name: &Ident, member: &Member, runtime: &TokenStream) -> Option<TokenStream> {
    let (resolution, (inner, layers)) =
        (quote!(#runtime::__private::resolution), member.owner.peeled());
    // The search sees a generic type with its arguments open. They are filled in afterwards.
    let (ty, witness) = match (member.registered, member.provider) {
        (Some(id), _) => {
            (registry::entry(id, &resolution), quote!(#resolution::example::<#id, _>()))
        }
        (_, Provider::Device(_)) => {
            let ty = example(&inner, runtime)?;
            (quote!(<#ty>), quote!(#resolution::Witness::<#ty>::NEW))
        }
        _ => return None,
    };
    let ty = if member.registered.is_some() { quote!(<#ty::Type>) } else { ty };
    let marker = quote!(#resolution::RustTakesAnInherentItemThatIsNotOnTheDevice);
    let (declaration, search) = match member.call {
        Some(how) => {
            let borrows = match how.receiver {
                Receiver::Value if member.owner.is_mutable_reference() => vec![quote!(.mutable())],
                Receiver::Value => vec![quote!(.shared()); layers],
                Receiver::Shared => vec![quote!(.shared())],
                Receiver::Mutable => vec![quote!(.mutable())],
            };
            let declaration =
                quote!(fn #name(self) -> #marker where Self: ::core::marker::Sized { loop {} });
            let search = quote! {
                let open = #resolution::Witness::#ty::NEW;
                let _: #marker = open #(#borrows)*.value().#name();
                let _ = [open, #witness];
            };
            (declaration, search)
        }
        None if layers > 0 => return None,
        None => {
            let declaration =
                quote!(fn #name() -> (#marker, #resolution::Witness<Self>) { loop {} });
            (declaration, quote!(let _ = [#ty::#name(), (#marker, #witness)];))
        }
    };
    let search = located(search, Span::call_site().located_at(name.span()));
    Some(quote! {{
        #[no_implicit_prelude]
        mod inherent {
            trait Probe { #declaration }
            impl<T: ?::core::marker::Sized> Probe for T {}
            fn check() { #search }
        }
    }})
}

/// A built-in type with the same inherent members as `ty`.
fn example(ty: &Ty, runtime: &TokenStream) -> Option<TokenStream> {
    let element = scalar_type(ty.argument(0).as_scalar().unwrap_or(Scalar::F32), runtime);
    Some(match ty.kind()? {
        Builtin::Scalar(scalar) => scalar_type(scalar, runtime),
        Builtin::Array => quote!([#element; 1]),
        Builtin::Slice => quote!([#element]),
        Builtin::Vector => {
            let vector = format_ident!("Vec{}", ty.length()?);
            quote!(#runtime::#vector<#element>)
        }
        _ => return None,
    })
}
