//! Reductions, scans and broadcasts among the invocations of a workgroup.
//!
//! They need no optional feature, and work for a workgroup of any size and shape, also in a loop.
//! Each is also a [`barrier`](fn@barrier), so every invocation must reach it. Values are combined
//! in the order of [`local_index`](fn@local_index), and grouped the same way in every run.
//!
//! Except for scans, the results are uniform (the same in all invocations), so they can control a
//! branch or a loop that contains a barrier. On the host, a workgroup has one invocation.

use std::ops::Add;

use kernel_macros::builtin;

use crate::{DeviceValue, Number, barrier, device, local_index, workgroup_size};

/// Each round combines runs of eight values, so 256 invocations wait for three rounds, not eight.
#[device]
const RADIX_BITS: u32 = 3;

/// Lends `work` shared memory for `len` values, where `len` is a constant.
///
/// All calls get the same memory. So `work` must end with a barrier, and make no such call itself.
#[builtin(intrinsic!(with_scratch))]
fn with_scratch<T: DeviceValue, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    work(&mut Vec::from_iter((0..len).map(|_| T::device_zero())))
}

/// Calls `work` with a temporary slice of `len` elements of shared memory, which are unspecified until written.
///
/// `len` must be known at compile time. Unlike an array's length, it may be computed from generic constants.
/// The call ends with a [`barrier`](fn@barrier), and later calls for the same type reuse the memory.
#[device]
pub fn with_shared<T: DeviceValue, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    let result = with_scratch(len, work);
    barrier();
    result
}

/// The total number of invocations in the workgroup, which is known at compile time.
#[device]
#[must_use]
pub fn size() -> usize {
    workgroup_size().x * workgroup_size().y * workgroup_size().z
}

/// Reads [`shared`](fn@crate::shared) memory between two barriers, so that the value is uniform.
///
/// Every invocation must pass the same location.
#[builtin(intrinsic!(uniform_load))]
#[must_use]
pub fn uniform_load<T: DeviceValue + Copy>(place: &T) -> T {
    *place
}

/// The value of the invocation whose [`local_index`](fn@local_index) is `index`. All invocations
/// must pass the same `index`.
#[device]
#[must_use]
pub fn broadcast<T: DeviceValue + Copy>(value: T, index: usize) -> T {
    assert!(index < size(), "a workgroup of {} has no invocation {}", size(), index);
    with_scratch(1, |slots: &mut [T]| {
        if local_index() == index {
            slots[0] = value;
        }
        uniform_load(&slots[0])
    })
}

/// Reduces the values of all invocations in the workgroup with `combine`.
///
/// `combine` must be associative, and need not be commutative. Its first argument comes from
/// earlier invocations than its second. Any invocation may be the one that calls it.
#[device]
#[must_use]
pub fn reduce<T: DeviceValue + Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    with_scratch(size(), |slots: &mut [T]| {
        slots[local_index()] = value;
        for round in 0..size().next_power_of_two().ilog2().div_ceil(RADIX_BITS) {
            barrier();
            let shift = round * RADIX_BITS;
            let first = local_index() << (shift + RADIX_BITS);
            if first < size() {
                let mut total = slots[first];
                for step in 1..1usize << RADIX_BITS {
                    let at = first + (step << shift);
                    if at < size() {
                        total = combine(total, slots[at]);
                    }
                }
                slots[first] = total;
            }
        }
        uniform_load(&slots[0])
    })
}

/// Combines the first `count` values, which are at least one, through a Fenwick tree of radix 8.
#[device]
fn prefix<T: DeviceValue + Copy>(value: T, count: usize, combine: impl Fn(T, T) -> T) -> T {
    with_scratch(size(), |slots: &mut [T]| {
        slots[local_index()] = value;
        // Each round scans the totals of eight blocks, which lie in the last slots of those.
        for round in 0..size().ilog2().div_ceil(RADIX_BITS) {
            barrier();
            let shift = round * RADIX_BITS;
            let first = (local_index() << (shift + RADIX_BITS)) + (1 << shift) - 1;
            if first < size() {
                let mut total = slots[first];
                for step in 1..1usize << RADIX_BITS {
                    let at = first + (step << shift);
                    if at < size() {
                        total = combine(total, slots[at]);
                        slots[at] = total;
                    }
                }
            }
        }
        barrier();
        // Each octal digit of `count` that is not zero stands for one slot.
        let mut total = slots[count - 1];
        for round in 1..size().ilog2() / RADIX_BITS + 1 {
            let shift = round * RADIX_BITS;
            let start = count >> shift << shift;
            if start < count && (start >> shift) & ((1 << RADIX_BITS) - 1) != 0 {
                total = combine(slots[start - 1], total);
            }
        }
        barrier();
        total
    })
}

/// An inclusive scan: combines the values of this invocation and those before it, under the rules
/// of [`reduce`](fn@reduce).
#[device]
#[must_use]
pub fn scan<T: DeviceValue + Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    prefix(value, local_index() + 1, combine)
}

/// An exclusive [`scan`](fn@scan): combines the values of the invocations before this one. The
/// first invocation gets `identity`.
#[device]
#[must_use]
pub fn exclusive_scan<T: DeviceValue + Copy>(
    value: T,
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let before = prefix(value, local_index().max(1), combine);
    if local_index() == 0 { identity } else { before }
}

/// The sum over all invocations, of numbers, vectors or anything else that has `+`.
#[device]
#[must_use]
pub fn sum<T: DeviceValue + Copy + Add<Output = T>>(value: T) -> T {
    reduce(value, |a, b| a + b)
}

/// The product over all invocations.
#[device]
#[must_use]
pub fn product<T: Number>(value: T) -> T {
    reduce(value, |a, b| a * b)
}

/// The least value of any invocation. It is unspecified if one is NaN.
#[device]
#[must_use]
pub fn min<T: Number>(value: T) -> T {
    reduce(value, |a, b| if b < a { b } else { a })
}

/// The greatest value of any invocation. It is unspecified if one is NaN.
#[device]
#[must_use]
pub fn max<T: Number>(value: T) -> T {
    reduce(value, |a, b| if b > a { b } else { a })
}

/// Whether the condition holds in any invocation.
#[device]
#[must_use]
pub fn any(condition: bool) -> bool {
    reduce(u32::from(condition), |a, b| a | b) != 0
}

/// Whether the condition holds in every invocation.
#[device]
#[must_use]
pub fn all(condition: bool) -> bool {
    !any(!condition)
}

/// The sum over this invocation and those before it.
#[device]
#[must_use]
pub fn inclusive_sum<T: DeviceValue + Copy + Add<Output = T>>(value: T) -> T {
    scan(value, |a, b| a + b)
}

/// The sum over the invocations before this one.
#[device]
#[must_use]
pub fn exclusive_sum<T: Number>(value: T) -> T {
    exclusive_scan(value, T::ZERO, |a, b| a + b)
}
