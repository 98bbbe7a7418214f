//! Random iterators that drop items, and the searches that use them up.

use crate::code::Code;
use crate::scope::Generator;
use crate::types::{Ty, U32};

impl Generator {
    /// `items` through one adaptor that tests each item, and perhaps one that counts them.
    pub fn filtered(&mut self, items: &Code, item: &Ty, depth: usize) -> Code {
        let test = self.closure(&[item], &Ty::Bool, depth.saturating_sub(1));
        let tested = items.then(
            match self.pick(&["filter", "take_while", "skip_while", "filter_map", "map_while"]) {
                name @ ("filter_map" | "map_while") => {
                    format!(".{name}(|item| apply(item, {test}).then_some(item))")
                }
                name => format!(".{name}(|&item| apply(item, {test}))"),
            },
        );
        let count = self.index(4, depth);
        match self.rng.u32(0..7) {
            0 => tested.then(format!(".skip({count})")),
            1 => tested.then(format!(".take({count})")),
            2 => tested.then(format!(".step_by({count} + 1)")),
            3 => tested.then(format!(".zip(0..{count}).map(|(item, _)| item)")),
            4 => Code::atom(format!("(0..{count}).zip({tested}).map(|(_, item)| item)")),
            _ => tested,
        }
    }

    /// An `Option` of one of a sequence's elements, which a search gives by reference.
    pub fn search(&mut self, element: &Ty, depth: usize) -> Code {
        self.read_only(|g| {
            let (sequence, size) = (g.sequence(element, depth), g.index(3, depth));
            let items = sequence.then(match g.rng.u32(0..4) {
                0 => format!(".windows({size} + 1).map(|part| &part[part.len() - 1])"),
                1 => format!(".chunks({size} + 1).rev().map(|part| &part[part.len() - 1])"),
                _ => ".iter()".into(),
            });
            // Few keys, so that some are equal.
            let key = g.closure(&[element], &U32, depth.saturating_sub(1));
            let key = |item: &str| format!("(apply(**{item}, {key}) % 3)");
            let end = g.pick(&["min", "max"]);
            let search = match g.rng.u32(0..5) {
                0 => format!(".find(|item| {} == 0)", key("item")),
                1 => format!(".filter(|item| {} != 0).last()", key("item")),
                2 => format!(".filter(|item| {} != 0).nth({})", key("item"), g.index(3, depth)),
                3 => format!(".{end}_by_key(|item| {})", key("item")),
                _ => format!(".{end}_by(|a, b| {}.cmp(&{}))", key("a"), key("b")),
            };
            items.then(search).then(".copied()")
        })
    }

    /// A `u32` that shows which items a filter's closure was called for.
    pub fn traced_count(&mut self, depth: usize) -> Code {
        self.read_only(|g| {
            let trace = g.unique_name();
            let noted = g.iterator(&U32, depth).then(format!(
                ".filter(|&item| {{ {trace} = mix({trace}, item); item % 4 != 1 }})"
            ));
            let items = g.filtered(&noted, &U32, depth);
            Code::grouped(format!(
                "{{ let mut {trace} = 0u32; let count = {items}.count(); mix({trace}, count as u32) }}"
            ))
        })
    }
}
