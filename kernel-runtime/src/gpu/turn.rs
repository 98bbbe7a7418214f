//! Two things that a thread must know while it is inside wgpu.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::thread::LocalKey;

use crate::backend::lock;

thread_local! {
    static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) };
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

fn with_flag<T>(flag: &'static LocalKey<Cell<bool>>, calls: impl FnOnce() -> T) -> T {
    struct Restore(&'static LocalKey<Cell<bool>>, bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }

    let _restore = Restore(flag, flag.replace(true));
    calls()
}

/// For a submission or a poll under a lock of ours, in which wgpu may call the program back.
pub(super) fn with_callbacks<T>(calls: impl FnOnce() -> T) -> T {
    with_flag(&HOLDS_LOCK, calls)
}

/// Whether waiting for a device's state could wait for this thread itself.
pub(super) fn is_in_callback() -> bool {
    HOLDS_LOCK.get()
}

/// Whether a replay on another thread could be waiting for this one.
pub(super) fn has_turn() -> bool {
    HAS_TURN.get()
}

/// GL has one context, and wgpu panics if it has waited some seconds for it. So there, threads wait
/// for their turn first.
#[derive(Clone)]
pub(super) struct Turns(Option<Arc<Mutex<()>>>);

impl Turns {
    pub fn new(device: &wgpu::Device) -> Self {
        Self((device.adapter_info().backend == wgpu::Backend::Gl).then(Arc::default))
    }

    pub fn take<T>(&self, calls: impl FnOnce() -> T) -> T {
        match &self.0 {
            Some(turn) if !HAS_TURN.get() => {
                let _turn = lock(turn);
                with_flag(&HAS_TURN, || with_callbacks(calls))
            }
            _ => calls(),
        }
    }
}
