//! Devices, buffers and launches.

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate browser_test;

#[cfg(not(target_arch = "wasm32"))]
mod adapters;
#[cfg(not(target_arch = "wasm32"))]
mod batches;
mod buffers;
#[cfg(not(target_arch = "wasm32"))]
mod concurrency;
#[cfg(not(target_arch = "wasm32"))]
mod cpu;
#[cfg(not(target_arch = "wasm32"))]
mod devices;
mod faults;
mod following;
mod grids;
#[cfg(not(target_arch = "wasm32"))]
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
#[cfg(not(target_arch = "wasm32"))]
mod soak;
mod specialization;
mod support;
mod transfers;
#[cfg(not(target_arch = "wasm32"))]
mod tuning;
mod views;
mod wgsl;
