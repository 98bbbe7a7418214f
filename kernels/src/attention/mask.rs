//! Both kinds of mask as one that is added to the scores.

use kernel_runtime::prelude::*;

use super::options::Mask;
use crate::Tensor;
use crate::call::Call;
use crate::tensor::Layout;

#[kernel(workgroup_size = 64)]
pub fn make_additive(allowed: &[u8], additive: &mut [f32]) {
    let i = global_id().x;
    if i < additive.len() {
        additive[i] = if allowed[i] == 0 { f32::NEG_INFINITY } else { 0.0 };
    }
}

impl Mask {
    /// The same mask. A boolean one is widened from its first element to its last, so it sheds gaps.
    pub(super) fn compact(&self, call: Call) -> Result<Self, Error> {
        let Self::Boolean(mask) = self else { return Ok(self.clone()) };
        let mask =
            if mask.layout().span().len() > mask.len() { mask.contiguous()? } else { mask.clone() };
        call.check_widened("the mask, as `f32`,", &[mask.layout().span().len()])?;
        Ok(Self::Boolean(mask))
    }

    /// Its layout, broadcast to the scores.
    pub(super) fn layout(&self, call: Call, scores: &[usize]) -> Result<Layout, Error> {
        let layout = match self {
            Self::Boolean(mask) => call.check_device(mask).map(|()| mask.layout()),
            Self::Additive(mask) => call.check_device(mask).map(|()| mask.layout()),
        };
        layout?.expand(call.name, "the mask", scores)
    }

    /// A tensor in whose storage that layout holds.
    #[inline]
    pub(super) fn additive(&self) -> Result<Tensor, Error> {
        match self {
            Self::Additive(mask) => Ok(mask.clone()),
            Self::Boolean(mask) => {
                let (device, allowed) = (mask.device(), mask.storage());
                let mut additive = Tensor::empty(device, &[allowed.len()])?;
                let grid = Grid::threads(allowed.len());
                make_additive::launch(device, grid, allowed, additive.view_mut()?)?;
                Ok(additive)
            }
        }
    }
}
