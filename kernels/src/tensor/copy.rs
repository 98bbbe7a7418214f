//! Copies between strided tensors.

use std::any::type_name;

use kernel_runtime::Work;
use kernel_runtime::prelude::*;

use super::runs::{LANES, Rows, column_at, in_rows, run_of};
use super::{Flat, FlatMut, Tensor, Walk};

#[kernel(workgroup_size = 64, instances((T, W) = [(u8, 1), (u16, 1), (u32, 1), (u32, 2), (u32, 4)]))]
pub(crate) fn copy<T: Element, const W: usize>(
    len: usize,
    source: Flat<[T; W]>,
    mut target: FlatMut<[T; W]>,
) {
    let i = global_id().x;
    if i < len {
        target.set(i, source[i]);
    }
}

#[kernel(workgroup_size = LANES, instances(T = [u16, u32]))]
pub(crate) fn copy_rows<T: Element>(
    width: usize,
    from: Rows,
    to: Rows,
    source: &[T],
    target: &mut [T],
) {
    let ([first, end], starts) = (run_of(width), [from.start(), to.start()]);
    for round in (first..end).step_by(LANES) {
        let (column, is_new) = column_at(round, end);
        let value = source[from.place(starts[0], column)];
        if is_new {
            target[to.place(starts[1], column)] = value;
        }
    }
}

impl<T: Storable> Tensor<T> {
    /// Returns the tensor in row-major order with no gaps, and copies it only if it is not already contiguous.
    ///
    /// # Errors
    ///
    /// If the copy is over the device's limits, or the device has failed.
    pub fn contiguous(&self) -> Result<Self, Error> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.copy() }
    }

    /// Returns the tensor on `device`. A tensor on a different device is copied through the host, which waits
    /// for that device's earlier work.
    ///
    /// # Errors
    ///
    /// If `device` cannot hold it, or either device has failed.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn to_device(&self, device: &Device) -> Result<Self, Error> {
        if self.device() == device {
            return Ok(self.clone());
        }
        let mut copy = Self::empty(device, self.shape())?;
        copy.view_mut()?.copy_from(self.contiguous()?.view()?)?;
        Ok(copy)
    }

    /// The async form of [`Tensor::to_device`].
    ///
    /// # Errors
    ///
    /// As for [`Tensor::to_device`].
    pub async fn to_device_async(&self, device: &Device) -> Result<Self, Error> {
        if self.device() == device {
            return Ok(self.clone());
        }
        let mut copy = Self::empty(device, self.shape())?;
        let (source, step) = (self.contiguous()?, (16usize << 20).checked_div(size_of::<T>()));
        let step = step.map_or(usize::MAX, |step| step.max(1));
        // A copy whose future can be dropped holds all its data on the host, so each is short.
        for start in (0..self.len().max(1)).step_by(step) {
            let piece = start..self.len().min(start.saturating_add(step));
            let from = source.view()?.slice(piece.clone())?;
            copy.view_mut()?.slice_mut(piece)?.copy_from_async(from).await?;
        }
        Ok(copy)
    }

    /// A contiguous copy in a buffer of its own.
    ///
    /// # Errors
    ///
    /// As for [`Tensor::contiguous`].
    pub fn copy(&self) -> Result<Self, Error> {
        self.check_countable("copy")?;
        let mut copy = Self::empty(self.device(), self.shape())?;
        self.copy_to(copy.layout.walk(), copy.view_mut()?)?;
        Ok(copy)
    }

    /// Refuses an expanded tensor that no kernel could write out, before memory is taken for it.
    pub(super) fn check_countable(&self, operation: &str) -> Result<(), Error> {
        let (len, most) = (self.len(), u32::MAX);
        u32::try_from(len).map(drop).map_err(|_| {
            let message = format!("{self:?} has {len} elements, over the limit of {most}");
            Error::invalid_argument(operation, message)
        })
    }

    pub(crate) fn copy_to(&self, to: Walk, target: ViewMut<T>) -> Result<(), Error> {
        let (launch, walks) = (Self::copier()?, [self.layout.walk(), to]);
        let written = self.len() as u64 * size_of::<T>() as u64;
        let _operation = self.device().operation("copy", || Work::new(0, self.bytes() + written));
        let (source, run) = (self.storage(), 16 / size_of::<T>());
        if let (Some(rows), size @ (2 | 4)) =
            (in_rows(self.device(), self.len(), walks), size_of::<T>())
        {
            return ROW_LAUNCHES[size / 4](rows, walks, source.cast()?, target.cast()?);
        }
        if let [Some(from), Some(to)] = walks.map(|walk| walk.in_runs(run))
            && source.cast::<[u32; 4]>().and(target.view().cast::<[u32; 4]>()).is_ok()
        {
            return LAUNCHES[4](self.len() / run, [from, to], source.cast()?, target.cast()?);
        }
        launch(self.len(), walks, self.storage().cast()?, target.cast()?)
    }

    pub(crate) fn copier() -> Result<Launch, Error> {
        match size_of::<T>() {
            size @ (1 | 2 | 4 | 8) => Ok(LAUNCHES[size.ilog2() as usize]),
            _ => {
                let message = format!(
                    "the element type is `{}`, but only elements of 1, 2, 4 or 8 bytes \
                     can be copied",
                    type_name::<T>()
                );
                Err(Error::unsupported("copy", message))
            }
        }
    }
}

type Launch = fn(usize, [Walk; 2], View<u8>, ViewMut<u8>) -> Result<(), Error>;

/// For elements of 1, 2, 4, 8 and 16 bytes. As a `static`, it has them compiled in this crate alone.
static LAUNCHES: [Launch; 5] =
    [copy_as::<u8, 1>, copy_as::<u16, 1>, copy_as::<u32, 1>, copy_as::<u32, 2>, copy_as::<u32, 4>];

/// Moves the elements as integers, which keeps every bit and needs no optional feature.
fn copy_as<T: Element, const W: usize>(
    len: usize,
    [from, to]: [Walk; 2],
    source: View<u8>,
    target: ViewMut<u8>,
) -> Result<(), Error> {
    let (device, grid) = (source.device(), Grid::threads(len));
    copy::launch::<T, W>(device, grid, len, from.over(source.cast()?), to.over_mut(target.cast()?))
}

type RowLaunch = fn((usize, Grid), [Walk; 2], View<u8>, ViewMut<u8>) -> Result<(), Error>;

/// For elements of 2 and 4 bytes.
static ROW_LAUNCHES: [RowLaunch; 2] = [copy_rows_as::<u16>, copy_rows_as::<u32>];

fn copy_rows_as<T: Element>(
    (width, grid): (usize, Grid),
    walks: [Walk; 2],
    source: View<u8>,
    target: ViewMut<u8>,
) -> Result<(), Error> {
    let [from, to] = walks.map(|walk| walk.rows(0, width));
    copy_rows::launch::<T>(source.device(), grid, width, from, to, source.cast()?, target.cast()?)
}
