//! Gives a macro, which sees one item, the items that it uses.
//!
//! `#[device]` defines a `macro_rules!` under the item's own name, so any path to the item also
//! reaches that macro. A user of the item calls these macros in a [`chain`]: each appends its
//! [`bundle`] and calls the next, and the last calls the compiler. A bundle already holds all that
//! its item needs, so no path is ever resolved outside the module that wrote it.

pub mod bundle;
pub mod chain;
pub mod glam;
mod program;
pub mod search;

pub use program::{ItemId, Program};
