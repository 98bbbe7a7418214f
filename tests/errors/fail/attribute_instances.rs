use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1, instances())]
fn unlisted<T: Float, const N: usize>(_x: &[[T; N]]) {}

#[kernel(workgroup_size = 1, instances(M = [1]))]
fn unknown_name<const N: usize>() {}

#[kernel(workgroup_size = 1, instances(N = [1], N = [2]))]
fn listed_twice<const N: usize>() {}

#[kernel(workgroup_size = 1, instances(N = []))]
fn no_values<const N: usize>() {}

#[kernel(workgroup_size = 1, instances((M, N) = [(1, 2), (3)]))]
fn short_tuple<const M: usize, const N: usize>() {}

#[kernel(workgroup_size = 1, instances(A = [1, 2, 3, 4, 5, 6, 7], B = [1, 2, 3, 4, 5, 6, 7], C = [1, 2, 3, 4, 5, 6]))]
fn too_many<const A: usize, const B: usize, const C: usize>() {}

fn main() {}
