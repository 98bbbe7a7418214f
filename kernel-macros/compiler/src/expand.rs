//! The macros. Each attribute gives back the user's Rust and starts a link chain, which ends in
//! [`link`].

mod generic;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;

use crate::compile::{self, Instances};
use crate::diagnostic::{Errors, Result, Span, fail};
use crate::emit::host;
use crate::emit::host::replica::Replica;
use crate::link::bundle::{self, Dependencies, PackedUnit, Travel};
use crate::link::{chain, search};
use crate::syntax::ast::Unit;
use crate::syntax::kernel::{Kernel, Options};
use crate::syntax::label::Label;
use crate::syntax::{self, Dialect};
use crate::{Form, Shader, Targets};
pub use generic::instantiate;

/// Expands `#[kernel(options)] item`. `runtime` is the path of the runtime crate.
pub fn kernel(runtime: &TokenStream, options: TokenStream, item: TokenStream) -> TokenStream {
    let function = match syntax::parse(item.clone()) {
        Ok(syn::Item::Fn(function)) => function,
        Ok(_) => {
            return with_errors(
                item,
                fail::<()>(Span::call_site(), "`#[kernel]` belongs on a function"),
            );
        }
        Err(errors) => return quote!(#errors #item),
    };
    let parsed = Options::parse(options.clone(), &function.sig);
    let mut checked =
        syn::Item::Fn(host::kernel::checked_function(function.clone(), parsed.as_ref().ok()));
    host::source::prepare(&mut checked, runtime);
    let name = function.sig.ident.clone();
    let unique = syntax::kernel::is_generic(&function.sig).then(|| chain::kernel_macro_name(&name));
    // A faulty signature is reported with the body's faults.
    let module = host::kernel::module(&function, unique.as_ref(), runtime).unwrap_or_default();
    let unit = match parsed {
        Ok(options) => Kernel::parse(&options, &function).map(|kernel| kernel.unit),
        Err(mut errors) => {
            errors.keep(Kernel::parse(&Options::default(), &function));
            Err(errors)
        }
    };
    if let Some(unique) = unique {
        let chain = generic::start_chain(runtime, &unique, unit, &options, function);
        return quote!(#chain #module const _: () = { #checked };);
    }
    let chain = unit.map(|unit| {
        start_chain(runtime, &name, &unit, quote!(kernel(#options)), syn::Item::Fn(function))
    });
    let chain = chain.unwrap_or_else(ToTokens::into_token_stream);
    // The function is only there to be checked: nothing on the host can call it. rustdoc needs no
    // shaders.
    quote! {
        #module
        const _: () = {
            #checked
            #[cfg(not(any(doc, doctest)))]
            const _: () = { #chain };
        };
    }
}

/// Expands `#[device] item`.
pub fn device(runtime: &TokenStream, options: TokenStream, item: TokenStream) -> TokenStream {
    let mut original = match syntax::parse::<syn::Item>(item.clone()) {
        Ok(item) => item,
        Err(errors) => return quote!(#errors #item),
    };
    syntax::members::mark_standard_impls(&mut original);
    host::registry::mark_functions(&mut original);
    let mut checked = original.clone();
    if let Ok(name) = device_name(&original) {
        host::hidden_members::add(&mut checked, bundle::stamp(&name), runtime);
    }
    host::source::prepare(&mut checked, runtime);
    let has_traits = search::is_in_scope_below(&original);
    let mut linking = export(runtime, original, Dialect::User);
    if !options.is_empty() {
        linking =
            with_errors(linking, fail::<()>(Span::of(&options), "`#[device]` takes no arguments"));
    }
    match &mut checked {
        // Inside, where the module's own imports are in scope.
        syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            items.push(syn::Item::Verbatim(linking));
            let is_searched = has_traits.then(|| quote!(#[macro_use]));
            quote!(#is_searched #checked)
        }
        _ => quote!(#checked #linking),
    }
}

/// Expands `#[builtin(meaning)] item`, with which the runtime declares the language's built-ins.
/// `meaning` is a function's body on the device, or the type that a struct stands for.
pub fn builtin(runtime: &TokenStream, meaning: TokenStream, item: TokenStream) -> TokenStream {
    let on_device = match syn::parse2(item.clone()) {
        Ok(syn::Item::Fn(syn::ItemFn { vis, sig, .. })) => quote!(#vis #sig { #meaning }),
        Ok(syn::Item::Struct(syn::ItemStruct { vis, ident, generics, .. })) => {
            quote!(#vis type #ident #generics = #meaning;)
        }
        _ => TokenStream::new(),
    };
    let linking =
        syntax::parse(on_device).map(|on_device| export(runtime, on_device, Dialect::Builtin));
    let linking = linking.unwrap_or_else(ToTokens::into_token_stream);
    quote!(#item #linking)
}

/// Expands the derive that `#[device]` puts on a struct or an enum.
pub fn device_data(runtime: &TokenStream, item: TokenStream, has_pod: bool) -> TokenStream {
    let derived = syntax::parse(item).map(|input| host::data::derive(&input, runtime, has_pod));
    derived.unwrap_or_else(ToTokens::into_token_stream)
}

fn with_errors<T>(tokens: TokenStream, result: Result<T>) -> TokenStream {
    let errors = result.err();
    quote!(#errors #tokens)
}

/// The name under which an item's chain runs, if the item can be on the device at all.
fn device_name(item: &syn::Item) -> Result<syn::Ident> {
    let message = match item {
        syn::Item::Fn(function) if function.sig.receiver().is_some() => {
            "`#[device]` cannot go on one method: put it on a `mod` that holds the type and its \
             `impl`"
        }
        syn::Item::Impl(_) => {
            "`#[device]` cannot go on an `impl`: put it on a `mod` that holds the type and its \
             `impl`"
        }
        syn::Item::Static(_) => "device code has no statics: write a `const`, or pass a buffer",
        syn::Item::Mod(module) if module.content.is_some() => return Ok(module.ident.clone()),
        _ if let Some(name) = syntax::item_name(item).filter(|name| *name != "_") => {
            return Ok(name.clone());
        }
        _ => {
            "`#[device]` belongs on a named function, constant, struct, enum, trait or type \
             alias, or on an inline `mod`"
        }
    };
    fail(Span::call_site(), message)
}

fn export(runtime: &TokenStream, item: syn::Item, dialect: Dialect) -> TokenStream {
    let name = match device_name(&item) {
        Ok(name) => name,
        Err(errors) => return errors.into_token_stream(),
    };
    let kind = if dialect == Dialect::User { quote!(device()) } else { quote!(builtin()) };
    match syntax::device_unit(&item, dialect) {
        Ok(unit) => start_chain(runtime, &name, &unit, kind, item),
        Err(errors) => with_errors::<()>(links(&item, |_| bundle::failed_bundle()), Err(errors)),
    }
}

fn start_chain(
    runtime: &TokenStream,
    name: &syn::Ident,
    unit: &Unit,
    kind: TokenStream,
    item: syn::Item,
) -> TokenStream {
    let item = packed_for_travel(name, item);
    let (last, state) = (quote!(#runtime::__private::link), quote!(((#runtime) #kind #item)));
    let chain = chain::start(name, &unit.imports, 0, &last, &state);
    let assumptions = host::assumptions::check(&unit.assumptions, runtime);
    let glam = crate::link::glam::check(&unit.imports);
    quote!(#assumptions #glam #chain)
}

fn packed_for_travel(name: &syn::Ident, mut item: syn::Item) -> syn::Item {
    Travel::default().visit_item_mut(&mut item);
    if let Some(attributes) = syntax::members::attributes_mut(&mut item) {
        Label { stamp: bundle::stamp(name), late_imports: Vec::new() }.write(attributes);
    }
    item
}

/// Defines the macro of each item that `item` exports.
fn links(item: &syn::Item, bundle: impl Fn(&syn::Ident) -> TokenStream) -> TokenStream {
    let mut has_deprecated = false;
    let exports = syntax::device_members(item).into_iter().filter_map(|member| {
        let (syn::Item::Fn(syn::ItemFn { attrs, vis, .. })
        | syn::Item::Const(syn::ItemConst { attrs, vis, .. })
        | syn::Item::Struct(syn::ItemStruct { attrs, vis, .. })
        | syn::Item::Enum(syn::ItemEnum { attrs, vis, .. })
        | syn::Item::Trait(syn::ItemTrait { attrs, vis, .. })
        | syn::Item::Type(syn::ItemType { attrs, vis, .. })) = member
        else {
            return None;
        };
        has_deprecated |= attrs.iter().any(|attribute| attribute.path().is_ident("deprecated"));
        Some((syntax::item_name(member)?, vis))
    });
    let exports = Vec::from_iter(exports);
    let links = exports.iter().map(|(name, vis)| chain::link(name, vis, &bundle(name)));
    links.chain([chain::second_names(&exports, has_deprecated), search::answers(item)]).collect()
}

/// Expands the last macro of a chain: `((runtime) kind(options) item) bundles..`.
pub fn link(input: TokenStream, targets: Targets) -> TokenStream {
    let mut input = input.into_iter();
    let mut state = input.next().as_ref().and_then(bundle::contents).into_iter().flatten();
    let (
        Some(TokenTree::Group(runtime)),
        Some(TokenTree::Ident(kind)),
        Some(TokenTree::Group(options)),
    ) = (state.next(), state.next(), state.next())
    else {
        return with_errors(
            TokenStream::new(),
            fail::<()>(Span::call_site(), "only `#[kernel]` and `#[device]` call this macro"),
        );
    };
    let (bundles, runtime) = (TokenStream::from_iter(input), runtime.stream());
    let tokens = TokenStream::from_iter(state);
    let item = match syn::parse2::<syn::Item>(tokens.clone()) {
        Ok(item) => item,
        Err(error) => return Errors::from(error).into_token_stream(),
    };
    let dialect = if kind == "builtin" { Dialect::Builtin } else { Dialect::User };
    let dependencies = Dependencies::parse(bundles.clone().into_iter());
    let linked = match (item, &dependencies) {
        (_, None) => Err(Errors::default()),
        (syn::Item::Fn(function), Some(dependencies)) if kind == "kernel" => {
            Options::parse(options.stream(), &function.sig).and_then(|options| {
                link_kernel(function, options, Instances::Own, targets, dependencies, &runtime)
            })
        }
        (syn::Item::Fn(function), Some(dependencies)) if kind == "generic" => {
            generic::link_kernel(function, options.stream(), targets, dependencies, &runtime)
        }
        (syn::Item::Fn(function), Some(dependencies)) if kind == "instantiation" => {
            generic::link_instantiation(function, options.stream(), targets, dependencies, &runtime)
        }
        (item, Some(dependencies)) => link_device(item, dialect, dependencies, &runtime),
    };
    linked.unwrap_or_else(|errors| {
        let Ok(mut item) = syn::parse2(tokens) else { return errors.into_token_stream() };
        let count = dependencies.as_ref().map_or(0, |dependencies| dependencies.imports.len());
        if let Some((imports, reports)) = import_more(&mut item, &errors)
            && let Ok(name) = device_name(&item)
        {
            let state = quote!(((#runtime) #kind #options #item) #bundles);
            let chain =
                chain::start(&name, &imports, count, &quote!(#runtime::__private::link), &state);
            return quote!(#reports #chain);
        }
        // What lets the item's users do without errors of their own.
        let stand_in = match (&item, &*kind.to_string()) {
            (_, "kernel") => None,
            (syn::Item::Fn(function), "generic") => generic::failed(function, options.stream()),
            (syn::Item::Fn(function), "instantiation") => dependencies.and_then(|dependencies| {
                generic::module(function, options.stream(), &dependencies, &runtime).ok()
            }),
            _ => Some(links(&item, |_| bundle::failed_bundle())),
        };
        quote!(#errors #stand_in)
    })
}

/// For the optimiser's tests: the shaders of a kernel whose imports have these `bundles`. Their
/// checked programs run the optimised code, and check each index that a GPU would not.
///
/// # Errors
///
/// With the tokens of the compile errors.
pub fn shaders(
    options: TokenStream,
    function: &syn::ItemFn,
    bundles: TokenStream,
) -> std::result::Result<Vec<Shader>, TokenStream> {
    let targets = Targets { cpu: false, checked: Some(Form::Shader) };
    let dependencies = Dependencies::parse(bundles.into_iter()).ok_or_else(TokenStream::new)?;
    let kernel = Options::parse(options, &function.sig).and_then(|it| Kernel::parse(&it, function));
    let compiled =
        kernel.and_then(|it| compile::kernel(it, Instances::Own, targets, &dependencies));
    compiled.map(|(shaders, _)| shaders).map_err(ToTokens::into_token_stream)
}

/// Adds what the errors want to the item's label, if that may mend them. Gives those imports, and
/// the errors to show if a search finds nothing.
fn import_more(item: &mut syn::Item, errors: &Errors) -> Option<(Vec<syn::Path>, TokenStream)> {
    let attributes = syntax::members::attributes_mut(item)?;
    let (mut label, mut reports) = (Label::read(attributes)?, TokenStream::new());
    let known = label.late_imports.len();
    let is_hopeless =
        errors.0.iter().any(|error| error.wanted.is_none() && !error.is_left_to_rustc);
    for error in &errors.0 {
        let Some(path) = &error.wanted else { continue };
        if label.late_imports.iter().any(|known| syntax::is_same(known, path)) {
            continue;
        }
        if search::is_search(path) {
            if is_hopeless {
                continue;
            }
            reports.extend(search::report_unless_found(error, path));
        }
        label.late_imports.push(path.clone());
    }
    label.write(attributes);
    let late = label.late_imports.split_off(known);
    (!late.is_empty()).then_some((late, reports))
}

fn link_kernel(
    mut function: syn::ItemFn,
    mut options: Options,
    instances: Instances,
    targets: Targets,
    dependencies: &Dependencies,
    runtime: &TokenStream,
) -> Result<TokenStream> {
    let (shaders, (unit, resolutions)) =
        compile::kernel(Kernel::parse(&options, &function)?, instances, targets, dependencies)?;
    let constants = host::compiled::constants(&function, &options, &shaders, runtime);
    let mut replica = Replica::new(resolutions, unit.expansions, runtime);
    replica.check_imports(&function.sig.ident, &unit.imports, dependencies);
    replica.add_kernel(&mut function, &mut options);
    let checks = replica.finish();
    Ok(quote!(#constants #checks))
}

fn link_device(
    mut item: syn::Item,
    dialect: Dialect,
    dependencies: &Dependencies,
    runtime: &TokenStream,
) -> Result<TokenStream> {
    let unit = syntax::device_unit(&item, dialect)?;
    let (unit, resolutions) = compile::device(unit, dialect, dependencies)?;
    let packed = PackedUnit::new(&item, dialect, dependencies.imports.clone());
    let links = links(&item, |name| dependencies.bundle(&packed, name));
    let (Dialect::User, Ok(name)) = (dialect, device_name(&item)) else { return Ok(links) };
    let mut replica = Replica::new(resolutions, unit.expansions, runtime);
    replica.check_imports(&name, &unit.imports, dependencies);
    replica.register(&item, unit.stamp);
    replica.add(&mut item);
    let checks = replica.finish();
    Ok(quote!(#links #checks))
}
