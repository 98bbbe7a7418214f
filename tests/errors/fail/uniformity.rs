use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 64)]
fn early_return(n: usize) {
    let i = global_id().x;
    if i >= n {
        return;
    }
    barrier();
}

#[kernel(workgroup_size = 64)]
fn branch_and_loop(x: &mut [u32]) {
    if local_id().x < 3 {
        barrier();
    }
    for _ in 0..x[0] {
        x[1] = subgroup::sum(1);
    }
}

#[kernel(workgroup_size = 64)]
fn through_a_variable() {
    let tile: &mut [u32; 64] = shared();
    let mut step = 8;
    while step > 0 {
        barrier();
        step = tile[0];
    }
}

#[device]
fn wait() {
    barrier();
}

#[kernel(workgroup_size = 64)]
fn through_a_helper() {
    if local_index() == 0 {
        wait();
    }
}

#[kernel(workgroup_size = 64)]
fn shuffle_distance(x: &mut [u32]) {
    x[0] = subgroup::shuffle_down(1, subgroup::lane());
}

fn main() {}
