//! A user's own epilogue. Its macro instantiates these kernels in the user's crate, and the plan
//! calls them.

use kernel_runtime::prelude::*;

use super::epilogue::Epilogue;
use super::multiply::{Extra, Finish, Right, multiply};
use super::product::EXTRAS;
use super::stage::Launch;
use super::{FactorLayout, Output, panels_tile, parts_tile, staged_tile};
use crate::call::Call;
use crate::{Real, Tensor};

/// Writes what the user's kernels make of `a·b` to `y`.
pub fn multiply_with<T: Real, W: Real, const N: usize>(
    call: Call,
    (a, b): (&Tensor<T>, &Tensor<W>),
    inputs: [(&'static str, &Tensor<T>); N],
    y: &mut Tensor<T>,
    custom: impl Fn(Launch<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    const { assert!(N <= EXTRAS) };
    let mut extras: [Extra; EXTRAS] = Default::default();
    for (extra, (name, input)) in extras.iter_mut().zip(inputs) {
        *extra = Some((name, input.to_dtype()?));
    }
    let finish = Finish { epilogue: Epilogue::PLAIN, extras, custom: Some(&custom) };
    multiply(call, a, Right::Matrices(b.as_weight()), finish, y)
}

#[kernel(workgroup_size = [16, 16], cpu = false)]
pub fn staged_then<P: Copy, const N: usize, const ACROSS: bool, const R: usize, const Q: usize>(
    finish: impl Fn(f32, [f32; N], P) -> f32,
    layouts: [FactorLayout; 2],
    a: &[[f32; 4]],
    b: &[[f32; 4]],
    extras: [&[f32]; N],
    parameters: P,
    output: Output,
    c: &mut [f32],
) {
    staged_tile::<f32, 4, false, ACROSS, R, Q>(layouts, a, b).store_with(
        output,
        extras,
        c,
        |sum, values| finish(sum, values, parameters),
    );
}

#[kernel(workgroup_size = LANES)]
pub fn panels_then<P: Copy, const N: usize, const LANES: usize, const V: usize>(
    finish: impl Fn(f32, [f32; N], P) -> f32,
    layout: FactorLayout,
    a: &[[f32; 16]],
    b: &[[[[f32; LANES]; V]; 16]],
    extras: [&[f32]; N],
    parameters: P,
    output: Output,
    c: &mut [f32],
) {
    panels_tile::<LANES, V>(layout, a, b)
        .store_with(output, extras, c, |sum, values| finish(sum, values, parameters));
}

#[kernel(workgroup_size = 64)]
pub fn parts_then<P: Copy, const N: usize, T: Float>(
    finish: impl Fn(f32, [f32; N], P) -> f32,
    sizes: [usize; 3],
    partial_sums: &[f32],
    extras: [&[f32]; N],
    parameters: P,
    output: Output,
    c: &mut [T],
) {
    parts_tile(sizes, partial_sums)
        .store_with(output, extras, c, |sum, values| finish(sum, values, parameters));
}

/// Makes a matrix product that ends with your own `#[device]` function.
///
/// The function takes an element of the product, an `f32` for each of up to 4 tensors, and then the
/// parameters that follow the `;`. It returns the result's element. The operation takes `a` and `b`
/// as [`Gemm::matmul`](crate::Gemm::matmul) does, then the tensors, which must broadcast to the
/// result, and then the parameters.
///
/// A large product of `f32` applies the function to its sums in registers: on the CPU, and on a GPU
/// if it is aligned. Any other applies it in one more launch, to sums that are still `f32`.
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
                $crate::__private::multiply_with(call, (a, b), inputs, y, |launch| {
                    $crate::__launch_epilogue!(launch, [$($input)*] [$($($parameter)+)?])
                })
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
        $crate::runtime::instantiate! {
            staged_with_epilogue<const ACROSS: bool, const R: usize, const Q: usize> =
                $crate::__private::staged_then<$types, $count, ACROSS, R, Q> $finish,
            instances(ACROSS = [false, true], (R, Q) = [(4, 1), (8, 2)])
        }
        $crate::runtime::instantiate! {
            panels_with_epilogue<const LANES: usize, const V: usize> =
                $crate::__private::panels_then<$types, $count, LANES, V> $finish,
            instances((LANES, V) = [(16, 4), (8, 2)])
        }
        $crate::runtime::instantiate! {
            parts_with_epilogue<T: $crate::Float> =
                $crate::__private::parts_then<$types, $count, T> $finish,
            instances(T = [f32, $crate::f16, $crate::bf16])
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __launch_epilogue {
    ($launch:ident, [$($input:ident)*] [$($parameter:ident)*]) => {{
        use $crate::__private::Stage;
        let $crate::__private::Launch { stage, grid, output, extras: [$($input,)* ..], c } = $launch;
        let (device, extras, parameters) = (c.device(), [$($input),*], ($($parameter,)*));
        match stage {
            Stage::Staged { is_large, across, layouts, a, b } => (match (across, is_large) {
                (false, false) => staged_with_epilogue::launch::<false, 4, 1>,
                (false, true) => staged_with_epilogue::launch::<false, 8, 2>,
                (true, false) => staged_with_epilogue::launch::<true, 4, 1>,
                (true, true) => staged_with_epilogue::launch::<true, 8, 2>,
            })(device, grid, layouts, a, b, extras, parameters, output, c.cast()?),
            Stage::Panels { is_wide: true, layout, a, panels } => panels_with_epilogue::launch::<16, 4>(
                device, grid, layout, a, panels.cast()?, extras, parameters, output, c.cast()?
            ),
            Stage::Panels { layout, a, panels, .. } => panels_with_epilogue::launch::<8, 2>(
                device, grid, layout, a, panels.cast()?, extras, parameters, output, c.cast()?
            ),
            Stage::Parts(sizes, parts) => parts_with_epilogue::launch::<T>(
                device, grid, sizes, parts, extras, parameters, output, c.cast()?
            ),
        }
    }};
}
