//! Reductions over a workgroup that can use subgroups, unlike those of the runtime, and a transpose
//! within a subgroup.

use std::array::from_fn;

use kernel_runtime::prelude::*;

/// The fewest subgroups that a workgroup of `size` has.
pub(crate) fn subgroups_in(size: usize, device: &Device) -> usize {
    let lanes = device.info().subgroup_size.as_ref().map_or(size, |sizes| *sizes.end() as usize);
    size.div_ceil(lanes)
}

/// The lanes that each subgroup has, in a workgroup of a power of two that may be smaller than one.
#[device]
pub(crate) fn lanes_in(size: usize) -> usize {
    subgroup::size().min(size)
}

/// The size of a workgroup that calls `transpose_squares`, and the number of values in each invocation.
#[device]
const TRANSPOSED: usize = 16;

/// Each run of as many values as there are lanes is a square. Its rows become its columns.
#[device]
pub(crate) fn transpose_squares(mut values: [f32; TRANSPOSED]) -> [f32; TRANSPOSED] {
    #[unroll]
    for bit in [1, 2, 4, 8] {
        if bit < lanes_in(TRANSPOSED) {
            values = from_fn(|i| {
                let (own, opposite) = (values[i], subgroup::shuffle_xor(values[i ^ bit], bit));
                if subgroup::lane() & bit == i & bit { own } else { opposite }
            });
        }
    }
    values
}

/// Sums `value` over the workgroup, and returns the sum to every invocation (thread).
///
/// `GROUP` is the workgroup size, which must be a power of two, and every invocation must make the call.
///
/// Setting `SUBGROUPS` uses subgroup (warp) operations, which are faster and need `Features::SUBGROUPS`. A call
/// in a loop must then be followed by a `barrier()`. Without `SUBGROUPS`, this is
/// [`workgroup::sum`](fn@workgroup::sum). The order of the additions is the same in every run.
#[device]
pub fn group_sum<T: Number + Element, const GROUP: usize, const SUBGROUPS: bool>(value: T) -> T {
    group_reduce::<T, GROUP, SUBGROUPS>(value, subgroup::sum, |a, b| a + b)
}

/// Returns the maximum of `value` over the workgroup to every invocation.
///
/// It has the same requirements as [`group_sum`](fn@group_sum). The result is unspecified if any value is NaN.
#[device]
pub fn group_max<T: Number + Element, const GROUP: usize, const SUBGROUPS: bool>(value: T) -> T {
    group_reduce::<T, GROUP, SUBGROUPS>(value, subgroup::max, |a, b| if a > b { a } else { b })
}

/// Returns the minimum of `value` over the workgroup to every invocation.
///
/// It has the same requirements as [`group_sum`](fn@group_sum). The result is unspecified if any value is NaN.
#[device]
pub fn group_min<T: Number + Element, const GROUP: usize, const SUBGROUPS: bool>(value: T) -> T {
    group_reduce::<T, GROUP, SUBGROUPS>(value, subgroup::min, |a, b| if a < b { a } else { b })
}

#[device]
pub(crate) fn group_reduce<T: Number + Element, const GROUP: usize, const SUBGROUPS: bool>(
    value: T,
    within_subgroup: impl Fn(T) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    const { assert!(GROUP.is_power_of_two(), "`GROUP` must be a power of two") };
    if GROUP == 1 {
        value
    } else if SUBGROUPS {
        across_subgroups::<T, GROUP>(within_subgroup(value), combine)
    } else {
        workgroup::reduce(value, combine)
    }
}

/// Combines one value from each subgroup.
#[device]
fn across_subgroups<T: Number + Element, const GROUP: usize>(
    mut value: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let slots: &mut [T; GROUP] = shared();
    if subgroup::count() > 1 {
        if subgroup::lane() == 0 {
            slots[subgroup::id()] = value;
        }
        barrier();
        value = (1..subgroup::count()).fold(slots[0], |all, i| combine(all, slots[i]));
    }
    value
}
