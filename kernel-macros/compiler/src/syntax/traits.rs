//! Traits and `impl` blocks.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

use super::ast::*;
use super::bounds::marker;
use super::members::has;
use super::origin::Assumed;
use super::parser::{Dialect, Namespace, Parser, name};
use crate::diagnostic::{Diagnostic, Span};
use crate::stdlib::StandardTrait;

/// A hash of an inherent `impl`'s head, if that has bounds. Spacing may change as it travels, so
/// has no part.
pub fn bounds_of(block: &syn::ItemImpl) -> Option<u64> {
    fn words(tokens: TokenStream, hasher: &mut DefaultHasher) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => words(group.stream(), hasher),
                other => other.to_string().hash(hasher),
            }
        }
    }
    let syn::ItemImpl { generics, self_ty, trait_: None, .. } = block else { return None };
    let clause = &generics.where_clause;
    (clause.is_some() || generics.type_params().any(|ty| !ty.bounds.is_empty())).then(|| {
        let mut hasher = DefaultHasher::new();
        words(quote!(#generics #self_ty #clause), &mut hasher);
        hasher.finish()
    })
}

impl Parser {
    pub fn trait_item(&mut self, item: &syn::ItemTrait, slot: usize) -> Item {
        let span = Span::from(item.ident.span());
        let generic = |index| Type::new(TypeKind::Generic(index), Vec::new(), span);
        self.context.generics.push(Generic { name: "Self".into(), kind: GenericKind::Type });
        self.context.self_type = Some(generic(0));
        self.parameters(&item.generics);
        let generic_count = self.context.generics.len();
        let (name, arguments) = (ItemRef::Own(slot), (1..generic_count).map(generic).collect());
        let own = Bound {
            subject: generic(0),
            name: TraitName::Item(name),
            arguments,
            bindings: Vec::new(),
            span,
        };
        self.context.self_trait = Some(own.clone());
        self.constrain(&generic(0), &item.supertraits, 1);
        self.where_clauses(&item.generics, 1);
        let defaults = item.generics.params.iter().filter_map(|parameter| match parameter {
            syn::GenericParam::Type(ty) => Some(ty.default.as_ref().map(|(_, ty)| self.ty(ty))),
            syn::GenericParam::Const(constant) => {
                let default = constant.default.as_ref();
                Some(default.map(|(_, value)| self.const_argument(Type::infer(span), value)))
            }
            syn::GenericParam::Lifetime(_) => None,
        });
        let defaults = [None].into_iter().chain(defaults).collect();
        let declaration = self.named(&item.ident, None, ItemKind::Trait(defaults));

        self.context.bounds.push(own.clone());
        let owner = Owner { block: slot, ty: generic(0), generic_count, bounds: None };
        for member in &item.items {
            match member {
                syn::TraitItem::Fn(f) => self.member(&owner, &f.attrs, &f.sig.ident, |parser| {
                    parser.declaration(&f.attrs, &f.sig, f.default.as_ref())
                }),
                syn::TraitItem::Const(c) => self.member(&owner, &c.attrs, &c.ident, |parser| {
                    parser.constant(&c.attrs, &c.ty, c.default.as_ref().map(|(_, value)| value))
                }),
                syn::TraitItem::Type(t) => self.member(&owner, &t.attrs, &t.ident, |parser| {
                    parser.refuse_generic_type(&t.generics);
                    let subject = Type::associated(own.clone(), self::name(&t.ident));
                    ItemKind::AssociatedType(parser.bounds(&subject, &t.bounds))
                }),
                other => self.refuse_member(other),
            }
        }
        declaration
    }

    /// One whose head names what no device has, such as `impl From<String>`, stays on the host.
    pub fn impl_block(&mut self, block: &syn::ItemImpl) {
        self.note_marker(block);
        let Ok((ty, implements)) = self.attempt(|parser| parser.impl_head(block)) else { return };
        self.context.self_trait = implements.clone();
        let (slot, generic_count) = (self.items.len(), self.context.generics.len());
        let owner = Owner { block: slot, ty, generic_count, bounds: bounds_of(block) };
        let head = self.unnamed(block.impl_token.span.into(), ItemKind::Impl(implements));
        self.items.push(Some(head));
        for member in &block.items {
            match member {
                syn::ImplItem::Fn(f) => self.member(&owner, &f.attrs, &f.sig.ident, |parser| {
                    parser.function(&f.attrs, &f.sig, &f.block)
                }),
                syn::ImplItem::Const(c) => self.member(&owner, &c.attrs, &c.ident, |parser| {
                    parser.constant(&c.attrs, &c.ty, Some(&c.expr))
                }),
                syn::ImplItem::Type(t) => self.member(&owner, &t.attrs, &t.ident, |parser| {
                    parser.refuse_generic_type(&t.generics);
                    ItemKind::Alias(parser.ty(&t.ty))
                }),
                other => self.refuse_member(other),
            }
        }
    }

    /// A `Copy` or an `Eq` that is written by hand has no code, so it counts as derived.
    fn note_marker(&mut self, block: &syn::ItemImpl) {
        if let (Some((path, _)), syn::Type::Path(ty)) = (&block.trait_, &*block.self_ty)
            && let Some(name @ ("Copy" | "Eq")) = marker(path)
            && let Some(ItemRef::Own(slot)) = self.own_item_in(&[Namespace::Types], &ty.path)
        {
            self.markers.push((slot, name));
        }
    }

    fn impl_head(&mut self, block: &syn::ItemImpl) -> (Type, Option<Bound>) {
        let first = self.parameters(&block.generics);
        let ty = self.ty(&block.self_ty);
        self.context.self_type = Some(ty.clone());
        let Some((path, _)) = &block.trait_ else {
            self.deferring(|parser| parser.where_clauses(&block.generics, first));
            return (ty, None);
        };
        // The compiler must prove these bounds, or Rust might take another `impl`.
        self.where_clauses(&block.generics, first);
        let implements = self.bound(ty.clone(), path);
        match implements.name {
            TraitName::Marker(_) => self.errors.add(
                implements.span,
                "this trait is not available in device code, so its `impl` is host-only",
            ),
            TraitName::Item(ItemRef::Std(name)) => self.assume_standard_trait(path, name),
            TraitName::Item(_) => {}
        }
        (ty, Some(implements))
    }

    pub fn assume_standard_trait(&mut self, path: &syn::Path, name: &str) {
        if let Some(standard) = StandardTrait::named(name) {
            self.assume(path, Assumed::Item(standard.module));
        }
    }

    /// Unless it says `#[device]` itself, a member's faults count only where device code uses it.
    fn member(
        &mut self,
        owner: &Owner,
        attributes: &[syn::Attribute],
        ident: &syn::Ident,
        convert: impl FnOnce(&mut Self) -> ItemKind,
    ) {
        let outer = self.context.clone();
        self.context.is_optional = self.dialect == Dialect::User && !has("device", attributes);
        let kind = if has("host", attributes) {
            ItemKind::Host(Diagnostic::new(name(ident).span, "it is marked `#[host]`").into())
        } else if self.context.is_optional {
            self.attempt(convert).unwrap_or_else(ItemKind::Host)
        } else {
            convert(self)
        };
        let item = self.named(ident, Some(owner.clone()), kind);
        self.items.push(Some(item));
        self.context = outer;
    }

    fn refuse_generic_type(&mut self, generics: &syn::Generics) {
        if generics.params.len() > generics.lifetimes().count() {
            let message = "in device code, an associated type can have only lifetime parameters: \
                move its other parameters to the trait";
            self.errors.add(Span::of(generics), message);
        }
    }

    fn refuse_member(&mut self, member: &impl quote::ToTokens) {
        let message = "the kernel compiler cannot expand macros: write the members out, or mark \
            the whole block `#[host]`";
        self.errors.add(Span::of(member).first(), message);
    }
}
