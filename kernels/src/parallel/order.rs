//! The order in which words are sorted.

use kernel_runtime::device;

pub use on_device::Order;

use crate::dtype::DType;

#[device]
mod on_device {
    use crate::dtype::DType;

    #[derive(Clone, Copy)]
    pub struct Order {
        pub(crate) dtype: DType,
        pub(crate) is_descending: bool,
    }

    impl Order {
        /// The words that come first have the least.
        pub(crate) fn rank(self, word: u32) -> u32 {
            self.dtype.rank(word) ^ u32::from(self.is_descending).wrapping_neg()
        }
    }
}

impl Order {
    /// That of ranks and of indices.
    pub(crate) const PLAIN: Self = Self { dtype: DType::U32, is_descending: false };

    /// The bits of a rank that can decide a comparison.
    pub(crate) fn bits(self) -> std::ops::Range<usize> {
        match self.dtype {
            DType::F16 => 13..32,
            DType::Bf16 => 16..32,
            DType::U16 | DType::U8 | DType::Bool => 0..8 * self.dtype.size(),
            _ => 0..32,
        }
    }
}
