//! Lesson 7: finding a data race and a slow memory access with the checked device, which needs no GPU.
//!
//! The task is to transpose a square matrix. `cargo run --example 07_debugging`

use kernel_runtime::checked::{Fault, Space, Traffic};
use kernel_runtime::prelude::*;

#[device]
const TILE: usize = 32;
const SIZE: usize = 64;

/// Each invocation moves one element. The reads are coalesced, but neighbouring writes are a row apart.
#[kernel(workgroup_size = [TILE, 8])]
fn naive(size: usize, x: &[f32], y: &mut [f32]) {
    let (column, row) = (global_id().x, global_id().y);
    y[column * size + row] = x[row * size + column];
}

/// Transposes a tile in shared memory, so that both the reads and the writes are coalesced.
#[kernel(workgroup_size = [TILE, 8], instances((WAITS, WIDTH) = [(false, 32), (true, 32), (true, 33)]))]
fn tiled<const WAITS: bool, const WIDTH: usize>(size: usize, x: &[f32], y: &mut [f32]) {
    let tile: &mut [[f32; WIDTH]; TILE] = shared();
    let (lane, left, top) = (local_id().x, group_id().x * TILE, group_id().y * TILE);
    for row in (local_id().y..TILE).step_by(8) {
        tile[row][lane] = x[(top + row) * size + left + lane];
    }
    if WAITS {
        barrier();
    }
    for row in (local_id().y..TILE).step_by(8) {
        y[(left + row) * size + top + lane] = tile[lane][row];
    }
}

/// The cost of the worst source line in this memory space, as a multiple of the lowest possible cost.
fn worst(traffic: &Traffic, space: Space) -> f64 {
    let lines = traffic.lines.iter().filter(|line| line.space == space);
    lines.map(|line| line.excess()).fold(1.0, f64::max)
}

fn main() -> Result<(), Error> {
    let device = Device::checked_with(&Default::default())?;
    let x = device.upload(&Vec::from_iter((0..SIZE * SIZE).map(|i| i as f32)))?;
    let mut y = device.zeros(SIZE * SIZE)?;
    let tiles = Grid::groups([SIZE / TILE; 2]);

    println!(
        "1. With no barrier, a GPU is wrong only now and then. This device says why at once.\n"
    );
    let result = tiled::launch::<false, 32>(&device, tiles, SIZE, &x, &mut y);
    let Err(Error::Checked(report)) = result else { panic!("the race went unseen") };
    assert_eq!(report.fault, Fault::Race);
    println!("{report}\n");

    let (traffic, ()) = device.traffic(|| {
        naive::launch(&device, Grid::threads([SIZE; 2]), SIZE, &x, &mut y)?;
        tiled::launch::<true, 32>(&device, tiles, SIZE, &x, &mut y)?;
        y.fill(0.0)?;
        tiled::launch::<true, 33>(&device, tiles, SIZE, &x, &mut y)
    })?;
    let lessons = [
        (
            "2. The naive kernel is right, but fetches a whole sector for each float it writes.",
            8.0,
            1.0,
        ),
        ("3. The tile mends that. But a column of it lies all in one bank.", 1.0, 32.0),
        ("4. One more float in each row spreads a column over the banks.", 1.0, 1.0),
    ];
    for (traffic, (lesson, global, shared)) in traffic.iter().zip(lessons) {
        println!("{lesson}\n\n{traffic}\n");
        assert_eq!(
            [Space::Global, Space::Shared].map(|space| worst(traffic, space)),
            [global, shared]
        );
    }
    let is_transposed = |(i, value): (usize, f32)| value == (i % SIZE * SIZE + i / SIZE) as f32;
    assert!(y.to_vec()?.into_iter().enumerate().all(is_transposed));
    Ok(())
}
