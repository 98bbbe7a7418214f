//! Devices, buffers and launches.

mod adapters;
mod buffers;
mod concurrency;
mod cpu;
mod devices;
mod faults;
mod grids;
mod heap;
mod indirect;
mod interop;
mod launches;
mod limits;
mod loss;
mod ordering;
mod pool;
mod profiles;
mod recordings;
mod shaders;
mod soak;
mod support;
mod transfers;
mod tuning;
mod views;
mod wgsl;
