//! Reductions over a workgroup that can use subgroups, unlike those of the runtime.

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

/// The sum of `value` over the workgroup, for each of its invocations.
///
/// `GROUP` is the number of invocations, a power of two, and all must make the call. `SUBGROUPS`
/// is faster, and needs `Features::SUBGROUPS`; a call in a loop then needs a `barrier()` after it.
/// Without it, this is [`workgroup::sum`](fn@workgroup::sum). The order of the additions is the
/// same in every run.
#[device]
pub fn group_sum<T: Number + Element, const GROUP: usize, const SUBGROUPS: bool>(value: T) -> T {
    group_reduce::<T, GROUP, SUBGROUPS>(value, subgroup::sum, |a, b| a + b)
}

/// As [`group_sum`](fn@group_sum), for the greatest value. It is unspecified if one is NaN.
#[device]
pub fn group_max<T: Number + Element, const GROUP: usize, const SUBGROUPS: bool>(value: T) -> T {
    group_reduce::<T, GROUP, SUBGROUPS>(value, subgroup::max, |a, b| if a > b { a } else { b })
}

/// As [`group_sum`](fn@group_sum), for the least value. It is unspecified if one is NaN.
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
    const { assert!(GROUP.is_power_of_two(), "a workgroup's reduction needs a power of two") };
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
