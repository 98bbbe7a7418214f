use kernel_runtime::prelude::*;

#[device]
type Counter = AtomicU32;

#[kernel(workgroup_size = 1)]
fn count(counts: &[Counter]) {
    counts[0].fetch_add(1, Ordering::Relaxed);
}

fn main() {}
