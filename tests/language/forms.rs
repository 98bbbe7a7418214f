//! The ways in which the CPU device moves and divides: whole structs, nearby elements, plain loops.

use kernel_runtime::prelude::*;

#[device]
fn mix<const N: usize>(own: [u32; N], other: [u32; N]) -> [u32; N] {
    // Every third word stays as it is.
    std::array::from_fn(|n| if n % 3 == 2 { own[n] } else { 3 * own[(n + 1) % N] + other[n] })
}

#[kernel(workgroup_size = 32, instances(N = [3, 5, 6, 7, 8, 9, 12, 16]))]
fn update<const N: usize>(x: &[[u32; N]], y: &mut [[u32; N]]) {
    let i = global_id().x;
    if i < y.len() && i != 40 {
        y[i] = mix(y[i], x[i]);
        // These loads must see that store, and then this one.
        y[i][1] = y[i][0] + 1;
        y[i][0] = y[i][1] + y[i][2];
    }
}

#[test]
fn structs_of_any_size_are_updated_whole_or_in_part() -> Result<(), Error> {
    fn check<const N: usize>() -> Result<(), Error> {
        let device = device_or_skip!();
        let [x, mut expected] = [0, 5000].map(|first| {
            Vec::from_iter((0..75).map(|i| std::array::from_fn(|n| (first + i * N + n) as u32)))
        });
        let mut y = device.upload(&expected)?;
        update::launch::<N>(&device, Grid::threads(75), &device.upload(&x)?, &mut y)?;
        for i in (0..75).filter(|&i| i != 40) {
            let own = &mut expected[i];
            *own = mix(*own, x[i]);
            own[1] = own[0] + 1;
            own[0] = own[1] + own[2];
        }
        assert_eq!(y.to_vec()?, expected, "{N} words");
        Ok(())
    }
    [
        check::<3>,
        check::<5>,
        check::<6>,
        check::<7>,
        check::<8>,
        check::<9>,
        check::<12>,
        check::<16>,
    ]
    .iter()
    .try_for_each(|check| check())
}

#[kernel(workgroup_size = 16)]
fn pick(
    indices: &[u32],
    halves: &[u16],
    pairs: &[[u32; 2]],
    triples: &[[u32; 3]],
    y: &mut [[u32; 4]],
) {
    let at = indices[global_id().x] as usize;
    y[global_id().x] =
        [halves[at].into(), pairs[at][0] ^ pairs[at][1], triples[at][2], triples[at][at % 3]];
}

#[test]
fn lanes_that_read_near_one_another_get_their_own_elements() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut random = fastrand::Rng::with_seed(1);
    let ranges = [0..8, 0..16, 0..17, 7..23, 24..40, 35..40, 39..40, 0..40];
    let indices = Vec::from_iter(
        ranges.iter().flat_map(|range| [range; 16]).map(|range| random.u32(range.clone())),
    );
    let halves = device.upload(&Vec::from_iter(100..140))?;
    let pairs = device.upload(&Vec::from_iter((0..40).map(|i| [i, i << 8])))?;
    let triples = device.upload(&Vec::from_iter((0..40).map(|i| [3 * i, 3 * i + 1, 3 * i + 2])))?;
    let found = crate::support::map(&device, &indices, |device, grid, x, y| {
        pick::launch(device, grid, x, &halves, &pairs, &triples, y)
    })?;
    assert_eq!(
        found,
        Vec::from_iter(indices.iter().map(|i| [100 + i, i * 257, 3 * i + 2, 3 * i + i % 3]))
    );
    Ok(())
}

#[kernel(workgroup_size = 16)]
fn divide(divisor: u32, x: &[u32], y: &mut [[u32; 2]]) {
    let own = x[global_id().x];
    y[global_id().x] = [own / divisor, own % divisor];
}

#[test]
fn one_divisor_for_all_is_exact_beside_each_multiple() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut random = fastrand::Rng::with_seed(2);
    let divisors =
        [1, 2, 3, 7, 41, 47, 255, 65_537, (1 << 21) - 1, (1 << 24) + 1, 1 << 31, u32::MAX];
    for divisor in divisors.into_iter().chain((0..20).map(|bits| random.u32(1..2 << bits))) {
        // A subgroup's numbers are all small, or not.
        let near = |most: u32| {
            (0..32).map(move |n| {
                (most / divisor * divisor).saturating_sub(n / 2 * divisor.min(1 << 20) + n % 2)
            })
        };
        let x = Vec::from_iter([100, (1 << 21) - 1, 1 << 24, u32::MAX].into_iter().flat_map(near));
        let found = crate::support::map(&device, &x, |device, grid, x, y| {
            divide::launch(device, grid, divisor, x, y)
        })?;
        assert_eq!(
            found,
            Vec::from_iter(x.iter().map(|x| [x / divisor, x % divisor])),
            "by {divisor}"
        );
    }
    Ok(())
}

/// It follows links of its own length, so the CPU device times it both as lanes and as a loop.
#[kernel(workgroup_size = [8, 5])]
fn follow(links: &[u32], y: &mut [f32]) {
    let own =
        (group_id().y * group_count().x + group_id().x) * 40 + local_id().y * 8 + local_id().x;
    let (mut at, mut sum) = (own % links.len(), 0.5f32);
    while at > 0 {
        sum = native::exp(sum.mul_add(-0.3, at as f32 / 100.0));
        at = links[at] as usize;
    }
    y[own] += sum;
}

#[test]
fn each_invocation_runs_once_and_gives_the_same_bits_in_either_form() -> Result<(), Error> {
    let device = Device::cpu()?;
    let links = device.upload(&Vec::from_iter((0..100).map(|at| at * 2 / 5)))?;
    let mut first = None;
    for _ in 0..4 {
        let mut y = device.zeros::<f32>(50 * 20 * 40)?;
        follow::launch(&device, Grid::groups([50, 20]), &links, &mut y)?;
        let y = y.to_vec()?;
        let first = first.get_or_insert_with(|| y[..100].to_vec());
        assert!(first[0] == 0.5 && y.chunks(100).all(|run| run == first));
    }
    Ok(())
}

/// Some leave the block early, in an arm beside one that waits, and by rows or one by one.
#[device]
fn leave_early(uniform: u32, [x, y]: [usize; 2]) -> usize {
    let mut total = x;
    'block: {
        if uniform == 0 {
            barrier();
        } else if y == 1 || uniform == 2 && x % 3 == 0 {
            break 'block;
        }
        total += 100;
    }
    total
}

#[kernel(workgroup_size = [16, 3])]
fn leave(uniform: u32, y: &mut [u32]) {
    y[local_index()] = leave_early(uniform, [local_id().x, local_id().y]) as u32;
    if uniform == 1 {
        barrier();
        if local_id().y == 0 {
            return;
        }
    }
    y[local_index()] += 1000;
}

#[test]
fn those_that_stay_after_the_last_barrier_go_on() -> Result<(), Error> {
    let device = device_or_skip!();
    for uniform in 0..3 {
        let mut y = device.zeros(48)?;
        leave::launch(&device, Grid::groups(1), uniform, &mut y)?;
        let expected = |i: usize| {
            leave_early(uniform, [i % 16, i / 16]) as u32
                + if uniform == 1 && i < 16 { 0 } else { 1000 }
        };
        assert_eq!(y.to_vec()?, Vec::from_iter((0..48).map(expected)), "{uniform}");
    }
    Ok(())
}
