//! Keeping indices within a hand-written shader's own arrays, which wgpu does on every back end but GL.

use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{ArraySize, Expression, Function, Module, TypeInner};

const HELPER: &str = "index_within_array";

/// `None` if the shader has a mistake, which wgpu goes on to report.
pub(super) fn clamp_indices(wgsl: &str) -> Option<String> {
    let module = naga::front::wgsl::parse_str(wgsl).ok()?;
    let mut validator = Validator::new(ValidationFlags::empty(), Capabilities::all());
    let info = validator.validate(&module).ok()?;
    let helpers = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries = module.entry_points.iter().enumerate();
    let entries = entries.map(|(index, entry)| (&entry.function, info.get_entry_point(index)));

    let mut insertions = Vec::new();
    for (function, info) in helpers.chain(entries) {
        for (open, close, length) in indices(wgsl, &module, function, info) {
            insertions.push((open + 1, format!("{HELPER}(u32(")));
            insertions.push((close, format!("), {}u)", length - 1)));
        }
    }
    insertions.sort();
    insertions.dedup();

    let (mut clamped, mut done) = (String::new(), 0);
    for (place, text) in insertions {
        clamped.extend([&wgsl[done..place], &text]);
        done = place;
    }
    let helper = "(i: u32, last: u32) -> u32 { if i < last { return i; } return last; }";
    Some(format!("{clamped}{}\nfn {HELPER}{helper}\n", &wgsl[done..]))
}

/// The two brackets of each index that is not a constant, and the length of what it indexes.
fn indices<'a>(
    wgsl: &'a str,
    module: &'a Module,
    function: &'a Function,
    info: &'a FunctionInfo,
) -> impl Iterator<Item = (usize, usize, u32)> {
    function.expressions.iter().filter_map(move |(handle, expression)| {
        let Expression::Access { base, .. } = *expression else { return None };
        let length = length(module, info[base].ty.inner_with(&module.types))?;
        let close = function.expressions.get_span(handle).to_range()?.end.checked_sub(1)?;
        let mut depth = 0;
        let open = wgsl.as_bytes()[..=close].iter().rposition(|&byte| {
            depth += i32::from(byte == b']') - i32::from(byte == b'[');
            depth == 0
        })?;
        (open < close).then_some((open, close, length))
    })
}

fn length(module: &Module, ty: &TypeInner) -> Option<u32> {
    match *ty {
        TypeInner::Pointer { base, .. } => length(module, &module.types[base].inner),
        TypeInner::Array { size: ArraySize::Constant(length), .. } => Some(length.get()),
        TypeInner::Vector { size, .. }
        | TypeInner::Matrix { columns: size, .. }
        | TypeInner::ValuePointer { size: Some(size), .. } => Some(size as u32),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::clamp_indices;

    #[test]
    fn each_variable_index_of_a_sized_value_is_clamped() {
        let clamped = clamp_indices(
            "@group(0) @binding(0) var<storage, read_write> open: array<i32>;
            var<workgroup> tile: array<array<vec2u, 5>, 3>;
            @compute @workgroup_size(1) fn main() {
                let i = open[open[0]];
                (tile[i])[tile[2][i].x][i + 1] += 1u;
            }",
        );
        let clamped = clamped.unwrap().replace("index_within_array(u32(", "f((");
        assert!(clamped.contains("open[open[0]]"), "{clamped}");
        let expected = "(tile[f((i), 2u)])[f((tile[2][f((i), 4u)].x), 4u)][f((i + 1), 1u)] += 1u;";
        assert!(clamped.contains(expected), "{clamped}");
    }
}
