//! The table of operations. To add one to the package, add its row to one of these modules.
//!
//! Each module but `core` is a *part*, which a page downloads at its first use.

use wasm_bindgen::prelude::*;
use wasm_split_helpers::wasm_split;

use crate::call::Call;
use crate::error::{Failure, Result};
use crate::value::Value;

mod activations;
mod attention;
mod convolution;
mod core;
mod elementwise;
mod embedding;
mod fft;
mod indexing;
mod matmul;
mod norms;
mod quantization;
mod random;
mod reductions;
mod sorting;
mod vision;

/// What every row may name.
mod prelude {
    pub use kernels::{Device, PerAxis, Quantized, Tensor};

    pub(crate) use crate::declare::{choices, operations};
    pub(crate) use crate::error::{Result, refuse};
    pub(crate) use crate::parameters::*;
    pub(crate) use crate::promote::{numeric, promoted, scalar};
    pub(crate) use crate::results::Converted;
    pub(crate) use crate::tensor::{AnyTensor, DType, any_type};
}

#[wasm_bindgen]
pub struct Part(fn(&str, &mut Call) -> Result<Vec<Value>>);

#[wasm_bindgen]
impl Part {
    pub fn core() -> Self {
        Self(core::run)
    }

    pub fn run(&self, name: &str, call: &mut Call) -> Result<Vec<Value>> {
        self.0(name, call).map_err(|failure| match failure {
            Failure::Refused(problem) => Failure::Refused(format!("{name}: {problem}")),
            _ => failure,
        })
    }
}

/// The splitter moves out whatever only these functions refer to.
macro_rules! parts {
    ($($part:ident),*) => {
        $(
            #[wasm_split($part, fallible)]
            fn $part() -> Result<Part> {
                Ok(Part($part::run))
            }
        )*

        #[wasm_bindgen]
        impl Part {
            /// The part's chunks must have been instantiated.
            pub async fn open(name: &str) -> Result<Self> {
                match name {
                    $(stringify!($part) => $part().await,)*
                    _ => unreachable!("the TypeScript is generated from this list"),
                }
            }
        }
    };
}

parts! {
    activations, attention, convolution, elementwise, embedding, fft, indexing, matmul, norms,
    quantization, random, reductions, sorting, vision
}
