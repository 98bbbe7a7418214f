//! Finds the inherent methods and constants of a type.

use super::inference::Instance;
use super::solver::Solver;
use super::ty::{Head, Ty};
use super::types::Types;
use super::unify::{Sort, Unifier};
use crate::diagnostic::Result;
use crate::link::ItemId;
use crate::stdlib::numeric;
use crate::syntax::ast::{Builtin, ItemKind};

impl Types<'_> {
    /// `id` with a fresh variable for each generic parameter.
    pub(super) fn instantiate(&self, unifier: &mut Unifier, item: ItemId) -> Result<Instance> {
        let count = self.program.item(item).generics.len();
        let generics = (0..count).map(|_| unifier.fresh(Sort::Any)).collect();
        Ok(Instance { item, generics: self.with_callables(item, generics)? })
    }

    pub fn signature(&self, instance: &Instance) -> Result<(Vec<Ty>, Ty)> {
        let function = self.function(instance.item)?;
        let resolve = |ty| self.declared(instance.item, ty, &instance.generics);
        let parameters = function.parameters.iter().map(|(_, ty)| resolve(ty));
        Ok((parameters.collect::<Result<_>>()?, resolve(&function.result)?))
    }

    /// The items called `name` that might belong to `ty`.
    fn candidates(&self, ty: &Ty, name: &str) -> Result<Vec<ItemId>> {
        let family = match ty.head {
            Head::Data(id) if self.program.is_std(id) => &self.program.item(id).name,
            Head::Data(id) => {
                let is_named = |&sibling: &ItemId| self.program.item(sibling).name == name;
                return Ok(self.program.siblings(id).filter(is_named).collect());
            }
            Head::Generic(_) | Head::Projection(_) | Head::Variable(_) => "T",
            Head::Builtin(builtin) => match builtin {
                Builtin::Scalar(_) | Builtin::Unsigned | Builtin::Signed => "T",
                Builtin::Vector => "Vector",
                Builtin::Array => "[T; N]",
                Builtin::Slice => "[T]",
                Builtin::Iter => "Iter",
                Builtin::Range { is_inclusive: false } => "Range",
                Builtin::Range { is_inclusive: true } => "RangeInclusive",
                Builtin::Atomic => "Atomic",
                Builtin::Matrix => "Matrix",
                Builtin::Reference | Builtin::Bytes | Builtin::Tuple | Builtin::Callable => {
                    return Ok(Vec::new());
                }
            },
            Head::Trait(_) | Head::Const(_) | Head::Never | Head::Error => return Ok(Vec::new()),
        };
        self.program.std_members(family, name)
    }

    /// Tells apart the `impl` that holds `id`, if that has bounds which only rustc can judge.
    pub(super) fn bounds(&self, id: ItemId) -> Option<u64> {
        self.program.item(id).owner.as_ref()?.bounds.filter(|_| !self.program.is_builtin(id))
    }
}

impl Solver<'_, '_> {
    /// The inherent member `name` of `ty`, whose constructor must be known.
    pub fn inherent(&mut self, ty: &Ty, name: &str) -> Result<Option<Instance>> {
        if let Some((method, lanes)) = numeric::swizzle(name).filter(|_| ty.is(Builtin::Vector)) {
            let Some(mut instance) = self.inherent(ty, method)? else { return Ok(None) };
            instance.generics.splice(2.., lanes.into_iter().map(|lane| Head::Const(lane).into()));
            return Ok(Some(instance));
        }
        let (types, mut found) = (self.types, Vec::new());
        for candidate in types.candidates(ty, name)? {
            let block = types.program.block(candidate).map(|block| &types.program.item(block).kind);
            let (Some(ItemKind::Impl(None)), Some(owner)) =
                (block, &types.program.item(candidate).owner)
            else {
                continue;
            };
            let instance = types.instantiate(self.unifier, candidate)?;
            let owner = types.declared(candidate, &owner.ty, &instance.generics)?;
            if self.unifier.probe(|unifier| unifier.unify(&owner, ty)) {
                found.push((instance, owner));
            }
        }
        // Rust lets no two `impl`s overlap. So if one without bounds fits, the others' bounds fail.
        if found.len() > 1 {
            found.sort_by_cached_key(|(instance, owner)| {
                let holds =
                    self.probe(|it| it.unifier.unify(owner, ty) && it.meets_bounds(instance));
                (!holds, types.bounds(instance.item).is_some())
            });
        }
        let Some((instance, owner)) = found.into_iter().next() else { return Ok(None) };
        self.unifier.unify(&owner, ty);
        Ok(Some(instance))
    }
}
