//! Looking up rows of a table, and the table's gradient.

use std::ops::Range;

use kernel_runtime::prelude::*;

use crate::call::{Call, pooled, write};
use crate::tile::{Load, Matrix};
use crate::{Quantized, Real, Tensor, Writable};

/// The backward pass takes this many ids in one launch, and compares each with all of those.
#[device]
const CHUNK: usize = 512;

/// A binding may start this many bytes before its view.
const BINDING_SLACK: u64 = 256;

/// The rows and the columns of a table that one launch binds.
#[device]
#[derive(Clone, Copy)]
pub(crate) struct Part {
    first: [usize; 2],
    shape: [usize; 2],
}

impl Part {
    /// Its elements in the table's storage, from the first to the last.
    fn span(self, strides: [usize; 2]) -> Range<usize> {
        if self.shape.contains(&0) {
            return 0..0;
        }
        let place = |[row, column]: [usize; 2]| row * strides[0] + column * strides[1];
        place(self.first)..place(self.first) + place(self.shape.map(|len| len - 1)) + 1
    }
}

/// `table` is the part from `first` on of one of `shape`. The id `zero_id` gives zeros.
#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16]))]
pub(crate) fn look_up<T: Float>(
    shape: [usize; 2],
    first: [usize; 2],
    zero_id: Option<u32>,
    ids: &[u32],
    table: Strided<T, 2>,
    y: &mut [T],
) {
    let ([rows, width], column, id) = (shape, global_id().x, ids[group_id().y]);
    let row = (id as usize).wrapping_sub(first[0]);
    if column < table.shape()[1] && (row < table.shape()[0] || id as usize >= rows) {
        y[group_id().y * width + first[1] + column] = if (id as usize) < rows {
            table[[row, column]]
        } else {
            T::from_f32(if zero_id == Some(id) { 0.0 } else { f32::NAN })
        };
    }
}

/// Halves a `part` of a table until each fits a binding.
fn parts<T>(device: &Device, part: Part, strides: [usize; 2]) -> Vec<Part> {
    let len = part.span(strides).len() as u64;
    if len <= 1
        || len * size_of::<T>() as u64 + BINDING_SLACK <= device.info().limits.max_binding_bytes
    {
        return vec![part];
    }
    let reach = |axis: usize| (part.shape[axis] - 1) * strides[axis];
    let axis = usize::from(reach(1) > reach(0));
    let (mut halves, middle) = ([part; 2], part.shape[axis] / 2);
    halves[0].shape[axis] = middle;
    halves[1].shape[axis] -= middle;
    halves[1].first[axis] += middle;
    halves.map(|half| parts::<T>(device, half, strides)).concat()
}

/// A position's place among those of its chunk that have the same id.
#[device]
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Link {
    earlier: u32,
    /// The position of the next, or 0.
    next: u32,
}

#[kernel(workgroup_size = 64)]
pub(crate) fn link_equal_ids(ids: &[u32], links: &mut [Link]) {
    let (own, first) = (global_id().x, group_id().x * 64 / CHUNK * CHUNK);
    if own < ids.len() {
        let (id, mut link) = (ids[own], Link { earlier: 0, next: 0 });
        for other in (first..ids.len().min(first + CHUNK)).rev() {
            let is_equal = ids[other] == id;
            link.earlier += u32::from(is_equal && other < own);
            link.next = if is_equal && other > own { other as u32 } else { link.next };
        }
        links[own] = link;
    }
}

/// The first position with an id adds up all of its chunk's, so the order is the same in every run.
/// `table` is a `part` of one that is `width` wide.
#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16]))]
pub(crate) fn add_to_rows<T: Float>(
    width: usize,
    part: Part,
    first: usize,
    ids: &[u32],
    links: &[Link],
    grad: &[T],
    table: &mut [f32],
) {
    let (column, mut position) = (part.first[1] + global_id().x, first + group_id().y);
    let row = (ids[position] as usize).wrapping_sub(part.first[0]);
    if global_id().x < part.shape[1] && row < part.shape[0] && links[position].earlier == 0 {
        let mut sum = grad[position * width + column].to_f32();
        while links[position].next != 0 {
            position = links[position].next as usize;
            sum += grad[position * width + column].to_f32();
        }
        table[row * width + global_id().x] += sum;
    }
}

/// Looks up the rows of `weight` at `ids`, like `torch.nn.functional.embedding`.
///
/// The result has the shape of `ids`, followed by the width of a row. `weight` may be larger than one buffer
/// binding.
///
/// An out-of-range id gives a row of NaN. It is not an error, because the ids are on the device and the call
/// does not wait to check them.
///
/// # Errors
///
/// If `weight` is not a matrix.
pub fn embedding<T: Real>(ids: &Tensor<u32>, weight: &Tensor<T>) -> Result<Tensor<T>, Error> {
    pooled(weight.device(), |y| embedding_into(ids, weight, y))
}

/// Like [`embedding`], but writes to the [output](crate#outputs) that you pass.
pub fn embedding_into<T: Real>(
    ids: &Tensor<u32>,
    weight: &Tensor<T>,
    y: &mut impl Writable<T>,
) -> Result<(), Error> {
    write("embedding", y, |y| gather(Call::new("embedding", ids), ids, weight, None, y))
}

pub(crate) fn gather<T: Real>(
    call: Call,
    ids: &Tensor<u32>,
    table: &Tensor<T>,
    zero_id: Option<u32>,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    call.check_device(ids)?;
    call.cutting().check_device(table)?;
    let (&[rows, width], &[down, across]) = (table.shape(), table.strides()) else {
        return Err(
            call.refuse(format!("the weight is {:?}, but must be [rows, width]", table.shape()))
        );
    };
    let y = call.output(y, &[ids.shape(), &[width]].concat())?;
    let _operation = call.profile(|| ([0], [ids.bytes(), y.bytes(), y.bytes()]));
    let (ids, shape, strides) = (ids.contiguous()?, [rows, width], [down, across]);
    let (ids, mut y) = (ids.view()?, y.open()?);
    for part in parts::<T>(call.device, Part { first: [0; 2], shape }, strides) {
        let table = table.storage().slice(part.span(strides))?.strided(part.shape, strides)?;
        let grid = Grid::threads([part.shape[1], ids.len()]);
        look_up::launch::<T>(call.device, grid, shape, part.first, zero_id, ids, table, &mut y)?;
    }
    Ok(())
}

/// An invocation gives four values of the row that an id names, or NaN if there is none.
#[kernel(workgroup_size = 64)]
pub(crate) fn look_up_rows(ids: &[u32], table: Matrix, y: &mut [f32]) {
    let ([rows, width], row, first) =
        (table.shape(), ids[group_id().y] as usize, 4 * global_id().x);
    if first < width {
        let values = table.four_quantized([row.min(rows - 1), first]);
        #[unroll]
        for n in 0..4 {
            if first + n < width {
                y[group_id().y * width + first + n] = if row < rows { values[n] } else { f32::NAN };
            }
        }
    }
}

impl Quantized {
    /// Looks up the rows at `ids` and dequantises them, like [`embedding`](fn@crate::embedding).
    ///
    /// # Errors
    ///
    /// If `ids` is on another device.
    pub fn embedding<T: Real>(&self, ids: &Tensor<u32>) -> Result<Tensor<T>, Error> {
        let call = Call::new("embedding", self.words());
        let (rows, width) = (self.shape()[0], self.shape()[1]);
        call.check_device(ids)?;
        let shape = [ids.shape(), &[width]].concat();
        if rows == 0 || width == 0 {
            return Tensor::full(self.device(), &shape, T::from_f32(f32::NAN));
        }
        pooled(self.device(), |y| {
            let y = call.output(y, &shape)?;
            let _operation = call.profile(|| ([y.len()], [ids.bytes(), y.bytes()]));
            let (ids, grid) = (ids.contiguous()?, Grid::threads([width.div_ceil(4), ids.len()]));
            y.write_as_f32(|y| {
                look_up_rows::launch(call.device, grid, ids.view()?, self.matrix()?, y)
            })
        })
    }
}

/// The backward pass of [`embedding`], which returns the gradient of a weight that has `rows` rows.
///
/// The result is deterministic. An out-of-range id adds nothing.
///
/// # Errors
///
/// If the shape of `grad` is not that of `ids` followed by one more axis.
pub fn embedding_backward<T: Real>(
    grad: &Tensor<T>,
    ids: &Tensor<u32>,
    rows: usize,
) -> Result<Tensor<T>, Error> {
    pooled(grad.device(), |grad_weight| embedding_backward_into(grad, ids, rows, grad_weight))
}

/// Like [`embedding_backward`], but writes to the [output](crate#outputs) that you pass.
pub fn embedding_backward_into<T: Real>(
    grad: &Tensor<T>,
    ids: &Tensor<u32>,
    rows: usize,
    grad_weight: &mut impl Writable<T>,
) -> Result<(), Error> {
    write("embedding_backward", grad_weight, |grad_weight| scatter(grad, ids, rows, grad_weight))
}

fn scatter<T: Real>(
    grad: &Tensor<T>,
    ids: &Tensor<u32>,
    rows: usize,
    grad_weight: &mut Tensor<T>,
) -> Result<(), Error> {
    let (call, device) = (Call::new("embedding_backward", grad), grad.device());
    call.check_device(ids)?;
    let Some((&width, _)) = grad.shape().split_last().filter(|(_, rest)| *rest == ids.shape())
    else {
        let (grad, ids) = (grad.shape(), ids.shape());
        let message = format!(
            "the gradient is {grad:?}, but must have the shape of the ids, {ids:?}, \
             followed by one more axis"
        );
        return Err(call.refuse(message));
    };
    call.check_device(grad)?;
    call.cutting().check_copy::<f32>("the result, as `f32`,", &[rows, width])?;
    let table = call.cutting().output(grad_weight, &[rows, width])?;
    let _operation = call.profile(|| ([grad.len()], [ids.bytes(), grad.bytes(), table.bytes()]));
    let (ids, grad, mut links) = (ids.contiguous()?, grad.contiguous()?, device.empty(ids.len())?);
    let (ids, grad) = (ids.view()?, grad.view()?);
    link_equal_ids::launch(device, Grid::threads(ids.len()), ids, &mut links)?;
    table.write_as_f32(|mut table| {
        table.fill(0.0)?;
        for part in parts::<f32>(device, Part { first: [0; 2], shape: [rows, width] }, [width, 1]) {
            let mut table = table.slice_mut(part.span([width, 1]))?;
            for first in (0..ids.len()).step_by(CHUNK) {
                let grid = Grid::threads([part.shape[1], CHUNK.min(ids.len() - first)]);
                add_to_rows::launch::<T>(
                    device, grid, width, part, first, ids, &links, grad, &mut table,
                )?;
            }
        }
        Ok(())
    })
}
