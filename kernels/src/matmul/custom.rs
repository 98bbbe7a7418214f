//! A user's own epilogue, whose macro instantiates the kernel in the user's crate.

use kernel_runtime::Error;

use super::instances::Instances;
use super::multiply::Matmul;
use super::results::{Input, Inputs};
use crate::call::Call;
use crate::{Real, Tensor};

/// Writes what the user's `instances` make of `a·b` to `y`.
pub fn multiply_with<T: Real, W: Real, const N: usize>(
    call: Call,
    (a, b): (&Tensor<T>, &Tensor<W>),
    tensors: [(&'static str, &Tensor<T>); N],
    instances: impl Instances,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let mut inputs = Inputs::default();
    for (input, (name, x)) in inputs.all.iter_mut().zip(tensors) {
        *input = Some(Input::new(call.cutting(), name, x)?);
    }
    Matmul::new(call, instances, inputs).run((a, b, false), y)
}

/// Defines a matmul with your own `#[device]` function fused in as its epilogue.
///
/// The function takes an element of `a·b`, an `f32` from each of up to 4 tensors, and then the parameters that
/// follow the `;`. It returns an element of the result. The generated operation takes `a` and `b` as
/// [`Gemm::matmul`](crate::Gemm::matmul) does, then the tensors, which must broadcast to the result, and then
/// the parameters.
///
/// The function runs on the `f32` accumulators, in the launch that computes them. With split-K, it runs in the
/// launch that adds the partial sums.
///
/// ```
/// use kernels::runtime::device;
/// use kernels::{Device, Tensor};
///
/// #[device]
/// fn gate_and_cap(sum: f32, gate: f32, limit: f32) -> f32 {
///     (sum * gate).min(limit)
/// }
///
/// kernels::epilogue! {
///     /// `min(a·b * gate, limit)`. The `into` form is optional.
///     pub fn gated_matmul(gate; limit: f32) = gate_and_cap, into = gated_matmul_into;
/// }
///
/// # fn main() -> Result<(), kernels::Error> {
/// let device = Device::new()?;
/// let a = Tensor::<f32>::from_slice(&device, &[1.0, 2.0, 3.0, 4.0], &[2, 2])?;
/// let gate = Tensor::from_slice(&device, &[1.0, 0.5], &[2])?;
/// assert_eq!(gated_matmul(&a, &a, &gate, 12.0)?.to_vec()?, [7.0, 5.0, 12.0, 11.0]);
/// # Ok(())
/// # }
/// ```
#[macro_export]
macro_rules! epilogue {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($($input:ident),* $(; $($parameter:ident: $ty:ty),+)? $(,)?)
            = $function:path $(, into = $into:ident)?;
    ) => {
        $crate::__both_forms! {
            [$(#[$attribute])* $visibility] $name $($into)? [T, W]
            [
                a: &$crate::Tensor<T>, b: &$crate::Tensor<W>,
                $($input: &$crate::Tensor<T>,)* $($($parameter: $ty,)+)?
            ] -> y {
                $crate::__epilogue_kernels!([$($input)*] [$($($parameter: $ty),+)?] $function);
                let call = $crate::__private::Call::new(stringify!($name), a);
                let inputs = [$((stringify!($input), $input)),*];
                let instances = __Parameters(($($($parameter,)+)?));
                $crate::__private::multiply_with(call, (a, b), inputs, instances, y)
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __epilogue_kernels {
    ([$($input:ident)*] [$($parameter:ident: $ty:ty),*] $function:path) => {
        $crate::__epilogue_kernels! {
            @count [$($input)*] [0 1 2 3 4] ($($ty,)*)
            (|sum, [$($input),*], ($($parameter,)*)| $function(sum, $($input,)* $($parameter),*))
        }
    };
    (@count [$first:ident $($input:ident)*] [$last:tt $($count:tt)+] $($rest:tt)*) => {
        $crate::__epilogue_kernels!(@count [$($input)*] [$($count)+] $($rest)*);
    };
    (@count [$($input:ident)+] $($rest:tt)*) => {
        compile_error!("an epilogue takes at most 4 tensors");
    };
    (@count [] [$count:tt $($more:tt)*] $types:tt $finish:tt) => {
        $crate::__matmul_kernel!(fn matmul_with_epilogue, __Parameters($types), $count, false, $finish);
    };
}
