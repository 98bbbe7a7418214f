use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn resumed(x: &[u32], y: &mut [u32]) {
    let mut items = x.iter();
    items.position(|&item| item == 2);
    y[0] = (&mut items).take(1).sum();
    let mut range = 0..10;
    for index in &mut range {
        y[index] = 1;
    }
}

#[kernel(workgroup_size = 1)]
fn skipped_effects(x: &[u32], y: &mut [u32]) {
    let mut total = 0;
    let running = x.iter().map(|item| {
        total += item;
        total
    });
    y[0] = running.skip(2).sum();
}

fn main() {}
