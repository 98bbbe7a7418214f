//! Reductions, scans and uniform loads over a workgroup.

use kernel_runtime::Features;
use kernel_runtime::prelude::*;

use crate::support::map;

/// Composes two maps `x * scale + shift`, which is associative and not commutative.
#[device]
fn then(first: (u32, u32), second: (u32, u32)) -> (u32, u32) {
    (first.0.wrapping_mul(second.0), first.1.wrapping_mul(second.0).wrapping_add(second.1))
}

// Around each power of eight, and with subgroups that are partly empty.
#[kernel(
    workgroup_size = [X, Y, Z],
    instances((X, Y, Z) = [(1, 1, 1), (3, 1, 3), (8, 4, 2), (5, 13, 1), (255, 1, 1)])
)]
fn compose<const X: usize, const Y: usize, const Z: usize>(x: &[u32], y: &mut [[u32; 4]]) {
    let i = group_id().x * workgroup::size() + local_index();
    let mut axes = 0;
    #[unroll]
    for z in 0..workgroup_size().z {
        axes += (z + workgroup_size().x * 1000 + workgroup_size().y * 10) as u32;
    }
    let map = (x[i] | 1, x[i] >> 3);
    y[i] = [
        axes,
        workgroup::reduce(map, then).1,
        workgroup::scan(map, then).1,
        workgroup::exclusive_scan(map, (1, 0), then).1,
    ];
}

fn check_shape<const X: usize, const Y: usize, const Z: usize>() -> Result<(), Error> {
    let (device, size) = (device_or_skip!(), X * Y * Z);
    let x: Vec<u32> = (1..=2 * size as u32).map(|i| i.wrapping_mul(0x9e37_79b1)).collect();
    let results = map(&device, &x, |device, _, x, y| {
        compose::launch::<X, Y, Z>(device, Grid::groups(2), x, y)
    })?;
    let axes = (0..Z).map(|z| (z + X * 1000 + Y * 10) as u32).sum();
    for (i, actual) in results.into_iter().enumerate() {
        let (group, own) = (&x[i / size * size..], i % size);
        let first = |count| group[..count].iter().map(|x| (x | 1, x >> 3)).fold((1, 0), then).1;
        assert_eq!(actual, [axes, first(size), first(own + 1), first(own)], "{i} of {size}");
    }
    // The three calls share an array for each field.
    let kernel = compose::Bindings::<X, Y, Z>::KERNEL;
    assert_eq!(kernel.shared_bytes() as usize, 2 * (4 * size).next_multiple_of(16));
    Ok(())
}

#[test]
fn values_combine_in_order_in_a_workgroup_of_any_shape() -> Result<(), Error> {
    check_shape::<1, 1, 1>()?;
    check_shape::<3, 1, 3>()?;
    check_shape::<8, 4, 2>()?;
    check_shape::<5, 13, 1>()?;
    check_shape::<255, 1, 1>()
}

#[kernel(workgroup_size = 20, instances(T = [f16, i8]))]
fn numbers<T: Number + Element>(x: &[T], y: &mut [[T; 10]]) {
    let i = local_index();
    y[i] = [
        workgroup::sum(x[i]),
        workgroup::product(x[i]),
        workgroup::min(x[i]),
        workgroup::max(x[i]),
        workgroup::inclusive_sum(x[i]),
        workgroup::exclusive_sum(x[i]),
        workgroup::broadcast(x[i], x.len() - 18),
        T::from_f32(workgroup::sum(vec3(1.0, x[i].to_f32(), 2.0)).y),
        [T::ZERO, T::ONE][usize::from(workgroup::all(x[i] != T::ZERO))],
        [T::ZERO, T::ONE][usize::from(workgroup::any(x[i] == T::ZERO))],
    ];
}

fn check_numbers<T: Number + Element>(last: f32) -> Result<(), Error> {
    let values = [2.0, -1.0, 3.0, 1.0, -2.0, 4.0].into_iter().chain([1.0; 13]).chain([last]);
    let x: Vec<T> = values.map(T::from_f32).collect();
    let results = map(&device_or_skip!(), &x, |d, grid, x, y| numbers::launch(d, grid, x, y))?;
    let sum = |count| x[..count].iter().copied().sum::<T>();
    let [product, least, most, all, any] =
        [48.0 * last, -2.0, 4.0, f32::from(last != 0.0), f32::from(last == 0.0)].map(T::from_f32);
    for (i, actual) in results.into_iter().enumerate() {
        let expected = [sum(20), product, least, most, sum(i + 1), sum(i), x[2], sum(20), all, any];
        assert_eq!(actual, expected, "invocation {i}");
    }
    Ok(())
}

#[test]
fn numbers_combine_with_no_feature() -> Result<(), Error> {
    assert!(numbers::INSTANCES.iter().all(|kernel| kernel.features() == Features::NONE));
    check_numbers::<f16>(-1.0)?;
    check_numbers::<i8>(0.0)
}

#[device]
#[derive(Clone, Copy)]
struct Plan {
    rounds: Vec2<u32>,
    extra: Option<[u32; 2]>,
    goes_on: bool,
}

/// Each kind of place steers a loop with a barrier, and is written again right after it is read.
#[kernel(workgroup_size = 24)]
fn follow(lane: usize, y: &mut [u32]) {
    let (plans, i): (&mut [Plan; 2], _) = (shared(), local_index());
    let mut rounds = 0;
    for pass in 0..3 {
        if i == 23 - pass {
            let extra = if pass == 1 { Some([9, 4]) } else { None };
            plans[pass % 2] = Plan { rounds: vec2(y[0] + 1, 2), extra, goes_on: pass < 2 };
        }
        let plan = workgroup::uniform_load(&plans[pass % 2]);
        let count = plan.rounds.x
            + plan.extra.map_or(0, |extra| extra[1])
            + workgroup::uniform_load(&plans[pass % 2].rounds[lane]);
        for _ in 0..count {
            barrier();
            rounds += 1;
        }
        if !plan.goes_on {
            break;
        }
        if i == 0 {
            y[0] += 10;
        }
        // It orders the accesses to buffers too.
        rounds += workgroup::reduce(Some(1), |a, b| a.or(b)).unwrap_or(100);
    }
    y[i] = rounds;
}

#[test]
fn a_uniform_load_steers_a_loop_with_a_barrier() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(24)?;
    follow::launch(&device, Grid::groups(1), 1, &mut y)?;
    assert_eq!(y.to_vec()?, [(1 + 2 + 1) + (11 + 4 + 2 + 1) + (21 + 2); 24]);
    Ok(())
}

const UNKNOWNS: usize = 50;

/// Each workgroup solves one system by conjugate gradients. Its matrix has -1 beside the diagonal.
#[kernel(workgroup_size = [10, 5])]
fn solve(tolerance: f32, diagonals: &[f32], b: &[f32], x: &mut [f32], iterations: &mut [u32]) {
    let (i, system) = (local_index(), group_id().x);
    let direction: &mut [f32; 50] = shared();
    let (mut solution, mut residual, mut count) = (0.0, b[i], 0);
    direction[i] = residual;
    let mut squared = workgroup::sum(residual * residual);
    while squared > tolerance * tolerance {
        let own = direction[i];
        let beside = |at: usize| direction.get(at).copied().unwrap_or(0.0);
        let image = diagonals[system] * own - beside(i.wrapping_sub(1)) - beside(i + 1);
        let step = squared / workgroup::sum(own * image);
        solution += step * own;
        residual -= step * image;
        let next = workgroup::sum(residual * residual);
        direction[i] = residual + next / squared * own;
        (squared, count) = (next, count + 1);
        barrier();
    }
    x[system * workgroup::size() + i] = solution;
    if i == 0 {
        iterations[system] = count;
    }
}

#[test]
fn conjugate_gradients_stop_on_the_residual() -> Result<(), Error> {
    let (device, diagonals) = (device_or_skip!(), [2.5, 20.0]);
    let b: Vec<f32> = (0..UNKNOWNS).map(|i| (i * i % 7) as f32 - 2.0).collect();
    let (mut x, mut iterations) = (device.zeros(2 * UNKNOWNS)?, device.zeros(2)?);
    let (on_device, right) = (device.upload(&diagonals)?, device.upload(&b)?);
    solve::launch(&device, Grid::groups(2), 1e-4, &on_device, &right, &mut x, &mut iterations)?;
    for (x, diagonal) in x.to_vec()?.chunks(UNKNOWNS).zip(diagonals) {
        let at = |i: usize| x.get(i).copied().unwrap_or(0.0);
        for (i, b) in b.iter().enumerate() {
            let residual = b - (diagonal * x[i] - at(i.wrapping_sub(1)) - at(i + 1));
            assert!(residual.abs() < 1e-4, "row {i} with {diagonal} is off by {residual}");
        }
    }
    // The error falls by a factor of about 2 in each iteration of the first, and 20 of the second.
    let iterations = iterations.to_vec()?;
    assert!(matches!(iterations[..], [14..=20, 3..=5]), "{iterations:?}");
    Ok(())
}

#[test]
fn the_host_is_a_workgroup_of_one() {
    assert_eq!((workgroup::size(), workgroup::sum(3), workgroup::broadcast(4, 0)), (1, 3, 4));
    assert_eq!((workgroup::inclusive_sum(5), workgroup::exclusive_sum(5)), (5, 0));
}
