//! The user's own Rust, given back so that rustc checks it and the IDE understands it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;
use syn::visit_mut::VisitMut;

use crate::syntax::members::{attributes_mut, has};
use crate::syntax::{self, label};

pub struct PlainRust;

impl VisitMut for PlainRust {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        attributes.retain(|attribute| !attribute.path().is_ident("unroll"));
        attributes.retain(|attribute| !attribute.path().is_ident(syntax::SPECIALIZE));
    }

    /// rustc ignores the invisible brackets around a `$x:expr` once a macro has rebuilt them.
    /// Without them, syn prints visible ones wherever precedence needs some.
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        syn::visit_mut::visit_expr_mut(self, expr);
        if let syn::Expr::Group(invisible) = expr {
            *expr = std::mem::replace(&mut invisible.expr, syn::Expr::PLACEHOLDER);
        }
    }
}

/// Removes the attributes that only the compiler reads.
pub fn remove_marks(attributes: &mut Vec<syn::Attribute>) {
    let is_mark = |attribute: &syn::Attribute| {
        ["device", "host", label::NAME]
            .iter()
            .any(|name| has(name, std::slice::from_ref(attribute)))
    };
    attributes.retain(|attribute| !is_mark(attribute));
}

/// Does that for the members of an `impl` or a trait.
struct Members;

impl VisitMut for Members {
    fn visit_impl_item_mut(&mut self, member: &mut syn::ImplItem) {
        if let syn::ImplItem::Fn(syn::ImplItemFn { attrs, .. })
        | syn::ImplItem::Const(syn::ImplItemConst { attrs, .. })
        | syn::ImplItem::Type(syn::ImplItemType { attrs, .. }) = member
        {
            remove_marks(attrs);
        }
    }

    fn visit_trait_item_mut(&mut self, member: &mut syn::TraitItem) {
        if let syn::TraitItem::Fn(syn::TraitItemFn { attrs, .. })
        | syn::TraitItem::Const(syn::TraitItemConst { attrs, .. })
        | syn::TraitItem::Type(syn::TraitItemType { attrs, .. }) = member
        {
            remove_marks(attrs);
        }
    }

    fn visit_block_mut(&mut self, _: &mut syn::Block) {}
}

/// Makes a device item, or each member of a device module, plain Rust.
pub fn prepare(item: &mut syn::Item, runtime: &TokenStream) {
    if let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = item {
        for member in items {
            if syntax::is_device_member(member) {
                prepare(member, runtime);
            } else if let Some(attributes) = attributes_mut(member) {
                attributes.retain(|attribute| !attribute.path().is_ident("host"));
            }
        }
        return;
    }
    PlainRust.visit_item_mut(item);
    let is_code = matches!(item, syn::Item::Fn(_) | syn::Item::Impl(_) | syn::Item::Trait(_));
    let is_data = matches!(item, syn::Item::Struct(_) | syn::Item::Enum(_));
    Members.visit_item_mut(item);
    let Some(attributes) = attributes_mut(item) else { return };
    // A member of a device module may say so again.
    remove_marks(attributes);
    if is_code {
        attributes.push(parse_quote!(#[allow(clippy::needless_range_loop)]));
    }
    if is_data {
        // A derive sees the item as it finally is, which its `unsafe` code relies on.
        let has_pod = syntax::listed_in("derive", attributes).iter().any(|name| name == "Pod");
        let derive = if has_pod { quote!(DeviceDataWithPod) } else { quote!(DeviceData) };
        attributes.push(parse_quote!(#[derive(#runtime::__private::#derive)]));
    }
}
