//! Checks a unit's items where they are defined, as far as that can be done without a caller.

use super::recursion;
use crate::diagnostic::{Errors, Result};
use crate::infer::{Meaning, Types};
use crate::link::ItemId;

pub fn check(types: &Types) -> Result<()> {
    let (mut errors, mut functions, mut needed) = (Errors::default(), Vec::new(), Vec::new());
    for id in types.program.siblings(ItemId::root(0)) {
        let item = types.program.item(id);
        if item.data().is_some() && !item.is_optional {
            errors.keep(types.shape(id));
        } else if item.function().is_some() {
            match types.inference(id) {
                Ok(_) => functions.push(id),
                // More imports may yet bring it to the device.
                Err(found) if item.is_optional => {
                    errors.0.extend(found.0.into_iter().filter(|error| error.wanted.is_some()));
                }
                Err(_) => {}
            }
            needed.extend((!item.is_optional).then_some(id));
        }
    }
    // A member's faults count once such an item calls it. Through a trait, lowering finds them.
    let mut next = 0;
    while let Some(&id) = needed.get(next) {
        let inference = errors.keep(types.inference(id));
        let mut meanings = Vec::from_iter(inference.iter().flat_map(|it| &it.meanings));
        meanings.sort_by_key(|(node, _)| node.0);
        for (_, meaning) in meanings {
            if let Meaning::Function(called) = meaning
                && types.program.item(called.item).is_optional
                && types
                    .program
                    .block(called.item)
                    .is_none_or(|it| !types.program.item(it).is_trait())
                && !needed.contains(&called.item)
            {
                needed.push(called.item);
            }
        }
        next += 1;
    }
    errors.or(())?;
    recursion::check(types, &functions)
}
