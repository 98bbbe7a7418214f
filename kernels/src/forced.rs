//! Choices that a test makes in the library's place, for its own thread.

use std::cell::Cell;
use std::fmt::Debug;

use kernel_runtime::{Device, Error};

use crate::matmul::cooperative::Units;
use crate::matmul::product::Budget;
use crate::rows::Team;
use crate::{attention, matmul};

/// By default, nothing is forced.
#[derive(Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct Forced {
    /// Fills each output with NaN first, so that an element which a kernel misses shows.
    pub poison: bool,
    /// Cuts work into pieces small enough for a quick test to have several.
    pub small_pieces: bool,
    /// Of each choice that can be tuned, this one or the last.
    pub candidate: Option<usize>,
    pub team: Option<Team>,
    pub product: Option<matmul::variant::Variant>,
    /// `Some(None)` keeps the matrix units out.
    pub units: Option<Option<Units>>,
    pub budget: Option<Budget>,
    pub quantized_as_gpu: Option<bool>,
    /// With the keys in each split.
    pub attention: Option<(attention::plan::Variant, usize)>,
}

thread_local! {
    static FORCED: Cell<Option<Forced>> = const { Cell::new(None) };
}

/// Changes this thread's choices.
pub fn force(change: impl FnOnce(&mut Forced)) {
    let mut forced = FORCED.get().unwrap_or_default();
    change(&mut forced);
    FORCED.set(Some(forced));
}

#[inline]
pub(crate) fn forced<T: Default>(choice: impl FnOnce(Forced) -> T) -> T {
    FORCED.get().map(choice).unwrap_or_default()
}

/// The size of a piece of work.
pub(crate) fn piece(usual: usize, small: usize) -> usize {
    if forced(|forced| forced.small_pieces) { small } else { usual }
}

/// Launches one of `others`, if tuning has found it faster than `usual`.
pub(crate) fn launch_tuned<C: Copy + Debug + PartialEq>(
    device: &Device,
    (name, sizes): (&'static str, &[usize]),
    (usual, others): (C, impl IntoIterator<Item = C>),
    launch: &mut dyn FnMut(C) -> Result<(), Error>,
) -> Result<(), Error> {
    let others = others.into_iter().filter(|other| *other != usual);
    let candidates = Vec::from_iter([usual].into_iter().chain(others));
    match forced(|forced| forced.candidate) {
        Some(index) => launch(candidates[index.min(candidates.len() - 1)]),
        None => device.launch_fastest(name, sizes, &candidates, launch),
    }
}
