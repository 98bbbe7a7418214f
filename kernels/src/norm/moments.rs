//! What a norm finds out about a row.

use kernel_runtime::prelude::*;

pub use on_device::{Moments, Norm};

#[device]
mod on_device {
    use crate::rows::{Column, Row};

    #[derive(Clone, Copy)]
    pub struct Norm {
        /// Whether the mean is taken away: layer norm, and not RMSNorm.
        #[specialize]
        pub centres: bool,
        pub eps: f32,
    }

    /// The moments are those of the row times this. Then no difference of two values overflows, and
    /// the reciprocal of their deviation is never subnormal.
    const UNIT: f32 = 0.25;

    /// The mean is `shift + offset`. Kept apart, they lose nothing on a row far from zero.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Moments {
        shift: f32,
        offset: f32,
        /// One over the standard deviation.
        scale: f32,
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
            let shift = if self.centres { first * UNIT } else { 0.0 };
            let shifted = |i: Column| x(i).mul_add(UNIT, -shift);
            let offset = if self.centres { row.mean(shifted) } else { 0.0 };
            let deviation = row.root_mean_square(|i| shifted(i) - offset, self.eps * (UNIT * UNIT));
            Moments { shift, offset, scale: deviation.recip() }
        }
    }

    impl Moments {
        pub fn normalise(self, x: f32) -> f32 {
            (x.mul_add(UNIT, -self.shift) - self.offset) * self.scale
        }

        /// The derivative of [`Self::normalise`].
        pub fn slope(self) -> f32 {
            self.scale * UNIT
        }
    }
}
