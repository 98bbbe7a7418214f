//! What the library's tests share.

use std::fmt::Debug;

use kernels::Error;

/// Asserts that a call was refused, with a message that holds each of `parts`.
#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, Error>, parts: &[&str]) {
    let error = result.expect_err("the call should fail");
    let message = error.to_string();
    assert!(matches!(error, Error::InvalidArgument { .. }), "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
