//! How the plan hands a launch to the kernels that have a user's own epilogue.

use kernel_runtime::prelude::*;

use super::epilogue::Target;
use super::pack::STEPS;
use super::product::EXTRAS;
use super::{FactorLayout, Output};

/// Launches one of the user's kernels.
pub type Custom<'a> = &'a dyn Fn(Launch<'_>) -> Result<(), Error>;

/// A kernel that has the user's epilogue, and its first arguments.
#[allow(missing_docs)]
pub enum Stage<'a> {
    Staged {
        is_large: bool,
        across: bool,
        layouts: [FactorLayout; 2],
        a: View<'a, [f32; 4]>,
        b: View<'a, [f32; 4]>,
    },
    Panels {
        is_wide: bool,
        layout: FactorLayout,
        a: View<'a, [f32; STEPS]>,
        panels: View<'a, f32>,
    },
    Parts([usize; 3], View<'a, f32>),
}

/// One launch of a [`Stage`].
#[allow(missing_docs)]
pub struct Launch<'a> {
    pub stage: Stage<'a>,
    pub grid: Grid,
    pub output: Output,
    pub extras: [View<'a, f32>; EXTRAS],
    pub c: ViewMut<'a, u8>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new<T: Element>(
        stage: Stage<'a>,
        grid: Grid,
        target: Target<'a, T>,
    ) -> Result<Self, Error> {
        Ok(Self { stage, grid, output: target.output, extras: target.extras, c: target.c.cast()? })
    }
}
