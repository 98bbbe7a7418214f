//! Borrowing rayon's threads, without waiting for those that are busy.
//!
//! A rayon scope ends only when each of its tasks has run. A launch would then wait for a pool that
//! has other work, although its own thread has long done everything.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};
use std::time::{Duration, Instant};
use std::{hint, thread};

/// How long a thread polls for the next launch, or for its helpers. To be woken takes about as long.
const POLLING: Duration = Duration::from_micros(100);

/// The first few microseconds of that, it does not yield.
const SPINS: u32 = 128;

/// After this long a helper goes back to its pool, so that the pool's other tasks get their turn.
const LONGEST_STAY: Duration = Duration::from_millis(10);

type Work<'a> = &'a (dyn Fn() + Sync);

/// Where one thread offers its launches.
#[derive(Default)]
struct Board {
    /// Helpers hold the read lock while they work.
    work: RwLock<Option<Work<'static>>>,
    offers: AtomicU64,
    /// Those that will see the next offer, also if their task has not started yet.
    helpers: AtomicU64,
}

/// Dropping this waits for the helpers that are at work, and turns away the rest.
struct Offer<'a>(&'a Board);

thread_local! {
    static BOARD: Arc<Board> = Arc::default();
}

/// Calls `work` on this thread, and on about `count` others if they start before that call ends.
pub(super) fn with_helpers(count: u64, work: Work<'_>) {
    let Ok(board) = BOARD.try_with(Arc::clone) else { return work() };
    // SAFETY: the reference is used only under the read lock, and `_offer` takes it away under the
    // write lock before this function returns or unwinds.
    let lent = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
    let _offer = Offer(&board);
    *board.lock() = Some(lent);
    board.offers.fetch_add(1, SeqCst);
    for _ in board.helpers.fetch_max(count, SeqCst)..count {
        let board = board.clone();
        rayon_core::spawn(move || board.help());
    }
    work();
}

impl Board {
    fn help(&self) {
        let (start, mut seen) = (Instant::now(), self.join());
        while start.elapsed() < LONGEST_STAY
            && poll(|| (self.offers.load(SeqCst) > seen).then_some(())).is_some()
        {
            seen = self.join();
        }
        self.helpers.fetch_sub(1, SeqCst);
        // An offer may have counted on this helper just now.
        if self.offers.load(SeqCst) > seen {
            self.join();
        }
    }

    /// Does the work on offer, if any, and tells how many offers there had been.
    fn join(&self) -> u64 {
        let offers = self.offers.load(SeqCst);
        if let Ok(guard) = self.work.try_read()
            && let Some(work) = *guard
        {
            work();
        }
        offers
    }

    fn lock(&self) -> RwLockWriteGuard<'_, Option<Work<'static>>> {
        poll(|| self.work.try_write().ok())
            .unwrap_or_else(|| self.work.write().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        *self.0.lock() = None;
    }
}

fn poll<T>(attempt: impl Fn() -> Option<T>) -> Option<T> {
    // Between the launches of a model's step, a call of the system would take longer than the wait.
    let spin = |_| {
        attempt().or_else(|| {
            hint::spin_loop();
            None
        })
    };
    (0..SPINS).find_map(spin).or_else(|| {
        let start = Instant::now();
        let again = || {
            thread::yield_now();
            (start.elapsed() < POLLING).then(&attempt)
        };
        std::iter::from_fn(again).flatten().next()
    })
}
