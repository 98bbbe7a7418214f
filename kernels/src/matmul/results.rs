//! The output of a matmul, and the other inputs of its epilogue.

use kernel_runtime::prelude::*;

use super::instances::Target;
use super::loops::epilogue::{BuiltIn, Output};
use super::problem::{C, FIRST_INPUT, INPUTS, Problem};
use crate::call::{Call, all_or_nothing_if};
use crate::erased::{Erased, ErasedMut};
use crate::format::Format;
use crate::tensor::Layout;
use crate::{Real, Tensor};

/// A tensor that an epilogue reads.
pub struct Input<'a> {
    /// What to call it in an error.
    name: &'static str,
    tensor: Erased<'a>,
    /// It broadcasts to the output.
    layout: Layout,
    /// The length and the stride of one more axis: the rank, or K.
    inner: [usize; 2],
}

impl<'a> Input<'a> {
    /// One with a value for each output.
    pub fn new<T: Real>(call: Call, name: &'static str, x: &'a Tensor<T>) -> Result<Self, Error> {
        call.check_device(x)?;
        Ok(Self { name, tensor: x.erased()?, layout: *x.layout(), inner: [1, 0] })
    }

    /// One whose last axis, which is not empty, is its own. If `is_for_rows`, the others are the
    /// output's but for its columns, and otherwise its last ones.
    fn with_inner<T: Real>(call: Call, x: &'a Tensor<T>, is_for_rows: bool) -> Result<Self, Error> {
        let (first, last) = (x.narrow(-1, 0, 1)?, x.shape().len() - 1);
        let layout = *if is_for_rows { first } else { first.squeeze(-1)? }.layout();
        Ok(Self {
            layout,
            inner: [x.shape()[last], x.strides()[last]],
            ..Self::new(call, "an input", x)?
        })
    }

    pub fn broadcast(&self, call: Call, output: &[usize]) -> Result<Layout, Error> {
        self.layout.expand(call.name, self.name, output)
    }
}

/// The library's own epilogue reads an addend, a bias, and two that [`BuiltIn`] describes.
#[derive(Default)]
pub struct Inputs<'a> {
    pub all: [Option<Input<'a>>; INPUTS],
    pub built_in: BuiltIn,
}

impl<'a> Inputs<'a> {
    /// The sums gain `left·rightᵀ`, of `[.., M, rank]` and `[N, rank]`.
    pub fn low_rank<T: Real>(
        call: Call,
        left: &'a Tensor,
        right: &'a Tensor<T>,
    ) -> Result<Self, Error> {
        let (mut inputs, rank) = (Self::default(), right.shape()[1]);
        if rank > 0 {
            inputs.all[2] = Some(Input::with_inner(call, left, true)?);
            inputs.all[3] = Some(Input::with_inner(call, right, false)?);
            (inputs.built_in.has_low_rank, inputs.built_in.rank) = (true, rank);
        }
        Ok(inputs)
    }

    /// A's rows are first normalised, and multiplied by `weight`.
    pub fn set_norm<T: Real>(
        &mut self,
        call: Call,
        weight: &'a Tensor<T>,
        eps: f32,
    ) -> Result<(), Error> {
        (self.all[2], self.built_in.eps) =
            (Some(Input::with_inner(call, weight, false)?), Some(eps));
        Ok(())
    }
}

/// Where a matmul's sums go.
pub struct Results<'a> {
    pub device: &'a Device,
    pub y: ErasedMut<'a>,
    /// Without them, `y` takes split-K partial sums.
    pub inputs: Option<&'a Inputs<'a>>,
    /// Whether `y` must keep its elements if a later launch runs out of memory.
    pub overwrites: bool,
}

impl Results<'_> {
    pub fn target(&mut self, problem: &Problem) -> Result<Target<'_>, Error> {
        let mut inputs = [None; INPUTS];
        let mut built_in = BuiltIn { plain_scale: Some(1.0), ..BuiltIn::default() };
        if let Some(all) = self.inputs {
            built_in = all.built_in;
            built_in.steps =
                [2, 3].map(|index| all.all[index].as_ref().map_or(0, |own| own.inner[1]));
            for (index, input) in all.all.iter().enumerate() {
                let Some(Input { tensor, inner: [len, stride], .. }) = input else { continue };
                let (span, strides) =
                    (problem.span(FIRST_INPUT + index), problem.strides(FIRST_INPUT + index));
                inputs[index] =
                    Some(tensor.values(span.start..span.end + (len - 1) * stride, strides)?);
            }
        }
        let is_plain = |format, strides: [usize; 3]| {
            format == Format::F32 && (strides[2] <= 1 || problem.columns.len == 1)
        };
        let mut added = inputs[..2].iter().flatten();
        built_in.plain_scale = built_in.plain_scale.filter(|_| {
            is_plain(self.y.format, problem.strides(C))
                && added.next().is_none_or(|input| is_plain(input.format, input.strides))
                && added.next().is_none()
        });
        let output = Host::<Output> {
            sink: self.y.sink(problem.span(C))?,
            shape: [problem.rows.len, problem.columns.len],
            strides: problem.strides(C),
            is_partial: self.inputs.is_none(),
        };
        Ok(Target { device: self.device, inputs, built_in, output })
    }

    /// For `launches` that, if `are_several`, may need memory after their first write.
    pub fn in_several(
        &mut self,
        are_several: bool,
        launches: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        all_or_nothing_if(self.overwrites && are_several, self.device, || launches(self))
    }
}
