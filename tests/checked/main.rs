//! The checked device: planted bugs, each found at its line, and correct kernels that give none.

mod arithmetic;
mod hardware;
mod messages;
mod races;
mod ranges;
mod support;
mod traffic;
