//! The errors for one of glam's types in device code.
//!
//! A name does not show which crate it is from, and a program may use glam's names for its own
//! items. So only rustc can find the fault: that the item has no macro, or not its own.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};

/// The prefixes of glam's types, with their lanes.
const LANES: [(&str, &str); 13] = [
    ("", "f32"),
    ("d", "f64"),
    ("i", "i32"),
    ("u", "u32"),
    ("b", "bool"),
    ("i8", "i8"),
    ("u8", "u8"),
    ("i16", "i16"),
    ("u16", "u16"),
    ("i64", "i64"),
    ("u64", "u64"),
    ("isize", "isize"),
    ("usize", "usize"),
];

/// What to write for glam's type or constructor `name`.
fn ours(name: &str) -> Option<String> {
    let other = match name {
        "Mat2" | "DMat2" | "mat2" => "Mat2",
        "Mat3" | "Mat3A" | "DMat3" | "mat3" | "Affine2" => "Mat3",
        "Mat4" | "DMat4" | "mat4" | "Affine3" | "Affine3A" => "Mat4",
        "Quat" | "DQuat" | "quat" => "math::Quat",
        _ => {
            let lower = name.to_lowercase();
            let (prefix, count) = lower.strip_suffix('a').unwrap_or(&lower).split_once("vec")?;
            let (_, lane) = LANES.iter().find(|(known, _)| *known == prefix)?;
            let ours =
                if name == lower { format!("vec{count}") } else { format!("Vec{count}<{lane}>") };
            return matches!(count, "2" | "3" | "4").then_some(ours);
        }
    };
    Some(other.into())
}

/// Words to add to a name that rustc shows if `name` is not a device item.
pub fn hint(name: &Ident) -> String {
    let words = ours(&name.to_string())
        .map(|ours| ours.replace("::", "_").replace('<', "_of_").replace('>', ""));
    words.map_or_else(String::new, |words| format!("_or_if_it_is_glams_use_kernel_runtime_{words}"))
}

/// A plain error for a path such as `glam::Vec3`. With no macro there, the call finds an outer one.
/// For a bare name, rustc would wait for the chain, which might yet define that macro.
pub fn check(imports: &[syn::Path]) -> TokenStream {
    let checks =
        imports.iter().filter(|path| path.segments.iter().any(|segment| segment.ident == "glam"));
    let checks = checks.filter_map(|path| {
        let name = &path.segments.last()?.ident;
        let message = format!(
            "device code cannot use glam's `{name}`: write `kernel_runtime::{}`, and enable the \
             `glam` feature to convert between them on the host",
            ours(&name.to_string())?
        );
        let error = quote_spanned!(name.span()=> ::core::compile_error! { #message });
        let probe = Ident::new("__device_item", proc_macro2::Span::call_site());
        Some(quote!({
            macro_rules! __glam_type { () => { #error }; }
            use __glam_type as #probe;
            { use #path as #probe; #probe! {} }
        }))
    });
    let checks = Vec::from_iter(checks);
    if checks.is_empty() {
        return TokenStream::new();
    }
    quote! {
        #[cfg(not(any(clippy, doc)))]
        #[allow(warnings, unused_imports, unused_macros, unused_macro_rules, unused_qualifications)]
        const _: () = { #(#checks)* };
    }
}
