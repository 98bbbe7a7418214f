//! Items, and the units that hold them.

use std::collections::HashMap;

use super::{Function, ItemRef, Name, Type};
use crate::diagnostic::{Errors, Span};
use crate::scalar::Scalar;
use crate::syntax::origin::{Assumption, Origin};

/// What one attribute covers: an item and those nested in it, or a `#[device] mod`.
#[derive(Default)]
pub struct Unit {
    pub items: Vec<Item>,
    /// The names that other units must supply, in order of first use.
    pub imports: Vec<syn::Path>,
    /// The names in bounds, which may be the host's. One is imported once inference needs it.
    pub on_demand: Vec<syn::Path>,
    pub assumptions: Vec<Assumption>,
    /// The expression that stands for each call of a macro.
    pub expansions: HashMap<Origin, Box<syn::Expr>>,
    /// Tells it from any other unit, even one with the same code.
    pub stamp: u64,
}

pub struct Item {
    /// Empty for an `impl`, and for a constant in a type.
    pub name: String,
    pub span: Span,
    pub origin: Option<Origin>,
    /// Those of the enclosing `impl` or trait come first, and a trait's first is `Self`. Lifetimes
    /// are left out.
    pub generics: Vec<Generic>,
    pub bounds: Vec<Bound>,
    pub owner: Option<Owner>,
    /// Whether it is, or lies in, a member that stays on the host if it cannot run on a device.
    pub is_optional: bool,
    pub kind: ItemKind,
}

/// The `impl` or the trait around an associated item.
#[derive(Clone, Debug)]
pub struct Owner {
    /// Its index among the unit's items.
    pub block: usize,
    pub ty: Type,
    pub generic_count: usize,
    /// For an inherent `impl` with bounds, a hash that tells it from the type's others.
    pub bounds: Option<u64>,
}

/// `subject: Trait<arguments, bindings>`.
#[derive(Clone, Debug)]
pub struct Bound {
    pub subject: Type,
    pub name: TraitName,
    pub arguments: Vec<Type>,
    pub bindings: Vec<(Name, Type)>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraitName {
    Item(ItemRef),
    /// A well-known trait that the compiler has no declaration of, such as `Copy` or `Float`.
    Marker(&'static str),
}

/// The marker for `?Sized`.
pub const MAYBE_SIZED: &str = "?Sized";

#[derive(Clone, Debug)]
pub struct Generic {
    pub name: String,
    pub kind: GenericKind,
}

#[derive(Clone, Debug)]
pub enum GenericKind {
    Type,
    Const(Scalar),
    /// `F: Fn(..)`. Closures are always inlined, so `F` simply stands for this signature.
    Callable(Type),
}

pub enum ItemKind {
    Function(Box<Function>),
    Data(Data),
    Alias(Type),
    /// With the default of each generic parameter. Its supertraits are among its bounds.
    Trait(Vec<Option<Type>>),
    /// A trait's `type`, with the bounds that it promises.
    AssociatedType(Vec<Bound>),
    /// With the trait that it implements, unless it is inherent.
    Impl(Option<Bound>),
    /// A member that cannot run on a device, and why.
    Host(Errors),
}

/// A struct, which has one variant, or an enum.
#[derive(Debug)]
pub struct Data {
    pub is_enum: bool,
    pub is_repr_c: bool,
    /// The integer that an enum is stored as.
    pub repr: Option<crate::scalar::Scalar>,
    pub derives: Vec<String>,
    /// The variant that `#[default]` marks.
    pub default_variant: usize,
    /// A struct's fields that have `#[specialize]`.
    pub specialized: Vec<usize>,
    /// Which fields of a struct are `pub`.
    pub public_fields: Vec<usize>,
    /// Whether the checks of names can name it from anywhere.
    pub is_registered: bool,
    pub variants: Vec<Variant>,
}

#[derive(Debug)]
pub struct Variant {
    pub name: String,
    pub discriminant: Option<Type>,
    /// Those of a tuple struct are named `0`, `1` and so on.
    pub fields: Vec<(Name, Type)>,
}

impl Item {
    pub fn function(&self) -> Option<&Function> {
        match &self.kind {
            ItemKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn data(&self) -> Option<&Data> {
        match &self.kind {
            ItemKind::Data(data) => Some(data),
            _ => None,
        }
    }

    pub fn host_message(&self) -> String {
        format!("`{}` cannot run on the device", self.name)
    }

    pub fn recursion_message(&self) -> String {
        format!(
            "`{}` is recursive, and a GPU has no call stack: write it as a loop, with an array for \
             any stack",
            self.name
        )
    }

    pub fn is_trait(&self) -> bool {
        matches!(self.kind, ItemKind::Trait(_))
    }
}

impl Data {
    pub fn derives(&self, name: &str) -> bool {
        self.derives.iter().any(|derived| derived == name)
    }
}
