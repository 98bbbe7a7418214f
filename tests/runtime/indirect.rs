use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::device;

use crate::support::{Outcome, add, assert_error, count_to, devices, or_skip};

#[kernel(workgroup_size = [2, 1, 1])]
pub fn visit(width: usize, visits: &[AtomicU32], counts: &mut [u32]) {
    let id = global_id();
    visits[(id.z * 8 + id.y) * width + id.x].fetch_add(1, Ordering::Relaxed);
    if id.x + id.y + id.z == 0 {
        (counts[0], counts[1], counts[2]) =
            (group_count().x as u32, group_count().y as u32, group_count().z as u32);
    }
}

fn check(device: &Device, most: Grid, size: &[u32], groups: [u32; 3]) -> Outcome {
    let (mut visits, mut counts) = (device.zeros(20 * 8 * 5)?, device.zeros(3)?);
    let size = device.upload(&[&[99], size].concat())?;
    visit::launch(device, most.indirect(size.slice(1..)?), 20, &mut visits, &mut counts)?;
    let is_inside =
        |i: u32| i % 20 / 2 < groups[0] && i / 20 % 8 < groups[1] && i / 160 < groups[2];
    assert_eq!(visits.to_vec()?, Vec::from_iter((0..800).map(|i| u32::from(is_inside(i)))));
    assert_eq!(counts.to_vec()?, if groups.contains(&0) { [0; 3] } else { groups });
    Ok(())
}

#[test]
fn the_buffer_gives_the_size_within_the_grid() -> Outcome {
    for device in devices() {
        let (threads, groups) = (Grid::threads([20, 8, 5]), Grid::groups([10, 8, 5]));
        check(&device, groups, &[7, 4, 2], [7, 4, 2])?;
        check(&device, threads, &[7, 4, 2], [4, 4, 2])?;
        check(&device, threads, &[u32::MAX, 9, 1], [10, 8, 1])?;
        check(&device, groups, &[3], [3, 8, 5])?;
        check(&device, groups, &[3, 0], [3, 0, 5])?;
        check(&device, Grid::groups(0), &[3], [0, 1, 1])?;
    }
    Ok(())
}

#[test]
fn a_size_over_the_limit_of_one_dispatch_runs_every_id_once() -> Outcome {
    let device = or_skip!(device());
    let (mut visits, mut counts) = (device.zeros(300_000)?, device.zeros(3)?);
    let size = device.upload(&[200_000])?;
    visit::launch(&device, Grid::threads(300_000).indirect(&size), 0, &mut visits, &mut counts)?;
    assert!(visits.to_vec()? == [vec![1; 200_000], vec![0; 100_000]].concat());
    assert_eq!(counts.to_vec()?, [100_000, 1, 1]);
    Ok(())
}

#[test]
fn an_earlier_kernel_can_decide_each_size() -> Outcome {
    #[kernel(workgroup_size = 1)]
    fn step(x: &mut [u32]) {
        x[global_id().x] += 1;
    }

    let device = or_skip!(device());
    let (mut size, mut next, mut x) = (device.zeros(1)?, device.zeros(1)?, device.zeros(150)?);
    for _ in 0..150 {
        step::launch(&device, Grid::threads(150).indirect(&size), &mut x)?;
        add(&size, &mut next, 1)?;
        std::mem::swap(&mut size, &mut next);
    }
    assert!(x.to_vec()?.into_iter().rev().eq(count_to(150)));
    Ok(())
}

#[test]
fn a_bad_size_buffer_is_refused() -> Outcome {
    let device = or_skip!(device());
    let (x, mut y) = (device.zeros(4)?, device.zeros(4)?);
    let mut launch =
        |size: View<u32>| add::launch(&device, Grid::threads(4).indirect(size), 1, &x, &mut y);
    assert_error(launch(x.view()), &["add", "1 to 3 elements", "has 4"]);
    assert_error(launch(x.slice(..0)?), &["has 0"]);
    assert_error(launch(Device::cpu()?.zeros(1)?.view()), &["another device"]);
    Ok(())
}
