//! What can be known of a module without running it. Nothing here changes one.

pub mod bounds;
pub mod fences;
mod interval;
pub mod loops;
pub mod ranges;
mod terms;

pub use interval::{Interval, Rule};
pub use terms::Term;
