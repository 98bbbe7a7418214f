//! Which items of a `#[device] mod` go to the device.

use super::bounds::marker;
use super::path::names;
use super::uses::std_paths;
use crate::stdlib::StandardTrait;

/// The items that `#[device]` on `item` sends to the device.
///
/// In a module, whatever could never run there stays on the host: imports, inner modules, kernels,
/// tests, items under `cfg` or `#[host]`, and the `impl`s of traits such as `Display`.
pub fn device_members(item: &syn::Item) -> Vec<&syn::Item> {
    let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = item else {
        return vec![item];
    };
    items.iter().filter(|item| is_device_member(item)).collect()
}

pub fn is_device_member(item: &syn::Item) -> bool {
    let is_left_out = ["cfg", "host", "kernel", "test"].map(|name| has(name, attributes(item)));
    !is_left_out.contains(&true)
        && match item {
            syn::Item::Impl(block) => {
                let is_own = |path: &syn::Path| path.segments.len() == 1;
                // The module may declare a trait of a well-known name, which its parser sees.
                block.trait_.as_ref().is_none_or(|(path, _)| is_own(path) || marker(path).is_none())
            }
            _ => item_name(item).is_some_and(|name| name != "_"),
        }
}

/// Marks `#[host]` each `impl` of a trait that the module imports from the standard library, and
/// that the device lacks. The `use` itself does not travel.
pub fn mark_standard_impls(module: &mut syn::Item) {
    let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = module else { return };
    let imports = items.iter().filter_map(|item| match item {
        syn::Item::Use(import) => std_paths(&import.tree),
        _ => None,
    });
    let imported = Vec::from_iter(imports.flatten().filter_map(|mut names| names.pop()));
    for item in items {
        if let syn::Item::Impl(syn::ItemImpl { attrs, trait_: Some((path, _)), .. }) = item
            && let names = names(path)
            && imported.contains(&names[0])
            && names.last().is_some_and(|last| StandardTrait::named(last).is_none())
            && marker(path).is_none()
        {
            attrs.push(syn::parse_quote!(#[host]));
        }
    }
}

/// Whether one of the attributes has this last name.
pub fn has(name: &str, attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|a| a.path().segments.last().is_some_and(|last| last.ident == name))
}

pub fn item_name(item: &syn::Item) -> Option<&syn::Ident> {
    match item {
        syn::Item::Fn(item) => Some(&item.sig.ident),
        syn::Item::Const(item) => Some(&item.ident),
        syn::Item::Struct(item) => Some(&item.ident),
        syn::Item::Enum(item) => Some(&item.ident),
        syn::Item::Type(item) => Some(&item.ident),
        syn::Item::Trait(item) => Some(&item.ident),
        _ => None,
    }
}

macro_rules! attributes_of {
    ($item:expr) => {
        match $item {
            syn::Item::Fn(syn::ItemFn { attrs, .. })
            | syn::Item::Const(syn::ItemConst { attrs, .. })
            | syn::Item::Struct(syn::ItemStruct { attrs, .. })
            | syn::Item::Enum(syn::ItemEnum { attrs, .. })
            | syn::Item::Type(syn::ItemType { attrs, .. })
            | syn::Item::Trait(syn::ItemTrait { attrs, .. })
            | syn::Item::Impl(syn::ItemImpl { attrs, .. })
            | syn::Item::Mod(syn::ItemMod { attrs, .. }) => Some(attrs),
            _ => None,
        }
    };
}

pub fn attributes(item: &syn::Item) -> &[syn::Attribute] {
    attributes_of!(item).map_or(&[], Vec::as_slice)
}

pub fn attributes_mut(item: &mut syn::Item) -> Option<&mut Vec<syn::Attribute>> {
    attributes_of!(item)
}
