//! Where an invocation is in its launch, and what its workgroup shares.

use kernel_macros::builtin;

use crate::{DeviceValue, Vec3};

/// This invocation's position in the whole grid.
#[builtin(intrinsic!(global_id))]
#[must_use]
pub fn global_id() -> Vec3<usize> {
    Vec3::ZERO
}

/// This invocation's position in its workgroup.
#[builtin(intrinsic!(local_id))]
#[must_use]
pub fn local_id() -> Vec3<usize> {
    Vec3::ZERO
}

/// [`local_id`] as one number, in which `x` counts fastest.
#[builtin(intrinsic!(local_index))]
#[must_use]
pub fn local_index() -> usize {
    0
}

/// This workgroup's position in the grid.
#[builtin(intrinsic!(group_id))]
#[must_use]
pub fn group_id() -> Vec3<usize> {
    Vec3::ZERO
}

/// How many workgroups the grid has along each axis.
#[builtin(intrinsic!(group_count))]
#[must_use]
pub fn group_count() -> Vec3<usize> {
    Vec3::ONE
}

/// How many invocations a workgroup has along each axis.
///
/// The compiler knows it, as it does a constant, so a loop up to it can have `#[unroll]`.
#[builtin(intrinsic!(workgroup_size))]
#[must_use]
pub fn workgroup_size() -> Vec3<usize> {
    Vec3::ONE
}

/// Memory that the invocations of a workgroup share. It is unspecified until written.
///
/// Each call in the source, at each place where its helper is called, has memory of its own.
/// On the host, each call allocates zeros that are never freed.
#[builtin(intrinsic!(shared))]
#[must_use]
pub fn shared<'a, T: DeviceValue>() -> &'a mut T {
    Box::leak(Box::new(T::device_zero()))
}

/// Waits for the whole workgroup, and lets it see what it has written to shared memory and buffers.
///
/// Every invocation of the workgroup must reach it, which the compiler checks.
#[builtin(intrinsic!(barrier))]
pub fn barrier() {}
