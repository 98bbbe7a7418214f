//! A GPU has no call stack, so no function may reach itself.

use std::collections::HashMap;

use crate::diagnostic::{Result, fail};
use crate::infer::{Meaning, Types};
use crate::link::ItemId;

/// Only a unit's own items can form a cycle: across units, linking itself would not end. Lowering
/// finds one that passes through a trait.
pub fn check(types: &Types, items: &[ItemId]) -> Result<()> {
    let mut callees: HashMap<ItemId, Vec<ItemId>> = HashMap::new();
    let is_in_trait =
        |id| types.program.block(id).is_some_and(|it| types.program.item(it).is_trait());
    let is_direct = |id| items.contains(&id) && !is_in_trait(id);
    for &item in items {
        let inference = types.inference(item)?;
        let called = inference.meanings.values().filter_map(|meaning| match meaning {
            Meaning::Function(instance) if is_direct(instance.item) => Some(instance.item),
            _ => None,
        });
        callees.insert(item, called.collect());
    }
    // Peel off what calls nothing that is left. What stays reaches a cycle.
    while let Some(leaf) =
        callees.iter().find(|(_, called)| called.iter().all(|c| !callees.contains_key(c)))
    {
        callees.remove(&{ *leaf.0 });
    }
    let next = |item: &ItemId| {
        items
            .iter()
            .copied()
            .find(|next| callees.contains_key(next) && callees[item].contains(next))
    };
    let first = items.iter().copied().find(|item| callees.contains_key(item));
    match std::iter::successors(first, next).nth(items.len()) {
        None => Ok(()),
        Some(item) => {
            let item = types.program.item(item);
            fail(item.span, item.recursion_message())
        }
    }
}
