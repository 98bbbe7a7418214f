//! Choices that a test makes in the library's place, for its own thread.
//!
//! A choice is a value of the type that it chooses: a variant, a team, a budget, or one of those
//! below. So each operation keeps its own, and this module knows none of them.

use std::any::Any;
use std::cell::RefCell;
use std::fmt::Debug;

use kernel_runtime::{Device, Error};

/// What a test can force.
pub trait Choice: Any + Copy {}

impl Choice for Poison {}
impl Choice for SmallPieces {}
impl Choice for Candidate {}

/// Fills each output with NaN first, so that an element which a kernel misses shows.
#[derive(Clone, Copy)]
pub struct Poison;

/// Cuts work into pieces small enough for a quick test to have several.
#[derive(Clone, Copy)]
pub struct SmallPieces;

/// Of each choice that can be tuned, this one or the last.
#[derive(Clone, Copy)]
pub struct Candidate(pub usize);

thread_local! {
    static FORCED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Makes a choice, in the place of any earlier one of its type.
pub fn force<T: Choice>(choice: T) {
    FORCED.with_borrow_mut(|all| {
        all.retain(|other| !other.is::<T>());
        all.push(Box::new(choice));
    });
}

/// Gives all choices back to the library.
pub fn force_nothing() {
    FORCED.take();
}

#[inline]
pub(crate) fn forced<T: Choice>() -> Option<T> {
    let find = |all: &[Box<dyn Any>]| all.iter().find_map(|choice| choice.downcast_ref()).copied();
    FORCED.try_with(|all| find(&all.borrow())).ok()?
}

/// The size of a piece of work.
pub(crate) fn piece(usual: usize, small: usize) -> usize {
    forced().map_or(usual, |SmallPieces| small)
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
    match forced() {
        Some(Candidate(index)) => launch(candidates[index.min(candidates.len() - 1)]),
        None => device.launch_fastest(name, sizes, &candidates, launch),
    }
}
