//! Bringing one item out of an iterator's loop. It may hold references, which no variable can.

use super::exit::Exit;
use super::lowerer::{Flow, Lowerer, is_compile_time};
use super::merge::merge;
use super::value::{At, Iter, Place, Value};
use crate::infer::Ty;
use crate::ir::{Constant, Operand, Scalar, Space, Statement, VariableId};
use crate::syntax::ast::{NodeId, Unroll};

/// No expression has these ids.
const LOOP: NodeId = NodeId(usize::MAX - 1);
const SEARCH: NodeId = NodeId(usize::MAX - 2);

impl Lowerer<'_, '_> {
    pub fn has_references(&self, ty: &Ty) -> Flow<bool> {
        // This refuses a type that contains itself.
        self.types.scalar_count(ty, self.span())?;
        if ty.length().is_some() {
            return self.has_references(&ty.argument(0));
        }
        let fields = self.types.fields(ty)?;
        fields
            .iter()
            .try_fold(is_compile_time(ty), |any, (_, ty)| Ok(any || self.has_references(ty)?))
    }

    /// An `Option` of the first item.
    pub fn first_item(&mut self, iter: &Iter) -> Flow<Value> {
        let (site, outer_variables) = (self.builder.site, self.builder.module.variables.len());
        self.scope(Exit::Break(SEARCH), |lowerer, _| {
            lowerer.each_item(LOOP, Unroll::IfShort, iter, site, |lowerer, item| {
                let item = lowerer.detach(&item, outer_variables)?;
                let found = lowerer.option(true.into(), item);
                lowerer.exit(Exit::Break(SEARCH), found)
            })?;
            Ok(lowerer.option(false.into(), Value::Absent))
        })
    }

    /// An `Option` of the first item, or of the last for which `replaces(best, item)` held.
    ///
    /// The loop is kept, so all its items have one shape and differ only in their operands. Each
    /// operand that the loop computes gets a variable.
    pub fn best_item(&mut self, iter: &Iter, replaces: &Value) -> Flow<Value> {
        let (site, start) = (self.builder.site, self.builder.block.len());
        let module = &mut self.builder.module;
        let (outer_values, outer_variables) = (module.values.len(), module.variables.len());
        let is_found = module.new_local("found", Scalar::Bool.into(), site);
        self.builder.store(is_found, &[], false.into());
        let (mut shape, mut slots) = (Value::Absent, Vec::new());
        self.each_item(LOOP, Unroll::Never, iter, site, |lowerer, item| {
            shape = lowerer.detach(&item, outer_variables)?;
            merge(&[Some(&shape)], &mut |operands| {
                let operand = operands[0]?;
                if matches!(operand, Operand::Value(value) if value.0 >= outer_values) {
                    let ty = lowerer.builder.type_of(operand);
                    slots.push((operand, lowerer.builder.module.new_local("best", ty, site)));
                }
                Some(operand)
            });
            let compare = |lowerer: &mut Self| {
                let best = lowerer.reload(&shape, &slots)?;
                lowerer.apply(replaces, vec![best, item])
            };
            let keep = |lowerer: &mut Self| {
                for &(operand, slot) in slots.iter().chain(&[(true.into(), is_found)]) {
                    lowerer.builder.store(slot, &[], operand);
                }
                Ok(Value::unit())
            };
            let has_rival = lowerer.builder.load(is_found, &[]);
            let wins =
                lowerer.choose(has_rival, site, compare, |_| Ok(Operand::from(true).into()))?;
            lowerer.choose(lowerer.leaf(&wins)?, site, keep, |_| Ok(Value::unit()))
        })?;
        let variables = slots.iter().map(|&(_, slot)| slot).chain([is_found]);
        self.builder.block.splice(start..start, variables.map(Statement::Declare));
        let (is_found, best) = (self.builder.load(is_found, &[]), self.reload(&shape, &slots)?);
        Ok(self.option(is_found, best))
    }

    /// `shape`, with what its slots hold now in place of their operands.
    fn reload(&mut self, shape: &Value, slots: &[(Operand, VariableId)]) -> Flow<Value> {
        let loaded = merge(&[Some(shape)], &mut |operands| {
            let slot = slots.iter().find(|(operand, _)| Some(*operand) == operands[0]);
            slot.map(|&(_, slot)| self.builder.load(slot, &[])).or(operands[0])
        });
        self.merged(loaded)
    }

    /// Lets an item outlive its loop. A run-time index into an immutable array may have copied that
    /// to a variable of the loop's own. A reference to an element there takes the value along.
    fn detach(&mut self, item: &Value, outer_variables: usize) -> Flow<Value> {
        match item {
            Value::Parts(parts) => {
                let parts = parts.iter().map(|part| self.detach(part, outer_variables));
                parts.collect::<Flow<_>>().map(Value::Parts)
            }
            Value::Reference(place) => {
                let value = match &place.at {
                    At::Value(value) => self.detach(value, outer_variables)?,
                    at if !self.is_newer(at, outer_variables) => return Ok(item.clone()),
                    At::Slice { .. } => {
                        return self.fail(
                            "in device code, a slice of a temporary array cannot leave a loop: \
                             bind the array to a variable with `let mut`",
                        );
                    }
                    _ => self.load(place)?,
                };
                Ok(Value::reference(Place::temporary(place.ty.clone(), value)))
            }
            _ => Ok(item.clone()),
        }
    }

    fn is_newer(&self, at: &At, variables: usize) -> bool {
        match at {
            At::Variable { id, .. } => {
                id.0 >= variables && self.builder.module.variables[id.0].space == Space::Private
            }
            At::Fields(fields) => fields.iter().any(|field| self.is_newer(field, variables)),
            At::Slice { base, .. } => self.is_newer(base, variables),
            At::Value(_) | At::Buffer(..) | At::Element(_) => false,
        }
    }

    fn option(&mut self, is_some: Operand, value: Value) -> Value {
        let [none, some] = [0, 1].map(|tag| Constant::from_integer(Scalar::I32, tag).into());
        vec![self.builder.select(is_some, some, none).into(), value].into()
    }
}
