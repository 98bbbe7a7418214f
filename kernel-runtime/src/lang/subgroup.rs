//! Subgroup (warp) operations, among the invocations that a GPU runs in lockstep. Each invocation is one *lane*.
//!
//! A kernel that uses one needs [`Features::SUBGROUPS`](crate::Features::SUBGROUPS). The device
//! picks the [`size`], from 4 to 128, so do not assume a particular size. As with a barrier, every
//! invocation of the workgroup must reach each operation. Values have at most 32 bits. Reading from
//! a lane that the subgroup lacks gives an unspecified value. On the host, a subgroup has one lane.

use kernel_macros::builtin;

use crate::{Number, Vec4, device};

macro_rules! positions {
    ($($(#[$doc:meta])* fn $name:ident = $intrinsic:ident, $host:expr;)*) => {$(
        $(#[$doc])*
        #[builtin(intrinsic!($intrinsic))]
        #[must_use]
        pub fn $name() -> usize {
            $host
        }
    )*};
}

positions! {
    /// How many lanes a full subgroup has.
    fn size = subgroup_size, 1;
    /// This invocation's position in its subgroup.
    fn lane = subgroup_lane, 0;
    /// This subgroup's position in its workgroup.
    fn id = subgroup_id, 0;
    /// How many subgroups the workgroup has.
    fn count = subgroup_count, 1;
}

/// Declares that the kernel needs subgroups of `least` to `most` lanes. Both must be known at compile time.
///
/// A device whose driver might pick another size does not [support](crate::Device::supports) the kernel.
#[builtin(intrinsic!(require_subgroup_size))]
#[allow(unused_variables)]
pub fn require_size(least: usize, most: usize) {}

macro_rules! operations {
    ($(
        $(#[$doc:meta])*
        fn $name:ident $(<$t:ident>)? ($value:ident: $ty:ident $(, $lane:ident)?) =
            $intrinsic:ident, $host:expr;
    )*) => {$(
        $(#[$doc])*
        #[builtin(intrinsic!($intrinsic))]
        #[must_use]
        #[allow(unused_variables)]
        pub fn $name $(<$t: Number>)? ($value: $ty $(, $lane: usize)?) -> $ty {
            $host
        }
    )*};
}

operations! {
    /// The sum over all lanes.
    fn sum<T>(value: T) = subgroup_sum, value;
    /// The product over all lanes.
    fn product<T>(value: T) = subgroup_product, value;
    /// The least value of any lane. It is unspecified if one is NaN.
    fn min<T>(value: T) = subgroup_min, value;
    /// The greatest value of any lane. It is unspecified if one is NaN.
    fn max<T>(value: T) = subgroup_max, value;
    /// The bitwise AND over all lanes.
    fn and(bits: u32) = subgroup_and, bits;
    /// The bitwise OR over all lanes.
    fn or(bits: u32) = subgroup_or, bits;
    /// The bitwise XOR over all lanes.
    fn xor(bits: u32) = subgroup_xor, bits;
    /// Whether the condition holds in every lane.
    fn all(condition: bool) = subgroup_all, condition;
    /// Whether the condition holds in any lane.
    fn any(condition: bool) = subgroup_any, condition;
    /// The sum over this lane and those before it.
    fn inclusive_sum<T>(value: T) = subgroup_inclusive_sum, value;
    /// The sum over the lanes before this one.
    fn exclusive_sum<T>(value: T) = subgroup_exclusive_sum, T::ZERO;
    /// The product over this lane and those before it.
    fn inclusive_product<T>(value: T) = subgroup_inclusive_product, value;
    /// The product over the lanes before this one.
    fn exclusive_product<T>(value: T) = subgroup_exclusive_product, T::ONE;
    /// The value of `lane`, which must be the same lane for all callers. A constant `lane` is fastest.
    fn broadcast<T>(value: T, lane) = subgroup_broadcast, value;
    /// The value of the first lane.
    fn broadcast_first<T>(value: T) = subgroup_broadcast_first, value;
    /// The value of `lane`, which each lane chooses for itself.
    fn shuffle<T>(value: T, lane) = subgroup_shuffle, value;
    /// The value of lane `lane() ^ mask`. The mask must be the same in the whole workgroup.
    fn shuffle_xor<T>(value: T, mask) = subgroup_shuffle_xor, value;
    /// The value of lane `lane() - distance`. The distance must be the same in the whole workgroup.
    fn shuffle_up<T>(value: T, distance) = subgroup_shuffle_up, value;
    /// The value of lane `lane() + distance`. The distance must be the same in the whole workgroup.
    fn shuffle_down<T>(value: T, distance) = subgroup_shuffle_down, value;
}

/// One bit for each lane, set where the condition holds. Lanes 0 to 31 are in `x`.
#[builtin(intrinsic!(subgroup_ballot))]
#[must_use]
pub fn ballot(condition: bool) -> Vec4<u32> {
    Vec4::new(condition.into(), 0, 0, 0)
}

/// Returns `true` in exactly one lane of the subgroup.
#[device]
#[must_use]
pub fn elect() -> bool {
    lane() == broadcast_first(lane())
}

/// The value of lane `member`, from 0 to 3, within this lane's quad (its group of four lanes).
///
/// To swap within a quad, use [`shuffle_xor`] with 1, 2 or 3.
#[device]
#[must_use]
pub fn quad_broadcast<T: Number>(value: T, member: usize) -> T {
    shuffle(value, lane() & !3 | member)
}
