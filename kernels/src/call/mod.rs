//! What every operation does around its kernels: it checks its arguments, claims its outputs, and
//! names its work.

mod destination;

use std::ops::RangeBounds;

use kernel_runtime::{Device, Error, Operation, Storable, Work};

use crate::Tensor;
use crate::tensor::Layout;
pub use crate::tensor::write;
pub(crate) use crate::tensor::{Claim, all_or_nothing_if, write_all, write_fused};
pub use destination::Destination;

/// One call of an operation.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub(crate) name: &'static str,
    pub(crate) device: &'a Device,
    /// The most bytes that one of its tensors may span.
    limit: u64,
    /// That of the first argument.
    first: Extent,
}

/// How large a tensor is.
#[derive(Clone, Copy)]
struct Extent {
    len: usize,
    span_bytes: u64,
}

impl Extent {
    fn of<T>(layout: &Layout) -> Self {
        let span_bytes = (layout.span().len() as u64).saturating_mul(size_of::<T>() as u64);
        Self { len: layout.len(), span_bytes }
    }
}

impl<'a> Call<'a> {
    /// A call on the device of its `first` argument.
    pub fn new<T: Storable>(name: &'static str, first: &'a Tensor<T>) -> Self {
        Self { first: Extent::of::<T>(first.layout()), ..Self::on(name, first.device()) }
    }

    /// For an operation whose tensors are all written, so that it can borrow none of them.
    pub(crate) fn on(name: &'static str, device: &'a Device) -> Self {
        let limits = device.info().limits;
        let limit = limits.max_binding_bytes.min(limits.max_buffer_bytes);
        Self { name, device, limit, first: Extent { len: 0, span_bytes: 0 } }
    }

    /// For an operation that cuts its tensors to fit a binding.
    pub(crate) fn cutting(self) -> Self {
        Self { limit: self.device.info().limits.max_buffer_bytes, ..self }
    }

    /// Checks that a tensor of `shape`, which the operation makes, is within the limits.
    pub(crate) fn check_copy<T>(self, what: &str, shape: &[usize]) -> Result<(), Error> {
        self.check_extent(what, Extent::of::<T>(&Layout::new(self.name, shape)?))
    }

    fn check_extent(self, what: &str, Extent { len, span_bytes }: Extent) -> Result<(), Error> {
        let (limit, most) = (self.limit, u32::MAX);
        self.require(span_bytes <= limit, || {
            format!("{what} takes {span_bytes} bytes, over this device's limit of {limit}")
        })?;
        self.require(u32::try_from(len).is_ok(), || {
            format!("{what} has {len} elements, over the limit of {most}")
        })
    }

    pub(crate) fn refuse(self, message: impl Into<String>) -> Error {
        Error::invalid_argument(self.name, message)
    }

    pub(crate) fn require(self, holds: bool, why: impl FnOnce() -> String) -> Result<(), Error> {
        if holds { Ok(()) } else { Err(self.refuse(why())) }
    }

    /// Checks its size too, and that the first argument is not an expanded tensor too long to use.
    pub(crate) fn check_device<T: Storable>(self, x: &Tensor<T>) -> Result<(), Error> {
        self.require(x.device() == self.device, || {
            format!("{x:?} and the other tensors are on different devices")
        })?;
        self.check_extent("an argument", Extent { span_bytes: 0, ..self.first })?;
        self.check_extent("an argument", Extent::of::<T>(x.layout()))
    }

    /// Checks the device too.
    pub(crate) fn check_shape<T: Storable>(
        self,
        what: &str,
        x: &Tensor<T>,
        shape: &[usize],
    ) -> Result<(), Error> {
        self.check_device(x)?;
        self.require(x.shape() == shape, || {
            format!("{what} is {:?}, but must be {shape:?}", x.shape())
        })
    }

    /// The shape that all broadcast to: aligned at their ends, with a size of 1 stretching to any.
    pub(crate) fn broadcast(self, shapes: &[&[usize]]) -> Result<Vec<usize>, Error> {
        let mut common = vec![1; shapes.iter().map(|shape| shape.len()).max().unwrap_or(0)];
        for shape in shapes {
            for (size, &own) in common.iter_mut().rev().zip(shape.iter().rev()) {
                if *size == 1 {
                    *size = own;
                } else if own != 1 && own != *size {
                    let shapes = Vec::from_iter(shapes.iter().map(|shape| format!("{shape:?}")));
                    return Err(
                        self.refuse(format!("shapes {} do not broadcast", shapes.join(" and ")))
                    );
                }
            }
        }
        Ok(common)
    }

    /// Checks that a setting is finite and in `range`, which `rule` puts into words.
    pub(crate) fn check_setting(
        self,
        what: &str,
        value: f32,
        (range, rule): (impl RangeBounds<f32>, &str),
    ) -> Result<(), Error> {
        let is_allowed = value.is_finite() && range.contains(&value);
        self.require(is_allowed, || format!("{what} is {value}, but must be {rule}"))
    }

    /// For an operation that depends on `state` which only the host advances.
    pub(crate) fn refuse_in_recording(self, state: &str, instead: &str) -> Result<(), Error> {
        self.require(!self.device.is_recording(), || {
            format!(
                "this call cannot be recorded, because each replay would use the same {state}: \
                 {instead}"
            )
        })
    }

    /// Checks that `y` can take a result of `shape`. It must be new, or come from [`write`].
    pub(crate) fn output<'y, T: Storable>(
        self,
        y: &'y mut Tensor<T>,
        shape: &[usize],
    ) -> Result<Destination<'y, T>, Error> {
        let layout = Layout::new(self.name, shape)?;
        if y.is_empty() { self.check_device(y) } else { self.check_shape("the output", y, shape) }?;
        self.check_extent("an argument", self.first)?;
        self.check_extent("the result", Extent::of::<T>(&layout))?;
        Ok(Destination::new(y, layout))
    }

    /// Names the launches until the result is dropped. `work` gives the factors of the count of
    /// operations, and the bytes of each input and output.
    pub(crate) fn profile<const F: usize, const B: usize>(
        self,
        work: impl FnOnce() -> ([usize; F], [u64; B]),
    ) -> Operation {
        self.device.operation(self.name, || {
            let (factors, bytes) = work();
            let flops = factors.into_iter().fold(1, |all, n| u64::saturating_mul(all, n as u64));
            Work::new(flops, bytes.into_iter().fold(0, u64::saturating_add))
        })
    }
}

pub(crate) const FINITE: (std::ops::RangeFull, &str) = (.., "finite");
pub(crate) const NOT_NEGATIVE: (std::ops::RangeFrom<f32>, &str) =
    (0.0.., "finite and not negative");
pub(crate) const BELOW_ONE: (std::ops::Range<f32>, &str) = (0.0..1.0, "at least 0 and less than 1");

/// The result of an `_into` form, in a buffer from the pool.
pub fn pooled<T: Storable>(
    device: &Device,
    write: impl FnOnce(&mut Tensor<T>) -> Result<(), Error>,
) -> Result<Tensor<T>, Error> {
    let mut y = Tensor::placeholder(device)?;
    write(&mut y)?;
    Ok(y)
}

/// A new tensor of `shape`, which `write` must fill.
pub(crate) fn filled<T: Storable>(
    call: Call,
    shape: &[usize],
    write: impl FnOnce(Destination<T>) -> Result<(), Error>,
) -> Result<Tensor<T>, Error> {
    pooled(call.device, |y| write(call.output(y, shape)?))
}

/// As [`pooled`], for several results.
pub(crate) fn pooled_all<T: Storable, const N: usize>(
    device: &Device,
    write: impl FnOnce([&mut Tensor<T>; N]) -> Result<(), Error>,
) -> Result<[Tensor<T>; N], Error> {
    let placeholder = Tensor::placeholder(device)?;
    let mut all = std::array::from_fn(|_| placeholder.clone());
    write(all.each_mut())?;
    Ok(all)
}

/// Defines an operation and its `_into` form, from the body of the latter. In the short form, all
/// tensors are of one `Real` type.
macro_rules! operation {
    (
        $(#[$doc:meta])*
        fn $name:ident, $into:ident<T: $bound:path>($first:ident: $first_ty:ty $(, $other:ident: $ty:ty)* $(,)?)
        -> $y:ident: $element:ty = $body:expr
    ) => {
        $(#[$doc])*
        pub fn $name<T: $bound>(
            $first: $first_ty,
            $($other: $ty),*
        ) -> Result<$crate::Tensor<$element>, $crate::Error> {
            $crate::call::pooled($first.device(), |y| $into::<T>($first, $($other,)* y))
        }

        #[doc = concat!("Like [`", stringify!($name), "`](fn@", stringify!($name), "),")]
        /// but writes to the [output](crate#outputs) that you pass.
        pub fn $into<T: $bound>(
            $first: $first_ty,
            $($other: $ty,)*
            $y: &mut impl $crate::Writable<$element>,
        ) -> Result<(), $crate::Error> {
            let call = $crate::call::Call::new(stringify!($name), $first);
            $crate::call::write(call.name, $y, |$y| $body(call))
        }
    };
    (
        $(#[$doc:meta])*
        $name:ident, $into:ident($($tensor:ident),+ $(; $($option:ident: $ty:ty),*)?)
        -> $y:ident: $element:ty = $body:expr
    ) => {
        $crate::call::operation! {
            $(#[$doc])*
            fn $name, $into<T: $crate::Real>($($tensor: &$crate::Tensor<T>),+ $($(, $option: $ty)*)?)
            -> $y: $element = $body
        }
    };
}

pub(crate) use operation;
