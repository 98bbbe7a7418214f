//! The library, as the package's TypeScript calls it.
//!
//! `table` declares each operation once. The build reads those rows from the module, and writes the
//! TypeScript function that checks the JavaScript types of the arguments.

#![cfg(target_arch = "wasm32")]

mod call;
mod declare;
mod device;
mod error;
mod parameters;
mod promote;
mod results;
mod table;
mod tensor;
mod transfer;
mod value;
