use kernel_runtime::prelude::*;

#[device]
#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[device]
fn is_limit(x: u32) -> bool {
    matches!(x, limit)
}

#[device]
const _EMPTY: u32 = 3;

#[device]
fn is_empty(x: u32) -> bool {
    matches!(x, _EMPTY)
}

fn main() {}
