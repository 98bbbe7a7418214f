//! A kernel's module: `launch`, `Bindings` and `WGSL`.
//!
//! The module is made from the signature alone, so that callers type-check even while the body has
//! errors. The shaders come later, at the end of the link chain, as constants of `Compiled`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse_quote;
use syn::visit_mut::VisitMut;

use super::generic;
pub use super::host_type::arguments;
use super::host_type::{self, mentions};
use super::interface::{Form, Interface, Parameter};
use crate::diagnostic::Result;
use crate::syntax::kernel::{INSTANTIATOR, Options, is_generic};

/// Adjusts the user's paths for the module that is one level further in.
struct OneLevelIn;

impl VisitMut for OneLevelIn {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        syn::visit_mut::visit_path_mut(self, path);
        let Some(first) = path.segments.first_mut().filter(|_| path.leading_colon.is_none()) else {
            return;
        };
        let parent = Ident::new("super", first.ident.span());
        if first.ident == "self" {
            first.ident = parent;
        } else if first.ident == "super" {
            path.segments.insert(0, parent.into());
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = syn::Lifetime::new("'static", lifetime.span());
    }
}

/// `link` is the macro that carries a generic kernel to its instantiations.
pub fn module(
    function: &syn::ItemFn,
    link: Option<&Ident>,
    runtime: &TokenStream,
) -> Result<TokenStream> {
    let mut signature = function.sig.clone();
    signature.generics = host_type::without_lifetimes(&signature.generics);
    OneLevelIn.visit_signature_mut(&mut signature);
    let by_name = Interface::new(&signature, Form::ByName, runtime)?;
    let in_order = Interface::new(&signature, Form::InOrder, runtime)?;
    let (keys, arguments) =
        (host_type::keys(&signature.generics, runtime), arguments(&signature.generics));
    let turbofish = quote!(::#arguments);

    let (name, visibility) = (&signature.ident, &function.vis);
    let docs: Vec<_> =
        function.attrs.iter().filter(|attribute| attribute.path().is_ident("doc")).collect();
    let title = docs.is_empty().then(|| format!("The `{}` kernel.", name.unraw())).into_iter();
    let generic = link.map(|link| {
        let (aliases, name) =
            (generic::aliases(&signature, runtime), format_ident!("{INSTANTIATOR}"));
        let range = (!matches!(visibility, syn::Visibility::Public(_))).then(|| quote!((crate)));
        // In a module with no glob, where an exported macro cannot be met twice.
        quote! {
            #aliases
            mod __link { pub #range use #link as #name; }
            #[doc(hidden)]
            pub #range use self::__link::#name;
        }
    });
    let single = (!is_generic(&signature)).then(|| {
        quote! {
            /// The compiled kernel, with the features and limits that it needs from a device.
            pub const KERNEL: &#runtime::Kernel =
                #runtime::__private::select(INSTANCES, Compiled::KEYS, &[]).unwrap();
            /// The kernel's portable WGSL source. `KERNEL.wgsl_for(features)` gives the version with
            /// native `f16`, or 16-bit or 64-bit integers.
            pub const WGSL: &str = KERNEL.wgsl();
        }
    });
    let bindings = bindings(name, &by_name, &turbofish, &keys, runtime);
    let launch = launch(&in_order, &turbofish, &keys, runtime);
    Ok(quote! {
        #(#docs)*
        #(#[doc = #title])*
        #[allow(dead_code, unreachable_pub, unused_imports, unused_braces)]
        #[allow(private_bounds, private_interfaces, non_snake_case, missing_debug_implementations)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        #visibility mod #name {
            use super::*;
            use #runtime::__private::NotCompiled as _;

            #[doc(hidden)]
            pub enum Compiled {}
            impl #runtime::__private::NotCompiled for Compiled {}

            /// The compiled kernel for each set of generic arguments, in the order of
            /// `instances(..)`. A kernel that is not generic has one.
            pub const INSTANCES: &[&#runtime::Kernel] = Compiled::INSTANCES;
            #single
            #bindings
            #launch
            #generic
        }
    })
}

/// The type parameters that no field mentions, which Rust requires a field for.
fn unused_types<'g>(generics: &'g syn::Generics, parameters: &[Parameter]) -> Vec<&'g Ident> {
    let names = generics.type_params().map(|parameter| &parameter.ident);
    names
        .filter(|&name| !parameters.iter().any(|parameter| mentions(parameter.ty.clone(), name)))
        .collect()
}

fn hygienic(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Makes `buffers` and `words` of the variables that have the parameters' names.
fn collect(parameters: &[Parameter], kernel: &TokenStream, runtime: &TokenStream) -> TokenStream {
    let [device, absent, all, buffers, words] =
        ["device", "absent", "all", "buffers", "words"].map(hygienic);
    let passes =
        parameters.iter().map(|Parameter { name, pass, .. }| quote!(#pass(&mut #name, &mut #all);));
    quote! {
        let #absent = <#runtime::__private::Absent as ::core::default::Default>::default();
        let mut #all = #runtime::__private::Arguments::new(#device, &#absent);
        #(#passes)*
        let (#buffers, #words) = #all.finish(#kernel)?;
    }
}

fn bindings(
    name: &Ident,
    Interface { parameters, generics }: &Interface,
    turbofish: &TokenStream,
    keys: &[TokenStream],
    runtime: &TokenStream,
) -> TokenStream {
    let ((declared, _, bounds), arguments) = (generics.split_for_impl(), arguments(generics));
    let fields = parameters
        .iter()
        .map(|Parameter { name, ty, doc, .. }| quote!(#[doc = #doc] pub #name: #ty,));
    let unused = unused_types(generics, parameters);
    let marker = (!unused.is_empty()).then(|| {
        quote! {
            /// Marks the type parameters that no other field uses. Set it to `PhantomData`.
            pub instance_types: ::core::marker::PhantomData<(#(#unused,)*)>,
        }
    });
    let names = Vec::from_iter(parameters.iter().map(|parameter| &parameter.name));
    let unlisted = format!(
        "the kernel `{}` was not compiled for these generic arguments: add them to `instances(..)` \
         in its attribute, or use `instantiate!`",
        name.unraw()
    );
    let [device, grid, buffers, words] = ["device", "grid", "buffers", "words"].map(hygienic);
    let collect = collect(parameters, &quote!(Self::KERNEL), runtime);
    quote! {
        /// The kernel's arguments as named fields, an alternative to the positional `launch`.
        pub struct Bindings #declared #bounds {
            #(#fields)*
            #marker
        }

        impl #declared Bindings #arguments #bounds {
            /// The compiled kernel for these generic arguments.
            pub const KERNEL: &'static #runtime::Kernel =
                match #runtime::__private::select(INSTANCES, Compiled::KEYS, &[#(#keys),*]) {
                    ::core::option::Option::Some(kernel) => kernel,
                    ::core::option::Option::None => ::core::panic!(#unlisted),
                };

            /// Queues the kernel to run once for each invocation of `grid`.
            ///
            /// # Errors
            /// If the device cannot run the kernel, or if an argument or the grid is invalid.
            pub fn launch(
                self, #device: &#runtime::Device, #grid: impl #runtime::AnyGrid
            ) -> ::core::result::Result<(), #runtime::Error> {
                // Named here, so that rustc blames an unlisted instance on this function's caller.
                let _ = Self::KERNEL;
                self::launch #turbofish (#device, #grid, #(self.#names),*)
            }

            /// Prepares the launch for a wgpu compute pass of your own, without queuing it. Its
            /// buffers become shared with wgpu, as if you had called `Buffer::to_wgpu` on each.
            ///
            /// # Errors
            /// If the device is not a wgpu device, or for the same reasons as `launch`.
            pub fn bind(
                self, #device: &#runtime::Device, #grid: impl #runtime::AnyGrid
            ) -> ::core::result::Result<#runtime::Dispatch, #runtime::Error> {
                #(let mut #names = self.#names;)*
                #collect
                let #grid = #runtime::AnyGrid::parts(&#grid);
                #runtime::__private::bind(#device, Self::KERNEL, #grid, #buffers, #words)
            }
        }
    }
}

fn launch(
    Interface { parameters, generics }: &Interface,
    turbofish: &TokenStream,
    keys: &[TokenStream],
    runtime: &TokenStream,
) -> TokenStream {
    let (declared, _, bounds) = generics.split_for_impl();
    let arguments = parameters.iter().map(|Parameter { name, ty, .. }| quote!(#name: #ty));
    let conversions =
        parameters.iter().map(|Parameter { name, conversion, .. }| match conversion {
            Some(conversion) => quote!(let mut #name = #conversion(#name);),
            None => quote!(let mut #name = #name;),
        });
    let [device, grid, kernel, cpu_code, buffers, words] =
        ["device", "grid", "kernel", "cpu_code", "buffers", "words"].map(hygienic);
    let collect = collect(parameters, &quote!(#kernel), runtime);
    quote! {
        /// Queues the kernel to run once for each invocation of `grid`.
        ///
        /// # Errors
        /// If the device cannot run the kernel, or if an argument or the grid is invalid.
        pub fn launch #declared (
            #device: &#runtime::Device, #grid: impl #runtime::AnyGrid, #(#arguments),*
        ) -> ::core::result::Result<(), #runtime::Error> #bounds {
            let #kernel = Bindings #turbofish ::KERNEL;
            let #cpu_code = const {
                #runtime::__private::select_cpu_code(Compiled::CPU_CODE, Compiled::KEYS, &[#(#keys),*])
            };
            #(#conversions)*
            #collect
            let #grid = #runtime::AnyGrid::parts(&#grid);
            #runtime::__private::launch(#device, #kernel, #cpu_code, #grid, #buffers, #words)
        }
    }
}

/// The kernel's function, with the expressions of its attribute inside so that rustc checks those too.
pub fn checked_function(mut function: syn::ItemFn, options: Option<&Options>) -> syn::ItemFn {
    function.vis = syn::Visibility::Inherited;
    function.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
    function.attrs.push(parse_quote! {
        #[allow(dead_code, clippy::too_many_arguments, clippy::needless_pass_by_value)]
    });
    let sizes = options
        .iter()
        .flat_map(|options| options.workgroup_size.iter().chain(&options.cpu))
        .filter(|size| !matches!(size, syn::Expr::Lit(_)));
    let checks =
        sizes.map(|size| parse_quote!(#[allow(clippy::all, clippy::pedantic)] let _ = #size;));
    // After the body's own items, which lints want first.
    let start = function
        .block
        .stmts
        .iter()
        .take_while(|statement| matches!(statement, syn::Stmt::Item(_)))
        .count();
    function.block.stmts.splice(start..start, checks.collect::<Vec<syn::Stmt>>());
    function
}
