use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 64)]
fn reduction_in_a_branch(x: &mut [f32]) {
    if global_id().x < x.len() {
        x[global_id().x] = workgroup::sum(1.0);
    }
}

#[kernel(workgroup_size = 64)]
fn scan_steers_a_barrier() {
    if workgroup::inclusive_sum(1u32) > 3 {
        barrier();
    }
}

#[kernel(workgroup_size = 64)]
fn barrier_in_the_closure(y: &mut [u32]) {
    y[0] = workgroup::reduce(1, |a, b| a + workgroup::sum(b));
}

#[kernel(workgroup_size = 64)]
fn place_differs(y: &mut [u32]) {
    let tile: &mut [u32; 64] = shared();
    y[0] = workgroup::uniform_load(&tile[local_index()]);
}

#[kernel(workgroup_size = 64)]
fn place_is_not_shared(y: &mut [u32]) {
    y[1] = workgroup::uniform_load(&y[0]);
}

#[kernel(workgroup_size = 256)]
fn value_is_too_large(y: &mut [[f32; 20]]) {
    y[0] = workgroup::reduce(y[local_index()], |a, _| a);
}

fn main() {}
