//! A kernel's parameters, as `launch` and `Bindings` take them.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse_quote;

use super::host_type::{self, HostTypes};
use crate::diagnostic::Result;
use crate::syntax::kernel;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// As the fields of `Bindings`.
    ByName,
    /// As the arguments of `launch`.
    InOrder,
}

/// One parameter, as the host passes it.
pub struct Parameter {
    pub name: Ident,
    pub ty: TokenStream,
    /// Turns a buffer into a view.
    pub conversion: Option<TokenStream>,
    /// The function that adds it to a launch's arguments.
    pub pass: TokenStream,
    pub doc: &'static str,
}

/// The parameters of `Bindings` or of `launch`, and the generics that go with them.
pub struct Interface {
    pub parameters: Vec<Parameter>,
    pub generics: syn::Generics,
}

impl Interface {
    pub fn new(signature: &syn::Signature, form: Form, runtime: &TokenStream) -> Result<Self> {
        let (mut generics, private) = (signature.generics.clone(), quote!(#runtime::__private));
        for parameter in generics.type_params_mut() {
            parameter.bounds.push(parse_quote!(#runtime::Parameter));
            parameter.bounds.push(parse_quote!('static));
        }
        let nameable = |ty: &syn::Type| host_type::nameable(ty, &signature.generics, runtime);
        let (mut hosts, mut host_count) = (HostTypes::new(runtime, "'a"), 0);
        let mut named = |hosts: &mut HostTypes, ty: &syn::Type| {
            if is_plain(ty, &signature.generics) {
                hosts.assume(ty, "DeviceValue");
                return quote!(#ty);
            }
            // A host type's lifetime may be invariant. With one of its own, an argument that is kept
            // does not keep the other arguments borrowed.
            let mut lifetime: syn::Lifetime = parse_quote!('a);
            if form == Form::InOrder {
                lifetime = syn::Lifetime::new(&format!("'host{host_count}"), Span::call_site());
                generics.params.insert(host_count, parse_quote!(#lifetime));
                host_count += 1;
            }
            let ty = nameable(ty);
            // If the type is no parameter, the compiler says why, and rustc need not say it again.
            hosts.assume(&ty, "Parameter");
            quote!(#runtime::Host<#lifetime, #ty>)
        };
        let mut parameters = Vec::new();
        let all = kernel::parameters(signature)?.into_iter().zip(&signature.inputs);
        for ((name, ty), _) in all.filter(|(_, input)| !kernel::is_closure(input)) {
            if let Some((element, is_writable)) = hosts.buffer(ty) {
                let mut parameter = Parameter::buffer(name, &element, is_writable, runtime);
                if form == Form::ByName {
                    parameter.ty = hosts.of(ty, &mut named);
                }
                parameters.push(parameter);
                continue;
            }
            let whole = nameable(ty);
            // rustc infers a generic argument through this bound, but not through `Host`.
            let is_inferred = form == Form::InOrder
                && host_type::is_named(ty)
                && host_type::mentions_type_parameter(ty, &signature.generics)
                && !is_plain(ty, &signature.generics);
            let ty = if is_inferred {
                hosts.assume(&whole, "Parameter");
                quote!(impl #private::Argument<#whole>)
            } else {
                hosts.of(ty, &mut named)
            };
            let pass = quote!(#private::Argument::<#whole>::pass_to_kernel);
            let doc = "An argument that is the same for all invocations, including any buffers \
                that it holds.";
            parameters.push(Parameter { name: name.clone(), ty, conversion: None, pass, doc });
        }
        generics.make_where_clause().predicates.extend(hosts.into_bounds());
        let lifetime = Ident::new("a", Span::call_site());
        if parameters.iter().any(|parameter| mentions_lifetime(parameter.ty.clone(), &lifetime)) {
            generics.params.insert(0, parse_quote!('a));
        }
        Ok(Self { parameters, generics })
    }
}

/// Whether the syntax shows plain data: a generic number or element, or a vector of one.
fn is_plain(ty: &syn::Type, generics: &syn::Generics) -> bool {
    let text = ty.to_token_stream().to_string().replace(' ', "");
    generics.type_params().filter(|parameter| host_type::is_plain(parameter)).any(|parameter| {
        let name = &parameter.ident;
        *name == text || (2..=4).any(|lanes| text == format!("Vec{lanes}<{name}>"))
    })
}

fn mentions_lifetime(tokens: TokenStream, name: &Ident) -> bool {
    let mut is_after_quote = false;
    tokens.into_iter().any(|token| {
        let is_quote = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '\'');
        match (std::mem::replace(&mut is_after_quote, is_quote), token) {
            (true, TokenTree::Ident(ident)) => ident == *name,
            (_, TokenTree::Group(group)) => mentions_lifetime(group.stream(), name),
            _ => false,
        }
    })
}

impl Parameter {
    fn buffer(
        name: &Ident,
        element: &TokenStream,
        is_writable: bool,
        runtime: &TokenStream,
    ) -> Self {
        let (into, convert, slice, doc) = match is_writable {
            true => (
                quote!(IntoViewMut),
                quote!(into_view_mut),
                quote!(&mut [#element]),
                "A buffer that the kernel may write.",
            ),
            false => (
                quote!(IntoView),
                quote!(into_view),
                quote!(&[#element]),
                "A buffer that the kernel reads.",
            ),
        };
        Self {
            name: name.clone(),
            ty: quote!(impl #runtime::#into<'a, #element>),
            conversion: Some(quote!(#runtime::#into::#convert)),
            pass: quote!(#runtime::__private::Argument::<#slice>::pass_to_kernel),
            doc,
        }
    }
}
