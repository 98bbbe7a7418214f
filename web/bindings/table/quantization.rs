//! Making quantised weights, and converting them back.

use kernels::__private::load_stored_quantized;
use kernels::Quantization;

use super::prelude::*;
use crate::declare::Choice;
use crate::error::Failure;

operations! {
    /// Quantises a weight of `[out, in]`, for `linear`, `lora` and `embedding`.
    pub fn quantize(weight: Float, format: Quantization) -> Quantized = match format {
        Quantization::Int8 | Quantization::Int4 => Quantized::new(&weight, format),
        _ => refuse!("it makes qint8 or qint4, and {} can only be loaded from GGUF", format.name()),
    };
    /// The values that a quantised weight stands for, as float32.
    pub fn dequantize(weight: Weight) -> Converted =
        stored!(weight => weight.to_dtype(), weight.dequantize()).map(|x| Converted(AnyTensor::F32(x)));

    /// Uploads a weight from its bytes in a GGUF file.
    fn fromGguf(device: Device, bytes: Bytes, format: Quantization, rows: usize, columns: usize) -> Quantized =
        Quantized::from_gguf(&device, &bytes, format, [rows, columns]);
    /// A weight that the Rust library saved in a safetensors file.
    fn fromSafetensors(words: Indices, description: String) -> Quantized =
        load_stored_quantized(&description, words).map_err(|why| Failure::Refused(format!("it {why}")));
}
