//! The few sizes in which memory is allocated, so that near sizes can share blocks.

use crate::Limits;

const SMALLEST: u64 = 256;

/// Eight classes for each doubling waste at most an eighth.
const CLASSES_PER_DOUBLING: u64 = 8;

/// The size of the block that holds `bytes`: a multiple of 16, if the limits are.
///
/// A buffer that is within a limit gets a block that is within it too.
pub(crate) fn size_class(bytes: u64, limits: &Limits) -> u64 {
    let at_least = bytes.max(SMALLEST);
    let step = (1 << at_least.ilog2()) / CLASSES_PER_DOUBLING;
    let class = at_least.checked_next_multiple_of(step).unwrap_or(u64::MAX);
    [limits.max_binding_bytes, limits.max_buffer_bytes]
        .into_iter()
        .filter(|&limit| bytes <= limit)
        .fold(class, u64::min)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const LIMITS: Limits = Limits {
        max_buffer_bytes: 3_000_000,
        max_binding_bytes: 1_000_000,
        max_buffers: 8,
        max_shared_bytes: 16_384,
        max_workgroup_invocations: 256,
        max_workgroup_size: [256, 256, 64],
        max_groups_per_dispatch: 65_535,
        max_launch_work: 0,
    };

    #[test]
    fn classes_are_few_aligned_and_tight() {
        let mut classes = BTreeSet::new();
        for bytes in (1..=LIMITS.max_buffer_bytes).step_by(7) {
            let class = size_class(bytes, &LIMITS);
            assert!(class >= bytes && class.is_multiple_of(16), "{bytes}");
            assert!(class <= SMALLEST.max(bytes + bytes / 8), "{bytes}");
            classes.insert(class);
        }
        assert!(classes.len() < 120, "{}", classes.len());
    }

    #[test]
    fn rounding_never_passes_a_limit() {
        assert_eq!(size_class(999_999, &LIMITS), 1_000_000);
        assert_eq!(size_class(1_000_000, &LIMITS), 1_000_000);
        assert_eq!(size_class(1_000_001, &LIMITS), 1 << 20);
        assert_eq!(size_class(2_999_999, &LIMITS), 3_000_000);
    }
}
