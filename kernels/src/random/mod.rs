//! Random numbers, which depend only on a seed and a position, and so are the same on every device.

pub mod generator;
pub mod multinomial;
pub mod rng;
