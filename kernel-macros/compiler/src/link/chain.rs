//! The macros that pass bundles along.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::bundle::{Dependencies, hash, place};
use super::search::is_search;
use crate::syntax::kernel::INSTANTIATOR;

/// Macros of std's prelude. rustc would find a device item of the same name ambiguous.
const PRELUDE_MACROS: [&str; 20] = [
    "assert",
    "bench",
    "cfg",
    "column",
    "concat",
    "dbg",
    "derive",
    "env",
    "file",
    "format",
    "include",
    "line",
    "matches",
    "panic",
    "print",
    "stringify",
    "test",
    "todo",
    "vec",
    "write",
];

/// Calls the macro of each import, and then `last! { state bundles.. }`. They count from `first`.
pub fn start(
    user: &Ident,
    imports: &[syn::Path],
    first: usize,
    last: &TokenStream,
    state: &TokenStream,
) -> TokenStream {
    let (uses, aliases) = import(user, imports, first);
    let call = call(&aliases, last, state);
    quote!(#uses #call)
}

/// The `use` of each import's macro, and the names that they get.
pub fn import(user: &Ident, imports: &[syn::Path], first: usize) -> (TokenStream, Vec<Ident>) {
    let mut aliases: Vec<Ident> = Vec::new();
    let mut uses = TokenStream::new();
    for (index, path) in (first..).zip(imports) {
        let Some(name) = path.segments.last().map(|last| &last.ident) else { continue };
        if is_search(path) {
            aliases.push(name.clone());
            continue;
        }
        let alias = import_alias(user, index, name);
        let is_ambiguous = PRELUDE_MACROS.iter().any(|known| path.is_ident(known));
        let prefix = is_ambiguous.then(|| quote_spanned!(name.span()=> self::));
        // The chain stops at its first fault, and these calls find the others.
        let probe = (index > first).then(|| quote!(#alias! {}));
        uses.extend(quote! {
            #[allow(unused_imports, unused_qualifications)]
            use #prefix #path as #alias;
            #probe
        });
        aliases.push(alias);
    }
    (uses, aliases)
}

/// One call, which runs the chain of macros that have been [`import`]ed.
pub fn call(aliases: &[Ident], last: &TokenStream, state: &TokenStream) -> TokenStream {
    let mut macros = aliases.iter().map(|alias| quote!(#alias)).chain([last.clone()]);
    let first = macros.next();
    quote!(#first! { #({ #macros })* #state })
}

/// An unmarked item has no macro, and all that rustc will show of the fault is this name. The hash
/// makes it unique, and too unlike the others for rustc to suggest one of those.
pub fn import_alias(user: &Ident, index: usize, name: &Ident) -> Ident {
    let [high, low] = [0, 1].map(|half| hash((user.to_string(), index, half)));
    let hint = super::glam::hint(name);
    let alias = format!(
        "add_the_device_attribute_to_{}{hint}__{high:016x}{:08x}",
        name.unraw(),
        low as u32
    );
    Ident::new(&alias, name.span())
}

/// A second name for an item, which globs carry along and which nothing hides.
fn second_name(name: &Ident, place: u64, span: Span) -> Ident {
    let hint = super::glam::hint(name).replace("_or_", "_so_");
    format_ident!(
        "an_unmarked_{}_hides_a_device_item{hint}__{place:016x}",
        name.unraw(),
        span = span
    )
}

/// Exported macros share the crate's root.
pub fn macro_name(name: &Ident) -> Ident {
    format_ident!("__device_{}_{:016x}", name.unraw(), place(name))
}

/// That of a generic kernel, whose module imports it. rustc shows it if the kernel's chain stops.
pub fn kernel_macro_name(name: &Ident) -> Ident {
    format_ident!("another_error_stops_the_kernel_{}__{:016x}", name.unraw(), place(name))
}

/// Gives each item its [`second_name`].
///
/// `use name` could be ambiguous, and `use self::name` misses an item inside a function. Through a
/// module of its own, it finds at least the macro. That comes through a module with no glob, where
/// an exported macro cannot be met twice.
pub fn second_names(items: &[(&Ident, &syn::Visibility)], has_deprecated: bool) -> TokenStream {
    let Some((first, _)) = items.first() else { return TokenStream::new() };
    let module = format_ident!("__device_names_{:016x}", place(first));
    let deprecated = has_deprecated.then(|| quote!(deprecated));
    let attributes = quote! {
        #[cfg(not(any(clippy, doc)))]
        #[allow(unused_imports, unreachable_pub, #deprecated)]
    };
    let [mut macros, mut inside, mut outside, mut decoys] = [(); 4].map(|()| TokenStream::new());
    for &(name, visibility) in items {
        let (link, second) = (macro_name(name), second_name(name, place(name), Span::call_site()));
        let wide = one_level_in(visibility);
        let range = (!matches!(visibility, syn::Visibility::Public(_))).then(|| quote!((crate)));
        macros.extend(quote!(pub #range use #link as #name;));
        inside.extend(quote!(#wide use self::__macros::#name; #wide use self::#name as #second;));
        outside.extend(quote!(#[doc(hidden)] #attributes #visibility use #module::#second;));
        decoys.extend(range.is_none().then(|| quote!(#[doc = "A decoy."] pub mod #second {})));
    }
    // In another crate's errors, rustc shows a type by any name that it alone has. So each second
    // name has a namesake, which `doc(hidden)` would have rustc overlook.
    let decoys = (!decoys.is_empty()).then(|| {
        let module = format_ident!("__device_decoys_{:016x}", place(first));
        quote!(#[cfg(not(any(clippy, doc)))] #[doc = "Decoys."] pub mod #module { #decoys })
    });
    quote! {
        #attributes mod #module { pub use super::*; mod __macros { #macros } #inside }
        #outside #decoys
    }
}

/// The same visibility, as an inner module writes it.
fn one_level_in(visibility: &syn::Visibility) -> TokenStream {
    let syn::Visibility::Restricted(syn::VisRestricted { path, .. }) = visibility else {
        let is_public = matches!(visibility, syn::Visibility::Public(_));
        return if is_public { quote!(pub) } else { quote!(pub(super)) };
    };
    let rest = path.segments.iter().skip(1);
    match path.segments.first() {
        Some(first) if first.ident == "self" => quote!(pub(in super #(::#rest)*)),
        Some(first) if first.ident == "super" => quote!(pub(in super::#path)),
        _ => quote!(#visibility),
    }
}

/// Has rustc check that each import's path leads to the item whose macro it led to.
///
/// An unmarked item hides a marked one of its name, but not that one's macro. rustc refuses to
/// import a name that one macro's output has given to another item than an outer scope has.
pub fn check_imports(
    user: &Ident,
    imports: &[syn::Path],
    dependencies: &Dependencies,
    resolution: &TokenStream,
) -> TokenStream {
    let marked = dependencies.imports.iter().zip(&dependencies.places);
    let checks = imports.iter().zip(marked).enumerate().map(|(index, (path, (export, &place)))| {
        let name = &path.segments.last().filter(|_| !is_search(path))?.ident;
        // It lies in a generated module, where nothing can hide it.
        if name == INSTANTIATOR {
            return None;
        }
        let (found, second) =
            (import_alias(user, index, name), second_name(&export.name, place, name.span()));
        let check = |found: &Ident| {
            let define = quote_spanned!(name.span()=> use #found as #second;);
            quote!({ #resolution::apart! { #define } use #second as _; })
        };
        if path.segments.len() == 1 {
            return Some(check(&found));
        }
        // A glob brings the second name from the path's module, and must hide no name used here.
        let (colon, modules) = (&path.leading_colon, path.segments.iter().rev().skip(1).rev());
        let item = Ident::new("__item", name.span());
        let check = check(&item);
        Some(quote!({
            use { #found as #item, #colon #(#modules::)* { self as __module } };
            { use __module::*; #check }
        }))
    });
    let checks = Vec::from_iter(checks.flatten());
    if checks.is_empty() {
        return TokenStream::new();
    }
    quote!(const _: () = { use #resolution::builtins::*; #(#checks)* };)
}

/// Defines the macro that adds `bundle` to a chain, under the name and visibility of its item.
pub fn link(name: &Ident, visibility: &syn::Visibility, bundle: &TokenStream) -> TokenStream {
    let unique = macro_name(name);
    let definition = define(&unique, visibility, bundle);
    quote! {
        #definition
        #[doc(hidden)]
        #[allow(unused_imports, unreachable_pub, clippy::single_component_path_imports)]
        #visibility use #unique as #name;
    }
}

/// Defines the same macro under the name `unique` alone.
pub fn define(unique: &Ident, visibility: &syn::Visibility, bundle: &TokenStream) -> TokenStream {
    let export = matches!(visibility, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)]
        #[allow(unused_macros, unused_macro_rules, non_local_definitions, clippy::crate_in_macro_def)]
        #export
        macro_rules! #unique {
            () => {};
            ({ $($next:tt)* } $($rest:tt)*) => { $($next)*! { $($rest)* #bundle } };
        }
    }
}
