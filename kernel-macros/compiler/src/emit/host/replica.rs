//! A second copy of the user's code, which type-checks only if rustc resolves each name as we did.
//!
//! The compiler cannot see traits, imports or privacy, and only rustc can name each type. So the
//! [probe](super::probe) goes into the code itself. No replica runs, or depends on the instances.

use std::collections::{HashMap, HashSet};
use std::mem;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};

use super::assumptions::{located, only_checked, scalar_type};
use super::hidden_members::{self, HiddenName};
use super::probe::Probe;
use super::registry;
use super::source::{PlainRust, remove_marks};
use crate::infer::{Identity, Provider, Resolution, Resolutions};
use crate::link::bundle::Dependencies;
use crate::link::chain;
use crate::syntax;
use crate::syntax::kernel::{Argument, Options};
use crate::syntax::origin::Origin;

pub struct Replica<'a> {
    /// Each is removed once its check is made.
    resolutions: HashMap<Origin, Resolution>,
    host_only: HashSet<Origin>,
    identities: Vec<Option<Identity>>,
    constants: HashMap<Origin, Identity>,
    expansions: HashMap<Origin, Box<syn::Expr>>,
    probe: Probe<'a>,
    /// Whether rustc may evaluate the code at hand.
    is_constant: bool,
    imports: TokenStream,
    items: TokenStream,
}

impl<'a> Replica<'a> {
    pub fn new(
        Resolutions { names: resolutions, host_only, imports: identities, constants }: Resolutions,
        expansions: HashMap<Origin, Box<syn::Expr>>,
        runtime: &'a TokenStream,
    ) -> Self {
        let (probe, imports, items) = (Probe::new(runtime), TokenStream::new(), TokenStream::new());
        Self {
            resolutions,
            host_only,
            identities,
            constants,
            expansions,
            probe,
            is_constant: true,
            imports,
            items,
        }
    }

    pub fn check_imports(&mut self, user: &syn::Ident, paths: &[syn::Path], found: &Dependencies) {
        self.imports = chain::check_imports(user, paths, found, &self.probe.resolution);
        for (index, (path, identity)) in paths.iter().zip(&self.identities).enumerate() {
            if let (Some(last), Some(identity)) = (path.segments.last(), identity) {
                let alias = chain::import_alias(user, index, &last.ident);
                self.imports.extend(registry::check(
                    &alias,
                    &last.ident,
                    identity,
                    self.probe.runtime,
                ));
            }
        }
    }

    pub fn register(&mut self, item: &syn::Item, stamp: u64) {
        let resolution = &self.probe.resolution;
        self.imports.extend(registry::register_types(item, stamp, resolution));
        for name in syntax::device_members(item).into_iter().filter_map(syntax::item_name) {
            if let Some(Identity::Constant(id, digest)) = self.constants.get(&Origin::of(name)) {
                self.imports.extend(registry::register_constant(name, *id, digest, resolution));
            }
        }
    }

    /// `item` must be the very tree that was compiled.
    pub fn add(&mut self, item: &mut syn::Item) {
        if let syn::Item::Mod(syn::ItemMod { content: Some((_, members)), .. }) = item {
            return members.iter_mut().for_each(|member| self.add(member));
        }
        let bounds =
            if let syn::Item::Impl(block) = item { syntax::bounds_of(block) } else { None };
        let is_needed = self.rewrites(|replica| replica.visit_item_mut(item));
        if is_needed || bounds.is_some() {
            self.leave_out_host_members(item);
            self.push(match item {
                syn::Item::Impl(block) => hidden_members::beside_impl(
                    block,
                    bounds.map_or(HiddenName::Copy, HiddenName::OfImpl),
                ),
                syn::Item::Trait(declared) => hidden_members::beside_trait(declared),
                // A derive may need the original's other `impl`s, or attributes that did not travel.
                syn::Item::Struct(_) | syn::Item::Enum(_) => {
                    Underived.visit_item_mut(item);
                    item.to_token_stream()
                }
                _ => item.to_token_stream(),
            });
        }
    }

    /// They have no checks, and the probe would break their code.
    fn leave_out_host_members(&self, item: &mut syn::Item) {
        let is_kept = |name: &syn::Ident| !self.host_only.contains(&Origin::of(name));
        match item {
            syn::Item::Impl(block) => block.items.retain(|member| match member {
                syn::ImplItem::Fn(function) => is_kept(&function.sig.ident),
                syn::ImplItem::Const(constant) => is_kept(&constant.ident),
                _ => true,
            }),
            syn::Item::Trait(declared) => declared.items.retain(|member| match member {
                syn::TraitItem::Fn(function) => is_kept(&function.sig.ident),
                syn::TraitItem::Const(constant) => is_kept(&constant.ident),
                _ => true,
            }),
            _ => {}
        }
    }

    pub fn add_kernel(&mut self, function: &mut syn::ItemFn, options: &mut Options) {
        let mut is_needed = self.rewrites(|replica| replica.visit_item_fn_mut(function));
        let mut extras = Vec::new();
        let (mut values, mut types) = (Vec::new(), Vec::new());
        for argument in options.instances.iter_mut().flatten() {
            match argument {
                Argument::Const(value) => values.push(value),
                Argument::Type(ty) => types.push(ty),
            }
        }
        for value in options.workgroup_size.iter_mut().chain(&mut options.cpu).chain(values) {
            if self.rewrites(|replica| replica.visit_expr_mut(value)) {
                extras.push(quote!(let _ = #value;));
            }
        }
        for ty in types {
            if self.rewrites(|replica| replica.visit_type_mut(ty)) {
                extras.push(quote!(let _: #ty;));
            }
        }
        is_needed |= !extras.is_empty();
        let syn::ItemFn { attrs, sig, block, .. } = function;
        if is_needed {
            self.push(quote!(#(#attrs)* #sig { #(#extras)* #block }));
        }
    }

    pub fn finish(self) -> TokenStream {
        debug_assert!(self.resolutions.is_empty(), "rustc must confirm each resolution");
        let (imports, items) = (self.imports, self.probe.around(self.items));
        only_checked(quote!(#imports #items))
    }

    /// Whether `visit` met anything to check.
    fn rewrites(&mut self, visit: impl FnOnce(&mut Self)) -> bool {
        let count = self.resolutions.len();
        visit(self);
        self.resolutions.len() < count
    }

    /// In a block of its own, so that the other replicas still see the original.
    fn push(&mut self, item: TokenStream) {
        self.items.extend(quote!({ #item }));
    }

    fn within(&mut self, is_constant: bool, visit: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.is_constant, is_constant);
        visit(self);
        self.is_constant = outer;
    }

    fn function(&mut self, signature: &mut syn::Signature, body: &mut syn::Block) {
        self.visit_signature_mut(signature);
        self.within(signature.constness.is_some(), |replica| replica.visit_block_mut(body));
        if signature.constness.is_none() {
            body.stmts.insert(0, syn::Stmt::Expr(unreachable_after(), Some(Default::default())));
        }
    }

    fn expand(&mut self, call: &syn::Macro) -> Option<syn::Expr> {
        let mut expansion = self.expansions.remove(&Origin::of(call))?;
        self.visit_expr_mut(&mut expansion);
        // A failed assertion has no effect here, so a constant is still evaluated as it was.
        Some(syn::Expr::Verbatim(quote!((#expansion))))
    }

    fn path(&mut self, path: &mut syn::ExprPath) -> Option<TokenStream> {
        let found = self.resolutions.remove(&Origin::of(&path.path.segments.last()?.ident));
        visit_mut::visit_expr_path_mut(self, path);
        let (around, provider, bounds) = match found? {
            Resolution::Member(member) => {
                (self.probe.path(path, &member), member.provider, member.bounds)
            }
            Resolution::Qualified(member) => (None, Provider::Device(member), None),
            Resolution::Marked => {
                let syn::PathSegment { ident, arguments } = path.path.segments.last_mut()?;
                let mark = located(quote!(::<'static>), ident.span());
                let mut list: syn::AngleBracketedGenericArguments = syn::parse_quote!(#mark);
                if let syn::PathArguments::AngleBracketed(written) = mem::take(arguments) {
                    list.args.extend(written.args);
                }
                *arguments = syn::PathArguments::AngleBracketed(list);
                return None;
            }
            Resolution::Binding | Resolution::Literal(_) => return None,
        };
        let Some(hidden) = hidden_name(provider, bounds) else { return around };
        if !matches!(provider, Provider::Device(member) if member.is_witness) {
            hidden.rename(&mut path.path.segments.last_mut()?.ident);
            return around;
        }
        let mut witness = path.clone();
        hidden.rename(&mut witness.path.segments.last_mut()?.ident);
        Some(match self.is_constant {
            true => quote!(({ let _ = #witness; #path })),
            false => quote!((#witness.value())),
        })
    }

    fn literal(&mut self, literal: &syn::Lit) -> Option<TokenStream> {
        let Resolution::Literal(scalar) = self.resolutions.remove(&Origin::of(literal))? else {
            return None;
        };
        let (resolution, ty) = (&self.probe.resolution, scalar_type(scalar, self.probe.runtime));
        Some(located(quote!(#resolution::literal::<_, #ty>(#literal)), literal.span()))
    }

    fn method_call(&mut self, call: &mut syn::ExprMethodCall) -> Option<TokenStream> {
        let found = self.resolutions.remove(&Origin::of(&call.method));
        visit_mut::visit_expr_method_call_mut(self, call);
        let Resolution::Member(member) = found? else { return None };
        let mut callee = call.method.clone();
        if let Some(hidden) = hidden_name(member.provider, member.bounds) {
            hidden.rename(&mut callee);
        }
        if self.is_constant {
            Probe::constant_call(call, member.call?);
            call.method = callee;
            return None;
        }
        Some(self.probe.call(call, &callee, &member, member.call?))
    }
}

struct Underived;

impl VisitMut for Underived {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        attributes.retain(|it| !it.path().is_ident("derive") && !it.path().is_ident("default"));
    }
}

fn hidden_name(provider: Provider, bounds: Option<u64>) -> Option<HiddenName> {
    match provider {
        Provider::Device(member) => Some(HiddenName::OfTrait(member.stamp)),
        _ => bounds.map(HiddenName::OfImpl),
    }
}

/// rustc checks the types of code that it cannot reach, but not its borrows.
fn unreachable_after() -> syn::Expr {
    syn::Expr::Verbatim(quote!(loop {}))
}

impl VisitMut for Replica<'_> {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        PlainRust.visit_attributes_mut(attributes);
        remove_marks(attributes);
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        self.within(true, |replica| visit_mut::visit_item_mut(replica, item));
    }

    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        self.within(true, |replica| visit_mut::visit_type_mut(replica, ty));
    }

    fn visit_generic_argument_mut(&mut self, argument: &mut syn::GenericArgument) {
        self.within(true, |replica| visit_mut::visit_generic_argument_mut(replica, argument));
    }

    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        self.visit_attributes_mut(&mut function.attrs);
        self.function(&mut function.sig, &mut function.block);
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        self.visit_attributes_mut(&mut function.attrs);
        self.function(&mut function.sig, &mut function.block);
    }

    fn visit_trait_item_fn_mut(&mut self, function: &mut syn::TraitItemFn) {
        self.visit_attributes_mut(&mut function.attrs);
        match &mut function.default {
            Some(body) => self.function(&mut function.sig, body),
            None => self.visit_signature_mut(&mut function.sig),
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        let syn::Stmt::Macro(call) = statement else {
            return visit_mut::visit_stmt_mut(self, statement);
        };
        if let Some(expansion) = self.expand(&call.mac) {
            let is_value =
                call.mac.path.segments.last().is_some_and(|last| last.ident == "matches");
            let semicolon = call.semi_token.or((!is_value).then(Default::default));
            *statement = syn::Stmt::Expr(expansion, semicolon);
        }
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        let found = self.resolutions.remove(&Origin::of(&binding.ident));
        visit_mut::visit_pat_ident_mut(self, binding);
        // Before an `@`, the name of a constant or a variant is an error.
        if let (Some(Resolution::Binding), None) = (found, &binding.subpat) {
            binding.subpat = Some((Default::default(), Box::new(syn::Pat::Verbatim(quote!(_)))));
        }
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_pat_mut(self, field);
    }

    /// Only a pattern comes here.
    fn visit_expr_path_mut(&mut self, path: &mut syn::ExprPath) {
        self.path(path);
    }

    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let mut rewritten = None;
        match expr {
            syn::Expr::MethodCall(call) => rewritten = self.method_call(call),
            syn::Expr::Path(path) => rewritten = self.path(path),
            syn::Expr::Lit(literal) => rewritten = self.literal(&literal.lit),
            syn::Expr::Macro(call) => rewritten = self.expand(&call.mac).map(|e| quote!(#e)),
            syn::Expr::Group(invisible) => {
                self.visit_expr_mut(&mut invisible.expr);
                *expr = mem::replace(&mut invisible.expr, syn::Expr::PLACEHOLDER);
            }
            syn::Expr::Closure(closure) => {
                self.within(false, |replica| replica.visit_expr_closure_mut(closure));
                let (start, body) = (unreachable_after(), &closure.body);
                *closure.body = syn::Expr::Verbatim(quote!({ #start; #body }));
            }
            syn::Expr::Const(block) => {
                self.within(true, |replica| replica.visit_expr_const_mut(block))
            }
            syn::Expr::Repeat(array) => {
                self.visit_expr_mut(&mut array.expr);
                self.within(true, |replica| replica.visit_expr_mut(&mut array.len));
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if let Some(tokens) = rewritten {
            *expr = syn::Expr::Verbatim(tokens);
        }
    }
}
