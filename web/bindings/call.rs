//! The arguments of one call, which JavaScript adds in the order of the operation's parameters.

use std::collections::VecDeque;

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use crate::device::Device;
use crate::error::{Failure, Result};
use crate::tensor::DType;
use crate::value::{Held, Value};

pub enum Argument {
    Absent,
    Number(f64),
    Numbers(Vec<f64>),
    Text(String),
    Bytes(Vec<u8>),
    Held(Held),
}

/// A type that an operation's parameter can have. The TypeScript has checked the argument's kind.
pub trait Parameter: Sized {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self>;
}

#[wasm_bindgen]
pub struct Call {
    pub(crate) device: kernels::Device,
    arguments: VecDeque<Argument>,
    /// The type of the float tensors, if they all have the same one.
    float: Option<DType>,
}

#[wasm_bindgen]
impl Call {
    #[wasm_bindgen(constructor)]
    pub fn new(device: &Device) -> Self {
        Self { device: device.0.clone(), arguments: VecDeque::new(), float: None }
    }

    pub fn absent(&mut self) {
        self.arguments.push_back(Argument::Absent);
    }

    pub fn number(&mut self, number: f64) {
        self.arguments.push_back(Argument::Number(number));
    }

    pub fn numbers(&mut self, numbers: Vec<f64>) {
        self.arguments.push_back(Argument::Numbers(numbers));
    }

    pub fn text(&mut self, text: String) {
        self.arguments.push_back(Argument::Text(text));
    }

    pub fn bytes(&mut self, array: &Uint8Array) -> Result<()> {
        let (len, mut bytes) = (array.length() as usize, Vec::new());
        bytes.try_reserve_exact(len).map_err(|_| {
            Failure::Other("OutOfMemory", format!("WebAssembly has no room for {len} bytes"))
        })?;
        bytes.resize(len, 0);
        array.copy_to(&mut bytes);
        self.arguments.push_back(Argument::Bytes(bytes));
        Ok(())
    }

    pub fn value(&mut self, value: &Value) {
        if let Held::Tensor(x) = &value.0
            && x.dtype().is_float()
        {
            let is_alike = self.float.is_none_or(|float| float == x.dtype());
            self.float = Some(if is_alike { x.dtype() } else { DType::F32 });
        }
        self.arguments.push_back(Argument::Held(value.0.clone()));
    }
}

impl Call {
    pub(crate) fn take<T: Parameter>(&mut self, name: &str, default: Option<T>) -> Result<T> {
        match (self.arguments.pop_front().expect("each parameter has an argument"), default) {
            (Argument::Absent, Some(default)) => Ok(default),
            (argument, _) => T::from_argument(argument, name, self),
        }
    }

    /// The type of a float result, which is computed in `f32` and then rounded once.
    pub(crate) fn float_type(&self) -> DType {
        self.float.unwrap_or(DType::F32)
    }
}
