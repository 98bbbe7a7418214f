//! The settings of the rotation, and the table of frequencies that they stand for.

use std::f64::consts::TAU;
use std::sync::{Arc, Mutex, PoisonError};

use kernel_runtime::Error;

use crate::Tensor;
use crate::call::Call;
use crate::turns::rate;

/// The options of [`rope`](crate::rope).
///
/// Clones share one table of frequencies on the device, so create the options once and clone them for each
/// call.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Rope {
    frequencies: Arc<Frequencies>,
    pub(super) start: usize,
    pub(super) positions: Option<Tensor<u32>>,
    pub(super) rotary_dim: Option<usize>,
    pub(super) interleaved: bool,
}

#[derive(Debug)]
struct Frequencies {
    source: Source,
    /// The table of the last call.
    table: Mutex<Option<Tensor<[u32; 2]>>>,
}

#[derive(Debug)]
enum Source {
    Theta(f64),
    Listed(Vec<f64>),
}

impl Rope {
    /// Standard RoPE with base `theta`: pair `i` of a head of size `dim` rotates by `theta^(-2i / dim)` radians
    /// per position.
    pub fn new(theta: f32) -> Self {
        Self::of(Source::Theta(theta.into()))
    }

    /// RoPE with your own frequencies, in `f32` or `f64`: pair `i` rotates by `frequencies[i]` radians per
    /// position.
    pub fn with_inverse_frequencies<T: Copy + Into<f64>>(frequencies: &[T]) -> Self {
        Self::of(Source::Listed(frequencies.iter().map(|&value| value.into()).collect()))
    }

    /// Sets the position of the first token, which is otherwise 0.
    pub fn start(self, start: usize) -> Self {
        Self { start, ..self }
    }

    /// Gives each token its own position, to which [`Rope::start`] is added modulo 2³². `positions` is `[seq]`
    /// or `[batch, seq]`, where `batch` is the first axis of the input.
    pub fn positions(self, positions: &Tensor<u32>) -> Self {
        Self { positions: Some(positions.clone()), ..self }
    }

    /// Rotates only the first `dim` elements of each head, as if they were the whole head.
    pub fn rotary_dim(self, dim: usize) -> Self {
        Self { rotary_dim: Some(dim), ..self }
    }

    /// Pairs element `2i` with `2i + 1`. By default, element `i` is paired with `i + dim / 2`.
    pub fn interleaved(self) -> Self {
        Self { interleaved: true, ..self }
    }

    // In a browser a buffer belongs to one thread.
    #[cfg_attr(target_arch = "wasm32", allow(clippy::arc_with_non_send_sync))]
    fn of(source: Source) -> Self {
        let frequencies = Arc::new(Frequencies { source, table: Mutex::new(None) });
        Self { frequencies, start: 0, positions: None, rotary_dim: None, interleaved: false }
    }

    /// For each pair, its whole steps for each position, and the bits of the `f32` left over.
    pub(super) fn table(&self, call: Call, pairs: usize) -> Result<Tensor<[u32; 2]>, Error> {
        let device = call.device;
        let mut last = self.frequencies.table.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(table) =
            last.as_ref().filter(|last| last.device() == device && last.len() == pairs)
        {
            return Ok(table.clone());
        }
        call.check_copy::<f32>("the table of frequencies", &[2 * pairs])?;
        let radians = self.frequencies.source.radians(pairs).map_err(|why| call.refuse(why))?;
        let steps = Vec::from_iter(radians.iter().map(|radians| rate(radians / TAU)));
        let table = Tensor::from_buffer(device.upload_constant(&steps)?, &[pairs])?;
        Ok(last.insert(table).clone())
    }
}

impl Source {
    fn radians(&self, pairs: usize) -> Result<Vec<f64>, String> {
        match self {
            Self::Theta(theta) if theta.is_finite() && *theta > 0.0 => {
                Ok((0..pairs).map(|pair| theta.powf(-(pair as f64) / pairs as f64)).collect())
            }
            Self::Theta(theta) => Err(format!("theta is {theta}, but must be finite and positive")),
            Self::Listed(list) if list.len() != pairs => {
                Err(format!("{} frequencies were given for a head of {pairs} pairs", list.len()))
            }
            Self::Listed(list) => match list.iter().find(|value| !value.is_finite()) {
                Some(value) => Err(format!("a frequency is {value}, but must be finite")),
                None => Ok(list.clone()),
            },
        }
    }
}
