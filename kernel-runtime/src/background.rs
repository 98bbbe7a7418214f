//! Running slow work, such as compiling a shader, on a thread of its own.

use std::sync::Arc;
use std::thread;

/// Enough for naga on any shader that is within our limits, also in an unoptimised build. Only the
/// pages that are touched take memory.
const STACK_BYTES: usize = 256 << 20;

/// Where no thread can start, the calling one does the work.
pub(crate) async fn run<T: Send + 'static>(work: impl Fn() -> T + Send + Sync + 'static) -> T {
    let ((done, outcome), work) = (futures_channel::oneshot::channel(), Arc::new(work));
    let lent = work.clone();
    let builder = thread::Builder::new().name("kernel-compiler".into()).stack_size(STACK_BYTES);
    let _ = builder.spawn(move || {
        let result = lent();
        // If this held a device's last handle, the driver could shut down during exit.
        drop(lent);
        // Nobody listens if the call was cancelled.
        let _ = done.send(result);
    });
    outcome.await.unwrap_or_else(|_| work())
}
