//! A typed buffer with a shape and strides.

mod claim;
pub(crate) mod copy;
mod layout;
mod lineage;
pub(crate) mod runs;
mod strided;
mod views;
mod walk;
mod window;

use std::any::type_name;
use std::fmt;

use kernel_runtime::{Buffer, Device, Error, SharedBuffer, Storable, View, ViewMut};

pub use claim::write;
pub(crate) use claim::{Claim, all_or_nothing_if, write_all, write_fused};
pub use layout::INFER;
pub(crate) use layout::Layout;
use lineage::Lineage;
pub(crate) use walk::all;
pub use walk::{Flat, FlatMut, FlatView, Indexer, Walk};
pub use window::{TensorMut, Writable};

/// An array of up to 8 dimensions on a device.
///
/// Tensors are copy-on-write, unlike in PyTorch. A clone or a view shares the buffer and costs no device work,
/// but it keeps its old elements when the original is written, even by a
/// [replay](kernel_runtime::Recording::replay).
///
/// A write to a view therefore cannot reach the tensor that the view came from, so it is refused while that
/// tensor is alive. [`Tensor::narrow_mut`] and [`Tensor::reshape_mut`] return views that do write through.
pub struct Tensor<T: Storable = f32> {
    buffer: SharedBuffer<T>,
    layout: Layout,
    lineage: Lineage,
}

/// A clone shares the buffer until either tensor is written. It is not a view, so it can always be written.
impl<T: Storable> Clone for Tensor<T> {
    fn clone(&self) -> Self {
        Self { buffer: self.buffer.clone(), layout: self.layout, lineage: Lineage::default() }
    }
}

impl<T: Storable> Tensor<T> {
    /// Uploads `data`, which is in row-major order.
    ///
    /// # Errors
    ///
    /// If `shape` and `data` have different numbers of elements, or as for [`Tensor::empty`].
    pub fn from_slice(device: &Device, data: &[T], shape: &[usize]) -> Result<Self, Error> {
        let layout = layout_of("from_slice", data.len(), shape)?;
        if padded_len::<T>(data.len()) == data.len() {
            return Ok(Self::new(device.upload(data)?, layout));
        }
        let mut buffer = device.empty(padded_len::<T>(data.len()))?;
        buffer.slice_mut(..data.len())?.write(data)?;
        Ok(Self::new(buffer, layout))
    }

    /// Wraps a buffer whose elements are in row-major order, without copying it.
    ///
    /// # Errors
    ///
    /// If `shape` and the buffer have different numbers of elements, or `shape` has more than 8 dimensions.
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
        Ok(Self::new(device.zeros(padded_len::<T>(layout.len()))?, layout))
    }

    /// A tensor with `value` in every element.
    ///
    /// # Errors
    ///
    /// As for [`Tensor::empty`].
    pub fn full(device: &Device, shape: &[usize], value: T) -> Result<Self, Error> {
        let layout = Layout::new("full", shape)?;
        let mut buffer = device.empty(padded_len::<T>(layout.len()))?;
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
        Ok(Self::new(device.empty(padded_len::<T>(layout.len()))?, layout))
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

    /// Whether the elements are stored in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// The device that holds the tensor.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    /// Borrows the elements in row-major order, to pass to a kernel's `&[T]` parameter.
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

    /// Borrows the elements in row-major order, to pass to a kernel's `&mut [T]` parameter.
    ///
    /// A tensor that shares its buffer or is not contiguous first becomes a contiguous copy.
    ///
    /// # Errors
    ///
    /// If this is a view of a tensor that is still alive, or the copy fails. In a [recording](Device::record),
    /// it also fails if the copy would change the strides of a tensor that was created before the recording.
    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T>, Error> {
        self.make_writable("view_mut")
    }

    /// Borrows the buffer from the tensor's first element to its last, for a kernel that applies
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

    /// Returns the value of a one-element tensor, such as a loss. Like [`Tensor::to_vec`], it waits for all
    /// earlier work.
    ///
    /// # Errors
    ///
    /// If the tensor does not have exactly one element, or as for [`Tensor::to_vec`].
    #[cfg(not(target_arch = "wasm32"))]
    pub fn item(&self) -> Result<T, Error> {
        Ok(self.only_element()?.to_vec()?.remove(0))
    }

    /// The async form of [`Tensor::item`].
    ///
    /// # Errors
    ///
    /// As for [`Tensor::item`].
    pub async fn item_async(&self) -> Result<T, Error> {
        Ok(self.only_element()?.to_vec_async().await?.remove(0))
    }

    fn only_element(&self) -> Result<View<'_, T>, Error> {
        if self.len() != 1 {
            let message =
                format!("{self:?} has {} elements, but must have exactly one", self.len());
            return Err(Error::invalid_argument("item", message));
        }
        Ok(self.storage())
    }

    /// Leaves it contiguous and alone on its buffer.
    fn make_writable(&mut self, operation: &str) -> Result<ViewMut<'_, T>, Error> {
        self.check_not_view(operation)?;
        if self.needs_compacting() {
            self.check_movable()?;
            self.replace(self.copy()?);
        }
        self.buffer.slice_mut(self.layout.span())
    }

    /// Whether a write first takes a copy of its own elements, and not one of the whole buffer.
    fn needs_compacting(&self) -> bool {
        let is_part = || padded_len::<T>(self.len()) < self.buffer.len();
        !self.is_contiguous() || is_part() && self.buffer.is_shared()
    }

    fn check_not_view(&self, operation: &str) -> Result<(), Error> {
        if !self.lineage.has_living_source() {
            return Ok(());
        }
        let message = format!(
            "{self:?} is a view of another tensor, and tensors are copy-on-write, so this \
             write would not reach the original: use `narrow_mut`, `reshape_mut` or \
             `write_at` on the original, or write to a `clone()` of the view"
        );
        Err(Error::invalid_argument(operation, message))
    }

    /// Checks that an update may leave the tensor with another layout.
    fn check_movable(&self) -> Result<(), Error> {
        if !self.buffer.predates_recording() {
            return Ok(());
        }
        let message = format!(
            "{self:?} is not contiguous, or is part of a larger buffer, so a replay could \
             not update it in place: use its `copy()`, made before the recording if it \
             holds state, or inside the recording if it is a temporary"
        );
        Err(Error::invalid_argument("record", message))
    }

    /// Takes another's buffer and layout. The recordings that used it then refuse to replay.
    pub(crate) fn replace(&mut self, new: Self) {
        self.buffer.replace(new.buffer);
        self.layout = new.layout;
    }

    /// A tensor of no elements: an output that takes any shape.
    pub(crate) fn placeholder(device: &Device) -> Result<Self, Error> {
        Self::empty(device, &[0])
    }

    /// The bytes of its distinct elements: a broadcast axis counts once.
    pub(crate) fn bytes(&self) -> u64 {
        self.len().min(self.layout.span().len()) as u64 * size_of::<T>() as u64
    }

    /// Gives an output of no elements `layout`, and a buffer for that.
    pub(crate) fn make_room(&mut self, layout: Layout) -> Result<(), Error> {
        if self.is_empty() {
            *self = Self::new(self.device().empty(padded_len::<T>(layout.len()))?, layout);
        }
        Ok(())
    }

    /// All of a new tensor's buffer, which ends with a whole vector.
    pub(crate) fn buffer_mut(&mut self) -> Result<ViewMut<'_, T>, Error> {
        self.buffer.slice_mut(..)
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// All of the buffer, in which the layout has its offset.
    pub(crate) fn buffer(&self) -> View<'_, T> {
        self.buffer.view()
    }

    fn new(buffer: Buffer<T>, layout: Layout) -> Self {
        Self { buffer: buffer.into(), layout, lineage: Lineage::default() }
    }
}

/// A buffer holds whole vectors of 16 bytes, so that a kernel can read any element as part of one.
fn padded_len<T>(len: usize) -> usize {
    match size_of::<T>() {
        size @ (1 | 2 | 4) => len.checked_next_multiple_of(16 / size).unwrap_or(len),
        _ => len,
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

fn element_name<T>() -> &'static str {
    let path = type_name::<T>();
    path.strip_prefix("half::").and_then(|path| path.rsplit("::").next()).unwrap_or(path)
}

impl<T: Storable> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor<{}>{:?}", element_name::<T>(), self.shape())
    }
}
