//! Borrowing rayon's threads, without waiting for those that are busy.
//!
//! A rayon scope ends only when each of its tasks has run. A launch would then wait for a pool that
//! has other work, although its own thread has long done everything.

use std::sync::{Arc, PoisonError, RwLock, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

/// How long the calling thread polls for its helpers. To sleep and be woken takes about as long.
const POLLING: Duration = Duration::from_micros(100);

type Work<'a> = &'a (dyn Fn() + Sync);

/// Helpers hold the read lock while they work. Dropping this waits for them, and turns away the rest.
struct Offer(Arc<RwLock<Option<Work<'static>>>>);

/// Calls `work` on this thread, and on each of `count` others that starts before that call ends.
pub(super) fn with_helpers(count: u64, work: Work<'_>) {
    // SAFETY: the reference is used only under the read lock, and `offer` takes it away under the
    // write lock before this function returns or unwinds.
    let lent = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
    let offer = Offer(Arc::new(RwLock::new(Some(lent))));
    for _ in 0..count {
        let shared = offer.0.clone();
        rayon_core::spawn(move || {
            if let Ok(guard) = shared.try_read()
                && let Some(work) = *guard
            {
                work();
            }
        });
    }
    work();
}

impl Drop for Offer {
    fn drop(&mut self) {
        let start = Instant::now();
        while matches!(self.0.try_write(), Err(TryLockError::WouldBlock))
            && start.elapsed() < POLLING
        {
            thread::yield_now();
        }
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
