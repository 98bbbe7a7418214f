//! A kernel: its attribute, and the rules for its signature.

use proc_macro2::TokenStream;
use syn::parse::{Parse, ParseStream, Parser as _};
use syn::punctuated::Punctuated;

use super::ast::*;
use super::parser::{Dialect, Namespace, Parser, text};
use crate::diagnostic::{Errors, Result, Span, fail};
use crate::limits;

/// The arguments of `#[kernel(..)]`.
#[derive(Default)]
pub struct Options {
    pub workgroup_size: Vec<syn::Expr>,
    /// Each instance has one argument for each generic parameter, in the parameters' order.
    pub instances: Vec<Vec<Argument>>,
    pub beyond_default_limits: bool,
    /// Which instances get code for the CPU device. Without it, all do.
    pub cpu: Option<syn::Expr>,
}

#[derive(Clone)]
pub enum Argument {
    Type(syn::Type),
    Const(syn::Expr),
}

/// A kernel's unit. The kernel itself is its first item.
pub struct Kernel {
    pub unit: Unit,
    /// The constants that give the workgroup's size along each axis.
    pub workgroup_size: Vec<usize>,
    pub instances: Vec<Vec<Type>>,
    pub beyond_default_limits: bool,
    /// The constant that says whether an instance gets code for the CPU device.
    pub cpu: Option<usize>,
    /// For each parameter, whether it is itself a buffer that the kernel may write.
    pub writable: Vec<bool>,
}

/// How the host passes a parameter.
pub enum Passing<'a> {
    /// Plain data, or a type that holds buffers.
    Value,
    Buffer {
        element: &'a syn::Type,
        is_writable: bool,
    },
    /// A buffer of atomics, which the host holds as plain values of the named type.
    Atomics(&'static str),
}

/// One `NAME = [..]` or `(NAME, ..) = [(..), ..]` of `instances(..)`.
struct Axis {
    parameters: Vec<usize>,
    choices: Vec<Vec<Argument>>,
}

/// The [`instantiator`]'s name. rustc shows it where a path does not lead to a generic kernel.
pub const INSTANTIATOR: &str = "__generic_kernel";

const EXAMPLE: &str = "`#[kernel(workgroup_size = 64)]`";

impl Options {
    pub fn parse(tokens: TokenStream, signature: &syn::Signature) -> Result<Self> {
        super::nesting::check(&tokens)?;
        let generics = generic_parameters(signature);
        let (mut size, mut axes, mut cpu, mut beyond_default_limits) = (None, None, None, false);
        let option = syn::meta::parser(|meta| {
            let is_repeated = if meta.path.is_ident("workgroup_size") {
                let value = meta
                    .value()
                    .map_err(|_| meta.error(format!("expected `=`, as in {EXAMPLE}")))?;
                size.replace(workgroup_size(value)?).is_some()
            } else if meta.path.is_ident("instances") {
                axes.replace(parse_axes(meta.input, &generics)?).is_some()
            } else if meta.path.is_ident("cpu") {
                cpu.replace(meta.value()?.parse()?).is_some()
            } else if meta.path.is_ident("beyond_default_limits") {
                std::mem::replace(&mut beyond_default_limits, true)
            } else {
                return Err(meta.error(
                    "unknown option: `#[kernel]` takes `workgroup_size`, `instances`, `cpu` and \
                     `beyond_default_limits`",
                ));
            };
            if is_repeated { Err(meta.error("this option is given twice")) } else { Ok(()) }
        });
        option.parse2(tokens)?;
        let Some(workgroup_size) = size else {
            return fail(
                Span::call_site(),
                format!("a kernel needs a workgroup size: write {EXAMPLE}"),
            );
        };
        let instances = match axes {
            None if is_generic(signature) => Vec::new(),
            axes => combine(&axes.unwrap_or_default(), &generics)?,
        };
        Ok(Self { workgroup_size, instances, beyond_default_limits, cpu })
    }

    /// The options of `instantiate!`, which takes all but its instances from the kernel.
    pub fn parse_instances(tokens: TokenStream, signature: &syn::Signature) -> Result<Self> {
        let (generics, mut axes) = (generic_parameters(signature), None);
        let option = syn::meta::parser(|meta| {
            if !meta.path.is_ident("instances") || axes.is_some() {
                return Err(
                    meta.error("`instantiate!` takes one `instances(..)`, and no other option")
                );
            }
            axes = Some(parse_axes(meta.input, &generics)?);
            Ok(())
        });
        option.parse2(tokens)?;
        Ok(Self { instances: combine(&axes.unwrap_or_default(), &generics)?, ..Self::default() })
    }
}

/// The type and const parameters.
pub fn generic_parameters(signature: &syn::Signature) -> Vec<&syn::GenericParam> {
    let parameters = signature.generics.params.iter();
    parameters.filter(|parameter| !matches!(parameter, syn::GenericParam::Lifetime(_))).collect()
}

/// Whether `instantiate!` has anything to give the kernel.
pub fn is_generic(signature: &syn::Signature) -> bool {
    !generic_parameters(signature).is_empty() || signature.inputs.iter().any(is_closure)
}

/// Whether this is an `impl Fn`, which `instantiate!` passes, and not a launch.
pub fn is_closure(input: &syn::FnArg) -> bool {
    matches!(input, syn::FnArg::Typed(typed) if matches!(ungrouped(&typed.ty), syn::Type::ImplTrait(_)))
}

/// The signature of the function that `instantiate!` calls, so that both rustc and the compiler check
/// its arguments. It has the kernel's generics and closures.
pub fn instantiator(signature: &syn::Signature) -> syn::Signature {
    let inputs = signature.inputs.iter().filter(|input| is_closure(input)).cloned().collect();
    let ident = syn::Ident::new(INSTANTIATOR, proc_macro2::Span::call_site());
    syn::Signature { ident, inputs, output: syn::ReturnType::Default, ..signature.clone() }
}

fn workgroup_size(input: ParseStream) -> syn::Result<Vec<syn::Expr>> {
    match input.parse()? {
        syn::Expr::Array(axes) if (1..=3).contains(&axes.elems.len()) => {
            Ok(axes.elems.into_iter().collect())
        }
        bad @ (syn::Expr::Array(_) | syn::Expr::Tuple(_) | syn::Expr::Repeat(_)) => {
            let message = "a workgroup's size is one number, or an array of up to three: \
                           `64`, `[16, 16]` or `[8, 8, 4]`";
            Err(syn::Error::new_spanned(bad, message))
        }
        single => Ok(vec![single]),
    }
}

pub fn generic_name(parameter: &syn::GenericParam) -> &syn::Ident {
    match parameter {
        syn::GenericParam::Type(parameter) => &parameter.ident,
        syn::GenericParam::Const(parameter) => &parameter.ident,
        syn::GenericParam::Lifetime(parameter) => &parameter.lifetime.ident,
    }
}

/// Parses what `entry` parses, any number of times, with commas between.
fn separated<T>(
    input: ParseStream,
    mut entry: impl FnMut(ParseStream) -> syn::Result<T>,
) -> syn::Result<Vec<T>> {
    let mut entries = Vec::new();
    while !input.is_empty() {
        entries.push(entry(input)?);
        if !input.is_empty() {
            input.parse::<syn::Token![,]>()?;
        }
    }
    Ok(entries)
}

fn parse_axes(input: ParseStream, generics: &[&syn::GenericParam]) -> syn::Result<Vec<Axis>> {
    let content;
    syn::parenthesized!(content in input);
    let mut listed = Vec::new();
    separated(&content, |input| {
        let is_tuple = input.peek(syn::token::Paren);
        let names: Vec<syn::Ident> = if is_tuple {
            let names;
            syn::parenthesized!(names in input);
            Punctuated::<_, syn::Token![,]>::parse_separated_nonempty(&names)?.into_iter().collect()
        } else {
            vec![input.parse()?]
        };
        let mut parameters = Vec::new();
        for name in &names {
            let refuse = |problem| syn::Error::new(name.span(), format!("`{name}` {problem}"));
            let index = generics.iter().position(|parameter| generic_name(parameter) == name);
            let index = index.ok_or_else(|| refuse("is not a generic parameter of this kernel"))?;
            if listed.contains(&index) {
                return Err(refuse("is listed twice"));
            }
            listed.push(index);
            parameters.push(index);
        }
        input.parse::<syn::Token![=]>()?;
        let list;
        let brackets = syn::bracketed!(list in input);
        let kinds: Vec<_> = parameters.iter().map(|&index| generics[index]).collect();
        let choices = separated(&list, |input| parse_choice(input, &kinds, is_tuple))?;
        if choices.is_empty() {
            return Err(syn::Error::new(brackets.span.join(), "list at least one value"));
        }
        Ok(Axis { parameters, choices })
    })
}

fn parse_choice(
    input: ParseStream,
    parameters: &[&syn::GenericParam],
    is_tuple: bool,
) -> syn::Result<Vec<Argument>> {
    let mut remaining = parameters.iter();
    let mut argument = |input: ParseStream| match remaining.next() {
        Some(syn::GenericParam::Type(_)) => syn::Type::parse(input).map(Argument::Type),
        _ => syn::Expr::parse(input).map(Argument::Const),
    };
    if !is_tuple {
        return Ok(vec![argument(input)?]);
    }
    let content;
    let parentheses = syn::parenthesized!(content in input);
    let arguments = separated(&content, argument)?;
    if arguments.len() != parameters.len() {
        let message = format!("expected {} values, found {}", parameters.len(), arguments.len());
        return Err(syn::Error::new(parentheses.span.join(), message));
    }
    Ok(arguments)
}

/// Every combination of one choice from each axis.
fn combine(axes: &[Axis], generics: &[&syn::GenericParam]) -> Result<Vec<Vec<Argument>>> {
    let mut errors = Errors::default();
    for (index, parameter) in generics.iter().enumerate() {
        if !axes.iter().any(|axis| axis.parameters.contains(&index)) {
            let name = generic_name(parameter);
            let is_type = matches!(parameter, syn::GenericParam::Type(_));
            let values = if is_type { "f32, f16" } else { "4, 8" };
            let message = format!(
                "a generic kernel is compiled once for each listed instance: add \
                 `instances({name} = [{values}])`, with your own values"
            );
            errors.add(name.span(), message);
        }
    }
    let count = axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.choices.len()));
    if count > limits::INSTANCES {
        let limit = limits::INSTANCES;
        let message =
            format!("this lists {count} instances, and a kernel can have at most {limit}");
        errors.add(Span::call_site(), message);
    }
    errors.or(())?;
    let mut instances = vec![vec![None; generics.len()]];
    for axis in axes {
        let extend = |partial: &Vec<Option<Argument>>, choice: &[Argument]| {
            let mut instance = partial.clone();
            for (&index, argument) in axis.parameters.iter().zip(choice) {
                instance[index] = Some(argument.clone());
            }
            instance
        };
        let extended = instances
            .iter()
            .flat_map(|partial| axis.choices.iter().map(move |choice| extend(partial, choice)));
        instances = extended.collect();
    }
    Ok(instances.into_iter().map(|instance| instance.into_iter().flatten().collect()).collect())
}

pub fn ungrouped(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(inner) => ungrouped(&inner.elem),
        syn::Type::Paren(inner) => ungrouped(&inner.elem),
        other => other,
    }
}

/// The name and the type of each parameter of a kernel.
pub fn parameters(signature: &syn::Signature) -> Result<Vec<(&syn::Ident, &syn::Type)>> {
    let mut errors = Errors::default();
    if let syn::ReturnType::Type(_, ty) = &signature.output {
        errors
            .add(Span::of(ty), "a kernel cannot return a value: write its results to a `&mut [T]`");
    }
    let parameters = signature.inputs.iter().filter_map(|input| errors.keep(parameter(input)));
    let parameters = parameters.collect();
    errors.or(parameters)
}

fn parameter(input: &syn::FnArg) -> Result<(&syn::Ident, &syn::Type)> {
    let syn::FnArg::Typed(typed) = input else {
        return fail(Span::of(input), "a kernel cannot take `self`: make it a free function");
    };
    let syn::Pat::Ident(syn::PatIdent { ident, by_ref: None, subpat: None, .. }) = &*typed.pat
    else {
        let message = "a kernel's parameter needs a plain name, which becomes a field of \
            `Bindings`: destructure it with `let` in the body";
        return fail(Span::of(&typed.pat), message);
    };
    if passing(&typed.ty).is_none() {
        let message = "a kernel takes a buffer as `&[T]` or `&mut [T]`, and anything else by value";
        return fail(Span::of(&typed.ty), message);
    }
    Ok((ident, &typed.ty))
}

/// `None` for a reference to anything but a slice.
pub fn passing(ty: &syn::Type) -> Option<Passing<'_>> {
    let syn::Type::Reference(reference) = ungrouped(ty) else { return Some(Passing::Value) };
    let syn::Type::Slice(slice) = ungrouped(&reference.elem) else { return None };
    let element_name = match ungrouped(&slice.elem) {
        syn::Type::Path(path) => path.path.segments.last().map(|last| text(&last.ident)),
        _ => None,
    };
    Some(match element_name.as_deref() {
        Some("AtomicU32") => Passing::Atomics("u32"),
        Some("AtomicI32") => Passing::Atomics("i32"),
        Some("AtomicF32") => Passing::Atomics("f32"),
        _ => Passing::Buffer { element: &slice.elem, is_writable: reference.mutability.is_some() },
    })
}

impl Passing<'_> {
    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Buffer { is_writable: true, .. } | Self::Atomics(_))
    }
}

impl Kernel {
    pub fn parse(options: &Options, function: &syn::ItemFn) -> Result<Self> {
        Self::parse_with(options, function, &[])
    }

    /// For a kernel that `instantiate!` names. The unit also has its [`instantiator`].
    pub fn parse_generic(options: &Options, function: &syn::ItemFn) -> Result<Self> {
        let signature = instantiator(&function.sig);
        Self::parse_with(options, function, &[&syn::parse2(quote::quote!(#signature {}))?])
    }

    fn parse_with(
        options: &Options,
        function: &syn::ItemFn,
        others: &[&syn::Item],
    ) -> Result<Self> {
        let mut parser = Parser::new(Dialect::User);
        let parameters = parser.errors.keep(parameters(&function.sig)).unwrap_or_default();
        parser.items.push(None);
        parser.item_scopes.push([((Namespace::Values, text(&function.sig.ident)), 0)].into());
        let kind = parser.kernel_function(function);
        parser.items[0] = Some(parser.named(&function.sig.ident, None, kind));

        let size = |axis| parser.anonymous_constant(Type::infer(Span::of(axis)), axis);
        let workgroup_size = options.workgroup_size.iter().map(size).collect();
        let cpu = options.cpu.as_ref().map(|condition| {
            let ty = Type::scalar(crate::scalar::Scalar::Bool, Span::of(condition));
            parser.anonymous_constant(ty, condition)
        });
        let generics = std::mem::take(&mut parser.context.generics);
        let mut argument =
            |(argument, generic): (&Argument, &Generic)| match (argument, &generic.kind) {
                (Argument::Const(value), GenericKind::Const(scalar)) => {
                    parser.const_argument(Type::scalar(*scalar, Span::of(value)), value)
                }
                (Argument::Const(value), _) => Type::infer(Span::of(value)),
                (Argument::Type(ty), _) => parser.ty(ty),
            };
        let instances = (options.instances.iter())
            .map(|instance| instance.iter().zip(&generics).map(&mut argument).collect())
            .collect();
        parser.items(others);
        Ok(Self {
            unit: parser.finish()?,
            workgroup_size,
            instances,
            beyond_default_limits: options.beyond_default_limits,
            cpu,
            writable: (parameters.iter())
                .map(|(_, ty)| passing(ty).is_some_and(|passing| passing.is_writable()))
                .collect(),
        })
    }
}
