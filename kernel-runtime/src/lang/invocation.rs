//! Where an invocation is in its launch, and what its workgroup shares.

use kernel_macros::builtin;

use crate::{DeviceValue, Vec3};

/// This invocation's position in the whole grid: CUDA's `blockIdx * blockDim + threadIdx`.
#[builtin(intrinsic!(global_id))]
#[must_use]
pub fn global_id() -> Vec3<usize> {
    Vec3::ZERO
}

/// This invocation's position in its workgroup: CUDA's `threadIdx`.
#[builtin(intrinsic!(local_id))]
#[must_use]
pub fn local_id() -> Vec3<usize> {
    Vec3::ZERO
}

/// [`local_id`] flattened to one index, in which `x` varies fastest.
#[builtin(intrinsic!(local_index))]
#[must_use]
pub fn local_index() -> usize {
    0
}

/// This workgroup's position in the grid: CUDA's `blockIdx`.
#[builtin(intrinsic!(group_id))]
#[must_use]
pub fn group_id() -> Vec3<usize> {
    Vec3::ZERO
}

/// The number of workgroups in the grid along each axis: CUDA's `gridDim`.
#[builtin(intrinsic!(group_count))]
#[must_use]
pub fn group_count() -> Vec3<usize> {
    Vec3::ONE
}

/// The number of invocations in a workgroup along each axis: CUDA's `blockDim`.
///
/// It is known at compile time, so a loop up to it can have `#[unroll]`.
#[builtin(intrinsic!(workgroup_size))]
#[must_use]
pub fn workgroup_size() -> Vec3<usize> {
    Vec3::ONE
}

/// Declares shared memory for the workgroup, like CUDA's `__shared__`. Its contents are unspecified until written.
///
/// Each call in the source gets its own memory. A call inside a helper gets separate memory for
/// each place that calls the helper. On the host, each call allocates zeros that are never freed.
#[builtin(intrinsic!(shared))]
#[must_use]
pub fn shared<'a, T: DeviceValue>() -> &'a mut T {
    Box::leak(Box::new(T::device_zero()))
}

/// Waits for all invocations of the workgroup, like CUDA's `__syncthreads()`.
///
/// Afterwards, they all see each other's earlier writes to shared memory and buffers.
///
/// Every invocation of the workgroup must reach the barrier, which the compiler checks.
#[builtin(intrinsic!(barrier))]
pub fn barrier() {}
