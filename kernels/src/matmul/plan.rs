//! The launches that make up a product.

use kernel_runtime::prelude::*;

use super::product::{A, B, Budget, C, Product};
use super::tile::{Output, place};
use super::variant::Variant;

/// Two factors, and the largest piece of their product that one launch takes.
#[derive(Clone, Copy)]
pub struct Plan<'a, T: Float> {
    pub a: View<'a, f32>,
    pub b: View<'a, T>,
    pub budget: Budget,
}

impl<T: Float> Plan<'_, T> {
    /// Writes the product to its place in `c`.
    pub fn run(self, product: Product, c: &mut ViewMut<f32>) -> Result<(), Error> {
        for (index, slab) in product.slabs(self.budget).enumerate() {
            self.slab(slab, index > 0, c)?;
        }
        Ok(())
    }

    /// Writes a product over a range of K or, if it `adds`, adds it to what `c` holds.
    fn slab(self, slab: Product, adds: bool, c: &mut ViewMut<f32>) -> Result<(), Error> {
        if let Some(halves) = slab.halves(self.budget) {
            return halves.into_iter().try_for_each(|half| self.slab(half, adds, c));
        }
        let device = self.a.device();
        let (a, b) = (self.a.slice(slab.span(A))?, self.b.slice(slab.span(B))?);
        let (variant, c) = (Variant::choose(device.info(), &slab), c.slice_mut(slab.span(C))?);
        if !adds {
            return variant.launch(&slab, a, b, c);
        }
        // Few products are this deep, so the tiles are spared the code that would read `c`.
        let mut part = device.empty(c.len())?;
        variant.launch(&slab, a, b, part.view_mut())?;
        let grid = Grid::threads([slab.columns.len, slab.rows.len, slab.batch.len]);
        add::launch(device, grid, slab.output(), &part, c)
    }
}

#[kernel(workgroup_size = 64)]
fn add(output: Output, part: &[f32], c: &mut [f32]) {
    let (row, column) = (global_id().y, global_id().x);
    if column < output.columns {
        let at = place(output, row, column);
        c[at] += part[at];
    }
}
