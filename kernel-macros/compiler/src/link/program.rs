//! All the code that one expansion can reach. A unit is parsed when it is first needed.

use std::cell::OnceCell;

use super::bundle::{Dependencies, Export, PackedUnit, current_crate};
use crate::diagnostic::{Diagnostic, Result, Span, fail};
use crate::stdlib::{self, Member};
use crate::syntax::ast::{Item, ItemRef, Unit};
use crate::syntax::{self, Dialect};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ItemId {
    unit: usize,
    index: usize,
}

pub struct Program {
    /// The unit being expanded is the first.
    units: Vec<(Source, OnceCell<Unit>)>,
    /// The crate being compiled.
    home: u64,
}

enum Source {
    Root(Vec<Export>, Dialect),
    Linked(PackedUnit),
    Std(Member),
}

impl ItemId {
    pub fn root(index: usize) -> Self {
        Self { unit: 0, index }
    }

    /// Another item of the same unit.
    pub fn sibling(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn is_beside(self, other: Self) -> bool {
        self.unit == other.unit
    }
}

impl Program {
    pub fn new(root: Unit, dialect: Dialect, dependencies: &Dependencies) -> Self {
        let root = (Source::Root(dependencies.imports.clone(), dialect), OnceCell::from(root));
        let linked = dependencies.units.iter().cloned().map(Source::Linked);
        let others = linked.chain(stdlib::members().into_iter().map(Source::Std));
        Self {
            units: [root]
                .into_iter()
                .chain(others.map(|source| (source, OnceCell::new())))
                .collect(),
            home: current_crate(),
        }
    }

    /// Gives a linked unit its items. A kernel's needs that, because its options are part of it.
    pub fn provide(&mut self, id: u64, unit: Unit) {
        let mut units = self.units.iter_mut();
        let is_wanted = |source: &Source| matches!(source, Source::Linked(unit) if unit.id == id);
        if let Some((_, parsed)) = units.find(|(source, _)| is_wanted(source)) {
            *parsed = unit.into();
        }
    }

    fn unit(&self, index: usize) -> Result<&Unit> {
        let (source, parsed) = &self.units[index];
        if let Some(unit) = parsed.get() {
            return Ok(unit);
        }
        let unit = match source {
            Source::Root(..) => Unit::default(),
            Source::Linked(unit) => {
                syntax::device_unit(&syn::parse2(unit.item.clone())?, unit.dialect)?
            }
            Source::Std(member) => {
                syntax::device_unit(&syn::parse_str(&member.source())?, Dialect::Builtin)?
            }
        };
        Ok(parsed.get_or_init(|| unit))
    }

    pub fn item(&self, id: ItemId) -> &Item {
        &self.unit_of(id).items[id.index]
    }

    /// Takes back the unit being expanded.
    pub fn into_root(mut self) -> Unit {
        self.units.swap_remove(0).1.into_inner().unwrap_or_default()
    }

    /// Every item of the unit that holds `id`.
    pub fn siblings(&self, id: ItemId) -> impl Iterator<Item = ItemId> + use<> {
        let count = self.units[id.unit].1.get().map_or(0, |unit| unit.items.len());
        (0..count).map(move |index| ItemId { index, ..id })
    }

    /// Whether `id` is the compiler's or the runtime's code, so that a user cannot act on its spans.
    pub fn is_builtin(&self, id: ItemId) -> bool {
        match &self.units[id.unit].0 {
            Source::Root(_, dialect) => *dialect == Dialect::Builtin,
            Source::Linked(unit) => unit.dialect == Dialect::Builtin,
            Source::Std(_) => true,
        }
    }

    /// Whether `id` was linked from another crate.
    pub fn is_foreign(&self, id: ItemId) -> bool {
        matches!(&self.units[id.unit].0, Source::Linked(unit) if unit.home != self.home)
    }

    pub fn is_std(&self, id: ItemId) -> bool {
        matches!(self.units[id.unit].0, Source::Std(_))
    }

    /// The unit that holds `id`.
    pub fn unit_of(&self, id: ItemId) -> &Unit {
        self.units[id.unit].1.get().expect("ids are made from parsed units")
    }

    /// The `impl` or the trait that holds `id`.
    pub fn block(&self, id: ItemId) -> Option<ItemId> {
        Some(id.sibling(self.item(id).owner.as_ref()?.block))
    }

    /// The member `name` of an `impl` or a trait.
    pub fn member(&self, block: ItemId, name: &str) -> Option<ItemId> {
        self.siblings(block).find(|&id| self.item(id).name == name && self.block(id) == Some(block))
    }

    fn exports(&self, unit: usize) -> &[Export] {
        match &self.units[unit].0 {
            Source::Root(imports, _) => imports,
            Source::Linked(unit) => &unit.imports,
            Source::Std(_) => &[],
        }
    }

    fn position(&self, export: &Export) -> Option<usize> {
        self.units.iter().position(
            |(source, _)| matches!(source, Source::Linked(unit) if unit.id == export.unit),
        )
    }

    /// The traits that the unit of `user` declares, and those in all that it uses. Other units have
    /// no part, so that its code means the same in each kernel.
    pub fn traits(&self, user: ItemId) -> Result<Vec<ItemId>> {
        let (mut units, mut traits, mut next) = (vec![user.unit], Vec::new(), 0);
        while let Some(&unit) = units.get(next) {
            for used in self.exports(unit).iter().filter_map(|export| self.position(export)) {
                if !units.contains(&used) {
                    units.push(used);
                }
            }
            if !matches!(&self.units[unit].0, Source::Linked(packed) if !packed.has_traits) {
                let items = self.unit(unit)?.items.iter().enumerate();
                let declared = items.filter(|(_, item)| item.is_trait());
                traits.extend(declared.map(|(index, _)| ItemId { unit, index }));
            }
            next += 1;
        }
        Ok(traits)
    }

    /// The first item of each unit that is not built in.
    pub fn users_units(&self) -> Result<Vec<ItemId>> {
        let firsts = (0..self.units.len()).map(|unit| ItemId { unit, index: 0 });
        firsts.filter(|&id| !self.is_builtin(id)).map(|id| self.unit(id.unit).map(|_| id)).collect()
    }

    /// Whether the unit of `user` declares `id`, or names it.
    pub fn is_named(&self, user: ItemId, id: ItemId) -> bool {
        let is_it = |export: &Export| {
            self.position(export) == Some(id.unit) && export.name() == self.item(id).name
        };
        user.is_beside(id) || self.exports(user.unit).iter().any(is_it)
    }

    /// The item that `reference` names in the code of `user`.
    pub fn resolve(&self, user: ItemId, reference: ItemRef, span: Span) -> Result<ItemId> {
        let found = match reference {
            ItemRef::Own(index) => Some(user.sibling(index)),
            ItemRef::Std(name) => self.std_members("", name)?.pop(),
            ItemRef::Import(index) => self.export(self.exports(user.unit).get(index))?,
            ItemRef::OnDemand(index) => {
                let Unit { imports, on_demand, .. } = self.unit_of(user);
                let path = &on_demand[index];
                let Some(index) = imports.iter().position(|known| syntax::is_same(known, path))
                else {
                    let error = Diagnostic::new(
                        span,
                        "this item needs `#[device]` to be used in device code",
                    );
                    let wanted = (user.unit == 0).then(|| path.clone());
                    return Err(Diagnostic { wanted, ..error }.into());
                };
                self.export(self.exports(user.unit).get(index))?
            }
        };
        found.map_or_else(|| fail(span, "this does not name a `#[device]` item"), Ok)
    }

    fn export(&self, export: Option<&Export>) -> Result<Option<ItemId>> {
        let Some(export) = export else { return Ok(None) };
        self.position(export).map_or(Ok(None), |unit| self.find(unit, &export.name()))
    }

    /// What each import of the unit being expanded is.
    pub fn root_imports(&self) -> Result<Vec<Option<ItemId>>> {
        self.exports(0).iter().map(|export| self.export(Some(export))).collect()
    }

    /// The members called `name` of the standard type `owner`, or free items if that is empty.
    pub fn std_members(&self, owner: &str, name: &str) -> Result<Vec<ItemId>> {
        let mut members = Vec::new();
        for (unit, (source, _)) in self.units.iter().enumerate() {
            if matches!(source, Source::Std(member) if member.name == name && member.owner == owner)
            {
                members.extend(self.find(unit, name)?);
            }
        }
        Ok(members)
    }

    /// The function that gives the slopes of a standard method, and whether they are gates.
    pub fn derivative(&self, method: &str) -> Result<Option<(ItemId, bool)>> {
        for (unit, (source, _)) in self.units.iter().enumerate() {
            if let Source::Std(Member { name: name @ (stdlib::SLOPES | stdlib::GATES), .. }) =
                source
                && let Some(item) = self.find(unit, method)?
            {
                return Ok(Some((item, *name == stdlib::GATES)));
            }
        }
        Ok(None)
    }

    fn find(&self, unit: usize, name: &str) -> Result<Option<ItemId>> {
        // A unit's top-level items come before the others.
        let index = self.unit(unit)?.items.iter().position(|item| item.name == name);
        Ok(index.map(|index| ItemId { unit, index }))
    }
}
