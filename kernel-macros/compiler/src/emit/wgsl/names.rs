//! Unique WGSL names, as close as can be to the user's.

use std::collections::{HashMap, HashSet};

use naga::keywords::wgsl::{BUILTIN_IDENTIFIER_SET, RESERVED_SET};

/// Predeclared, or used by the emitter, but in neither of naga's lists.
const TAKEN: [&str; 21] = [
    "A",
    "B",
    "C",
    "coopLoad",
    "coopLoadT",
    "coopMultiplyAdd",
    "coopStoreT",
    "coop_mat16x16",
    "coop_mat8x8",
    "global_id",
    "group_id",
    "in_bounds",
    "local_id",
    "local_index",
    "main",
    "num_subgroups",
    "params",
    "subgroup_id",
    "subgroup_lane",
    "subgroup_size",
    "workgroup_id",
];

#[derive(Clone, Default)]
pub struct Namer {
    used: HashSet<String>,
    /// The next suffix for each stem, so that a long run of equal names stays linear.
    suffixes: HashMap<String, usize>,
}

impl Namer {
    pub fn name(&mut self, wanted: &str) -> String {
        // WGSL reserves a leading `__`, and `_` alone.
        let wanted = wanted.replace('.', "_");
        let stem = wanted.trim_start_matches('_');
        let stem =
            if stem.starts_with(char::is_alphabetic) { stem.into() } else { format!("v{stem}") };
        let mut suffix = self.suffixes.get(&stem).copied().unwrap_or(0);
        let name = loop {
            let name = if suffix == 0 { stem.clone() } else { format!("{stem}_{suffix}") };
            suffix += 1;
            // No reserved word ends in `_` and a number.
            if (suffix > 1 || !is_reserved(&name)) && self.used.insert(name.clone()) {
                break name;
            }
        };
        self.suffixes.insert(stem, suffix);
        name
    }
}

fn is_reserved(name: &str) -> bool {
    RESERVED_SET.contains(name) || BUILTIN_IDENTIFIER_SET.contains(name) || TAKEN.contains(&name)
}
