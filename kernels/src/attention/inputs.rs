//! From attention's arguments to what its kernels read.

use kernel_runtime::prelude::*;

use super::Attention;
use super::kernel::heads::Heads;
use super::kernel::scores::{Problem, Scores, Sequences, Span};
use super::options::Mask;
use super::table::Sizes;
use crate::call::{Call, FINITE};
use crate::erased::Erased;
use crate::format::{Format, Vector};
use crate::{Precision, Real, Tensor};

/// What the CPU's kernels have room for.
const MAX_DIM: usize = 1024;

/// Arguments that have been checked.
pub struct Inputs<'a> {
    pub call: Call<'a>,
    options: &'a Attention,
    /// That of the result.
    pub shape: [usize; 4],
    pub problem: Problem,
    pub sizes: Sizes,
    mask: Option<(Erased<'a>, [usize; 4])>,
    /// The keys of a page, and the pages.
    pages: [usize; 2],
}

impl<'a> Inputs<'a> {
    pub fn new<T: Real, K: Real>(
        call: Call<'a>,
        q: &Tensor<T>,
        [k, v]: [&Tensor<K>; 2],
        options: &'a Attention,
    ) -> Result<Self, Error> {
        [k, v].into_iter().try_for_each(|x| call.check_device(x))?;
        call.check_device(q)?;
        let (q, k, v) = (q.shape(), k.shape(), v.shape());
        let explain = |rule: &str| format!("q is {q:?}, k is {k:?} and v is {v:?}, but {rule}");
        let require = |holds, rule| call.require(holds, || explain(rule));
        let (&[batch, heads, queries, dim], &[key_batch, key_heads, page_size, key_dim]) = (q, k)
        else {
            return Err(call.refuse(explain("each must be [batch, heads, seq, dim]")));
        };
        require(
            v.len() == 4 && k[..3] == v[..3],
            "k and v must have the same batch, heads and seq",
        )?;
        let batches_fit = batch == key_batch || options.pages.is_some();
        require(batches_fit && dim == key_dim, "q and k must have the same batch and dim")?;
        require(
            heads.is_multiple_of(key_heads),
            "the number of heads in q must be a multiple of the number in k",
        )?;
        let value_dim = v[3];
        if dim.max(value_dim) > MAX_DIM {
            return Err(Error::unsupported(
                call.name,
                explain(&format!("dim can be at most {MAX_DIM}")),
            ));
        }
        call.require(options.window != Some(0), || {
            "the sliding window is 0, but must be at least 1".into()
        })?;
        call.check_setting("the scale", options.scale.unwrap_or(1.0), FINITE)?;
        let positive = (f32::MIN_POSITIVE.., "finite and positive");
        call.check_setting("the soft cap", options.soft_cap.unwrap_or(1.0), positive)?;
        options
            .lengths
            .iter()
            .try_for_each(|lengths| call.check_shape("`lengths`", lengths, &[batch]))?;
        let keys = match &options.pages {
            Some(pages) => {
                require(key_batch > 0, "a paged cache needs at least one page")?;
                page_capacity(call, pages, [batch, page_size])?
            }
            None => page_size,
        };

        let mask = match &options.mask {
            Some(Mask::Boolean(mask)) => {
                Some(call.check_device(mask).and_then(|()| Erased::new(mask, Format::Int8))?)
            }
            Some(Mask::Additive(mask)) => {
                Some(call.check_device(mask).and_then(|()| mask.erased())?)
            }
            None => None,
        };
        let broadcast = |mask: Erased<'a>| {
            let layout =
                mask.layout.expand(call.name, "the mask", &[batch, heads, queries, keys])?;
            Ok((mask, [0, 1, 2, 3].map(|axis| layout.strides()[axis])))
        };
        let group = heads.checked_div(key_heads).unwrap_or(1);
        let problem = Problem {
            key_heads,
            group,
            queries,
            keys,
            value_dim,
            is_causal: options.window.is_some(),
            window: options.window.unwrap_or(keys).min(keys),
            heads: Span { first: 0, len: batch * key_heads },
            lines: Span { first: 0, len: queries * group },
            slices: 1,
            first_split: 0,
            split_len: keys,
        };
        let may_narrow =
            ![T::FORMAT, K::FORMAT].contains(&Format::F32) || options.precision >= Precision::High;
        Ok(Self {
            call,
            options,
            shape: [batch, heads, queries, value_dim],
            problem,
            sizes: Sizes {
                rows: problem.rows(),
                dims: [dim, value_dim],
                may_narrow,
                is_repeated: false,
            },
            mask: mask.map(broadcast).transpose()?,
            pages: [page_size, key_batch],
        })
    }

    /// Whether no value reaches a result, so that all results and gradients are zeros.
    pub fn is_empty(&self) -> bool {
        self.problem.keys == 0 || self.shape.contains(&0)
    }

    pub fn page_size(&self) -> Option<usize> {
        self.options.pages.as_ref().map(|_| self.pages[0])
    }

    /// The factors of the count of operations, of which a query and a key in its window take `each`.
    pub fn flops(&self, each: usize) -> [usize; 4] {
        let Problem { queries, keys, window, is_causal, .. } = self.problem;
        let up_to =
            |keys: usize| queries.min(keys).saturating_mul(2 * keys - queries.min(keys) + 1) / 2;
        let pairs = if is_causal {
            up_to(keys) - up_to(keys - window)
        } else {
            queries.saturating_mul(keys)
        };
        [each, self.shape[0], self.shape[1], pairs]
    }

    /// The sizes by which tuning tells problems apart.
    pub fn class(&self, format: Format) -> [usize; 6] {
        let (Problem { heads, window, .. }, Sizes { rows, dims, .. }) = (self.problem, &self.sizes);
        [heads.len, *rows, window, dims[0], dims[1], 1 << format as usize]
    }

    pub fn scores(&self, problem: Problem) -> Result<Host<'_, Scores<'static>>, Error> {
        let mask = self.mask.as_ref().map(|(mask, _)| mask.all()).transpose()?;
        Ok(Host::<Scores> {
            problem,
            scale: self.options.scale.unwrap_or((self.sizes.dims[0].max(1) as f32).sqrt().recip()),
            soft_cap: self.options.soft_cap,
            mask: mask.map(|(vectors, _)| vectors.cast()).transpose()?,
            mask_is_boolean: matches!(self.options.mask, Some(Mask::Boolean(_))),
            mask_first: mask.map_or(0, |(_, first)| first),
            mask_strides: self.mask.as_ref().map_or([0; 4], |(_, strides)| *strides),
        })
    }

    pub fn sequences(&self) -> Result<Host<'_, Sequences<'static>>, Error> {
        Ok(Host::<Sequences> {
            lengths: self.options.lengths.as_ref().map(Tensor::strided).transpose()?,
            pages: self.options.pages.as_ref().map(Tensor::strided).transpose()?,
            page_size: self.pages[0],
            page_count: self.pages[1],
        })
    }
}

/// The most keys of a sequence, by its page table.
pub fn page_capacity(
    call: Call,
    pages: &Tensor<u32>,
    [batch, page_size]: [usize; 2],
) -> Result<usize, Error> {
    call.check_device(pages)?;
    match pages.shape() {
        &[rows, width] if rows == batch && width.saturating_mul(page_size) < 1 << 31 => {
            Ok(width * page_size)
        }
        shape => Err(call.refuse(format!(
            "the page table is {shape:?}, but must be [{batch}, pages], and a sequence's \
             pages of {page_size} tokens must hold fewer than 2³¹ tokens in total"
        ))),
    }
}

/// `x` with each head in whole, aligned fours: itself, or else a copy padded with zeros.
pub fn in_fours<T: Real>(call: Call, x: &Tensor<T>) -> Result<Tensor<T>, Error> {
    if x.layout().has_quads() && !x.is_empty() {
        return Ok(x.clone());
    }
    let dim = x.shape()[3].max(1).next_multiple_of(4);
    call.check_copy::<T>("a copy with padded heads", &[&x.shape()[..3], &[dim]].concat())?;
    x.padded(dim)
}

/// A tensor that is [`in_fours`], with `group` heads for each key head.
pub fn heads<'a>(x: &'a Erased, group: usize) -> Result<Host<'a, Heads<'static, Vector>>, Error> {
    let (data, first) = x.all()?;
    let strides = [0, 1, 2].map(|axis| x.layout.strides()[axis] / 4);
    Ok(Host::<Heads<Vector>> {
        data,
        format: x.format,
        group,
        first: first / 4,
        strides,
        dim: x.layout.shape()[3],
    })
}

/// The same, for a kernel that knows the element type.
pub fn typed<'a, E: Storable>(
    x: Host<'a, Heads<'static, Vector>>,
) -> Result<Host<'a, Heads<'static, E>>, Error> {
    let Host::<Heads<Vector>> { data, format, group, first, strides, dim } = x;
    Ok(Host::<Heads<E>> { data: data.cast()?, format, group, first, strides, dim })
}
