use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point(u32);

impl PartialEq for Point {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PartialOrd for Point {
    fn partial_cmp(&self, _: &Self) -> Option<core::cmp::Ordering> {
        None
    }
}

#[kernel(workgroup_size = 1)]
fn own_equality(a: Point, x: &mut [u32]) {
    x[0] = (a == Point(1)) as u32;
}

#[kernel(workgroup_size = 1)]
fn ordering(a: Point, x: &mut [u32]) {
    x[0] = (a < Point(1)) as u32;
}

#[kernel(workgroup_size = 1)]
fn struct_assignment(a: Point, x: &mut [u32]) {
    Point(x[0]) = a;
}

#[kernel(workgroup_size = 1)]
fn double_precision(x: &mut [f64]) {
    x[0] = x[0].sin();
}

#[kernel(workgroup_size = 1)]
fn wide_subgroup_sum(x: &mut [u64]) {
    x[0] = subgroup::sum(x[0]);
}

#[kernel(workgroup_size = 1)]
fn moved_atomic(x: &mut [u32]) {
    let counter: &mut AtomicU32 = shared();
    let other: &mut AtomicU32 = shared();
    core::mem::swap(counter, other);
    x[0] = 0;
}

#[kernel(workgroup_size = 1)]
fn private_atomic() {
    let _counter: AtomicU32;
}

#[kernel(workgroup_size = local_index())]
fn size_at_run_time() {}

#[kernel(workgroup_size = 4)]
fn copied_shared(x: &mut [f32]) {
    let tile: [f32; 4] = *shared();
    x[0] = tile[0];
}

fn main() {}
