//! The library, as the package's TypeScript calls it. That code checks the types of the arguments.

#![cfg(target_arch = "wasm32")]

mod device;
mod error;
mod operations;
mod tensor;
