//! What the end of a kernel's link chain adds to its module: the constants of `Compiled`.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use crate::check::alignment::{self, Alignments};
use crate::syntax::kernel::{Argument, Options};
use crate::{CheckedProgram, Shader};

/// The shaders, and for each the generic arguments that select it.
pub fn constants(
    function: &syn::ItemFn,
    options: &Options,
    shaders: &[Shader],
    runtime: &TokenStream,
) -> TokenStream {
    let name = &function.sig.ident;
    let statics: Vec<_> =
        (0..shaders.len()).map(|index| format_ident!("__INSTANCE_{index}")).collect();
    let parts = shaders.iter().map(|shader| parts(shader, runtime));
    let guarantees = shaders.iter().map(|shader| guarantees(shader, runtime));
    let const_types: Vec<_> =
        function.sig.generics.const_params().map(|parameter| &parameter.ty).collect();
    let keys = options.instances.iter().map(|instance| {
        let mut const_types = const_types.iter();
        let keys = instance.iter().map(|argument| match argument {
            Argument::Type(ty) => quote!(<#ty as #runtime::Parameter>::DEVICE_ID),
            Argument::Const(value) => {
                let ty = const_types.next();
                quote!(::core::convert::identity::<#ty>(#value) as u64)
            }
        });
        quote!(&[#(#keys),*])
    });
    let cpu_code = cpu_code(name, shaders, runtime);
    quote! {
        #cpu_code
        #(static #statics: #runtime::Kernel = unsafe { #runtime::__private::trusted_kernel(#parts, #guarantees) };)*
        #[allow(non_local_definitions, unreachable_pub, clippy::all, clippy::pedantic)]
        #[doc(hidden)]
        impl #name::Compiled {
            pub const INSTANCES: &'static [&'static #runtime::Kernel] = &[#(&#statics),*];
            pub const KEYS: &'static [&'static [u64]] = &[#(#keys),*];
        }
    }
}

fn parts(shader: &Shader, runtime: &TokenStream) -> TokenStream {
    let Shader { name, wgsl, workgroup_size: [x, y, z], shared_bytes, parameter_words, .. } =
        shader;
    // No browser has matrices or 16-bit integers, so a page need not download those sources.
    let has_matrices =
        crate::check::requirements::has_matrices(&shader.features.iter().copied().collect());
    let wgsl = match has_matrices {
        true => quote!(if ::core::cfg!(target_arch = "wasm32") { "" } else { #wgsl }),
        false => quote!(#wgsl),
    };
    let variants = shader.variants.iter().map(|crate::Variant { features, wgsl }| {
        let is_native = has_matrices || features.contains(&"INT16");
        let only = is_native.then(|| quote!(#[cfg(not(target_arch = "wasm32"))]));
        let features = features.iter().map(|feature| format_ident!("{feature}"));
        quote!(#only (#runtime::Features::NONE #(.union(#runtime::Features::#features))*, #wgsl))
    });
    let checked_code = match &shader.checked {
        Some(CheckedProgram { code, texts }) => {
            quote!(#runtime::__private::checked_code!(#code, [#(#texts),*]))
        }
        None => quote!(::core::option::Option::None),
    };
    let has_cpu_code = shader.cpu_code.is_some();
    let features = shader.features.iter().map(|feature| format_ident!("{feature}"));
    let buffers = shader.buffers.iter().map(|(name, writable, _)| {
        quote!(#runtime::__private::BufferSlot { name: #name, writable: #writable })
    });
    let (specialized, [least, most]) = (&shader.specialized, shader.subgroup_sizes);
    let alignments = alignments(&shader.alignments, runtime);
    quote! {
        #runtime::__private::KernelParts {
            name: #name,
            wgsl: #wgsl,
            variants: &[#(#variants),*],
            has_cpu_code: #has_cpu_code,
            checked_code: #checked_code,
            workgroup_size: [#x, #y, #z],
            subgroup_sizes: [#least, #most],
            shared_bytes: #shared_bytes,
            features: #runtime::Features::NONE #(.union(#runtime::Features::#features))*,
            buffers: &[#(#buffers),*],
            parameter_words: #parameter_words,
            specialized: &[#(#specialized),*],
            alignments: #alignments,
        }
    }
}

/// What makes the `unsafe` call sound. `optimize::guards` and `analysis::loops` establish it.
fn guarantees(shader: &Shader, runtime: &TokenStream) -> TokenStream {
    let sizes = shader.buffers.iter().map(|(.., bytes)| bytes);
    let reads_group_count = shader.reads_group_count;
    let (test, loops) = (
        Literal::byte_string(&shader.bounds_test),
        format_ident!("{}", format!("{:?}", shader.loops)),
    );
    quote! {
        #runtime::__private::Guarantees {
            element_bytes: &[#(#sizes),*],
            bounds_test: #test,
            reads_group_count: #reads_group_count,
            loops: #runtime::__private::Loops::#loops,
        }
    }
}

fn alignments(alignments: &Alignments, runtime: &TokenStream) -> TokenStream {
    let Alignments { buffers, arguments, names } = alignments;
    let buffers = buffers.iter().map(|buffer| quote!(Start { buffer: #buffer }));
    let arguments = arguments.iter().map(|(argument, multiple)| match *argument {
        alignment::Argument::Parameter(word) => {
            let name = &names[word];
            quote!(Parameter { word: #word, name: #name, multiple: #multiple })
        }
        alignment::Argument::Length(buffer) => {
            quote!(Length { buffer: #buffer, multiple: #multiple })
        }
    });
    let all = buffers.chain(arguments);
    quote!(&[#(#runtime::__private::Alignment::#all),*])
}

/// Each instance's native code is generic, so rustc makes machine code only of those that are used.
fn cpu_code(name: &Ident, shaders: &[Shader], runtime: &TokenStream) -> TokenStream {
    let mut modules = TokenStream::new();
    let codes = Vec::from_iter(shaders.iter().enumerate().map(|(index, shader)| {
        let Some(code) = &shader.cpu_code else { return quote!(::core::option::Option::None) };
        let module = format_ident!("__cpu_{index}");
        let items = tokens(code).expect("the back end writes Rust tokens");
        modules.extend(quote!(mod #module { use #runtime::__private::cpu::*; #items }));
        quote!(::core::option::Option::Some(#runtime::__private::CpuCode::of::<#module::Instance>()))
    }));
    quote! {
        #runtime::__private::with_cpu_device! {
            // Clippy would spend long on it, with nothing to tell the user.
            #[cfg(not(clippy))]
            #[allow(unused, non_local_definitions, unreachable_pub)]
            const _: () = {
                #modules
                #[doc(hidden)]
                impl #name::Compiled {
                    pub const CPU_CODE: &'static [::core::option::Option<#runtime::__private::CpuCode>] =
                        &[#(#codes),*];
                }
            };
        }
    }
}

/// In a macro, `proc_macro2` would lex the text twice, and once with its own unoptimised code.
fn tokens(text: &str) -> Option<TokenStream> {
    match proc_macro::is_available() {
        true => text.parse::<proc_macro::TokenStream>().ok().map(Into::into),
        false => text.parse().ok(),
    }
}
