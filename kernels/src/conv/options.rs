//! The options of convolutions and of pooling.

use kernel_runtime::Error;

use crate::Precision;
use crate::call::Call;

/// A size for each spatial axis: one number for all of them, such as `2`, or an array such as `[2, 1]`.
#[derive(Clone, Copy, Debug)]
pub struct PerAxis {
    sizes: [usize; 2],
    /// How many were given, if they were an array.
    count: Option<usize>,
}

impl From<usize> for PerAxis {
    fn from(size: usize) -> Self {
        Self { sizes: [size; 2], count: None }
    }
}

impl From<[usize; 1]> for PerAxis {
    fn from([size]: [usize; 1]) -> Self {
        Self { sizes: [size; 2], count: Some(1) }
    }
}

impl From<[usize; 2]> for PerAxis {
    fn from(sizes: [usize; 2]) -> Self {
        Self { sizes, count: Some(2) }
    }
}

impl PerAxis {
    /// For an operation on so many axes. A signal's missing axis gets the `least` that is allowed.
    pub(crate) fn of(
        self,
        call: Call,
        what: &str,
        axes: usize,
        least: usize,
    ) -> Result<[usize; 2], Error> {
        let given = &self.sizes[..self.count.unwrap_or(1)];
        call.require(self.count.is_none_or(|count| count == axes), || {
            format!("the {what} is {given:?}, but must be one size or an array of {axes}")
        })?;
        call.require(given.iter().all(|size| (least..=1 << 30).contains(size)), || {
            format!("the {what} is {given:?}, but must be from {least} to 2³⁰")
        })?;
        Ok([if axes == 1 { least } else { self.sizes[0] }, self.sizes[1]])
    }
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        pub fn $name(self, $name: impl Into<PerAxis>) -> Self {
            Self { $name: $name.into(), ..self }
        }
    )*};
}

/// The options of [`conv2d`](fn@crate::conv2d) and the other convolutions. The defaults match PyTorch's.
#[derive(Clone, Copy, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Conv {
    pub(crate) stride: PerAxis,
    pub(crate) padding: PerAxis,
    pub(crate) dilation: PerAxis,
    pub(crate) output_padding: PerAxis,
    pub(crate) groups: usize,
    pub(crate) precision: Precision,
}

impl Default for Conv {
    fn default() -> Self {
        let (zero, one) = (0.into(), 1.into());
        Self {
            stride: one,
            padding: zero,
            dilation: one,
            output_padding: zero,
            groups: 1,
            precision: Precision::Highest,
        }
    }
}

impl Conv {
    /// The default options: a stride of 1, no padding, no dilation and one group.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Sets the distance from one window to the next.
        stride,
        /// Sets the number of zeros added to each side of the input. A transposed convolution instead crops
        /// this much from each side of its result.
        padding,
        /// Sets the spacing between the elements of the filter.
        dilation,
        /// Sets the extra size that a transposed convolution adds at the end of each spatial axis of its
        /// result. It must be less than the stride or less than the dilation.
        output_padding
    }

    /// Splits the input and output channels into `groups` independent groups. With one input channel in each
    /// group, the convolution is depthwise.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Sets whether a GPU may round `f32` operands, to use its tensor cores (cooperative matrices).
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}

/// The options of [`max_pool2d`](crate::max_pool2d) and the other pooling operations. The defaults match
/// PyTorch's.
#[derive(Clone, Copy, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Pool {
    pub(crate) size: PerAxis,
    pub(crate) stride: PerAxis,
    pub(crate) padding: PerAxis,
    pub(crate) dilation: PerAxis,
    pub(crate) ceil_mode: bool,
    pub(crate) count_include_pad: bool,
}

impl Pool {
    /// Pools over windows of `size` (PyTorch's `kernel_size`). The stride defaults to the same size.
    pub fn new(size: impl Into<PerAxis>) -> Self {
        let size = size.into();
        Self {
            size,
            stride: size,
            padding: 0.into(),
            dilation: 1.into(),
            ceil_mode: false,
            count_include_pad: true,
        }
    }

    setters! {
        /// Sets the distance from one window to the next.
        stride,
        /// Sets how far a window may extend past each edge of the input. This can be at most half the window's
        /// span.
        padding,
        /// Sets the spacing between the elements of a window.
        dilation
    }

    /// Sets whether the output size is rounded up, so that an incomplete last window also gives a result.
    pub fn ceil_mode(self, ceil_mode: bool) -> Self {
        Self { ceil_mode, ..self }
    }

    /// Sets whether an average counts the padding as zeros. The default is `true`.
    pub fn count_include_pad(self, count_include_pad: bool) -> Self {
        Self { count_include_pad, ..self }
    }
}
