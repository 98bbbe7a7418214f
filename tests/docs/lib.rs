//! rustdoc compiles each block of Rust in the manual, and runs those that have a `main`.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
