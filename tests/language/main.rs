//! A kernel computes what the same Rust computes. Each module runs one topic on the device.

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate browser_test;

#[macro_use]
mod support;

mod atomics;
mod autodiff;
mod bounds;
mod builtins;
mod casts;
mod constants;
mod control;
mod cooperative;
mod data;
mod elements;
mod evaluation;
mod floats;
mod forms;
mod geometry;
mod halves;
mod helpers;
mod holders;
mod impl_choice;
mod instantiation;
mod integers;
mod iterators;
mod kernels;
mod linking;
mod lockstep;
mod names;
mod parameters;
mod patterns;
mod rounding;
mod samples;
mod specialization;
mod standard_traits;
mod storable;
mod strides;
mod subgroups;
mod traits;
mod vectors;
mod views;
mod wide;
mod workgroups;
