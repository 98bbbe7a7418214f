//! A cache of keys and values whose lengths live on the device.

use kernel_runtime::prelude::*;

use crate::attention::page_capacity;
use crate::call::Call;
use crate::rope::turn::Turn;
use crate::{Real, Rope, Tensor};

/// The heads of `x` are so many queries, then so many keys, and then values. An invocation takes one
/// pair of one of them, and turns that of a query or a key if there is a `rotation`.
#[kernel(workgroup_size = 32, instances(T = [f32, f16, bf16]))]
pub(crate) fn write_pages<T: Float>(
    x: Strided<T, 4>,
    heads: [usize; 2],
    rotation: Option<(Turn, &[[u32; 2]])>,
    lengths: Strided<u32, 1>,
    pages: Strided<u32, 2>,
    q: Option<&mut [T]>,
    mut keys: StridedMut<T, 4>,
    mut values: StridedMut<T, 4>,
) {
    let ([_, count, tokens, dim], page_size) = (x.shape(), keys.shape()[2]);
    let (pair, token, batch, head) =
        (global_id().x, group_id().y, group_id().z / count, group_id().z % count);
    if 2 * pair >= dim {
        return;
    }
    // That of a query before the sequence's start wraps, and so lies in no page.
    let position = (lengths[[batch]] as usize + token).wrapping_sub(tokens);
    let (mut places, mut turn) = ([2 * pair, (2 * pair + 1).min(dim - 1)], None);
    if let Some((rotation, frequencies)) = rotation
        && head < heads[0] + heads[1]
    {
        (places, turn) = rotation.of_pair(pair, position as u32, frequencies);
    }
    let [a, b] = places.map(|at| x[[batch, head, token, at]].to_f32());
    let turned =
        turn.map_or([a, b], |(sin, cos)| [a * cos - b * sin, a * sin + b * cos]).map(T::from_f32);

    let page = pages.get([batch, position / page_size]).map_or(usize::MAX, |&page| page as usize);
    let store = |cache: &mut StridedMut<T, 4>, head: usize| {
        if page < cache.shape()[0] {
            cache[[page, head, position % page_size, places[0]]] = turned[0];
            cache[[page, head, position % page_size, places[1]]] = turned[1];
        }
    };
    if head >= heads[0] + heads[1] {
        store(&mut values, head - heads[0] - heads[1]);
    } else if head >= heads[0] {
        store(&mut keys, head - heads[0]);
    } else if let Some(q) = q {
        let start = ((batch * heads[0] + head) * tokens + token) * dim;
        [q[start + places[0]], q[start + places[1]]] = turned;
    }
}

/// A paged KV cache for one layer, whose pages are divided among any number of sequences.
///
/// You describe the sequences with two tensors, which all layers can share. Row `i` of the *page table* lists
/// the pages of sequence `i`, and `lengths[i]` is its number of tokens. Both are read on the device, so a
/// decoding step that [increments](crate::increment) the lengths can be [recorded](Device::record). Attention
/// is fastest when the page size is a multiple of 64 tokens.
///
/// ```
/// use kernels::{Attention, Error, PagedKvCache, Tensor};
///
/// fn step(
///     cache: &mut PagedKvCache,
///     [q, k, v]: [&Tensor; 3],
///     pages: &Tensor<u32>,
///     lengths: &mut Tensor<u32>,
/// ) -> Result<Tensor, Error> {
///     kernels::increment(lengths, 1)?;
///     cache.write(k, v, pages, lengths)?;
///     let options = Attention::new().causal().pages(pages).lengths(lengths);
///     kernels::attention(q, cache.keys(), cache.values(), options)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct PagedKvCache<T: Real = f32> {
    keys: Tensor<T>,
    values: Tensor<T>,
}

impl<T: Real> PagedKvCache<T> {
    /// A zero-filled cache of `[pages, heads, page_size, dim]`.
    ///
    /// # Errors
    ///
    /// If `page_size` is 0, or the keys do not fit in one buffer binding.
    pub fn new(device: &Device, shape: [usize; 4]) -> Result<Self, Error> {
        let call = Call::on("PagedKvCache::new", device);
        call.require(shape[2] > 0, || {
            format!(
                "the shape [pages, heads, page_size, dim] is {shape:?}, but a page must hold at \
                 least one token"
            )
        })?;
        call.check_copy::<T>("the cache", &shape)?;
        Ok(Self { keys: Tensor::zeros(device, &shape)?, values: Tensor::zeros(device, &shape)? })
    }

    /// All pages of the keys, for [`attention`](fn@crate::attention) with [`Attention::pages`](crate::Attention::pages).
    pub fn keys(&self) -> &Tensor<T> {
        &self.keys
    }

    /// All pages of the values.
    pub fn values(&self) -> &Tensor<T> {
        &self.values
    }

    /// Grows the cache to at least `pages` pages. If it grows, any recording that used the cache must be
    /// recorded again.
    ///
    /// # Errors
    ///
    /// As for [`PagedKvCache::new`].
    pub fn reserve(&mut self, pages: usize) -> Result<(), Error> {
        let shape = self.keys.shape();
        if pages > shape[0] {
            let mut grown = Self::new(self.keys.device(), [pages, shape[1], shape[2], shape[3]])?;
            grown.keys.write_at(0, 0, &self.keys)?;
            grown.values.write_at(0, 0, &self.values)?;
            self.keys.replace(grown.keys);
            self.values.replace(grown.values);
        }
        Ok(())
    }

    /// Stores `k` and `v`, of `[batch, heads, tokens, dim]`, as the last tokens of each sequence. `lengths`
    /// must already include these tokens.
    ///
    /// A token that has no page is dropped, and attention then gives NaN for its sequence.
    ///
    /// # Errors
    ///
    /// If the shapes are incompatible.
    pub fn write<U: Real>(
        &mut self,
        k: &Tensor<U>,
        v: &Tensor<U>,
        pages: &Tensor<u32>,
        lengths: &Tensor<u32>,
    ) -> Result<(), Error> {
        let call = Call::new("PagedKvCache::write", k);
        self.check(call, k.shape(), |heads, own| heads == own, (pages, lengths))?;
        call.check_shape("v", v, k.shape())?;
        let _operation = call.profile(|| ([0], [2 * k.bytes(), 2 * v.bytes()]));
        let (k, v) = (k.to_dtype()?, v.to_dtype()?);
        self.launch(&k, [0, k.shape()[1]], None, (pages, lengths), None)?;
        self.launch(&v, [0, 0], None, (pages, lengths), None)
    }

    /// Applies [`rope`](fn@crate::rope) to the queries and keys, stores the keys and values as
    /// [`PagedKvCache::write`] does, and returns the rotated queries, all in one launch.
    ///
    /// `qkv` is the output of a fused QKV projection: its heads are the query heads, then the key heads, then
    /// the value heads. A token's position is its index in its sequence, plus [`Rope::start`].
    ///
    /// # Errors
    ///
    /// As for [`rope`](fn@crate::rope) and [`PagedKvCache::write`], or if the options in `rope` set explicit
    /// positions.
    pub fn write_rotated(
        &mut self,
        qkv: &Tensor<T>,
        rope: &Rope,
        pages: &Tensor<u32>,
        lengths: &Tensor<u32>,
    ) -> Result<Tensor<T>, Error> {
        let (call, own) = (Call::new("PagedKvCache::write_rotated", qkv), self.keys.shape()[1]);
        let [batch, heads, tokens, dim] =
            self.check(call, qkv.shape(), |heads, own| heads >= 2 * own, (pages, lengths))?;
        call.check_device(qkv)?;
        let (turn, frequencies) = rope.for_cache(call, qkv.shape())?;
        let _operation = call.profile(|| ([3, qkv.len()], [2 * qkv.bytes()]));
        let mut q = Tensor::empty(call.device, &[batch, heads - 2 * own, tokens, dim])?;
        let rotation = frequencies.as_ref().map(|table| Ok((turn, table.view()?))).transpose()?;
        self.launch(qkv, [heads - 2 * own, own], rotation, (pages, lengths), Some(q.view_mut()?))?;
        Ok(q)
    }

    fn check(
        &self,
        call: Call,
        shape: &[usize],
        heads_fit: fn(usize, usize) -> bool,
        (pages, lengths): (&Tensor<u32>, &Tensor<u32>),
    ) -> Result<[usize; 4], Error> {
        call.check_device(&self.keys)?;
        let own = self.keys.shape();
        let fits = |&[_, heads, _, dim]: &[usize; 4]| heads_fit(heads, own[1]) && dim == own[3];
        let Some(shape) = shape.try_into().ok().filter(fits) else {
            return Err(call.refuse(format!(
                "the input is {shape:?}, but must be [batch, heads, tokens, dim] with heads and \
                 dim that fit the cache, which is {own:?}"
            )));
        };
        call.check_shape("`lengths`", lengths, &shape[..1])?;
        page_capacity(call, pages, [shape[0], own[2]]).map(|_| shape)
    }

    fn launch(
        &mut self,
        x: &Tensor<T>,
        heads: [usize; 2],
        rotation: Option<(Turn, View<[u32; 2]>)>,
        (pages, lengths): (&Tensor<u32>, &Tensor<u32>),
        q: Option<ViewMut<T>>,
    ) -> Result<(), Error> {
        let (device, shape) = (x.device(), x.shape());
        let grid = Grid::threads([shape[3].div_ceil(2), shape[2], shape[0] * shape[1]]);
        let (keys, values) = (self.keys.strided_mut()?, self.values.strided_mut()?);
        let (x, lengths, pages) = (x.strided()?, lengths.strided()?, pages.strided()?);
        write_pages::launch::<T>(device, grid, x, heads, rotation, lengths, pages, q, keys, values)
    }
}
