//! Indices that follow a pattern known only at run time. The CPU device reads a vector for some.

use kernel_runtime::prelude::*;

const LEN: usize = 64;

#[device]
fn places(i: u32, [start, stride, bound]: [u32; 3]) -> [u32; 6] {
    let stepped = i.wrapping_mul(stride).wrapping_add(start);
    [
        stepped,
        start.wrapping_sub(i.wrapping_mul(stride)),
        stepped.min(bound),
        stepped % bound,
        (stepped / bound).wrapping_add(i),
        (stepped / bound).wrapping_mul(40).wrapping_add(stepped % bound),
    ]
}

#[kernel(workgroup_size = 32)]
fn follow(pattern: [u32; 3], x: &[u32], read: &mut [[u32; 6]], written: &mut [u32]) {
    let i = global_id().x;
    let places = places(i as u32, pattern).map(|place| place as usize);
    read[i] = places.map(|place| if place < x.len() { x[place] } else { 0 });
    if pattern[1] != 0 && places[0] < written.len() {
        written[places[0]] = i as u32 + 1;
    }
}

#[test]
fn each_lane_uses_its_own_index() -> Result<(), Error> {
    let device = device_or_skip!();
    let values = Vec::from_iter(1..=100);
    let x = device.upload(&values)?;
    for start in [0, 5, 70, u32::MAX - 6] {
        for stride in [0, 1, 2, u32::MAX] {
            for bound in [1, 15, 16, 20, 32, u32::MAX] {
                let pattern = [start, stride, bound];
                let (mut read, mut written) = (device.zeros(LEN)?, device.zeros(values.len())?);
                follow::launch(&device, Grid::threads(LEN), pattern, &x, &mut read, &mut written)?;

                let places = Vec::from_iter((0..LEN as u32).map(|i| places(i, pattern)));
                let value = |place: u32| values.get(place as usize).copied().unwrap_or(0);
                let expected = Vec::from_iter(places.iter().map(|places| places.map(value)));
                assert_eq!(read.to_vec()?, expected, "{pattern:?}");
                let writer = |at| places.iter().position(|places| stride != 0 && places[0] == at);
                let expected = (0..100).map(|at| writer(at).map_or(0, |i| i as u32 + 1));
                assert_eq!(written.to_vec()?, Vec::from_iter(expected), "{pattern:?}");
            }
        }
    }
    Ok(())
}
