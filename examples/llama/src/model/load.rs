//! From transformers' tensor names to a model on a device, and its adapter to and from the host.

use std::sync::atomic::{AtomicU64, Ordering};

use kernels::{Device, Precision, Quantization, Real, Rope, Tensor};

use super::matrix::Matrix;
use super::projection::Projection;
use super::{Layer, Model};
use crate::config::Module;
use crate::weights::{FREQUENCY_FACTORS, Stored};
use crate::{Adapter, Config, Error, Result, Weights};

/// What a model gives up for speed and memory. A matrix that its file has quantised stays as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantize {
    /// The integers for the decoder's matrices.
    pub decoder: Option<Quantization>,
    /// Those for the embeddings and the output layer.
    pub tables: Option<Quantization>,
    /// That of the matmuls with a quantised matrix.
    pub precision: Precision,
}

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
        Self::load_as(
            device,
            config,
            weights,
            Quantize { decoder: quantization, ..Quantize::default() },
        )
    }
}

impl<T: Real> Model<T> {
    /// As [`Model::load`], for activations of any type. With `f16`, the matrices that are
    /// not quantised are rounded to it too.
    pub fn load_as(
        device: &Device,
        config: Config,
        weights: &Weights,
        quantize: Quantize,
    ) -> Result<Self> {
        let loader = Loader { device, config: &config, weights, quantize };
        let (input, output) = weights.embedding_names(&config);
        let table = |name| {
            let stored = weights.read_stored(name, &[config.vocab_size, config.hidden_size])?;
            loader.upload::<T>(name, &stored, config.hidden_size, quantize.tables)
        };
        let embeddings = table(input)?;
        let output = if output == input { embeddings.clone() } else { table(output)? };
        Ok(Self {
            output: Projection::new(vec![config.output_module()], output, quantize.precision),
            embeddings,
            layers: (0..config.layers).map(|index| loader.layer(index)).collect::<Result<_>>()?,
            norm: loader.norm("model.norm.weight")?,
            rope: loader.rope()?,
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
    quantize: Quantize,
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
        // Each has the name of its first module.
        let mut parts: Vec<(&str, Stored)> = Vec::new();
        for Module { name, outputs, inputs } in &modules {
            let stored =
                self.weights.read_stored(&format!("{name}.weight"), &[*outputs, *inputs])?;
            let rest = match parts.last_mut() {
                Some((_, last)) => last.append(stored),
                None => Some(stored),
            };
            parts.extend(rest.map(|rest| (&name[..], rest)));
        }
        let upload = |(name, part): &(&str, Stored)| {
            self.upload::<T>(name, part, modules[0].inputs, self.quantize.decoder)
        };
        let matrix = Matrix::stack(parts.iter().map(upload).collect::<Result<_>>()?);
        Ok(Projection::new(modules, matrix, self.quantize.precision))
    }

    fn upload<T: Real>(
        &self,
        name: &str,
        stored: &Stored,
        columns: usize,
        quantization: Option<Quantization>,
    ) -> Result<Matrix> {
        Matrix::upload::<T>(self.device, stored, columns, quantization).map_err(|error| {
            match (stored, error) {
                (Stored::Blocks(..), kernels::Error::InvalidArgument { message, .. }) => {
                    Error::damaged(
                        self.weights.path(),
                        format!("in the matrix that starts with `{name}`, {message}"),
                    )
                }
                (_, error) => error.into(),
            }
        })
    }

    fn rope(&self) -> Result<Rope> {
        let mut frequencies = self.config.rope.inverse_frequencies(self.config.head_dim);
        if self.weights.contains(FREQUENCY_FACTORS) {
            let factors = self.weights.read(FREQUENCY_FACTORS, &[frequencies.len()])?.into_f32();
            frequencies
                .iter_mut()
                .zip(factors)
                .for_each(|(frequency, factor)| *frequency /= factor);
        }
        Ok(Rope::with_inverse_frequencies(&frequencies))
    }

    fn norm<T: Real>(&self, name: &str) -> Result<Tensor<T>> {
        let shape = [self.config.hidden_size];
        Ok(Tensor::from_slice(self.device, &self.weights.read(name, &shape)?.into_f32(), &shape)?
            .to_dtype()?)
    }
}
