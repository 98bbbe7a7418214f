use kernel_runtime::prelude::*;

#[kernel]
fn no_size() {}

#[kernel(workgroup = 64)]
fn unknown_option() {}

#[kernel(workgroup_size = 64, workgroup_size = 32)]
fn repeated_option() {}

#[kernel(workgroup_size = [2, 2, 2, 2])]
fn four_axes() {}

#[kernel(workgroup_size = [8, 0])]
fn empty_axis() {}

#[kernel(workgroup_size = 1.5)]
fn fractional_size() {}

#[kernel(workgroup_size = 64)]
struct NotAFunction;

#[device(inline)]
fn with_arguments() {}

fn main() {}
