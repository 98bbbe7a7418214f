//! The state that conversion to the AST carries: scopes, numbering and errors.

use std::collections::{HashMap, HashSet};

use syn::ext::IdentExt;

use super::ast::*;
use super::label::Label;
use super::origin::{Assumed, Assumption, Origin};
use crate::diagnostic::{Errors, Result, Span};
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    User,
    /// The compiler's own library and the runtime's built-ins. They may name intrinsics and the
    /// compiler's type constructors, and rustc never sees them.
    Builtin,
}

/// Rust lets a function have the name of a type, as in `fn bf16(x: f32) -> bf16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Types,
    Values,
}

pub struct Parser {
    pub dialect: Dialect,
    pub errors: Errors,
    /// A slot is reserved when an item's name comes into scope, and filled once it is converted.
    pub items: Vec<Option<Item>>,
    pub item_scopes: Vec<HashMap<(Namespace, String), usize>>,
    pub imports: Vec<syn::Path>,
    pub on_demand: Vec<syn::Path>,
    /// Whether a name from outside goes to `on_demand`.
    pub defers_imports: bool,
    /// The module's items that are marked `#[host]`.
    pub host_names: Vec<String>,
    pub label: Label,
    /// The marker traits that the unit implements, each with the slot of its type.
    pub markers: Vec<(usize, &'static str)>,
    pub assumptions: Vec<Assumption>,
    /// The same, so that each is made once.
    pub assumed: HashSet<(Vec<String>, Assumed, Vec<Vec<String>>)>,
    pub expansions: HashMap<Origin, Box<syn::Expr>>,
    /// What the enclosing blocks import from `core` or `std`.
    pub std_imports: Vec<StdImport>,
    pub context: ItemContext,
    pub body: BodyState,
    depth: usize,
}

pub struct StdImport {
    /// A glob's end in `*`.
    pub names: Vec<String>,
    /// How many item scopes are around it.
    pub depth: usize,
}

/// What the item being converted and its `impl` put in scope.
#[derive(Clone, Default)]
pub struct ItemContext {
    pub generics: Vec<Generic>,
    pub bounds: Vec<Bound>,
    /// How many item scopes are around the generics.
    pub depth: usize,
    pub self_type: Option<Type>,
    /// The trait in which `Self::Name` is looked up.
    pub self_trait: Option<Bound>,
    pub is_optional: bool,
    /// Whether `impl Trait` stands for a generic parameter here.
    pub is_in_parameter: bool,
    /// Each `#[specialize]` that is in a right place.
    pub marks: Vec<Origin>,
}

#[derive(Default)]
pub struct BodyState {
    pub locals: Vec<Local>,
    pub node_count: usize,
    pub references: Vec<Reference>,
    /// The loops and labelled blocks around the current expression.
    pub targets: Vec<Target>,
    /// Locals below this index belong outside the innermost `move` closure.
    pub moved_locals: usize,
    /// Whether the current expression is in a `const` block.
    pub is_constant: bool,
    /// How many alternatives of `|` patterns have bound names so far.
    pub binding_alternatives: usize,
    /// Each with the number of item scopes around it.
    visible: HashMap<String, Vec<(LocalId, syn::Ident, usize)>>,
    declared: Vec<LocalId>,
}

pub struct Target {
    pub id: NodeId,
    pub label: Option<syn::Ident>,
    pub is_loop: bool,
}

pub fn text(ident: &syn::Ident) -> String {
    ident.unraw().to_string()
}

/// Equal for names that one expansion wrote. Stable Rust can compare spans only by their debug form.
pub fn hygiene(ident: &syn::Ident) -> String {
    format!("{:?}", proc_macro2::Span::call_site().resolved_at(ident.span()))
}

pub fn name(ident: &syn::Ident) -> Name {
    Name { text: text(ident), span: ident.span().into() }
}

pub fn member(member: &syn::Member) -> Name {
    match member {
        syn::Member::Named(ident) => name(ident),
        syn::Member::Unnamed(index) => {
            Name { text: index.index.to_string(), span: index.span.into() }
        }
    }
}

impl Parser {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            errors: Errors::default(),
            items: Vec::new(),
            item_scopes: Vec::new(),
            imports: Vec::new(),
            on_demand: Vec::new(),
            defers_imports: false,
            host_names: Vec::new(),
            label: Label::default(),
            markers: Vec::new(),
            assumptions: Vec::new(),
            assumed: HashSet::new(),
            expansions: HashMap::new(),
            std_imports: Vec::new(),
            context: ItemContext::default(),
            body: BodyState::default(),
            depth: 0,
        }
    }

    pub fn finish(mut self) -> Result<Unit> {
        for (slot, marker) in self.markers {
            if let Some(Item { kind: ItemKind::Data(data), .. }) = &mut self.items[slot] {
                data.derives.push(marker.into());
            }
        }
        let items = self.items.into_iter().flatten().collect();
        self.errors.or(Unit {
            items,
            imports: [self.imports, self.label.late_imports].concat(),
            on_demand: self.on_demand,
            stamp: self.label.stamp,
            assumptions: self.assumptions,
            expansions: self.expansions,
        })
    }

    /// Runs `convert`. If that finds errors, it leaves no trace but them.
    pub fn attempt<T>(&mut self, convert: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let (outer, assumed) = (std::mem::take(&mut self.errors), self.assumed.clone());
        let (items, imports) = (self.items.len(), self.imports.len());
        let assumptions = self.assumptions.len();
        let converted = convert(self);
        std::mem::replace(&mut self.errors, outer).or(converted).inspect_err(|_| {
            self.items.truncate(items);
            self.imports.truncate(imports);
            self.assumptions.truncate(assumptions);
            self.assumed = assumed;
        })
    }

    pub fn node(&mut self) -> NodeId {
        self.body.node_count += 1;
        NodeId(self.body.node_count - 1)
    }

    pub fn new_expr(&mut self, span: impl Into<Span>, kind: ExprKind) -> Expr {
        Expr { id: self.node(), span: span.into(), kind }
    }

    pub fn refer<T>(&mut self, name: &T, node: NodeId, receiver: Option<NodeId>) {
        let (origin, is_binding) = (Origin::of(name), false);
        self.body.references.push(Reference { origin, node, receiver, is_binding });
    }

    /// Converts what a macro's call stands for, and keeps it, since references point into it.
    pub fn expansion(&mut self, call: &syn::Macro, expansion: syn::Expr) -> Expr {
        let expansion = Box::new(expansion);
        let converted = self.expr(&expansion);
        self.expansions.insert(Origin::of(call), expansion);
        converted
    }

    /// Reports an error, and gives an expression to carry on with.
    pub fn refuse(&mut self, span: impl Into<Span>, message: impl Into<String>) -> Expr {
        let span = span.into();
        self.errors.add(span, message);
        self.new_expr(span, ExprKind::Tuple(Vec::new()))
    }

    /// Runs `convert` one level deeper, unless that is too deep.
    pub fn nested<T>(
        &mut self,
        node: &impl quote::ToTokens,
        convert: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if self.depth >= limits::NESTING {
            let message = format!(
                "this is nested more than {} levels deep: split it up with `let` or helper \
                 functions",
                limits::NESTING
            );
            if self.errors.0.last().is_none_or(|last| last.message != message) {
                self.errors.add(Span::of(node).first(), message);
            }
            return None;
        }
        self.depth += 1;
        let result = convert(self);
        self.depth -= 1;
        Some(result)
    }

    pub fn declare(&mut self, ident: &syn::Ident, is_mutable: bool) -> LocalId {
        let (id, name) = (LocalId(self.body.locals.len()), text(ident));
        let declaration = (id, ident.clone(), self.item_scopes.len());
        self.body.visible.entry(name.clone()).or_default().push(declaration);
        self.body.declared.push(id);
        self.body.locals.push(Local { name, is_mutable });
        id
    }

    /// A `macro_rules!` and its caller can each have a local of one name, and each sees its own.
    pub fn find_local(&mut self, ident: &syn::Ident) -> Option<LocalId> {
        let candidates = self.body.visible.get(&text(ident))?;
        let (last, wanted) = (candidates.len().checked_sub(1)?, hygiene(ident));
        let own = candidates.iter().rposition(|(_, declared, _)| hygiene(declared) == wanted);
        let rest = &candidates[own.unwrap_or(last)..];
        let (local, _, depth) = rest[0];
        if self.is_hidden(Namespace::Values, &text(ident), depth) {
            return None;
        }
        // Only rustc knows which contexts see each other's locals, as a procedural macro's may.
        if own != Some(last) && ident != "self" {
            self.assume_local(ident, rest.iter().map(|(_, name, _)| name.clone()).collect());
        }
        Some(local)
    }

    /// Whether a block's item hides a name from outside the first `depth` scopes.
    pub fn is_hidden(&self, namespace: Namespace, name: &str, depth: usize) -> bool {
        let mut inner = self.item_scopes.iter().skip(depth).filter(|scope| !scope.is_empty());
        inner.any(|scope| scope.contains_key(&(namespace, name.into())))
    }

    /// Runs `convert`, and forgets the locals that it declared.
    pub fn scoped<T>(&mut self, convert: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.declared.len();
        let result = convert(self);
        for id in self.body.declared.drain(outer..) {
            self.body.visible.get_mut(&self.body.locals[id.0].name).and_then(Vec::pop);
        }
        result
    }

    /// The macro sees code before `cfg` has removed anything, so it cannot honour one.
    pub fn refuse_cfg(&mut self, attributes: &[syn::Attribute]) {
        self.refuse_other_marks(attributes);
        for attribute in attributes.iter().filter(|a| a.path().is_ident("cfg")) {
            let message = "`#[cfg]` cannot be used inside device code: put it on a whole \
                           `#[device]` function or constant";
            self.errors.add(Span::of(attribute), message);
        }
    }
}
