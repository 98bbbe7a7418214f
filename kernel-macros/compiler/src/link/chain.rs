//! The macros that pass bundles along.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::bundle::hash;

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

/// Calls the macro of each import in turn, and then `last! { (state) bundles.. }`.
pub fn start(
    user: &Ident,
    imports: &[syn::Path],
    last: &TokenStream,
    state: &TokenStream,
) -> TokenStream {
    let mut aliases: Vec<Ident> = Vec::new();
    let mut uses = TokenStream::new();
    for (index, path) in imports.iter().enumerate() {
        let Some(name) = path.segments.last().map(|last| &last.ident) else { continue };
        // An unmarked item has no macro, and all that rustc will show of the fault is this name.
        // The hash makes it unique, and too unlike the others for rustc to suggest one of those.
        let [high, low] = [0, 1].map(|half| hash((user.to_string(), index, half)));
        let alias =
            format!("add_the_device_attribute_to_{}__{high:016x}{:08x}", name.unraw(), low as u32);
        let alias = Ident::new(&alias, name.span());
        let is_ambiguous = PRELUDE_MACROS.iter().any(|known| path.is_ident(known));
        let prefix = is_ambiguous.then(|| quote_spanned!(name.span()=> self::));
        // The chain stops at its first fault, and these calls find the others.
        let probe = (index > 0).then(|| quote!(#alias! {}));
        uses.extend(quote! {
            #[allow(unused_imports, unused_qualifications)]
            use #prefix #path as #alias;
            #probe
        });
        aliases.push(alias);
    }
    let mut macros = aliases.iter().map(|alias| quote!(#alias)).chain([last.clone()]);
    let first = macros.next();
    quote!(#uses #first! { #({ #macros })* (#state) })
}

/// Defines the macro that adds `bundle` to a chain, under the name and visibility of its item.
pub fn link(name: &Ident, visibility: &syn::Visibility, bundle: &TokenStream) -> TokenStream {
    // Exported macros share the crate's root. A span's debug form tells expansions apart.
    let place = hash(format!("{:?}{:?}", name.span(), Span::call_site()));
    let unique = format_ident!("__device_{}_{place:016x}", name.unraw());
    let export = matches!(visibility, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)]
        #[allow(unused_macros, unused_macro_rules, non_local_definitions, clippy::crate_in_macro_def)]
        #export
        macro_rules! #unique {
            () => {};
            ({ $($next:tt)* } $($rest:tt)*) => { $($next)*! { $($rest)* #bundle } };
        }
        #[doc(hidden)]
        #[allow(unused_imports, unreachable_pub, clippy::single_component_path_imports)]
        #visibility use #unique as #name;
    }
}
