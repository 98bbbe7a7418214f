//! Fitting values of any range into `f16`, for tensor cores.
//!
//! An operand is scaled by a power of two, which a sample of its values decides. The 29 binades of
//! `f16` then hold nearly all of any real operand. An *outlier*, which they do not hold, is staged as
//! zero, and its terms are added in `f32` afterwards. So no value overflows or vanishes.

use kernel_runtime::device;

pub use on_device::{Scaling, magnitude, power_of_two};

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    use crate::tile::load::{Block, Load};

    /// The exponents of `f16`'s normal numbers, less the last, in which one could round to infinity.
    const LEAST: i32 = -14;
    const BINADES: u32 = 29;

    /// Where the sample's greatest value goes, which leaves room for some that are 64 times as large.
    const SAMPLE: i32 = 8;

    #[derive(Clone, Copy)]
    pub struct Scaling {
        /// If not, the operand is taken as it is.
        pub is_checked: bool,
        /// That of the scale.
        pub exponent: i32,
        /// The bits of the least magnitude that fits, and how many bit patterns do.
        fitting: Vec2<u32>,
    }

    impl Scaling {
        /// Those of two operands that are multiplied as `T`.
        pub fn of<T: Float>(a: &impl Load, b: &impl Load) -> [Self; 2] {
            let narrows = T::MAX.to_f32() != f32::MAX;
            let is_checked = narrows & !(a.fits_f16() & b.fits_f16());
            [Self::new(a, is_checked), Self::new(b, is_checked)]
        }

        fn new(source: &impl Load, is_checked: bool) -> Self {
            if !is_checked || source.fits_f16() {
                // An infinity is an outlier even here, or it would meet the other operand's zeros.
                let fitting = vec2(1, f32::MAX.to_bits());
                return Self { is_checked, exponent: 0, fitting };
            }
            let peak = source.block([0, 0]).map(greatest);
            let peak = peak[0].max(peak[1]).max(peak[2].max(peak[3]));
            // Two such scales have a product that is a normal number.
            let exponent =
                if peak == 0 { 4 } else { (SAMPLE + 127 - (peak >> 23) as i32).clamp(-60, 60) };
            let fitting = vec2(power_of_two(LEAST - exponent).to_bits(), BINADES << 23);
            Self { is_checked, exponent, fitting }
        }

        pub fn is_outlier(self, value: f32) -> bool {
            self.is_checked & is_outlier(value, self.fitting)
        }

        /// The scaled block, with zeros for its outliers. `note` is called if it has any.
        pub fn fit(self, mut block: Block, note: impl FnOnce()) -> Block {
            if !self.is_checked {
                return block;
            }
            let (peaks, lows) = (block.map(greatest), block.map(below_least));
            let peak = peaks[0].max(peaks[1]).max(peaks[2].max(peaks[3]));
            let low = lows[0].min(lows[1]).min(lows[2].min(lows[3]));
            if (low < self.fitting.x - 1) | (peak >= self.fitting.x + self.fitting.y) {
                note();
                block = block.map(|row| without_outliers(row, self.fitting));
            }
            block.map(|row| row * power_of_two(self.exponent))
        }
    }

    pub fn power_of_two(exponent: i32) -> f32 {
        f32::from_bits(((exponent + 127) as u32) << 23)
    }

    /// As integers, magnitudes have the same order, and NaN is the greatest.
    pub fn magnitude(value: f32) -> u32 {
        value.to_bits() & 0x7fff_ffff
    }

    fn greatest(row: Vec4<f32>) -> u32 {
        row.map(magnitude).max_element()
    }

    /// One less than the least magnitude that is not zero.
    fn below_least(row: Vec4<f32>) -> u32 {
        row.map(|value| magnitude(value).wrapping_sub(1)).min_element()
    }

    fn is_outlier(value: f32, fitting: Vec2<u32>) -> bool {
        (magnitude(value) != 0) & (magnitude(value).wrapping_sub(fitting.x) >= fitting.y)
    }

    fn without_outliers(row: Vec4<f32>, fitting: Vec2<u32>) -> Vec4<f32> {
        row.map(|value| if is_outlier(value, fitting) { 0.0 } else { value })
    }
}
