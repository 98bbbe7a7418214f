use kernel_runtime::prelude::*;

#[device]
fn alternatives(pair: (u32, u32)) -> u32 {
    match pair {
        (0, x) | (x, 0) => x,
        _ => 0,
    }
}

#[device]
fn rest(values: [u32; 3]) -> [u32; 2] {
    let [_, tail @ ..] = values;
    tail
}

#[device]
fn slices(x: &[u32], y: &[u32]) -> bool {
    matches!(x, [1, ..]) || x == y
}

#[device]
#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[device]
fn lower_case_constant(x: u32) -> bool {
    matches!(x, limit)
}

fn main() {}
