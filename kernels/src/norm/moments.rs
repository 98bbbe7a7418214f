//! What a norm finds out about a row.

use kernel_runtime::prelude::*;

pub use on_device::{Moments, Norm};

#[device]
mod on_device {
    use crate::rows::{Column, Row};

    #[derive(Clone, Copy)]
    pub struct Norm {
        /// Whether the mean is taken away: layer norm, and not RMSNorm.
        pub centres: bool,
        pub eps: f32,
    }

    /// The mean is `shift + offset`. Kept apart, they lose nothing on a row far from zero.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Moments {
        shift: f32,
        offset: f32,
        /// One over the standard deviation.
        pub scale: f32,
    }

    impl Norm {
        /// The reductions that [`Self::moments`] makes.
        pub fn stages(self) -> usize {
            if self.centres { 2 } else { 1 }
        }

        /// `first` is one of the row's values.
        pub fn moments<const SIZE: usize, const SUBGROUPS: bool, const W: usize>(
            self,
            row: &mut Row<SIZE, SUBGROUPS, W>,
            first: f32,
            x: impl Fn(Column) -> f32,
        ) -> Moments {
            let shift = if self.centres { first } else { 0.0 };
            let offset = if self.centres { row.mean(|i| x(i) - shift) } else { 0.0 };
            let variance = row.mean(|i| (x(i) - shift - offset).powi(2));
            Moments { shift, offset, scale: (variance + self.eps).sqrt().recip() }
        }
    }

    impl Moments {
        pub fn normalise(self, x: f32) -> f32 {
            (x - self.shift - self.offset) * self.scale
        }
    }
}
