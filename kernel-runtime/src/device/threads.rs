//! Keeping a recording apart from the work that is no part of it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::draft::{DRAFTS, Draft, Place, Steps};
use super::{Block, Device, Handle};
use crate::Error;
use crate::backend::lock;

const MEND: &str = "only the closure's own thread is recorded, so launch from there";

/// How many threads have a number. One gets it when it first allocates.
static THREADS: AtomicU64 = AtomicU64::new(0);

pub(super) fn this_thread() -> u64 {
    thread_local!(static THREAD: u64 = THREADS.fetch_add(1, Relaxed));
    THREAD.with(|thread| *thread)
}

/// One of the program's open recordings, as other threads see it.
pub(crate) struct Open {
    thread: u64,
    epoch: u64,
    /// The threads from this number on may have been started by the closure.
    first_new_thread: u64,
    /// The most suspect thread that has used a buffer which the recording's thread had made earlier.
    user: Option<User>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum User {
    /// It was at work before the recording began, so it probably has work of its own.
    Older,
    /// A new thread or a rayon worker. A closure can lend its buffers only to those.
    Borrower,
}

impl Open {
    fn note_use(&mut self, block: &Block) {
        let is_its_own = block.made.is_some_and(|(thread, _)| thread == self.thread);
        if is_its_own && block.predates(self.epoch) && this_thread() != self.thread {
            let may_borrow = this_thread() >= self.first_new_thread || is_rayon_worker();
            self.user = self.user.max(Some(if may_borrow { User::Borrower } else { User::Older }));
        }
    }
}

fn is_rayon_worker() -> bool {
    #[cfg(not(target_arch = "wasm32"))]
    return rayon_core::current_thread_index().is_some();
    #[cfg(target_arch = "wasm32")]
    false
}

/// Looks for signs that a closure has handed its work to another thread.
pub(super) struct Watch<'a> {
    device: &'a Device,
    epoch: u64,
}

impl<'a> Watch<'a> {
    pub fn begin(device: &'a Device, epoch: u64, is_outermost: bool) -> Self {
        let (thread, first_new_thread) = (this_thread(), THREADS.load(Relaxed));
        lock(&device.shared.open).push(Open { thread, epoch, first_new_thread, user: None });
        if is_outermost {
            #[cfg(not(target_arch = "wasm32"))]
            rayon::post_sentinels();
        }
        Self { device, epoch }
    }

    pub fn check(&self, draft: &Draft) -> Result<(), Error> {
        let own_user = |open: &Open| open.user.filter(|_| open.epoch == self.epoch);
        let user = lock(&self.device.shared.open).iter().find_map(own_user);
        let is_touched = |block: &Block| block.touched.load(Relaxed) >= self.epoch;
        let was_touched = |place: &Place| match place {
            Place::Buffer { variable, .. } => variable.with_block(is_touched) == Some(true),
            Place::Temporary(block) => is_touched(block),
        };
        let what = if draft.steps.places.iter().any(was_touched) {
            "another thread wrote a buffer that the closure uses, or took a view of one that it writes"
        } else if user == Some(User::Borrower) {
            "another thread used this thread's buffers, and the closure may have handed it that \
             work (if the work is unrelated, record before that thread starts)"
        } else if user.is_some() && draft.commands.is_empty() {
            "the closure queued nothing, while another thread used this thread's buffers"
        } else {
            return Ok(());
        };
        Err(Error::invalid_argument("record", format!("{what}: {MEND}")))
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        lock(&self.device.shared.open).retain(|open| open.epoch != self.epoch);
    }
}

impl Block {
    /// Refuses it if its elements wait for the replay of another thread's open recording.
    fn check_thread(&self) -> Result<(), Error> {
        let claim = self.claim.load(Relaxed);
        let is_ours = |draft: &Draft| draft.epoch == claim && draft.is_for(&self.device);
        if claim == 0 || DRAFTS.try_with(|drafts| drafts.borrow().iter().any(is_ours)) == Ok(true) {
            return Ok(());
        }
        let message = format!("the buffer belongs to a recording on another thread: {MEND}");
        Err(Error::invalid_argument("record", message))
    }

    /// Notes work that runs at once, while some recording is open.
    fn note_use(&self, is_written: bool) {
        if is_written {
            self.touched.store(self.device.epoch(), Relaxed);
        }
        lock(&self.device.shared.open).iter_mut().for_each(|open| open.note_use(self));
    }
}

impl Steps {
    /// Treats a replay like the launches in it, while some recording is open.
    pub fn check_threads(&self, device: &Device) -> Result<(), Error> {
        if !device.has_recorders() {
            return Ok(());
        }
        let blocks = Vec::from_iter(self.places.iter().filter_map(|place| match place {
            Place::Buffer { variable, is_written } => Some((variable.block()?, *is_written)),
            Place::Temporary(_) => None,
        }));
        // A replay borrows nothing, so it may meet the claim of a library call, which is harmless.
        let is_open = |epoch| lock(&device.shared.open).iter().any(|open| open.epoch == epoch);
        let mut claimed = blocks.iter().filter(|(block, _)| is_open(block.claim.load(Relaxed)));
        claimed.try_for_each(|(block, _)| block.check_thread())?;
        if !device.is_recording() {
            blocks.iter().for_each(|(block, is_written)| block.note_use(*is_written));
        }
        Ok(())
    }
}

impl Handle {
    pub fn check_thread(&self) -> Result<(), Error> {
        self.with_block(Block::check_thread).unwrap_or(Ok(()))
    }

    /// Notes a clone that no replay would take again.
    pub(super) fn note_clone(&self, device: &Device) {
        self.with_block(|block| {
            if block.claim.load(Relaxed) != 0 {
                block.touched.store(device.epoch(), Relaxed);
            }
        });
    }

    pub(super) fn note_use(&self, is_written: bool) {
        self.with_block(|block| block.note_use(is_written));
    }
}

/// A rayon worker that waits, as in `join`, runs other tasks of its pool meanwhile.
///
/// It first takes the newest job of its own queue, then a broadcast, and only then steals. So one of
/// two sentinels comes before any task that the closure did not start, and can run that task itself.
#[cfg(not(target_arch = "wasm32"))]
mod rayon {
    use std::time::Duration;

    use rayon_core::Yield;

    use super::DRAFTS;

    const NAP: Duration = Duration::from_micros(100);

    pub fn post_sentinels() {
        if rayon_core::current_thread_index().is_some() {
            rayon_core::spawn(run_other_tasks);
            rayon_core::spawn_broadcast(|_| run_other_tasks());
        }
    }

    /// Puts the thread's recordings aside meanwhile. rayon catches the tasks' panics.
    fn run_other_tasks() {
        let drafts = DRAFTS.take();
        if drafts.is_empty() {
            return;
        }
        while rayon_core::yield_local() == Some(Yield::Executed) {}
        if rayon_core::yield_now() == Some(Yield::Idle) {
            std::thread::sleep(NAP);
        }
        DRAFTS.set(drafts);
        post_sentinels();
    }
}
