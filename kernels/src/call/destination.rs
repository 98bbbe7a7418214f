//! Where an operation's result goes.

use kernel_runtime::{Device, Error, Storable, ViewMut};

use crate::tensor::{Layout, Tensor};

/// A tensor that has been checked against a result's shape, and not yet touched.
pub struct Destination<'a, T: Storable> {
    tensor: &'a mut Tensor<T>,
    layout: Layout,
}

impl<'a, T: Storable> Destination<'a, T> {
    pub fn new(tensor: &'a mut Tensor<T>, layout: Layout) -> Self {
        Self { tensor, layout }
    }

    pub fn device(&self) -> &Device {
        self.tensor.device()
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn len(&self) -> usize {
        self.layout.len()
    }

    pub fn bytes(&self) -> u64 {
        self.len() as u64 * size_of::<T>() as u64
    }

    /// Whether it has elements that a failure must leave as they are.
    pub fn has_elements(&self) -> bool {
        !self.tensor.is_empty()
    }

    /// The elements in row-major order, from a multiple of 4. Each must be written.
    pub fn open(self) -> Result<ViewMut<'a, T>, Error> {
        let Self { tensor, layout } = self;
        tensor.make_room(layout)?;
        tensor.view_mut()
    }
}
