//! The float atomic that `core` lacks.

use std::sync::atomic::{AtomicU32, Ordering};

use kernel_macros::builtin;

/// An `f32` that many invocations can update, in a buffer or in shared memory.
///
/// It works on every device. Sums depend on the order of the updates, and so can differ from run
/// to run in their last bits.
#[builtin(Atomic<f32>)]
#[derive(Default)]
pub struct AtomicF32(AtomicU32);

impl std::fmt::Debug for AtomicF32 {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.load(Ordering::Relaxed).fmt(f)
    }
}

impl AtomicF32 {
    /// Creates an atomic on the host, to store in a buffer's element.
    pub const fn new(value: f32) -> Self {
        Self(AtomicU32::new(value.to_bits()))
    }

    /// Reads the value.
    pub fn load(&self, order: Ordering) -> f32 {
        f32::from_bits(self.0.load(order))
    }

    /// Writes the value.
    pub fn store(&self, value: f32, order: Ordering) {
        self.0.store(value.to_bits(), order);
    }

    /// Writes `value`, and returns the old value.
    pub fn swap(&self, value: f32, order: Ordering) -> f32 {
        f32::from_bits(self.0.swap(value.to_bits(), order))
    }

    /// Adds `value`, and returns the old value.
    pub fn fetch_add(&self, value: f32, order: Ordering) -> f32 {
        self.apply(order, |old| old + value)
    }

    /// Subtracts `value`, and returns the old value.
    pub fn fetch_sub(&self, value: f32, order: Ordering) -> f32 {
        self.apply(order, |old| old - value)
    }

    /// Stores the minimum of the current value and `value`, and returns the old value.
    pub fn fetch_min(&self, value: f32, order: Ordering) -> f32 {
        self.apply(order, |old| old.min(value))
    }

    /// Stores the maximum of the current value and `value`, and returns the old value.
    pub fn fetch_max(&self, value: f32, order: Ordering) -> f32 {
        self.apply(order, |old| old.max(value))
    }

    fn apply(&self, order: Ordering, update: impl Fn(f32) -> f32) -> f32 {
        f32::from_bits(
            self.0.update(order, Ordering::Relaxed, |bits| update(f32::from_bits(bits)).to_bits()),
        )
    }
}
