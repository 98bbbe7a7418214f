//! The runtime, on hand-written WGSL.

mod buffers;
mod concurrency;
mod devices;
mod faults;
mod grids;
mod heap;
mod launches;
mod limits;
mod ordering;
mod pool;
mod shaders;
mod support;
mod views;
