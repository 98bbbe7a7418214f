//! Rewrites one use of a member so that it type-checks only if rustc finds the member that we did.
//!
//! rustc tries a receiver's type, then a `&` and a `&mut` of it, and then the same for what it
//! points to. At each step an inherent method or a bound's wins, and two traits are an error.
//!
//! The *probe* is a trait that gives every type each name by value. So at a step before ours, a
//! call must reach the probe. At our step, only an inherent method gets past it. A standard trait's
//! method is called by its path: that trait is in scope, so the user's own code has already shown
//! that no other trait rivals it there. A device trait's is called by its
//! [hidden member](super::hidden_members). An [inherent] member would still win over either, so
//! there must be none.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use super::assumptions::{located, scalar_type};
use super::inherent;
use crate::infer::{Call, Head, Member, Provider, Ty};
use crate::scalar::Scalar;
use crate::stdlib::{StandardTrait, Trait};
use crate::syntax::ast::{Builtin, Receiver};

pub struct Probe<'a> {
    pub runtime: &'a TokenStream,
    /// The runtime's module for these checks.
    pub resolution: TokenStream,
    names: BTreeMap<String, Ident>,
    /// Checks that must not see the probe, by what they are about.
    apart: BTreeMap<String, TokenStream>,
}

impl<'a> Probe<'a> {
    pub fn new(runtime: &'a TokenStream) -> Self {
        let resolution = quote!(#runtime::__private::resolution);
        Self { runtime, resolution, names: BTreeMap::new(), apart: BTreeMap::new() }
    }

    /// Puts the probe in scope for `items`.
    pub fn around(self, items: TokenStream) -> TokenStream {
        if items.is_empty() {
            return items;
        }
        let (resolution, names) = (&self.resolution, self.names.values());
        let (marker, apart) = (quote!(#resolution::TraitsDoNotReachTheDevice), self.apart.values());
        quote! {
            use #resolution::{MaybeUnsized as _, OutOfScope as _};
            #(#apart)*
            {
                trait DeviceCodeIgnoresYourTraitSoRenameItsItem {
                    #(fn #names<R>(self, _: #marker) -> R where Self: ::core::marker::Sized { loop {} })*
                }
                impl<T: ?::core::marker::Sized> DeviceCodeIgnoresYourTraitSoRenameItsItem for T {}
                #items
            }
        }
    }

    fn add(&mut self, name: &Ident) {
        self.names.entry(name.to_string()).or_insert_with(|| {
            let mut name = name.clone();
            name.set_span(Span::call_site());
            name
        });
    }

    /// A constant's code runs, and cannot call a trait. It need only get past the probe.
    pub fn constant_call(call: &mut syn::ExprMethodCall, how: Call) {
        let (receiver, stars) = (&call.receiver, vec![quote!(*); how.layers]);
        let borrow = match how.receiver {
            Receiver::Value => quote!(),
            Receiver::Shared => quote!(&),
            Receiver::Mutable => quote!(&mut),
        };
        let cast = how.unsizes.then(|| quote!(as #borrow [_]));
        *call.receiver = syn::Expr::Verbatim(quote!((#borrow #(#stars)* (#receiver) #cast)));
    }

    /// `callee` is the name to call an inherent method by, once the probe has been passed.
    pub fn call(
        &mut self,
        call: &syn::ExprMethodCall,
        callee: &Ident,
        member: &Member,
        how: Call,
    ) -> TokenStream {
        let syn::ExprMethodCall { receiver, method: name, turbofish, args, .. } = call;
        let span = Span::call_site().located_at(name.span());
        let resolution = located(self.resolution.clone(), span);
        let first = Ident::new("witness", Span::mixed_site().located_at(span));
        let (passed, mut last) = steps(first.to_token_stream(), member, how);
        if !passed.is_empty() || member.provider == Provider::Inherent {
            self.add(name);
        }
        let marker = quote!(#resolution::TraitsDoNotReachTheDevice);
        let probe = |step: &TokenStream| {
            located(quote!(let _: #marker = #step.value().#name(#marker);), span)
        };
        let mut checks = TokenStream::from_iter(passed.iter().map(probe));
        match (member.provider, member.owner.as_scalar()) {
            (Provider::Standard(_) | Provider::Device(_), _) => {
                self.check_not_inherent(name, member)
            }
            (Provider::Bound(bound), _) => {
                let targets = vec![quote!(.target()); how.layers];
                checks.extend(self.bound(quote!(#first #(#targets)*), bound, span));
            }
            // A literal's type may be open here. rustc then takes `Float`'s method, if it can.
            (Provider::Inherent, Some(float @ (Scalar::F32 | Scalar::F64)))
                if Trait::with_member(&name.to_string())
                    .is_some_and(|it| it != Trait::FloatMath) =>
            {
                let float = scalar_type(float, self.runtime);
                last = quote!(0f32.__float_in_scope().settle::<#float, _>(#last));
            }
            _ => {}
        }
        let receiver = quote_spanned!(span=> ({
            let #first = #resolution::Witness::of(&(#receiver));
            #checks
            #last.value()
        }));
        match member.provider {
            Provider::Trait(standard) => {
                let path = self.trait_path(standard, span);
                quote_spanned!(span=> #path::#name #turbofish (#receiver, #args))
            }
            Provider::Standard(standard) => {
                let path = self.standard_path(standard, member, span);
                match (standard.name, member.owner.head) {
                    // Every type has these, so to have them would show nothing of its bounds.
                    ("Into" | "TryInto", Head::Generic(index))
                        if !member.generics[index].is_empty() =>
                    {
                        let owner = spell(&member.owner, &member.generics, self.runtime);
                        quote_spanned!(span=> #resolution::same_item(<#owner>::#name, #path::#name)(#receiver))
                    }
                    _ => quote_spanned!(span=> #path::#name(#receiver, #args)),
                }
            }
            _ => quote_spanned!(span=> #receiver.#callee #turbofish (#args)),
        }
    }

    /// Rewrites `Type::name` in place, since it may be a pattern. Gives any expression around it.
    pub fn path(&mut self, expr: &mut syn::ExprPath, member: &Member) -> Option<TokenStream> {
        let last = expr.path.segments.last()?.clone();
        let (name, span) = (&last.ident, Span::call_site().located_at(last.ident.span()));
        let resolution = located(self.resolution.clone(), span);
        let is_qualified = |qself: &syn::QSelf| {
            qself.position > 0 && qself.position + 1 == expr.path.segments.len()
        };
        if expr.qself.as_ref().is_some_and(is_qualified) {
            return None;
        }
        match member.provider {
            Provider::Inherent => {
                self.check_primitive(expr, member);
                self.add(name);
            }
            Provider::Trait(standard) => {
                self.check_primitive(expr, member);
                let owner = spell(&member.owner, &member.generics, self.runtime);
                let path = self.trait_path(standard, span);
                *expr = syn::parse2(quote!(<#owner as #path>::#last)).ok()?;
            }
            Provider::Standard(standard) => {
                let path = standard_path(standard, span);
                return Some(quote_spanned!(span=> #resolution::same_item(#expr, #path::#name)));
            }
            Provider::Device(_) => self.check_not_inherent(name, member),
            Provider::Bound(bound) => {
                let mut owner = expr.clone();
                owner.path.segments.pop();
                owner.path.segments.pop_punct();
                let owner = match &owner.qself {
                    Some(qself) if owner.path.segments.is_empty() => qself.ty.to_token_stream(),
                    _ => owner.to_token_stream(),
                };
                let check = self.bound(quote!(#resolution::Witness::<#owner>::NEW), bound, span);
                return Some(quote!(({ #check #expr })));
            }
        }
        None
    }

    /// A module may have the name of a primitive type, and then a path goes through it.
    fn check_primitive(&mut self, expr: &syn::ExprPath, member: &Member) {
        let (path, resolution) = (&expr.path, &self.resolution);
        let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
        let (Some(scalar), Some(name), Some(parent)) =
            (member.owner.as_scalar(), names.next(), names.next())
        else {
            return;
        };
        if parent != scalar.name()
            || member.is_generic
            || matches!(scalar, Scalar::F16 | Scalar::Bf16)
        {
            return;
        }
        let ty = scalar_type(scalar, self.runtime);
        let message = format!(
            "device code treats this path as the primitive type's `{name}`, but here it names a \
             constant in a module: rename the module"
        );
        let check = match member.is_constant {
            true => quote_spanned! {name.span()=>
                const _: () = ::core::assert!(
                    #path as i128 == <#ty>::#name as i128
                        && (#path as f64).to_bits() == (<#ty>::#name as f64).to_bits(),
                    #message
                );
            },
            false => {
                quote_spanned!(name.span()=> let _ = || #resolution::same_item(#path, <#ty>::#name);)
            }
        };
        self.apart.entry(path.to_token_stream().to_string()).or_insert(check);
    }

    fn bound(&self, witness: TokenStream, bound: Trait, span: Span) -> TokenStream {
        let (resolution, name) = (&self.resolution, format_ident!("{}", format!("{bound:?}")));
        located(quote!(#witness.has::<#resolution::bound::#name, _>();), span)
    }

    fn check_not_inherent(&mut self, name: &Ident, member: &Member) {
        if let Some(check) = inherent::check_absent(name, member, self.runtime) {
            self.apart.entry(check.to_string()).or_insert(check);
        }
    }

    /// An operator's trait is not in Rust's prelude, so this also checks that it is in scope.
    fn standard_path(
        &mut self,
        standard: &StandardTrait,
        member: &Member,
        span: Span,
    ) -> TokenStream {
        let (path, resolution) = (standard_path(standard, span), &self.resolution);
        if standard.module == "ops" && !member.owner.is_abstract() {
            let method = format_ident!("{}", standard.members[0], span = span);
            let (ty, index) = match standard.symbol {
                Some(_) => (quote!(::core::primitive::i32), None),
                None => {
                    (quote!([::core::primitive::i32]), Some(quote!(<::core::primitive::usize>)))
                }
            };
            let check = quote!(let _ = #resolution::same_item(<#ty>::#method, <#ty as #path #index>::#method););
            self.apart.entry(standard.name.into()).or_insert(located(check, span));
        }
        path
    }

    /// The runtime's traits are not in Rust's prelude, so this also checks that they are in scope.
    fn trait_path(&mut self, standard: Trait, span: Span) -> TokenStream {
        let resolution = &self.resolution;
        let name = format_ident!("{}", format!("{standard:?}"));
        let witness = match standard {
            Trait::Number => quote_spanned!(span=> 0f32.__number_in_scope()),
            Trait::Float => quote_spanned!(span=> 0f32.__float_in_scope()),
            Trait::FloatMath => quote_spanned!(span=> 0f32.__float_math_in_scope()),
            _ => return quote!(::core::prelude::v1::#name),
        };
        // rustc points at the argument only if the whole call is of one expansion.
        let check = quote!(let _ = || #resolution::is_in_scope(#witness););
        let check = TokenStream::from_iter(check.into_iter().map(|mut token| {
            token.set_span(span);
            token
        }));
        self.apart.entry(name.to_string()).or_insert(check);
        quote!(#resolution::#name)
    }
}

/// The type as Rust writes it, with `_` for what has no name here.
pub fn spell(ty: &Ty, generics: &[String], runtime: &TokenStream) -> TokenStream {
    let part = |index| spell(&ty.argument(index), generics, runtime);
    match (ty.head, ty.length()) {
        (Head::Builtin(Builtin::Scalar(scalar)), _) => scalar_type(scalar, runtime),
        (Head::Builtin(Builtin::Vector), Some(lanes)) => {
            let (vector, lane) = (format_ident!("Vec{lanes}"), part(0));
            quote!(#runtime::#vector<#lane>)
        }
        (Head::Builtin(Builtin::Array), length) => {
            let (element, length) = (part(0), length.map(Literal::u64_unsuffixed));
            let length = length.map_or(quote!(_), ToTokens::into_token_stream);
            quote!([#element; #length])
        }
        (Head::Generic(index), _) if let Some(name) = generics.get(index) => {
            let raw = if name == "Self" { "" } else { "r#" };
            syn::parse_str::<syn::Path>(&format!("{raw}{name}")).map_or(quote!(_), |it| quote!(#it))
        }
        _ => quote!(_),
    }
}

fn standard_path(standard: &StandardTrait, span: Span) -> TokenStream {
    let [module, name] = [standard.module, standard.name].map(|name| Ident::new(name, span));
    quote_spanned!(span=> ::core::#module::#name)
}

/// Witnesses of the types that rustc tries before the method's own receiver, and of that one.
fn steps(mut witness: TokenStream, member: &Member, how: Call) -> (Vec<TokenStream>, TokenStream) {
    let all = |witness: &TokenStream| {
        vec![witness.clone(), quote!(#witness.shared()), quote!(#witness.mutable())]
    };
    let (mut passed, mut is_sized) = (Vec::new(), !member.owner.is(Builtin::Slice));
    // Only rustc knows whether a generic type is sized.
    let if_sized = member.owner.is_abstract().then(|| quote!(.if_sized()));
    for outer in (0..how.layers).rev() {
        match how.receiver {
            _ if outer > 0 || how.unsizes => passed.extend(all(&witness)),
            Receiver::Value => passed.extend(all(&witness)),
            Receiver::Mutable => return (passed, witness),
            // A `&` is the receiver already. Only rustc knows whether this is one, or a `&mut`.
            Receiver::Shared => {
                let mutable = quote!(#witness.if_mutable());
                passed.extend(all(&mutable));
                passed.extend(is_sized.then(|| quote!(#mutable.target() #if_sized)));
                return (passed, quote!(#witness.target().shared()));
            }
        }
        witness = quote!(#witness.target());
    }
    if how.unsizes {
        passed.extend(all(&witness));
        (witness, is_sized) = (quote!(#witness.slice()), false);
    }
    let mut own = all(&witness);
    if how.receiver != Receiver::Value {
        own[0].extend(if_sized);
    }
    let last = own.remove(how.receiver as usize);
    passed.extend(own.into_iter().take(how.receiver as usize).skip(usize::from(!is_sized)));
    (passed, last)
}
