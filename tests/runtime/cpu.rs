//! What only the CPU device promises.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::{env, fs, thread};

use kernel_runtime::prelude::*;

use crate::support::{Outcome, add, assert_error};

#[kernel(workgroup_size = 1, cpu = N < 3, instances(N = [1, 2, 3]))]
fn stamp<const N: u32>(y: &mut [u32]) {
    y[0] = N.wrapping_mul(0x9e37_79b1);
}

#[test]
fn an_instance_can_do_without_native_code() -> Outcome {
    let device = Device::cpu()?;
    let mut y = device.zeros(1)?;
    assert!(!device.supports(stamp::Bindings::<3>::KERNEL));
    assert_error(stamp::launch::<3>(&device, Grid::groups(1), &mut y), &["stamp<3>", "`cpu`"]);
    assert_eq!(y.to_vec()?, [0]);
    Ok(())
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_instance_that_nothing_launches_is_not_in_the_program() -> Outcome {
    let device = Device::cpu()?;
    let mut y = device.zeros(1)?;
    stamp::launch::<1>(&device, Grid::groups(1), &mut y)?;
    let product = |n: u32| black_box(n).wrapping_mul(y.to_vec().unwrap()[0]).to_le_bytes();
    // On this architecture, an instruction holds its constant whole.
    let program = fs::read(env::current_exe().unwrap()).unwrap();
    let has = |bytes: [u8; 4]| program.array_windows().any(|window| *window == bytes);
    assert_eq!([has(product(1)), has(product(2))], [true, false]);
    Ok(())
}

/// All workgroups follow and overwrite the same indices, at every width, with no care at all.
#[kernel(workgroup_size = 32)]
fn stampede(links: &mut [u32], bytes: &mut [[u8; 4]]) {
    let mut at = local_index();
    for round in 0..200 {
        let next = links[at] as usize;
        links[local_index()] = ((global_id().x * 2_654_435_761) >> (round % 32)) as u32;
        links[next] = at as u32;
        bytes[next % 40][at % 5] += 1;
        bytes[local_index()] = bytes[at];
        at = next;
    }
}

#[test]
fn a_race_stays_in_its_views() -> Outcome {
    let device = Device::cpu()?;
    let (mut links, mut bytes) = (device.upload(&[7; 96])?, device.upload(&[[7; 4]; 96])?);
    let views = (links.slice_mut(33..65)?, bytes.slice_mut(33..65)?);
    stampede::launch(&device, Grid::groups(200), views.0, views.1)?;
    let (links, bytes) = (links.to_vec()?, bytes.to_vec()?);
    assert!((0..33).chain(65..96).all(|i| links[i] == 7 && bytes[i] == [7; 4]));
    assert_ne!(links[33..65], [7; 32]);
    Ok(())
}

#[kernel(workgroup_size = 16, beyond_default_limits)]
fn hoard(y: &mut [u32]) {
    let (lane, tile): (_, &mut [u32; 1 << 17]) = (local_index(), shared());
    let mut own = [0; 4096];
    own[lane * 200] = lane as u32;
    tile[lane * 8000] = own[y[lane] as usize * 200];
    let mut kept = [0u64; 4096];
    kept[lane] = 1;
    barrier();
    y[lane] = tile[(15 - lane) * 8000] * kept[y[lane] as usize] as u32;
}

#[test]
fn a_kernel_may_need_more_stack_than_its_thread_has() -> Outcome {
    let device = Device::cpu()?;
    let mut y = device.upload(&Vec::from_iter(0..16))?;
    thread::scope(|scope| {
        let launch = || hoard::launch(&device, Grid::groups(1), &mut y);
        thread::Builder::new()
            .stack_size(64 << 10)
            .spawn_scoped(scope, launch)
            .unwrap()
            .join()
            .unwrap()
    })?;
    assert!(y.to_vec()?.into_iter().eq((0..16).rev()));
    Ok(())
}

#[device]
fn churn(x: &[u32]) -> u32 {
    let mut hash = 1u32;
    #[unroll]
    for i in 0..600 {
        hash = (hash ^ x[i]).wrapping_mul(31);
        hash ^= hash >> 3;
        hash = hash.wrapping_add(hash << 2);
    }
    hash
}

#[kernel(workgroup_size = 1)]
fn long(x: &[u32], y: &mut [u32]) {
    y[0] = churn(x);
}

#[test]
fn thousands_of_steps_in_one_block_compile_with_debug_information() -> Outcome {
    let (device, x) = (Device::cpu()?, Vec::from_iter(0..600));
    let mut y = device.zeros(1)?;
    long::launch(&device, Grid::groups(1), &device.upload(&x)?, &mut y)?;
    assert_eq!(y.to_vec()?, [churn(&x)]);
    Ok(())
}

#[test]
fn a_launch_does_not_wait_for_a_busy_pool() -> Outcome {
    let device = Device::cpu()?;
    let (x, mut y) = (device.upload(&[1])?, device.zeros(400_000)?);
    // Each thread of the pool waits here twice, and the launch comes between.
    let meeting = Arc::new(Barrier::new(rayon_core::current_num_threads() + 1));
    let theirs = meeting.clone();
    rayon_core::spawn_broadcast(move |_| (0..2).for_each(|_| _ = theirs.wait()));
    meeting.wait();
    let launched = add(&x, &mut y, 2);
    meeting.wait();
    launched?;
    assert!(y.to_vec()?.iter().all(|&sum| sum == 3));
    Ok(())
}
