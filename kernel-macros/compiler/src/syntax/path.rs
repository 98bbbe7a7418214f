//! Decides what a path names: a local, an item of this unit or of `core`, or an import.

use super::ast::*;
use super::origin::Assumed;
use super::parser::{Dialect, Namespace, Parser, name, text};
use crate::diagnostic::Span;
use crate::limits;
use crate::scalar::Scalar;
use crate::stdlib::StandardTrait;

macro_rules! float_constants {
    ($($name:ident)*) => { [$((stringify!($name), core::f64::consts::$name)),*] };
}

const FLOAT_CONSTANTS: [(&str, f64); 21] = float_constants!(
    E EULER_GAMMA FRAC_1_PI FRAC_1_SQRT_2 FRAC_2_PI FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4
    FRAC_PI_6 FRAC_PI_8 GOLDEN_RATIO LN_2 LN_10 LOG2_10 LOG2_E LOG10_2 LOG10_E PI SQRT_2 TAU
);

/// The functions of `core` that kernels can call, each with its module.
const STD_FUNCTIONS: [(&str, &str); 5] =
    [("array", "from_fn"), ("mem", "swap"), ("mem", "replace"), ("cmp", "min"), ("cmp", "max")];

pub fn is_capitalised(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

pub fn names(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|segment| text(&segment.ident)).collect()
}

pub fn without_generics(path: &syn::Path) -> syn::Path {
    let mut bare = path.clone();
    bare.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
    bare
}

pub fn is_std(root: &str) -> bool {
    matches!(root, "core" | "std" | "alloc")
}

/// The first `count` segments.
pub fn prefix(path: &syn::Path, count: usize) -> syn::Path {
    let segments = path.segments.iter().take(count).cloned().collect();
    syn::Path { leading_colon: path.leading_colon, segments }
}

/// Whether the paths have the same names.
pub fn is_same(a: &syn::Path, b: &syn::Path) -> bool {
    a.leading_colon.is_some() == b.leading_colon.is_some() && names(a) == names(b)
}

impl Parser {
    pub fn path_expr(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Expr {
        let single = path.get_ident().filter(|_| qself.is_none());
        let span = single.map_or_else(|| Span::of(path), |ident| ident.span().into());
        if let Some(ident) = single {
            if let Some(local) = self.find_local(ident) {
                return self.local(local, span);
            }
            if let Some(index) = self.find_generic(&text(ident)) {
                return self.new_expr(span, ExprKind::ConstGeneric(index));
            }
        }
        let is_foreign = qself.is_none() && self.own_item(path).is_none();
        let known = if is_foreign { self.known_value(path) } else { None };
        let kind = known.unwrap_or_else(|| ExprKind::Path(self.path(qself, path)));
        let is_member = matches!(kind, ExprKind::Path(Path::Associated(..) | Path::Qualified(..)));
        let is_import = matches!(kind, ExprKind::Path(Path::Item(ItemRef::Import(_), _)));
        let expr = self.new_expr(span, kind);
        if let Some(last) =
            path.segments.last().filter(|_| is_import || is_member && single.is_none())
        {
            self.refer(&last.ident, expr.id, None);
        }
        expr
    }

    fn local(&mut self, local: LocalId, span: Span) -> Expr {
        let Local { name, is_mutable } = &self.body.locals[local.0];
        if *is_mutable && local.0 < self.body.moved_locals {
            let message = format!(
                "a `move` closure in device code cannot capture the `mut` variable `{name}`: \
                 remove `move`, or copy it first with `let {name} = {name};`"
            );
            return self.refuse(span, message);
        }
        self.new_expr(span, ExprKind::Local(local))
    }

    /// A constant of `core::f32::consts`, or a memory ordering.
    fn known_value(&mut self, path: &syn::Path) -> Option<ExprKind> {
        let names = self.full_names(path);
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let (constant, scalar) = match names[..] {
            [.., "Ordering", "Relaxed"] | ["Relaxed"] => {
                self.assume(path, Assumed::Item("sync::atomic::Ordering"));
                return Some(ExprKind::Tuple(Vec::new()));
            }
            [.., "Ordering", order @ ("Acquire" | "Release" | "AcqRel" | "SeqCst")]
            | [order @ ("AcqRel" | "SeqCst")] => {
                let message = format!(
                    "GPU atomics have no `{order}` ordering: write `Ordering::Relaxed`, and order \
                     memory with `barrier()`"
                );
                return Some(self.refuse(Span::of(path), message).kind);
            }
            [.., float @ ("f32" | "f64"), "consts", constant] => {
                (constant, Scalar::from_name(float))
            }
            ["consts", constant] | [constant] => (constant, None),
            _ => return None,
        };
        let &(_, value) = FLOAT_CONSTANTS.iter().find(|entry| entry.0 == constant)?;
        let scalar = scalar.unwrap_or(Scalar::F32);
        self.assume(path, Assumed::Constant(scalar));
        Some(ExprKind::Float(format!("{value:e}"), Some(scalar)))
    }

    /// A path to an item, or to something that belongs to a type.
    pub fn path(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Path {
        let span = Span::of(path);
        let Some(last) = path.segments.last() else { return Path::Type(Type::infer(span)) };
        let generics = self.generic_arguments(&last.arguments);
        if let Some(qself) = qself {
            return self.qualified(qself, path, generics);
        }
        if let Some(item) = self.own_item(path) {
            return Path::Item(item, generics);
        }
        let names = names(path);
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let variant_of = |name, generics| {
            let ty = Type::new(TypeKind::Item(ItemRef::Std(name)), generics, span);
            Path::Associated(ty, super::parser::name(&last.ident), Vec::new())
        };
        match names[..] {
            ["Self"] => Path::Type(self.self_type(last.ident.span())),
            [.., "PhantomData"] => Path::Type(self.type_prefix(path, names.len())),
            ["Some" | "None"] => {
                self.assume(path, Assumed::Item("option::Option"));
                variant_of("Option", generics)
            }
            ["Ok" | "Err"] => {
                self.assume(path, Assumed::Item("result::Result"));
                variant_of("Result", generics)
            }
            [.., parent, member]
                if StandardTrait::named(parent).is_some_and(|it| it.members.contains(&member)) =>
            {
                let bound = self.named_trait(Type::infer(span), &prefix(path, names.len() - 1));
                Path::Qualified(bound.into(), name(&last.ident), generics)
            }
            [.., parent, _] if is_capitalised(parent) || Scalar::from_name(parent).is_some() => {
                Path::Associated(
                    self.type_prefix(path, names.len() - 1),
                    name(&last.ident),
                    generics,
                )
            }
            _ => {
                let item = self.std_function(path).unwrap_or_else(|| self.import(path));
                Path::Item(item, generics)
            }
        }
    }

    /// A path that starts with `<Type>` or `<Type as Trait>`.
    fn qualified(&mut self, qself: &syn::QSelf, path: &syn::Path, generics: Vec<Type>) -> Path {
        let count = path.segments.len() - 1;
        let member = name(&path.segments[count].ident);
        if count > qself.position {
            return Path::Associated(self.qualified_type(qself, path, count), member, generics);
        }
        let (owner, of) = (self.ty(&qself.ty), prefix(path, count));
        match names(&of).last().map(String::as_str) {
            None => {}
            // The compiler has their members by type.
            Some("Number" | "Float") if self.own_item(&of).is_none() => {
                self.assume(&of, Assumed::RuntimeTrait);
            }
            _ => return Path::Qualified(self.named_trait(owner, &of).into(), member, generics),
        }
        Path::Associated(owner, member, generics)
    }

    /// A trait whose member a path names.
    pub fn named_trait(&mut self, subject: Type, path: &syn::Path) -> Bound {
        let bound = self.bound(subject, path);
        match bound.name {
            TraitName::Item(ItemRef::Std(name)) => self.assume_standard_trait(path, name),
            TraitName::Item(_) => {}
            TraitName::Marker(_) => {
                let name = names(path).pop().unwrap_or_default();
                let message = format!(
                    "the trait `{name}` is not available in device code: declare a trait of your \
                     own in a `#[device] mod`"
                );
                self.errors.add(bound.span, message);
            }
        }
        bound
    }

    fn std_function(&mut self, path: &syn::Path) -> Option<ItemRef> {
        let names = self.full_names(path);
        let wanted = match Vec::from_iter(names.iter().map(String::as_str))[..] {
            ["from_fn"] => ("array", "from_fn"),
            [module, function] => (module, function),
            [root, module, function] if is_std(root) => (module, function),
            _ => return None,
        };
        let &(module, function) = STD_FUNCTIONS.iter().find(|entry| **entry == wanted)?;
        // A block's own import leaves no doubt.
        if names.len() == path.segments.len() {
            self.assume(path, Assumed::Item(module));
        }
        Some(ItemRef::Std(function))
    }

    /// The path's names, from the root if a block imports its first one from the standard library.
    fn full_names(&self, path: &syn::Path) -> Vec<String> {
        let names = names(path);
        let Some(first) = names.first() else { return names };
        let is_in = |module: &str| {
            STD_FUNCTIONS.contains(&(module, first))
                || module == "consts" && FLOAT_CONSTANTS.iter().any(|(name, _)| name == first)
        };
        let parent = self.std_imports.iter().rev().find_map(|import| {
            let (last, parent) = import.names.split_last()?;
            (last == first || last == "*" && is_in(parent.last()?)).then_some(parent)
        });
        [parent.unwrap_or_default(), &names].concat()
    }

    /// A function or a constant, or else a struct, whose name is also its constructor.
    fn own_item(&mut self, path: &syn::Path) -> Option<ItemRef> {
        self.own_item_in(&[Namespace::Values, Namespace::Types], path)
    }

    pub fn own_item_in(&mut self, namespaces: &[Namespace], path: &syn::Path) -> Option<ItemRef> {
        let (scopes, name) = match names(path).as_slice() {
            _ if path.leading_colon.is_some() => return None,
            [name] => (&self.item_scopes[..], name.clone()),
            [root, name] if root == "self" => (self.item_scopes.get(..1)?, name.clone()),
            _ => return None,
        };
        let (depth, index) = scopes.iter().enumerate().rev().find_map(|(outer, scope)| {
            let find = |&namespace: &Namespace| scope.get(&(namespace, name.clone()));
            Some((outer + 1, *namespaces.iter().find_map(find)?))
        })?;
        if path.segments.len() == 1 {
            let mut inner = self.std_imports.iter().filter(|import| import.depth > depth);
            if inner.any(|import| import.names.last() == Some(&name)) {
                return None;
            }
            self.assume_unhidden(&path.segments[0].ident, depth);
        }
        Some(ItemRef::Own(index))
    }

    pub fn import(&mut self, path: &syn::Path) -> ItemRef {
        let wanted = self.full_names(path);
        if self.defers_imports {
            self.on_demand.push(without_generics(path));
            return ItemRef::OnDemand(self.on_demand.len() - 1);
        }
        if let Some(first) = path.segments.first().filter(|_| path.leading_colon.is_none())
            && !matches!(&*first.ident.to_string(), "self" | "super" | "crate" | "$crate")
        {
            self.assume_unhidden(&first.ident, 0);
        }
        let is_same = |known: &syn::Path| {
            known.leading_colon.is_some() == path.leading_colon.is_some() && names(known) == wanted
        };
        if let Some(index) = self.imports.iter().position(is_same) {
            return ItemRef::Import(index);
        }
        let shown = wanted.join("::");
        let refusal = if wanted.first().is_some_and(|root| is_std(root)) || shown == "drop" {
            Some(format!(
                "`{shown}` is not available in device code, which can use `array::from_fn`, \
                 `mem::swap`, `mem::replace`, `cmp::min` and `cmp::max` from the standard library"
            ))
        } else if self.host_names.contains(&shown) {
            Some(format!("`{shown}` is marked `#[host]`"))
        } else if shown == "self" {
            Some("there is no `self` here".into())
        } else if self.imports.len() >= limits::IMPORTS && self.dialect == Dialect::User {
            Some(format!(
                "one item can use at most {} names from outside it: move some of its work into \
                 helper functions",
                limits::IMPORTS
            ))
        } else {
            None
        };
        if let Some(message) = refusal {
            self.errors.add(Span::of(path), message);
            return ItemRef::Import(0);
        }
        self.imports.push(without_generics(path));
        ItemRef::Import(self.imports.len() - 1)
    }
}
