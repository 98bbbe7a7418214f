//! Choosing a candidate by its name.

use std::cell::RefCell;

use crate::{Device, Error};

struct Pin {
    device: Device,
    candidate: String,
    is_taken: bool,
}

thread_local! {
    /// The calls of [`Device::with_candidate`] that this thread is in, with the innermost last.
    static PINS: RefCell<Vec<Pin>> = const { RefCell::new(Vec::new()) };
}

impl Device {
    /// Runs `calls`, and forces the tunable launches in it to use the named candidate.
    ///
    /// Each [choice](Device::launch_fastest) that `calls` makes on this thread uses the candidate
    /// that `{:?}` prints as `candidate`, if it has one, regardless of tuning results. Returns
    /// whether any choice had that candidate, and the result of `calls`.
    ///
    /// # Errors
    ///
    /// Returns any error from `calls`.
    pub fn with_candidate<T>(
        &self,
        candidate: &str,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(bool, T), Error> {
        /// Ends the call, also after an error or a panic.
        struct End;

        impl Drop for End {
            fn drop(&mut self) {
                drop(PINS.with_borrow_mut(Vec::pop));
            }
        }

        let pin = Pin { device: self.clone(), candidate: candidate.into(), is_taken: false };
        PINS.with_borrow_mut(|pins| pins.push(pin));
        let (_end, value) = (End, calls()?);
        Ok((PINS.with_borrow(|pins| pins.last().is_some_and(|pin| pin.is_taken)), value))
    }

    /// The index of the candidate that the innermost such call names.
    pub(super) fn pinned(&self, count: usize, label: &dyn Fn(usize) -> String) -> Option<usize> {
        let find = |pins: &mut [Pin]| {
            pins.iter_mut().rev().filter(|pin| pin.device == *self).find_map(|pin| {
                let index = (0..count).find(|&index| label(index) == pin.candidate)?;
                pin.is_taken = true;
                Some(index)
            })
        };
        PINS.try_with(|pins| find(&mut pins.borrow_mut())).ok()?
    }
}
