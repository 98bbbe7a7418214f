//! Invocations that part ways and meet again, in workgroups that do not fill their subgroups.

use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;

/// What an invocation does alone between two barriers.
#[device]
fn wander(notes: &mut [u32; 5], mut value: u32) -> u32 {
    for step in value % 3..value % 7 {
        if (value + step).is_multiple_of(4) {
            continue;
        }
        notes[(value + step) as usize % 5] += step;
        if notes[0] > 9 {
            break;
        }
        value += notes[step as usize % 5];
    }
    value % 1000
}

/// Passes values round a ring. Every kind of state lives across its barriers.
#[kernel(workgroup_size = [X, Y], instances((X, Y) = [(1, 1), (3, 1), (37, 1), (5, 7), (16, 3), (1, 20)]))]
fn ring<const X: usize, const Y: usize>(rounds: u32, values: &mut [[u32; 2]]) {
    let slots: &mut [[u32; X]; Y] = shared();
    let (me, own) = (local_index(), group_id().x * X * Y + local_id().y * X + local_id().x);
    let (mut value, mut notes) = (values[own][0], [0; 5]);
    for round in 0..rounds {
        if round == 2 {
            continue;
        }
        slots[local_id().y][local_id().x] = wander(&mut notes, value);
        barrier();
        let next = (me + 1) % (X * Y);
        value = slots[next / X][next % X] + round;
        if round % 2 == 0 {
            barrier();
        } else {
            value += 1;
            barrier();
        }
        if round == 5 {
            break;
        }
    }
    if value % 5 == 0 {
        return;
    }
    values[own] = [value, notes.into_iter().sum()];
}

fn check<const X: usize, const Y: usize>() -> Result<(), Error> {
    let device = device_or_skip!();
    let start = Vec::from_iter((0..3 * X * Y).map(|i| [i as u32 * 13 + 1, 0]));
    for rounds in [0, 1, 4, 9] {
        let mut expected = start.clone();
        for group in expected.chunks_mut(X * Y) {
            let mut states = Vec::from_iter(group.iter().map(|&[value, _]| (value, [0; 5])));
            for round in (0..rounds.min(6)).filter(|&round| round != 2) {
                let slots =
                    Vec::from_iter(states.iter_mut().map(|(value, notes)| wander(notes, *value)));
                for (me, (value, _)) in states.iter_mut().enumerate() {
                    *value = slots[(me + 1) % (X * Y)] + round + round % 2;
                }
            }
            for (own, (value, notes)) in
                group.iter_mut().zip(states).filter(|(_, (value, _))| value % 5 != 0)
            {
                *own = [value, notes.into_iter().sum()];
            }
        }
        let mut values = device.upload(&start)?;
        ring::launch::<X, Y>(&device, Grid::groups(3), rounds, &mut values)?;
        assert_eq!(values.to_vec()?, expected, "{X} by {Y}, {rounds} rounds");
    }
    Ok(())
}

#[test]
fn state_survives_barriers_in_any_workgroup() -> Result<(), Error> {
    check::<1, 1>()?;
    check::<3, 1>()?;
    check::<37, 1>()?;
    check::<5, 7>()?;
    check::<16, 3>()?;
    check::<1, 20>()
}

#[kernel(workgroup_size = 40)]
fn reused_counter(count: u32, y: &mut [u32]) {
    let slots: &mut [u32; 40] = shared();
    let mut left = local_index() as u32;
    slots[local_index()] = left;
    if count > 100 {
        y[0] = left;
    }
    left = count;
    while left > 0 {
        barrier();
        let next = slots[(local_index() + 1) % 40];
        if left % 2 == 1 {
            barrier();
            slots[local_index()] = next;
        }
        left -= 1;
    }
    y[local_index()] = slots[local_index()];
}

#[test]
fn a_variable_that_once_differed_can_count_barriers() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(40)?;
    reused_counter::launch(&device, Grid::groups(1), 5, &mut y)?;
    assert!(y.to_vec()?.into_iter().eq((3..40).chain(0..3)));
    Ok(())
}

#[kernel(workgroup_size = 32, instances(T = [u8, u16, f32, [f32; 2], [u32; 4]]))]
fn shift<T: Element>(x: &[T], rows: &mut [[T; 32]], y: &mut [T]) {
    let (i, lane) = (global_id().x, local_index());
    rows[group_id().x][lane] = x[i.min(x.len() - 1)];
    barrier();
    // The first lane's index wraps round, but that lane is not active.
    if i > 0 && i <= y.len() {
        y[i - 1] = if i % 3 == 0 { x[i - 1] } else { rows[group_id().x][lane] };
    }
}

fn check_shift<T>(make: fn(u8) -> T) -> Result<(), Error>
where
    T: Element + kernel_runtime::DeviceValue + PartialEq + std::fmt::Debug,
{
    let device = device_or_skip!();
    let x = Vec::from_iter((0..91).map(make));
    let mut y = device.zeros(90)?;
    shift::launch(&device, Grid::groups(3), &device.upload(&x)?, &mut device.zeros(3)?, &mut y)?;
    assert_eq!(y.to_vec()?, Vec::from_iter((1..91).map(|i| x[i - usize::from(i % 3 == 0)])));
    Ok(())
}

#[test]
fn adjacent_places_of_any_width_reach_the_edges() -> Result<(), Error> {
    check_shift(|n| n)?;
    check_shift(|n| u16::from(n) * 300)?;
    check_shift(f32::from)?;
    check_shift(|n| [n, !n].map(f32::from))?;
    check_shift(|n| [n, !n, n + 1, n / 2].map(u32::from))
}

#[device]
fn leaves_on_both_sides(uniform: u32, own: u32, y: &mut u32) {
    if uniform > 1 {
        if uniform > 3 {
            return;
        }
        *y = 10;
    }
    barrier();
    if own > 2 {
        if own > 4 {
            return;
        }
        *y += 2;
    }
    *y += 3;
}

#[kernel(workgroup_size = 8)]
fn exits(uniform: u32, y: &mut [u32]) {
    leaves_on_both_sides(uniform, local_index() as u32, &mut y[local_index()]);
    barrier();
    y[local_index()] += 100;
}

#[test]
fn a_helper_may_return_apart_after_its_last_barrier() -> Result<(), Error> {
    let device = device_or_skip!();
    for uniform in [0, 2, 4] {
        let (mut y, mut expected) = (device.zeros(8)?, [0; 8]);
        exits::launch(&device, Grid::groups(1), uniform, &mut y)?;
        (0..).zip(&mut expected).for_each(|(own, y)| leaves_on_both_sides(uniform, own, y));
        assert_eq!(y.to_vec()?, expected.map(|y| y + 100));
    }
    Ok(())
}

/// One arm returns apart, and the other waits, in a loop that it leaves by a return.
#[device]
fn leaves_in_either_arm(uniform: u32, own: u32) -> u32 {
    let mut total = own;
    if uniform < 2 {
        if own < 3 {
            return 50;
        }
        total += 10;
    } else {
        for round in 0..uniform {
            barrier();
            for step in 0..round {
                if step == 2 {
                    return total;
                }
                total += 1;
            }
        }
    }
    total + 1000
}

#[kernel(workgroup_size = 8)]
fn either_arm(uniform: u32, y: &mut [u32]) {
    for round in 0..uniform + 1 {
        y[local_index()] += leaves_in_either_arm(round, local_index() as u32);
    }
}

#[test]
fn a_helper_may_return_apart_in_an_arm_without_a_barrier() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(8)?;
    either_arm::launch(&device, Grid::groups(1), 5, &mut y)?;
    let expected = (0..8).map(|own| (0..6).map(|round| leaves_in_either_arm(round, own)).sum());
    assert_eq!(y.to_vec()?, Vec::<u32>::from_iter(expected));
    Ok(())
}
