//! A typed buffer with a shape and strides.

pub(crate) mod copy;
mod layout;
mod views;
mod walk;

use std::any::type_name;
use std::fmt;
use std::sync::Arc;

use kernel_runtime::{Buffer, Device, Element, Error, View, ViewMut};

pub(crate) use layout::Layout;
pub use walk::Walk;

/// An array of up to 8 dimensions on a device.
///
/// A clone or a view shares the buffer, and costs no device work. Yet a tensor behaves as a
/// value: writing to one that shares its buffer copies it first, so no other tensor changes. Only
/// a [replay](kernel_runtime::Recording::replay) changes all that share a buffer.
#[derive(Clone)]
pub struct Tensor<T: Element = f32> {
    buffer: Arc<Buffer<T>>,
    layout: Layout,
}

impl<T: Element> Tensor<T> {
    /// Uploads `data`, which is in row-major order.
    ///
    /// # Errors
    ///
    /// If `shape` has another number of elements, or as for [`Tensor::empty`].
    pub fn from_slice(device: &Device, data: &[T], shape: &[usize]) -> Result<Self, Error> {
        let layout = layout_of("from_slice", data.len(), shape)?;
        Ok(Self::new(device.upload(data)?, layout))
    }

    /// Takes over a buffer whose elements are in row-major order.
    ///
    /// # Errors
    ///
    /// If `shape` has another number of elements, or over 8 dimensions.
    pub fn from_buffer(buffer: Buffer<T>, shape: &[usize]) -> Result<Self, Error> {
        let layout = layout_of("from_buffer", buffer.len(), shape)?;
        Ok(Self::new(buffer, layout))
    }

    /// A tensor of zeros.
    ///
    /// # Errors
    ///
    /// As for [`Tensor::empty`].
    pub fn zeros(device: &Device, shape: &[usize]) -> Result<Self, Error> {
        let layout = Layout::new("zeros", shape)?;
        Ok(Self::new(device.zeros(layout.len())?, layout))
    }

    /// A tensor with `value` in every element.
    ///
    /// # Errors
    ///
    /// As for [`Tensor::empty`].
    pub fn full(device: &Device, shape: &[usize], value: T) -> Result<Self, Error> {
        let layout = Layout::new("full", shape)?;
        let mut buffer = device.empty(layout.len())?;
        buffer.fill(value)?;
        Ok(Self::new(buffer, layout))
    }

    /// A tensor with unspecified contents, for a kernel to fill.
    ///
    /// # Errors
    ///
    /// If `shape` has over 8 dimensions, or the device cannot hold it.
    pub fn empty(device: &Device, shape: &[usize]) -> Result<Self, Error> {
        let layout = Layout::new("empty", shape)?;
        Ok(Self::new(device.empty(layout.len())?, layout))
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The distance in elements between neighbours along each axis.
    pub fn strides(&self) -> &[usize] {
        self.layout.strides()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether an axis has size zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// The device that holds the tensor.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    /// The elements in row-major order, for a kernel's `&[T]`.
    ///
    /// # Errors
    ///
    /// If the tensor is not contiguous.
    pub fn view(&self) -> Result<View<'_, T>, Error> {
        if !self.is_contiguous() {
            let message = format!("{self:?} is not contiguous; call `contiguous` first");
            return Err(Error::invalid_argument("view", message));
        }
        Ok(self.storage())
    }

    /// The elements in row-major order, for a kernel's `&mut [T]`.
    ///
    /// A tensor that shares its buffer or is not contiguous first becomes a contiguous copy.
    ///
    /// # Errors
    ///
    /// If that copy fails, or would be [recorded](Device::record) and the tensor is older than the
    /// recording: each replay would then start from the same values.
    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T>, Error> {
        if !self.is_contiguous() || Arc::get_mut(&mut self.buffer).is_none() {
            self.check_movable()?;
            *self = self.copy()?;
        }
        let buffer = Arc::get_mut(&mut self.buffer).expect("a fresh copy has one owner");
        buffer.slice_mut(self.layout.span())
    }

    /// The buffer from the first element to the last, for a kernel that applies
    /// [`Tensor::strides`] itself.
    pub fn storage(&self) -> View<'_, T> {
        self.buffer.slice(self.layout.span()).expect("a layout lies within its buffer")
    }

    /// Waits for all earlier work, and copies the elements to the host in row-major order.
    ///
    /// # Errors
    ///
    /// If earlier work failed, the device was lost, or memory runs out.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        self.contiguous()?.view()?.to_vec()
    }

    /// The async form of [`Tensor::to_vec`].
    ///
    /// # Errors
    ///
    /// As for [`Tensor::to_vec`].
    pub async fn to_vec_async(&self) -> Result<Vec<T>, Error> {
        self.contiguous()?.view()?.to_vec_async().await
    }

    /// As [`Tensor::to_vec`], for the only element, such as a loss.
    ///
    /// # Errors
    ///
    /// Unless there is exactly one, or as for [`Tensor::to_vec`].
    #[cfg(not(target_arch = "wasm32"))]
    pub fn item(&self) -> Result<T, Error> {
        Ok(self.only_element()?.to_vec()?[0])
    }

    /// The async form of [`Tensor::item`].
    ///
    /// # Errors
    ///
    /// As for [`Tensor::item`].
    pub async fn item_async(&self) -> Result<T, Error> {
        Ok(self.only_element()?.to_vec_async().await?[0])
    }

    fn only_element(&self) -> Result<View<'_, T>, Error> {
        if self.len() != 1 {
            let message = format!("{self:?} has {} elements, not one", self.len());
            return Err(Error::invalid_argument("item", message));
        }
        Ok(self.storage())
    }

    /// Checks that an update may leave the tensor in another buffer.
    fn check_movable(&self) -> Result<(), Error> {
        if !self.buffer.predates_recording() {
            return Ok(());
        }
        let message = format!(
            "{self:?} is shared or not contiguous, so a write moves it, and no replay would see \
             the last one's update: take its `copy()`, before the recording to keep state, or in \
             it for a temporary"
        );
        Err(Error::invalid_argument("record", message))
    }

    /// A tensor of no elements: an output that takes any shape, or an input that is absent.
    pub(crate) fn placeholder(device: &Device) -> Result<Self, Error> {
        Self::empty(device, &[0])
    }

    /// The bytes of its distinct elements: a broadcast axis counts once.
    pub(crate) fn bytes(&self) -> u64 {
        self.len().min(self.layout.span().len()) as u64 * size_of::<T>() as u64
    }

    pub(crate) fn is_part_of_another(&self) -> bool {
        (1..self.buffer.len()).contains(&self.len()) && Arc::strong_count(&self.buffer) > 1
    }

    /// Takes `layout` and a new buffer, unless it has that shape and a buffer fit to be written.
    pub(crate) fn make_room(&mut self, layout: Layout) -> Result<(), Error> {
        let is_reusable = self.shape() == layout.shape()
            && self.is_contiguous()
            && self.layout.span().start.is_multiple_of(4)
            && Arc::get_mut(&mut self.buffer).is_some();
        if !is_reusable {
            *self = Self::new(self.device().empty(layout.len())?, layout);
        }
        Ok(())
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    // In a browser a buffer belongs to one thread.
    #[cfg_attr(target_arch = "wasm32", allow(clippy::arc_with_non_send_sync))]
    fn new(buffer: Buffer<T>, layout: Layout) -> Self {
        Self { buffer: Arc::new(buffer), layout }
    }
}

fn layout_of(operation: &str, len: usize, shape: &[usize]) -> Result<Layout, Error> {
    let layout = Layout::new(operation, shape)?;
    if layout.len() != len {
        let message =
            format!("shape {shape:?} has {} elements, but {len} were given", layout.len());
        return Err(Error::invalid_argument(operation, message));
    }
    Ok(layout)
}

impl<T: Element> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = type_name::<T>();
        let name = path.strip_prefix("half::").and_then(|path| path.rsplit("::").next());
        write!(f, "Tensor<{}>{:?}", name.unwrap_or(path), self.shape())
    }
}
