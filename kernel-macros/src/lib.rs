//! The `#[kernel]` and `#[device]` attributes. Use them through `kernel-runtime`, which documents them.

use kernel_compiler::expand;
use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use quote::{format_ident, quote};

/// Compiles a function to a GPU kernel.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::kernel(&runtime(), options.into(), item.into()).into()
}

/// Lets kernels use a function, constant, type or module.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::device(&runtime(), options.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin(meaning: TokenStream, item: TokenStream) -> TokenStream {
    expand::builtin(&runtime(), meaning.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn link(input: TokenStream) -> TokenStream {
    expand::link(input.into()).into()
}

#[doc(hidden)]
#[proc_macro_derive(DeviceData)]
pub fn device_data(item: TokenStream) -> TokenStream {
    expand::device_data(&runtime(), item.into(), false).into()
}

#[doc(hidden)]
#[proc_macro_derive(DeviceDataWithPod)]
pub fn device_data_with_pod(item: TokenStream) -> TokenStream {
    expand::device_data(&runtime(), item.into(), true).into()
}

/// The runtime crate, under whatever name the user's manifest gives it or the library.
fn runtime() -> proc_macro2::TokenStream {
    let dependency = |package| match crate_name(package) {
        Ok(FoundCrate::Name(name)) => Some(format_ident!("{name}")),
        _ => None,
    };
    if let Some(runtime) = dependency("kernel-runtime") {
        quote!(::#runtime)
    } else if let Some(library) = dependency("kernels") {
        quote!(::#library::runtime)
    } else {
        quote!(::kernel_runtime)
    }
}
