//! Structs and enums.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;

use super::ast::*;
use super::members::has;
use super::parser::{Parser, name, text};
use crate::diagnostic::Span;

/// The last name of each path in attributes such as `#[derive(..)]` and `#[repr(..)]`.
pub fn listed_in(attribute: &str, attributes: &[syn::Attribute]) -> Vec<String> {
    let lists = attributes.iter().filter(|a| a.path().is_ident(attribute));
    let entries = lists.filter_map(|list| {
        list.parse_args_with(Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated).ok()
    });
    entries.flatten().filter_map(|entry| Some(text(&entry.path().segments.last()?.ident))).collect()
}

impl Parser {
    pub fn struct_item(&mut self, item: &syn::ItemStruct, slot: usize) -> ItemKind {
        self.enter_data(&item.attrs, &item.generics, &item.ident, slot);
        let reprs = listed_in("repr", &item.attrs);
        if reprs.iter().any(|repr| repr == "packed" || repr == "align") {
            let message = "a device struct cannot be `packed` or have its own `align`: use plain \
                           `#[repr(C)]`, with fields for padding";
            self.errors.add(item.ident.span(), message);
        }
        let specialized = self.accept_marks(item.fields.iter().map(|field| &field.attrs));
        let fields = self.fields(&item.fields);
        let is_public =
            |(_, field): &(_, &syn::Field)| matches!(field.vis, syn::Visibility::Public(_));
        ItemKind::Data(Data {
            is_enum: false,
            is_repr_c: reprs.iter().any(|repr| repr == "C"),
            repr: None,
            derives: listed_in("derive", &item.attrs),
            default_variant: 0,
            specialized,
            public_fields: (0..)
                .zip(&item.fields)
                .filter(is_public)
                .map(|(index, _)| index)
                .collect(),
            is_registered: self.item_scopes.len() == 1 && example(&item.generics).is_some(),
            variants: vec![Variant { name: text(&item.ident), discriminant: None, fields }],
        })
    }

    pub fn enum_item(&mut self, item: &syn::ItemEnum, slot: usize) -> ItemKind {
        self.enter_data(&item.attrs, &item.generics, &item.ident, slot);
        if item.variants.is_empty() {
            self.errors.add(item.ident.span(), "a device enum needs at least one variant");
        }
        let has_fields = item.variants.iter().any(|variant| !variant.fields.is_empty());
        let variants = item.variants.iter().map(|variant| {
            self.refuse_cfg(&variant.attrs);
            // Only an enum without fields can be cast, so only there do discriminants show.
            let discriminant = variant.discriminant.as_ref().filter(|_| !has_fields);
            let ty = Type::infer(variant.ident.span());
            let discriminant = discriminant.map(|(_, value)| self.const_argument(ty, value));
            Variant {
                name: text(&variant.ident),
                discriminant,
                fields: self.fields(&variant.fields),
            }
        });
        let variants = variants.collect();
        let is_default = |variant: &syn::Variant| has("default", &variant.attrs);
        ItemKind::Data(Data {
            is_enum: true,
            is_repr_c: false,
            repr: match listed_in("repr", &item.attrs).as_slice() {
                [only] => crate::scalar::Scalar::from_name(only),
                _ => None,
            },
            derives: listed_in("derive", &item.attrs),
            default_variant: item.variants.iter().position(is_default).unwrap_or(0),
            public_fields: Vec::new(),
            specialized: Vec::new(),
            is_registered: self.item_scopes.len() == 1 && example(&item.generics).is_some(),
            variants,
        })
    }

    fn enter_data(
        &mut self,
        attributes: &[syn::Attribute],
        generics: &syn::Generics,
        ident: &syn::Ident,
        slot: usize,
    ) {
        self.refuse_cfg(attributes);
        self.generics(generics);
        let generic = |index| Type::new(TypeKind::Generic(index), Vec::new(), ident.span());
        let arguments = (0..self.context.generics.len()).map(generic).collect();
        let kind = TypeKind::Item(ItemRef::Own(slot));
        self.context.self_type = Some(Type::new(kind, arguments, ident.span()));
    }

    fn fields(&mut self, fields: &syn::Fields) -> Vec<(Name, Type)> {
        let convert = |(index, field): (usize, &syn::Field)| {
            self.refuse_cfg(&field.attrs);
            let position = || Name { text: index.to_string(), span: Span::of(&field.ty) };
            (field.ident.as_ref().map_or_else(position, name), self.ty(&field.ty))
        };
        fields.iter().enumerate().map(convert).collect()
    }
}

/// Generic arguments that meet a type's bounds, where those are plain enough to tell.
pub fn example(generics: &syn::Generics) -> Option<Vec<TokenStream>> {
    const OF_BOTH: [&str; 14] = [
        "Number",
        "Element",
        "Storable",
        "DeviceValue",
        "Copy",
        "Clone",
        "Debug",
        "Default",
        "PartialEq",
        "PartialOrd",
        "Sized",
        "Send",
        "Sync",
        "Neg",
    ];
    let is_met = |bound: &syn::TypeParamBound, more: &[&str]| match bound {
        syn::TypeParamBound::Trait(bound) => bound
            .path
            .get_ident()
            .is_some_and(|name| OF_BOTH.iter().chain(more).any(|known| name == known)),
        _ => true,
    };
    let argument = |parameter: &syn::GenericParam| match parameter {
        syn::GenericParam::Lifetime(_) => Some(quote!('static)),
        syn::GenericParam::Const(constant) => match constant.ty.to_token_stream().to_string() {
            ty if ty == "bool" => Some(quote!(true)),
            _ => Some(quote!(1)),
        },
        syn::GenericParam::Type(ty) if ty.bounds.iter().all(|bound| is_met(bound, &["Float"])) => {
            Some(quote!(::core::primitive::f32))
        }
        syn::GenericParam::Type(ty) => (ty.bounds.iter())
            .all(|bound| is_met(bound, &["Eq", "Ord", "Hash"]))
            .then(|| quote!(::core::primitive::i32)),
    };
    generics.where_clause.is_none().then(|| generics.params.iter().map(argument).collect())?
}
