use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn both_filtered(x: &[u32], y: &mut [u32]) {
    let (odd, even) = (x.iter().filter(|&n| n % 2 == 1), x.iter().filter(|&n| n % 2 == 0));
    y[0] = odd.zip(even).map(|(a, b)| a * b).sum();
}

#[kernel(workgroup_size = 1)]
fn resumed(x: &[u32], y: &mut [u32]) {
    let mut large = x.iter().filter(|&&n| n > 9);
    y[0] = large.next().copied().unwrap_or(0);
    y[1] = large.find(|&&n| n > 99).copied().unwrap_or(0);
}

#[kernel(workgroup_size = 1)]
fn reduced_references(x: &[u32], y: &mut [u32]) {
    y[0] = x.iter().reduce(|a, b| if a < b { a } else { b }).copied().unwrap_or(0);
}

fn main() {}
