//! Updating parameters from their gradients.

pub(crate) mod adam;
pub(crate) mod clip;
pub(crate) mod sgd;

pub use adam::{Adam, adam_step, adam_step_recordable};
pub use clip::clip_grad_norm;
pub use sgd::{Sgd, sgd_step};

use kernel_runtime::{Element, View};

/// Whether the view can be cast to quads. One of no elements can.
fn has_quads<T: Element>(view: View<T>) -> bool {
    view.cast::<[T; 4]>().is_ok()
}
