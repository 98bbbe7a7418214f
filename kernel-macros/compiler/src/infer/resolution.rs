//! What each method, associated item and binding was taken to mean, in the terms of Rust's own
//! rules, so that rustc can confirm it.

use std::collections::{HashMap, HashSet};

use super::ty::{Head, Ty};
use super::{Call, Identity, Inference, Instance, Meaning, Types};
use crate::diagnostic::Result;
use crate::link::ItemId;
use crate::scalar::Scalar;
use crate::stdlib::{StandardTrait, Trait, numeric};
use crate::syntax::ast::{Builtin, ItemKind, Receiver, Reference, TypeKind};
use crate::syntax::origin::Origin;

#[derive(Default)]
pub struct Resolutions {
    pub names: HashMap<Origin, Resolution>,
    /// The names of the members that stay on the host.
    pub host_only: HashSet<Origin>,
    /// For each import, what it was taken for.
    pub imports: Vec<Option<Identity>>,
    /// The same for the unit's own constants, by name.
    pub constants: HashMap<Origin, Identity>,
}

pub enum Resolution {
    Member(Member),
    /// A literal with no suffix.
    Literal(Scalar),
    /// A path to another unit's function.
    Marked,
    /// A path through a user's trait.
    Qualified(TraitMember),
    /// A new name in a pattern, which rustc would take for a constant or a variant of that name.
    Binding,
}

pub struct Member {
    pub owner: Ty,
    /// The names of the generic parameters that `owner` may mention.
    pub generics: Vec<String>,
    /// The id of the user's type behind `owner`, if that is registered.
    pub registered: Option<u64>,
    pub provider: Provider,
    /// Tells apart its inherent `impl`, if that has bounds.
    pub bounds: Option<u64>,
    pub is_constant: bool,
    /// Whether it has generic parameters beyond its owner's.
    pub is_generic: bool,
    /// `None` for a path.
    pub call: Option<Call>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Provider {
    Inherent,
    /// A trait through which a built-in type has the member.
    Trait(Trait),
    /// The same for a generic type.
    Bound(Trait),
    Standard(&'static StandardTrait),
    Device(TraitMember),
}

/// What names the hidden member that stands for a device trait's member.
#[derive(Clone, Copy, PartialEq)]
pub struct TraitMember {
    /// That of the trait's unit.
    pub stamp: u64,
    /// A constant of type `Self`, which may be unsized, has a witness for its hidden member.
    pub is_witness: bool,
}

impl Types<'_> {
    /// Those of the unit being expanded.
    pub fn resolutions(&self) -> Result<Resolutions> {
        let mut resolutions = Resolutions::default();
        let imports = self.program.root_imports()?.into_iter();
        resolutions.imports.extend(imports.map(|import| self.identity(import?)));
        for id in self.program.siblings(ItemId::root(0)) {
            let item = self.program.item(id);
            if item.owner.is_none() && item.function().is_some() {
                resolutions.constants.extend(item.origin.zip(self.identity(id)));
            }
            let Ok(inference) = self.inference(id) else {
                resolutions.host_only.extend(item.origin.filter(|_| item.is_optional));
                continue;
            };
            for reference in &self.function(id)?.references {
                let resolution = match inference.meanings.get(&reference.node) {
                    Some(Meaning::Function(found) | Meaning::Lanewise(found)) => {
                        self.found(id, &inference, reference, found)?
                    }
                    _ if reference.is_binding => Some(Resolution::Binding),
                    _ if inference.guessed.contains(&reference.node) => {
                        inference.types[reference.node.0].as_scalar().map(Resolution::Literal)
                    }
                    _ => None,
                };
                resolutions.names.extend(resolution.map(|it| (reference.origin, it)));
            }
        }
        Ok(resolutions)
    }

    fn found(
        &self,
        user: ItemId,
        inference: &Inference,
        reference: &Reference,
        found: &Instance,
    ) -> Result<Option<Resolution>> {
        let program = self.program;
        let (item, function) = (program.item(found.item), self.function(found.item)?);
        let name = item.name.as_str();
        let declared_by = program.block(found.item).filter(|&id| program.item(id).is_trait());
        let of_trait = declared_by.map(|id| match StandardTrait::named(&program.item(id).name) {
            Some(standard) if program.is_std(id) => Provider::Standard(standard),
            _ => Provider::Device(TraitMember {
                stamp: program.unit_of(id).stamp,
                is_witness: function.is_constant
                    && matches!(function.result.kind, TypeKind::Generic(0)),
            }),
        });
        let (owner, layers) = match (inference.owners.get(&reference.node), reference.receiver) {
            (Some(owner), _) => (owner.clone(), 0),
            (_, Some(receiver)) => inference.types[receiver.0].peeled(),
            _ if let Some(Provider::Device(member)) = of_trait => {
                return Ok(Some(Resolution::Qualified(member)));
            }
            _ => return Ok(function.is_marked.then_some(Resolution::Marked)),
        };
        let home = match item.owner.as_ref().map(|owner| &owner.ty.kind) {
            Some(TypeKind::Builtin(builtin)) => Some(*builtin),
            _ => None,
        };
        let provider = match (of_trait, Trait::with_member(name)) {
            (Some(provider), _) => provider,
            _ if home == Some(Builtin::Iter) => Provider::Trait(Trait::with_iterator_method(name)),
            (_, Some(standard)) if owner.is_abstract() => Provider::Bound(standard),
            (_, Some(standard)) if matches!(owner.head, Head::Builtin(_)) => {
                implemented(standard, name, owner.as_scalar())
                    .map_or(Provider::Inherent, Provider::Trait)
            }
            _ => Provider::Inherent,
        };
        let receiver = match name {
            _ if home != Some(Builtin::Iter) => function.receiver.unwrap_or(Receiver::Value),
            "len" => Receiver::Shared,
            _ if numeric::advances_iterator(name) => Receiver::Mutable,
            // It takes the innermost reference as it is, just as `&mut self` does.
            "into_iter" if layers > 0 => Receiver::Mutable,
            _ => Receiver::Value,
        };
        let unsizes = owner.is(Builtin::Array) && home == Some(Builtin::Slice);
        let own_call = reference.receiver.map(|_| Call { layers, unsizes, receiver });
        let generics = program.item(user).generics.iter().map(|generic| generic.name.clone());
        Ok(Some(Resolution::Member(Member {
            registered: self.registered(&owner.peeled().0, name),
            owner,
            generics: generics.collect(),
            provider,
            bounds: self.bounds(found.item),
            is_constant: function.is_constant,
            is_generic: item.owner.as_ref().is_some_and(|o| o.generic_count < item.generics.len()),
            call: inference.calls.get(&reference.node).copied().or(own_call),
        })))
    }

    fn registered(&self, ty: &Ty, member: &str) -> Option<u64> {
        let Head::Data(id) = ty.head else { return None };
        // The search for an inherent member would find one that is for other generic arguments.
        let is_inherent = |sibling: ItemId| {
            let block = self.program.block(sibling).map(|block| &self.program.item(block).kind);
            self.program.item(sibling).name == member && matches!(block, Some(ItemKind::Impl(None)))
        };
        if !ty.arguments.is_empty() && self.program.siblings(id).any(is_inherent) {
            return None;
        }
        let Identity::Registered(number, _) = self.identity(id)? else { return None };
        Some(number)
    }
}

/// The trait through which a built-in type has the member `name`, unless it has its own.
pub fn implemented(standard: Trait, name: &str, scalar: Option<Scalar>) -> Option<Trait> {
    let is_half = matches!(scalar, Some(Scalar::F16 | Scalar::Bf16));
    match standard {
        Trait::Number => {
            (scalar.is_some() && !is_half && !matches!(name, "MIN" | "MAX")).then_some(standard)
        }
        Trait::Float => (is_half && name == "abs").then_some(standard),
        Trait::FloatMath => {
            (scalar?.is_float() && numeric::needs_float_math(name, is_half)).then_some(standard)
        }
        Trait::FloatOrOrd | Trait::Ord => (!scalar?.is_float()).then_some(Trait::Ord),
        _ => Some(standard),
    }
}
