//! Takes the place of `#[test]` in WebAssembly, so that the same tests run in a browser.

use proc_macro::TokenStream;
use quote::quote;

/// Exports the function as `test PATH`, and lends its body the calls that block.
#[proc_macro_attribute]
pub fn test(_: TokenStream, item: TokenStream) -> TokenStream {
    let mut function = syn::parse_macro_input!(item as syn::ItemFn);
    let lend = syn::parse_quote!(
        #[allow(unused_imports)]
        use ::kernel_tests::blocking::*;
    );
    function.block.stmts.insert(0, lend);
    let name = &function.sig.ident;
    TokenStream::from(quote! {
        #function
        const _: () = {
            #[unsafe(export_name = concat!("test ", module_path!(), "::", stringify!(#name)))]
            extern "C" fn exported() {
                ::kernel_tests::host::run(#name);
            }
        };
    })
}
