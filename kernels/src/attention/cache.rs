//! The keys and values of the tokens so far.

use kernel_runtime::{Device, Error};

use crate::call::Call;
use crate::{Real, Tensor};

/// A KV cache for one layer, whose keys and values are `[batch, heads, seq, dim]` and grow along `seq`.
///
/// Drop the views from [`KvCache::keys`] and [`KvCache::values`] before the next append, or it will have to
/// copy the cache. A clone is independent of the original, and costs nothing until you append to either.
///
/// A [recording](Device::record) captures the cache's length, and refuses to replay once the length has
/// changed. A [`PagedKvCache`](crate::PagedKvCache) does not have this limit.
#[derive(Clone, Debug)]
pub struct KvCache<T: Real = f32> {
    keys: Tensor<T>,
    values: Tensor<T>,
    len: usize,
}

impl<T: Real> KvCache<T> {
    /// An empty cache of `[batch, heads, capacity, dim]`. When it is full, its capacity doubles.
    ///
    /// The values may have a different `dim` from the keys. The first append fixes it.
    ///
    /// # Errors
    ///
    /// If the device cannot hold it.
    pub fn new(device: &Device, shape: [usize; 4]) -> Result<Self, Error> {
        Ok(Self {
            keys: Tensor::empty(device, &shape)?,
            values: Tensor::empty(device, &shape)?,
            len: 0,
        })
    }

    /// The number of tokens in the cache.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no tokens.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends the keys and values of new tokens, and converts them to the cache's element type.
    ///
    /// # Errors
    ///
    /// If `k` and `v` differ in length, or differ from the cache on any axis except `seq`. It also fails in a
    /// [recording](Device::record), because a replay could not advance the position.
    pub fn append<U: Real>(&mut self, k: &Tensor<U>, v: &Tensor<U>) -> Result<(), Error> {
        let (call, mut shape) =
            (Call::new("KvCache::append", &self.keys), self.keys.shape().to_vec());
        call.refuse_in_recording("position", "use a `PagedKvCache`")?;
        let capacity = shape[2];
        shape[2] = k.shape().get(2).copied().unwrap_or(0);
        call.check_shape("k", k, &shape)?;
        let value_dim = match v.shape() {
            &[.., dim] if self.is_empty() => dim,
            _ => self.values.shape()[3],
        };
        call.check_shape("v", v, &[shape[0], shape[1], shape[2], value_dim])?;
        let end = self.len.saturating_add(shape[2]);
        let (k, v) = (k.to_dtype()?, v.to_dtype()?);
        if end > capacity || value_dim != self.values.shape()[3] {
            shape[2] = if end > capacity { end.max(capacity.saturating_mul(2)) } else { capacity };
            let grown = |filled: Tensor<T>, new: &Tensor<T>| {
                let mut grown =
                    Tensor::empty(new.device(), &[&shape[..3], &new.shape()[3..]].concat())?;
                if self.len > 0 {
                    grown.write_at(2, 0, &filled)?;
                }
                grown.write_at(2, self.len, new).map(|()| grown)
            };
            let (keys, values) = (grown(self.keys(), &k)?, grown(self.values(), &v)?);
            self.keys.replace(keys);
            self.values.replace(values);
        } else {
            // Nothing sees these tokens until the length covers them.
            self.keys.write_at(2, self.len, &k)?;
            self.values.write_at(2, self.len, &v)?;
        }
        self.set_len(end);
        Ok(())
    }

    /// Discards all but the first `len` tokens.
    pub fn truncate(&mut self, len: usize) {
        self.set_len(self.len.min(len));
    }

    /// A view of the keys, for [`attention`](fn@crate::attention).
    pub fn keys(&self) -> Tensor<T> {
        self.filled(&self.keys)
    }

    /// A view of the values.
    pub fn values(&self) -> Tensor<T> {
        self.filled(&self.values)
    }

    /// A recording has the old length in its launches, and so must not be replayed.
    fn set_len(&mut self, len: usize) {
        if std::mem::replace(&mut self.len, len) != len {
            [&mut self.keys, &mut self.values].into_iter().for_each(|all| all.replace(all.clone()));
        }
    }

    fn filled(&self, all: &Tensor<T>) -> Tensor<T> {
        all.narrow(2, 0, self.len).expect("the tokens are within the capacity")
    }
}
