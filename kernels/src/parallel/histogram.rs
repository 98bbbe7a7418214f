//! Counting the words that fall in each bin. The sums are of integers, so their order does not matter.

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use crate::call::Call;
pub use on_device::Interval;

/// The most bins that a workgroup counts in its own memory.
#[device]
const SHARED_BINS: usize = 4096;

/// The words that a workgroup takes.
#[device]
const PART: usize = 16384;

#[device]
mod on_device {
    #[derive(Clone, Copy)]
    pub struct Interval {
        pub min: f32,
        pub max: f32,
    }

    impl Interval {
        /// Outside the interval, it is `bins`.
        pub fn bin(self, x: f32, bins: usize) -> usize {
            let (scaled, width) = ((x - self.min) * bins as f32, self.max - self.min);
            // A GPU's quotient may be off, which would put a value on an edge into the bin below.
            let near = (scaled / width).round_ties_even();
            let bin = (near - f32::from(near * width > scaled)) as usize;
            if (x >= self.min) & (x <= self.max) & !x.is_nan() { bin.min(bins - 1) } else { bins }
        }
    }
}

/// With no `interval`, each word is its own bin.
#[kernel(workgroup_size = SIZE, cpu = SIZE == 16, instances(SIZE = [16, 256]))]
pub fn count_bins<const SIZE: usize>(interval: Option<Interval>, x: &[u32], counts: &[AtomicU32]) {
    let tally: &mut [AtomicU32; SHARED_BINS] = shared();
    let (bins, first) = (counts.len(), group_id().x * PART);
    let shared_bins = if bins <= SHARED_BINS { bins } else { 0 };
    for bin in (local_index()..shared_bins).step_by(SIZE) {
        tally[bin].store(0, Ordering::Relaxed);
    }
    barrier();
    for i in (local_index()..PART.min(x.len() - first)).step_by(SIZE) {
        let word = x[first + i];
        let bin =
            interval.map_or(word as usize, |interval| interval.bin(f32::from_bits(word), bins));
        if bin < shared_bins {
            tally[bin].fetch_add(1, Ordering::Relaxed);
        } else if bin < bins {
            counts[bin].fetch_add(1, Ordering::Relaxed);
        }
    }
    barrier(); // Between atomics.
    for bin in (local_index()..shared_bins).step_by(SIZE) {
        let count = tally[bin].load(Ordering::Relaxed);
        if count > 0 {
            counts[bin].fetch_add(count, Ordering::Relaxed);
        }
    }
}

impl Interval {
    pub(crate) fn new(call: Call, bins: usize, min: f32, max: f32) -> Result<Self, Error> {
        call.require((1..=1 << 24).contains(&bins), || {
            format!("the number of bins is {bins}, but must be from 1 to 2²⁴")
        })?;
        call.require(
            (max - min).is_normal() && min < max && ((max - min) * bins as f32).is_finite(),
            || {
                format!(
                    "the range {min} to {max} cannot be divided into {bins} bins: min must be less \
                     than max, and the width must not underflow or overflow `f32`"
                )
            },
        )?;
        Ok(Self { min, max })
    }
}

#[inline]
pub(crate) fn count_words(
    interval: Option<Interval>,
    x: View<u32>,
    mut counts: ViewMut<u32>,
) -> Result<(), Error> {
    let (device, grid) = (x.device(), Grid::groups(x.len().div_ceil(PART)));
    counts.fill(0)?;
    match device.info().kind {
        DeviceKind::Cpu | DeviceKind::Software => {
            count_bins::launch::<16>(device, grid, interval, x, counts)
        }
        _ => count_bins::launch::<256>(device, grid, interval, x, counts),
    }
}
