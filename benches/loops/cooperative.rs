//! Kernels with barriers. Their loops do less work: one addition for each element, with no atomic.

use kernel_benches::Result;
use kernels::runtime::prelude::*;

use crate::{Bench, LEN};

#[device]
const SIZE: usize = 256;

/// Lesson 4's scan, for each workgroup's values.
#[kernel(workgroup_size = SIZE)]
fn scan(x: &[u32], y: &mut [u32]) {
    let sums: &mut [u32; SIZE] = shared();
    let (own, mut sum) = (local_index(), x[global_id().x]);
    for reach in (0..SIZE.ilog2()).map(|round| 1 << round) {
        sums[own] = sum;
        barrier();
        if own >= reach {
            sum += sums[own - reach];
        }
        barrier();
    }
    y[global_id().x] = sum;
}

/// Lesson 4's histogram, for each workgroup's values.
#[kernel(workgroup_size = SIZE)]
fn histogram(x: &[u32], y: &mut [u32]) {
    let counts: &mut [AtomicU32; SIZE] = shared();
    counts[local_index()].store(0, Ordering::Relaxed);
    barrier();
    counts[x[global_id().x] as usize].fetch_add(1, Ordering::Relaxed);
    barrier();
    y[global_id().x] = counts[local_index()].load(Ordering::Relaxed);
}

pub fn run(bench: &Bench) -> Result<()> {
    let x = Vec::from_iter((0..LEN as u32).map(|i| i % 100));
    let on_device = bench.device.upload(&x)?;
    let plain = |y: &mut [u32]| {
        for (x, y) in x.chunks(SIZE).zip(y.chunks_mut(SIZE)) {
            x.iter().zip(y).fold(0, |sum, (x, y)| {
                *y = sum + x;
                *y
            });
        }
    };
    let kernel =
        |y: &mut Buffer<u32>| scan::launch(&bench.device, Grid::threads(LEN), &on_device, y);
    bench.race("scan with 16 barriers", vec![0; LEN], kernel, plain)?;

    let plain = |y: &mut [u32]| {
        for (x, y) in x.chunks(SIZE).zip(y.chunks_mut(SIZE)) {
            y.fill(0);
            x.iter().for_each(|&x| y[x as usize] += 1);
        }
    };
    let kernel =
        |y: &mut Buffer<u32>| histogram::launch(&bench.device, Grid::threads(LEN), &on_device, y);
    bench.race("histogram with 2 barriers", vec![0; LEN], kernel, plain)
}
