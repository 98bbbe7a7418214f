//! What the models share: their files, and the layers of a transformer.

use std::collections::HashMap;

use kernels::{Activation, Attention, Device, Gemm, INFER, SafeTensors, Tensor};
use llama::Source;

use crate::Result;

pub fn read_json(source: &Source, file: &str) -> Result<serde_json::Value> {
    let path = source.file(file)?;
    Ok(serde_json::from_str(&llama::read_text(&path)?)
        .map_err(|cause| format!("{}: {cause}", path.display()))?)
}

/// The whole number that a JSON file has under `key`.
pub fn number(json: &serde_json::Value, key: &str) -> Result<usize> {
    Ok(json[key].as_u64().ok_or_else(|| format!("the model's settings lack the number `{key}`"))?
        as usize)
}

/// A model's floats, by their names.
pub struct Weights {
    pub device: Device,
    tensors: HashMap<String, Tensor>,
}

impl Weights {
    pub fn load(device: &Device, source: &Source) -> Result<Self> {
        let (file, mut tensors) =
            (SafeTensors::open(source.file("model.safetensors")?)?, HashMap::new());
        // The integers are counters and positions, which inference does not need.
        for name in file
            .names()
            .into_iter()
            .filter(|name| file.dtype(name).is_some_and(|dtype| dtype != "I64"))
        {
            tensors.insert(name.clone(), file.load(device, &name)?);
        }
        Ok(Self { device: device.clone(), tensors })
    }

    pub fn find(&self, layer: &str, part: &str) -> Option<&Tensor> {
        self.tensors.get(&format!("{layer}.{part}"))
    }

    pub fn get(&self, layer: &str, part: &str) -> Result<&Tensor> {
        Ok(self
            .find(layer, part)
            .ok_or_else(|| format!("the model has no tensor `{layer}.{part}`"))?)
    }

    /// With its bias, if it has one, and whatever else `gemm` does.
    pub fn linear<'a>(&'a self, layer: &str, gemm: Gemm<'a>, x: &Tensor) -> Result<Tensor> {
        Ok(self
            .find(layer, "bias")
            .map_or(gemm, |bias| gemm.bias(bias))
            .linear(x, self.get(layer, "weight")?)?)
    }

    /// Two linear layers with a GELU between, plus `residual`.
    pub fn mlp(&self, [first, second]: [&str; 2], x: &Tensor, residual: &Tensor) -> Result<Tensor> {
        let hidden = self.linear(first, Gemm::new().activation(Activation::Gelu), x)?;
        self.linear(second, Gemm::new().beta(1.0, residual), &hidden)
    }

    pub fn layer_norm(&self, layer: &str, x: &Tensor, eps: f32) -> Result<Tensor> {
        Ok(kernels::layer_norm(x, self.get(layer, "weight")?, self.get(layer, "bias")?, eps)?)
    }

    /// A projection of `[batch, tokens, width]`, as `[batch, heads, tokens, dim]`.
    pub fn heads(&self, layer: &str, x: &Tensor, heads: usize) -> Result<Tensor> {
        Ok(self
            .linear(layer, Gemm::new(), x)?
            .reshape(&[x.shape()[0], x.shape()[1], heads, INFER])?
            .transpose(1, 2)?)
    }

    /// Attention and its output projection, plus `residual`.
    pub fn attend(
        &self,
        layer: &str,
        [q, k, v]: [&Tensor; 3],
        options: Attention,
        residual: &Tensor,
    ) -> Result<Tensor> {
        let mixed =
            kernels::attention(q, k, v, options)?.transpose(1, 2)?.reshape(residual.shape())?;
        self.linear(layer, Gemm::new().beta(1.0, residual), &mixed)
    }
}
