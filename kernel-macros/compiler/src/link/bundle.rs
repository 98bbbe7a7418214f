//! The tokens that carry device items from their definition to their users.
//!
//! ```text
//! bundle = [ name place unit.. ]    the named item is in the last unit; `[]` if it had errors
//! unit   = { id home dialect has_traits [ (id name).. ] item }
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Delimiter, Group, Ident, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;

use crate::syntax::members::{attributes, has};
use crate::syntax::{Dialect, device_members, is_device_member, item_name};

/// One item of one unit.
#[derive(Clone, Debug)]
pub struct Export {
    pub unit: u64,
    pub name: Ident,
}

#[derive(Clone, Debug)]
pub struct PackedUnit {
    /// A hash of the unit, its stamp, and all that it uses.
    pub id: u64,
    /// The [`current_crate`] where it was defined.
    pub home: u64,
    pub dialect: Dialect,
    /// If not, a search for traits need not parse it.
    pub has_traits: bool,
    /// What each of the unit's imports resolved to.
    pub imports: Vec<Export>,
    pub item: TokenStream,
}

/// What a chain collected: an export for each import, and every unit that they need, once.
#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    pub imports: Vec<Export>,
    /// For each import, a hash of where it is defined.
    pub places: Vec<u64>,
    pub units: Vec<PackedUnit>,
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Tells a unit from every other in a program.
pub fn stamp(name: &Ident) -> u64 {
    // Not the crate's name or the file's path: a stamp shows in errors, which must not vary with those.
    let package = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(std::env::var_os);
    hash((place(name), package, std::path::Path::new(&name.span().file()).file_name()))
}

/// A hash that tells the crate being compiled from its dependencies.
pub fn current_crate() -> u64 {
    hash(["CARGO_PKG_NAME", "CARGO_PKG_VERSION", "CARGO_CRATE_NAME"].map(std::env::var_os))
}

/// The number by which code anywhere can name the type `name` of the unit with this stamp.
pub fn registered_id(stamp: u64, name: &str) -> u64 {
    hash((stamp, name))
}

/// Tells apart items of one name. A span's debug form differs between expansions.
pub fn place(name: &Ident) -> u64 {
    hash(format!("{:?}{:?}", name.span(), proc_macro2::Span::call_site()))
}

impl Export {
    pub fn name(&self) -> String {
        self.name.unraw().to_string()
    }
}

impl PackedUnit {
    pub fn new(item: &syn::Item, dialect: Dialect, imports: Vec<Export>) -> Self {
        let has_traits =
            device_members(item).iter().any(|item| matches!(item, syn::Item::Trait(_)));
        let item = item.to_token_stream();
        let used: Vec<_> = imports.iter().map(|import| (import.unit, import.name())).collect();
        Self {
            id: hash((item.to_string(), used)),
            home: current_crate(),
            dialect,
            has_traits,
            imports,
            item,
        }
    }

    fn parse(unit: &TokenTree) -> Option<Self> {
        let mut tokens = contents(unit)?;
        let id = number(&tokens.next()?)?;
        let home = number(&tokens.next()?)?;
        let is_user = tokens.next()?.to_string() == "user";
        let has_traits = tokens.next()?.to_string() == "true";
        let import = |import: TokenTree| {
            let mut parts = contents(&import)?;
            Some(Export { unit: number(&parts.next()?)?, name: ident(parts.next()?)? })
        };
        let imports = contents(&tokens.next()?)?.map(import).collect::<Option<_>>()?;
        let dialect = if is_user { Dialect::User } else { Dialect::Builtin };
        Some(Self {
            id,
            home,
            dialect,
            has_traits,
            imports,
            item: contents(&tokens.next()?)?.collect(),
        })
    }
}

impl ToTokens for PackedUnit {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let [id, home] = [self.id, self.home].map(Literal::u64_unsuffixed);
        let (has_traits, item) = (self.has_traits, &self.item);
        let dialect = if self.dialect == Dialect::User { quote!(user) } else { quote!(builtin) };
        let imports = self.imports.iter().map(|Export { unit, name }| {
            let unit = Literal::u64_unsuffixed(*unit);
            quote!((#unit #name))
        });
        tokens.extend(quote!({ #id #home #dialect #has_traits [#(#imports)*] { #item } }));
    }
}

impl Dependencies {
    /// `None` if one of the items had errors, which have been reported where it is defined.
    pub fn parse(bundles: impl Iterator<Item = TokenTree>) -> Option<Self> {
        let mut all = Self::default();
        for bundle in bundles {
            let mut tokens = contents(&bundle)?;
            let name = ident(tokens.next()?)?;
            all.places.push(number(&tokens.next()?)?);
            let mut last = None;
            for unit in tokens {
                let id = number(&contents(&unit)?.next()?)?;
                if all.units.iter().all(|known| known.id != id) {
                    all.units.push(PackedUnit::parse(&unit)?);
                }
                last = Some(id);
            }
            all.imports.push(Export { unit: last?, name });
        }
        Some(all)
    }

    /// The bundle for the item `name` of `unit`, whose dependencies these are.
    pub fn bundle(&self, unit: &PackedUnit, name: &Ident) -> TokenStream {
        let (place, units) = (Literal::u64_unsuffixed(place(name)), &self.units);
        quote!([#name #place #(#units)* #unit])
    }
}

pub fn failed_bundle() -> TokenStream {
    quote!([])
}

pub fn contents(token: &TokenTree) -> Option<proc_macro2::token_stream::IntoIter> {
    match token {
        TokenTree::Group(group) => Some(group.stream().into_iter()),
        _ => None,
    }
}

fn ident(token: TokenTree) -> Option<Ident> {
    match token {
        TokenTree::Ident(ident) => Some(ident),
        _ => None,
    }
}

fn number(token: &TokenTree) -> Option<u64> {
    token.to_string().parse().ok()
}

/// The attributes that the compiler reads, or that a replica needs.
#[rustfmt::skip]
const MATTERS: [&str; 11] = [
    "unroll", "specialize", "device", "host", "inline", "derive", "default", "repr", "cfg", "allow",
    "deprecated",
];

/// Prepares an item to pass through `macro_rules!`.
#[derive(Default)]
pub struct Travel {
    /// Whether this is a struct or an enum in a function. Its copy there needs its derives, and so
    /// whatever attributes those read.
    is_local_data: bool,
}

impl VisitMut for Travel {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        // rustc's checks run on a copy of the item, in which not every lint fires.
        for attribute in attributes.iter_mut() {
            if let syn::Meta::List(list) = &mut attribute.meta
                && list.path.is_ident("expect")
            {
                list.path = syn::parse_quote!(allow);
            }
        }
        attributes.retain(|attribute| {
            let name = attribute.path().segments.last().map(|last| &last.ident);
            let is_any = |names: &[&str]| name.is_some_and(|name| names.iter().any(|n| name == n));
            if self.is_local_data { !is_any(&["doc", "device"]) } else { is_any(&MATTERS) }
        });
    }

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        let is_local_data =
            matches!(statement, syn::Stmt::Item(syn::Item::Struct(_) | syn::Item::Enum(_)));
        syn::visit_mut::visit_stmt_mut(&mut Self { is_local_data }, statement);
    }

    /// The invisible brackets around a `$x:expr` may not survive, and precedence depends on them.
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        syn::visit_mut::visit_expr_mut(self, expr);
        if let syn::Expr::Group(invisible) = expr {
            let mut visible = Group::new(Delimiter::Parenthesis, invisible.expr.to_token_stream());
            visible.set_span(invisible.group_token.span);
            *expr = syn::Expr::Verbatim(visible.into_token_stream());
        }
    }

    /// What stays on the host need not travel, and may hold a `$`.
    fn visit_item_mod_mut(&mut self, module: &mut syn::ItemMod) {
        if let Some((_, items)) = &mut module.content {
            items.retain_mut(|item| match item_name(item) {
                // Only its name matters: a member that uses it stays on the host too.
                Some(name) if has("host", attributes(item)) => {
                    *item = syn::parse_quote!(#[host] struct #name;);
                    true
                }
                _ => is_device_member(item),
            });
        }
        syn::visit_mut::visit_item_mod_mut(self, module);
    }
}
