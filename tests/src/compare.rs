//! Comparing a kernel's output with a reference.

/// Asserts that each value is within `tolerance * max(1, |expected|)` of the expected one.
///
/// An infinity matches only itself, and a NaN on either side matches nothing.
///
/// # Panics
///
/// If the lengths differ, or any value is not close.
#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "the lengths differ");
    let mut wrong = (0..actual.len()).filter(|&i| !close(actual[i].into(), expected[i], tolerance));
    if let Some(first) = wrong.next() {
        panic!(
            "{} of {} values are not within {tolerance:e}; at index {first}, {} should be {}",
            1 + wrong.count(),
            actual.len(),
            actual[first],
            expected[first],
        );
    }
}

fn close(actual: f64, expected: f64, tolerance: f64) -> bool {
    if expected.is_infinite() {
        return actual == expected;
    }
    (actual - expected).abs() <= tolerance * expected.abs().max(1.0)
}

#[cfg(test)]
mod tests {
    use super::close;

    #[test]
    fn the_tolerance_is_absolute_below_one_and_relative_above() {
        assert!(close(0.0009, 0.0, 1e-3) && !close(0.0011, 0.0, 1e-3));
        assert!(close(1000.9, 1000.0, 1e-3) && !close(1001.1, 1000.0, 1e-3));
    }

    #[test]
    fn nan_never_matches_and_infinity_only_itself() {
        assert!(!close(f64::NAN, 0.0, 1.0) && !close(f64::NAN, f64::NAN, 1.0));
        assert!(close(f64::INFINITY, f64::INFINITY, 0.0));
        assert!(!close(0.0, f64::INFINITY, 1.0) && !close(f64::INFINITY, 0.0, 1.0));
    }
}
