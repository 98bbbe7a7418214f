use kernel_runtime::checked::{Access, Options, Space, Traffic};
use kernel_runtime::prelude::*;

use crate::support::{Outcome, assert_marked, checked};

#[kernel(workgroup_size = [32, 8])]
fn naive(x: &[f32], y: &mut [f32]) {
    let (column, row) = (global_id().x, global_id().y);
    y[column * 64 + row] = x[row * 64 + column];
}

#[kernel(workgroup_size = [32, 8], instances(WIDTH = [32, 33]))]
fn tiled<const WIDTH: usize>(x: &[f32], y: &mut [f32]) {
    let tile: &mut [[f32; WIDTH]; 32] = shared();
    let (lane, left, top) = (local_id().x, group_id().x * 32, group_id().y * 32);
    for row in (local_id().y..32).step_by(8) {
        tile[row][lane] = x[(top + row) * 64 + left + lane]; // in
    }
    barrier();
    for row in (local_id().y..32).step_by(8) {
        y[(left + row) * 64 + top + lane] = tile[lane][row]; // out
    }
}

/// For each line: its memory, and the cost and the least cost of a request.
fn costs(traffic: &Traffic) -> Vec<(&str, u64, u64)> {
    let lines = traffic.lines.iter();
    lines
        .map(|line| (&*line.memory, line.cost / line.requests, line.least_cost / line.requests))
        .collect()
}

#[test]
fn three_transposes_show_the_textbook_figures() -> Outcome {
    let device = checked();
    let (x, mut y) = (device.zeros(4096)?, device.zeros(4096)?);
    let (all, ()) = device.traffic(|| {
        naive::launch(&device, Grid::threads([64, 64]), &x, &mut y)?;
        tiled::launch::<32>(&device, Grid::groups([2, 2]), &x, &mut y)?;
        tiled::launch::<33>(&device, Grid::groups([2, 2]), &x, &mut y)
    })?;
    assert_eq!(costs(&all[0]), [("x", 4, 4), ("y", 32, 4)]);
    assert_eq!(costs(&all[1]), [("x", 4, 4), ("tile", 1, 1), ("tile", 32, 1), ("y", 4, 4)]);
    assert_eq!(costs(&all[2]), [("x", 4, 4), ("tile", 1, 1), ("tile", 1, 1), ("y", 4, 4)]);
    for traffic in &all {
        assert_eq!((traffic.bytes_read, traffic.bytes_written, traffic.flops), (16_384, 16_384, 0));
        assert!(traffic.lines.iter().all(|line| line.requests == 128 && line.bytes == 16_384));
    }
    let conflict = &all[1].lines[2];
    assert_eq!(
        (conflict.space, conflict.access, conflict.excess()),
        (Space::Shared, Access::Read, 32.0)
    );
    assert_marked(conflict.location, "out");
    assert!(all[1].to_string().contains("32.0-way bank conflicts"), "{}", all[1]);
    Ok(())
}

#[test]
fn a_launch_passes_its_bounds_test_only_if_each_index_fits() -> Outcome {
    let device = checked();
    let (x, mut y) = (device.zeros(4096)?, device.zeros(4096)?);
    let mut launch = |rows, length| {
        let (x, grid) = (x.slice(..length)?, Grid::threads([64, 64]));
        let (all, ()) = device.traffic(|| some_rows::launch(&device, grid, rows, x, &mut y))?;
        Ok::<_, Error>(all[0].failed_bounds_test)
    };
    assert_eq!([launch(64, 4096)?, launch(3, 192)?, launch(0, 0)?], [false; 3]);
    // No invocation reads the last element, but the test cannot know that.
    assert_eq!([launch(64, 4095)?, launch(3, 191)?], [true; 2]);
    Ok(())
}

#[kernel(workgroup_size = [32, 8])]
fn some_rows(rows: usize, x: &[f32], y: &mut [f32]) {
    let i = global_id().y * 64 + global_id().x;
    if global_id().y < rows && i.count_ones() < 6 {
        y[i] = x[i];
    }
}

#[kernel(workgroup_size = 64)]
fn patterns(x: &[f32], quads: &[Vec4<f32>], y: &mut [f32]) {
    let (tile, i): (&mut [Vec4<f32>; 64], _) = (shared(), local_index());
    tile[i] = quads[i] * 2.0;
    barrier();
    let same = x[0] + tile[0].x;
    y[i] = x[i].mul_add(same, tile[i].y);
}

#[test]
fn broadcasts_vectors_offsets_and_operations_are_counted() -> Outcome {
    let device = checked();
    let (x, quads, mut y) = (device.zeros(65)?, device.zeros(64)?, device.zeros(64)?);
    let mut count = |device: &Device| {
        device.traffic(|| patterns::launch(device, Grid::groups(1), x.slice(1..)?, &quads, &mut y))
    };
    let (all, ()) = count(&device)?;
    let expected = [
        ("quads", 16, 16),
        ("tile", 4, 4),
        ("x", 1, 1),
        ("tile", 1, 1),
        ("x", 5, 4),
        ("tile", 4, 1),
        ("y", 4, 4),
    ];
    assert_eq!(costs(&all[0]), expected);
    assert_eq!((all[0].flops, all[0].bytes_read), (64 * (4 + 1 + 2), 64 * (16 + 4 + 4)));
    assert!(count(&Device::cpu()?).unwrap_err().to_string().contains("`Device::checked`"));
    assert!(device.traffic(|| count(&device)).unwrap_err().to_string().contains("already"));
    assert_eq!(device.traffic(|| Ok(()))?.0, []);
    Ok(())
}

#[test]
fn a_request_is_as_wide_as_the_subgroup() -> Outcome {
    let device = Device::checked_with(&Options::new().subgroup_size(8))?;
    let (x, mut y) = (device.zeros(4096)?, device.zeros(4096)?);
    let (all, ()) =
        device.traffic(|| naive::launch(&device, Grid::threads([64, 64]), &x, &mut y))?;
    assert_eq!(costs(&all[0]), [("x", 1, 1), ("y", 8, 1)]);
    Ok(())
}

#[kernel(workgroup_size = 32)]
fn add_fours(len: usize, unrolled: &[f32], looped: &[f32], y: &mut [f32]) {
    let (i, mut sum) = (local_index(), 0.0);
    #[unroll]
    for j in 0..4 {
        sum += unrolled[4 * i + j];
    }
    for j in 0..len {
        sum += looped[4 * i + j];
    }
    y[i] = sum;
}

#[test]
fn loads_of_one_vector_are_one_request_unless_a_loop_parts_them() -> Outcome {
    let device = checked();
    let (x, mut y) = (device.zeros(128)?, device.zeros(32)?);
    let (all, ()) =
        device.traffic(|| add_fours::launch(&device, Grid::groups(1), 4, &x, &x, &mut y))?;
    assert_eq!(costs(&all[0]), [("unrolled", 16, 16), ("looped", 16, 4), ("y", 4, 4)]);
    Ok(())
}
