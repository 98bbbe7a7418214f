//! Where the binding of a view starts, in a block that may be too large to bind whole.

use std::ops::Range;

/// The start of a binding of at most `limit` bytes that covers `view`, or `None` if none does.
///
/// The start is a multiple of `alignment`, which is a power of two, and of `element_size`.
pub(super) fn window_start(
    view: Range<u64>,
    element_size: u64,
    alignment: u64,
    limit: u64,
) -> Option<u64> {
    if view.end <= limit {
        return Some(0);
    }
    let common_twos = element_size.trailing_zeros().min(alignment.trailing_zeros());
    let fine = (element_size >> common_twos) * alignment;
    // Few distinct starts mean few bind groups.
    let coarse = (limit / 2 / fine).max(1) * fine;
    [coarse, fine]
        .into_iter()
        .map(|step| view.start - view.start % step)
        .find(|start| view.end - start <= limit)
}

#[cfg(test)]
mod tests {
    use super::window_start;

    #[test]
    fn a_view_near_the_front_binds_from_the_front() {
        assert_eq!(window_start(4000..4096, 4, 256, 4096), Some(0));
    }

    #[test]
    fn windows_are_aligned_and_cover_the_view() {
        for size in [1, 2, 4, 12, 16, 20, 512] {
            for first in 0..3000 {
                let view = first * size..(first + 5) * size;
                let start = window_start(view.clone(), size, 256, 4096).unwrap();
                assert!(start.is_multiple_of(256) && start.is_multiple_of(size));
                assert!(start <= view.start && view.end <= start + 4096);
            }
        }
    }

    #[test]
    fn a_view_of_the_limit_must_be_aligned() {
        assert_eq!(window_start(256..4352, 4, 256, 4096), Some(256));
        assert_eq!(window_start(260..4356, 4, 256, 4096), None);
        assert_eq!(window_start(0..4100, 4, 256, 4096), None);
    }
}
