//! Devices, buffers and launches.

mod buffers;
mod concurrency;
mod cpu;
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
