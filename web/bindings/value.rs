//! What a JavaScript handle stands for.

use std::cell::RefCell;
use std::rc::Rc;

use kernels::{Quantization, Quantized, bf16, f16};
use wasm_bindgen::prelude::*;

use crate::declare::{Choice, choices};
use crate::tensor::{AnyTensor, DType};

choices! {
    /// The format of a quantised weight. `quantize` makes the first two, and the rest are GGUF's.
    Quantization {
        "qint8" => Int8, "qint4" => Int4, "q8_0" => Q8_0, "q4_0" => Q4_0, "q4_1" => Q4_1,
        "q5_0" => Q5_0, "q5_1" => Q5_1, "q4_k" => Q4K, "q5_k" => Q5K, "q6_k" => Q6K,
    }
}

pub enum Cache {
    F32(kernels::KvCache<f32>),
    F16(kernels::KvCache<f16>),
    Bf16(kernels::KvCache<bf16>),
}

/// Evaluates `$body` with `$x` as the typed cache that `$cache` holds.
macro_rules! typed_cache {
    ($cache:expr, $x:ident => $body:expr) => {
        match $cache {
            $crate::value::Cache::F32($x) => $body,
            $crate::value::Cache::F16($x) => $body,
            $crate::value::Cache::Bf16($x) => $body,
        }
    };
}
pub(crate) use typed_cache;

pub type KvCache = Rc<RefCell<Cache>>;
pub type Generator = Rc<RefCell<kernels::Generator>>;

#[derive(Clone)]
pub enum Held {
    Tensor(AnyTensor),
    Quantized(Quantized),
    KvCache(KvCache),
    Generator(Generator),
}

#[wasm_bindgen]
pub struct Value(pub(crate) Held);

#[wasm_bindgen]
impl Value {
    /// A cache has the shape of the keys that it holds so far.
    pub fn shape(&self) -> Vec<usize> {
        match &self.0 {
            Held::Tensor(x) => x.shape().into(),
            Held::Quantized(weight) => weight.shape().into(),
            Held::KvCache(cache) => typed_cache!(&*cache.borrow(), x => x.keys().shape().into()),
            Held::Generator(_) => Vec::new(),
        }
    }

    pub fn dtype(&self) -> String {
        match &self.0 {
            Held::Tensor(x) => x.dtype().name(),
            Held::Quantized(weight) => weight.quantization().name(),
            Held::KvCache(cache) => match *cache.borrow() {
                Cache::F32(_) => DType::F32.name(),
                Cache::F16(_) => DType::F16.name(),
                Cache::Bf16(_) => DType::Bf16.name(),
            },
            Held::Generator(_) => DType::U32.name(),
        }
        .into()
    }

    /// Only a plain tensor can be read, or copied to another device.
    #[wasm_bindgen(js_name = isPlain)]
    pub fn is_plain(&self) -> bool {
        matches!(self.0, Held::Tensor(_))
    }

    /// Shortens a cache.
    pub fn truncate(&self, len: usize) {
        if let Held::KvCache(cache) = &self.0 {
            typed_cache!(&mut *cache.borrow_mut(), x => x.truncate(len));
        }
    }
}
