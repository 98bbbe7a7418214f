//! Reductions over a workgroup of `GROUP` invocations, a power of two. Each gets the result.
//!
//! Each call has its own shared memory. So only one in a loop needs a `barrier()` after it.

use kernel_runtime::prelude::*;

#[device]
pub fn group_sum<T: Number + Element, const GROUP: usize, const SUBGROUPS: bool>(value: T) -> T {
    let add = |a: T, b: T| a + b;
    if SUBGROUPS {
        across_subgroups::<T, GROUP>(subgroup::sum(value), add)
    } else {
        by_tree::<T, GROUP>(value, add)
    }
}

/// The result is unspecified if a value is NaN.
#[device]
pub fn group_max<T: Number + Element, const GROUP: usize, const SUBGROUPS: bool>(value: T) -> T {
    let greater = |a: T, b: T| if a > b { a } else { b };
    if SUBGROUPS {
        across_subgroups::<T, GROUP>(subgroup::max(value), greater)
    } else {
        by_tree::<T, GROUP>(value, greater)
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

#[device]
fn by_tree<T: Number + Element, const GROUP: usize>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let slots: &mut [T; GROUP] = shared();
    let lane = local_index();
    slots[lane] = value;
    let mut step = GROUP / 2;
    while step > 0 {
        barrier();
        if lane < step {
            slots[lane] = combine(slots[lane], slots[lane + step]);
        }
        step /= 2;
    }
    barrier();
    slots[0]
}
