//! The names that most programs need: `use kernel_runtime::prelude::*;`.

pub use crate::{Buffer, Device, Error, Grid, View, ViewMut, bf16, f16};
