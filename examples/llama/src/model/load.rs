//! From transformers' tensor names to a model on a device, and its adapter to and from the host.

use std::sync::atomic::{AtomicU64, Ordering};

use kernels::{Device, Quantization, Real, Rope, Tensor};

use super::matrix::Matrix;
use super::projection::Projection;
use super::{Layer, Model};
use crate::config::Module;
use crate::{Adapter, Config, Error, Result, Values, Weights};

impl Model {
    /// Checks each tensor against `config`, and uploads it.
    pub fn load(device: &Device, config: Config, weights: &Weights) -> Result<Self> {
        Self::load_quantized(device, config, weights, None)
    }

    /// As [`Model::load`], and quantises the decoder's matrices. The embeddings and the output layer,
    /// which would suffer most, stay as they are.
    pub fn load_quantized(
        device: &Device,
        config: Config,
        weights: &Weights,
        quantization: Option<Quantization>,
    ) -> Result<Self> {
        Self::load_as(device, config, weights, quantization)
    }
}

impl<T: Real> Model<T> {
    /// As [`Model::load_quantized`], for activations of any type. With `f16`, the matrices that are
    /// not quantised are rounded to it too.
    pub fn load_as(
        device: &Device,
        config: Config,
        weights: &Weights,
        quantization: Option<Quantization>,
    ) -> Result<Self> {
        let loader = Loader { device, config: &config, weights, quantization };
        let (input, output) = weights.embedding_names(&config);
        let table = |name| {
            let values = weights.read(name, &[config.vocab_size, config.hidden_size])?;
            Matrix::upload::<T>(device, &values, config.hidden_size, None)
        };
        let embeddings = table(input)?;
        let output = if output == input { embeddings.clone() } else { table(output)? };
        Ok(Self {
            output: Projection::new(vec![config.output_module()], output),
            embeddings,
            layers: (0..config.layers).map(|index| loader.layer(index)).collect::<Result<_>>()?,
            norm: loader.norm("model.norm.weight")?,
            rope: Rope::with_inverse_frequencies(&config.rope.inverse_frequencies(config.head_dim)),
            config,
            version: new_version(),
        })
    }

    /// Applies `adapter`, in the place of any earlier one. The weights themselves do not change.
    pub fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        let modules = Vec::from_iter(self.config.modules().chain([self.config.output_module()]));
        for (name, update) in &adapter.updates {
            let sizes = [update.a.len(), update.b.len()].map(|len| len / update.rank);
            let fits = modules
                .iter()
                .any(|module| module.name == *name && [module.inputs, module.outputs] == sizes);
            Error::require(fits, "an adapted layer", name, "one of this model's, and of its size")?;
        }
        let device = self.norm.device().clone();
        self.version = new_version();
        self.projections_mut().try_for_each(|projection| projection.set_adapter(&device, adapter))
    }

    /// The adapter as it is now.
    pub fn adapter(&mut self) -> Result<Adapter> {
        let mut adapter = Adapter { updates: Default::default() };
        self.projections_mut()
            .try_for_each(|projection| projection.export_adapter(&mut adapter))?;
        Ok(adapter)
    }

    pub(super) fn projections_mut(&mut self) -> impl Iterator<Item = &mut Projection> {
        let of_layers = self.layers.iter_mut().flat_map(|layer| {
            [
                &mut layer.query_key_value,
                &mut layer.attention_output,
                &mut layer.gate_up,
                &mut layer.down,
            ]
        });
        of_layers.chain([&mut self.output])
    }
}

fn new_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

struct Loader<'a> {
    device: &'a Device,
    config: &'a Config,
    weights: &'a Weights,
    quantization: Option<Quantization>,
}

impl Loader<'_> {
    fn layer<T: Real>(&self, index: usize) -> Result<Layer<T>> {
        let [query_key_value, attention_output, gate_up, down] = self.config.layer_modules(index);
        Ok(Layer {
            attention_norm: self.norm(&format!("model.layers.{index}.input_layernorm.weight"))?,
            query_key_value: self.stack::<T>(query_key_value)?,
            attention_output: self.stack::<T>(attention_output)?,
            feed_forward_norm: self
                .norm(&format!("model.layers.{index}.post_attention_layernorm.weight"))?,
            gate_up: self.stack::<T>(gate_up)?,
            down: self.stack::<T>(down)?,
        })
    }

    fn stack<T: Real>(&self, modules: Vec<Module>) -> Result<Projection> {
        let mut values = Values::F32(Vec::new());
        for Module { name, outputs, inputs } in &modules {
            values =
                values.chain(self.weights.read(&format!("{name}.weight"), &[*outputs, *inputs])?);
        }
        let matrix =
            Matrix::upload::<T>(self.device, &values, modules[0].inputs, self.quantization)?;
        Ok(Projection::new(modules, matrix))
    }

    fn norm<T: Real>(&self, name: &str) -> Result<Tensor<T>> {
        let shape = [self.config.hidden_size];
        Ok(Tensor::from_slice(self.device, &self.weights.read(name, &shape)?.into_f32(), &shape)?
            .to_dtype()?)
    }
}
