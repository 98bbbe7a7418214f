use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Keyed<T> {
    key: u32,
    value: T,
}

#[kernel(workgroup_size = 1, instances(T = [f32, u64]))]
fn gap_in_one_instance<T: Element>(_x: &[Keyed<T>]) {}

#[device]
#[derive(Clone, Copy)]
enum Unsized {
    Only,
}

#[device]
#[derive(Clone, Copy)]
#[repr(usize)]
enum PointerSized {
    Only,
}

#[device]
#[derive(Clone, Copy)]
#[repr(u8, align(4))]
enum Aligned {
    Only,
}

#[kernel(workgroup_size = 1)]
fn enums(_a: &[Unsized], _b: &[PointerSized], _c: &[Aligned]) {}

#[device]
#[repr(C)]
struct Bin {
    count: AtomicU32,
}

#[kernel(workgroup_size = 1)]
fn changes_an_input(bins: &[Bin]) {
    bins[0].count.fetch_add(1, Ordering::Relaxed);
}

#[kernel(workgroup_size = 1)]
fn moves_atomics(bins: &mut [Bin]) {
    bins.swap(0, 1);
}

fn is_plain<T: Element>() {}

fn main() {
    is_plain::<bool>();
    is_plain::<Keyed<f32>>();
}
