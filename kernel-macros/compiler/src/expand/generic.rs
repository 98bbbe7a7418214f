//! A generic kernel's way to `instantiate!`. Its module exports it as a device item is exported, with
//! its options as its first attribute.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::Parser as _;

use crate::Targets;
use crate::compile::Instances;
use crate::diagnostic::{Result, Span, fail};
use crate::emit::host;
use crate::link::bundle::{self, Dependencies, PackedUnit};
use crate::link::chain;
use crate::syntax::ast::Unit;
use crate::syntax::instantiation::{Call, Instantiation};
use crate::syntax::kernel::{INSTANTIATOR, Kernel, Options};
use crate::syntax::{self, Dialect};

/// Starts the chain that defines the macro `unique`. Its head is that name, whether to make shaders,
/// which rustdoc does not need, and then the kernel's options.
pub fn start_chain(
    runtime: &TokenStream,
    unique: &Ident,
    unit: Result<Unit>,
    options: &TokenStream,
    function: syn::ItemFn,
) -> TokenStream {
    let unit = match unit {
        Ok(unit) => unit,
        Err(errors) => {
            let failed = failed(&function, unique.to_token_stream());
            return quote!(#errors #failed);
        }
    };
    let name = function.sig.ident.clone();
    let item = super::packed_for_travel(&name, syn::Item::Fn(function));
    let (uses, aliases) = chain::import(&name, &unit.imports, 0);
    let [documented, compiled] = [false, true].map(|makes_shaders| {
        let state = quote!(((#runtime) generic(#unique #makes_shaders #options) #item));
        chain::call(&aliases, &quote!(#runtime::__private::link), &state)
    });
    let assumptions = host::assumptions::check(&unit.assumptions, runtime);
    quote! {
        #assumptions
        #uses
        #[cfg(any(doc, doctest))]
        #documented
        #[cfg(not(any(doc, doctest)))]
        #compiled
    }
}

/// Ends that chain.
pub fn link_kernel(
    function: syn::ItemFn,
    head: TokenStream,
    targets: Targets,
    dependencies: &Dependencies,
    runtime: &TokenStream,
) -> Result<TokenStream> {
    let mut head = head.into_iter();
    let unique = syn::parse2(head.next().into_token_stream())?;
    let makes_shaders = syn::parse2::<syn::LitBool>(head.next().into_token_stream())?.value;
    let options = TokenStream::from_iter(head);

    let mut exported = function.clone();
    exported.attrs.insert(0, syn::parse_quote!(#[kernel(#options)]));
    let imports = dependencies.imports.clone();
    let unit = PackedUnit::new(&syn::Item::Fn(exported), Dialect::User, imports);
    let bundle = dependencies.bundle(&unit, &format_ident!("{INSTANTIATOR}"));
    let export = chain::define(&unique, &function.vis, &bundle);

    let options = Options::parse(options, &function.sig)?;
    let instances = if makes_shaders { Instances::Own } else { Instances::None };
    let constants =
        super::link_kernel(function, options, instances, targets, dependencies, runtime)?;
    let constants = makes_shaders.then(|| quote!(const _: () = { #constants };));
    Ok(quote!(#export #constants))
}

/// The macro of a generic kernel that has errors.
pub fn failed(function: &syn::ItemFn, head: TokenStream) -> Option<TokenStream> {
    let TokenTree::Ident(unique) = head.into_iter().next()? else { return None };
    Some(chain::define(&unique, &function.vis, &bundle::failed_bundle()))
}

/// Expands `instantiate!(input)`. `runtime` is the path of the runtime crate.
pub fn instantiate(runtime: &TokenStream, input: TokenStream) -> TokenStream {
    let Instantiation { function, options } = match syntax::parse(input) {
        Ok(instantiation) => instantiation,
        Err(errors) => return errors.into_token_stream(),
    };
    let mut checked = syn::Item::Fn(host::kernel::checked_function(function.clone(), None));
    host::source::prepare(&mut checked, runtime);
    let parsed = Options::parse_instances(options.clone(), &function.sig)
        .and_then(|options| Kernel::parse(&options, &function));
    // Only the end of the chain knows the parameters, and so makes the module.
    let chain = parsed.map(|kernel| {
        let (name, docs) = (function.sig.ident.clone(), &function.attrs);
        let kind = quote!(instantiation((#(#docs)*) #options));
        super::start_chain(runtime, &name, &kernel.unit, kind, syn::Item::Fn(function))
    });
    let chain = chain.unwrap_or_else(ToTokens::into_token_stream);
    quote!(const _: () = { #checked }; #chain)
}

/// Ends an instantiation's chain. `head` is its documentation, and then its options.
pub fn link_instantiation(
    function: syn::ItemFn,
    head: TokenStream,
    targets: Targets,
    dependencies: &Dependencies,
    runtime: &TokenStream,
) -> Result<TokenStream> {
    let module = module(&function, head.clone(), dependencies, runtime)?;
    let (id, options, kernel) = named_kernel(dependencies)?;
    let named = Kernel::parse_generic(&Options::parse(options, &kernel.sig)?, &kernel)?;
    let options = Options::parse_instances(head.into_iter().skip(1).collect(), &function.sig)?;
    let instances = Instances::Of(id, named.into());
    let constants =
        super::link_kernel(function, options, instances, targets, dependencies, runtime)?;
    Ok(quote!(#module const _: () = { #constants };))
}

/// An instantiation's module.
pub fn module(
    function: &syn::ItemFn,
    head: TokenStream,
    dependencies: &Dependencies,
    runtime: &TokenStream,
) -> Result<TokenStream> {
    let (Some(TokenTree::Group(docs)), Some(call)) = (head.into_iter().next(), Call::of(function))
    else {
        return fail(Span::call_site(), "only `instantiate!` calls this macro");
    };
    let (_, _, kernel) = named_kernel(dependencies)?;
    let mut documented = host::generic::with_parameters(function, &call, &kernel.sig, runtime)?;
    documented.attrs = syn::Attribute::parse_outer.parse2(docs.stream())?;
    host::kernel::module(&documented, None, runtime)
}

/// The kernel that an instantiation names: its unit's id, its options and its function.
fn named_kernel(dependencies: &Dependencies) -> Result<(u64, TokenStream, syn::ItemFn)> {
    let export = dependencies.imports.iter().find(|export| export.name == INSTANTIATOR);
    let unit = dependencies.units.iter().find(|unit| export.is_some_and(|own| own.unit == unit.id));
    let Some(unit) = unit else {
        return fail(Span::call_site(), "this does not name a generic kernel");
    };
    let mut kernel: syn::ItemFn = syn::parse2(unit.item.clone())?;
    let options = kernel.attrs.remove(0).meta.require_list()?.tokens.clone();
    Ok((unit.id, options, kernel))
}
