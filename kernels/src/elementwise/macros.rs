//! Making an operation of a function of numbers. These are macros because a kernel is not a value.

/// Defines a fused elementwise operation on tensors from a scalar `#[device]` function.
///
/// The function takes an `f32` for each tensor, then the parameters that follow the `;`, and returns an `f32`.
/// There can be from 1 to 7 tensors, and up to 12 parameters. The operation runs in one launch, accepts `f32`,
/// `f16` or `bf16` with any strides, broadcasts, and uses vec4 loads and stores where the layouts allow.
///
/// `backward` names a backward pass, which the compiler derives from the function. It takes the gradient of the
/// result, followed by the operation's arguments. It returns the input tensor's gradient, or an array of
/// gradients if there are several inputs. Each is summed over the axes along which its tensor was broadcast. An
/// operation with a backward pass can have at most 6 tensors.
///
/// ```
/// use kernels::runtime::device;
/// use kernels::{Device, Tensor};
///
/// #[device]
/// fn mix(a: f32, b: f32, amount: f32) -> f32 {
///     a + (b - a) * amount
/// }
///
/// kernels::elementwise! {
///     /// Goes part of the way from `a` to `b`. `into` and `backward` are optional.
///     pub fn lerp(a, b; amount: f32) = mix, into = lerp_into, backward = lerp_backward;
/// }
///
/// # fn main() -> Result<(), kernels::Error> {
/// let device = Device::new()?;
/// let a = Tensor::<f32>::from_slice(&device, &[0.0, 4.0], &[2])?;
/// let b = Tensor::full(&device, &[], 8.0)?;
/// assert_eq!(lerp(&a, &b, 0.25)?.to_vec()?, [2.0, 5.0]);
///
/// let [grad_a, grad_b] = lerp_backward(&Tensor::full(&device, &[2], 1.0)?, &a, &b, 0.25)?;
/// assert_eq!((grad_a.to_vec()?, grad_b.to_vec()?), (vec![0.75, 0.75], vec![0.5]));
/// # Ok(())
/// # }
/// ```
#[macro_export]
macro_rules! elementwise {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($($input:ident),+ $(; $($parameter:ident: $ty:ty),+)? $(,)?)
            = $function:path $(, into = $into:ident)? $(, backward = $backward:ident)?;
    ) => {
        $crate::__backward! {
            [$($backward)?] [$(#[$attribute])* $visibility] $name
            [$($input)+] [$($($parameter: $ty),+)?] $function
        }

        $crate::__both_forms! {
            [$(#[$attribute])* $visibility] $name $($into)? [T]
            [$($input: &$crate::Tensor<T>,)+ $($($parameter: $ty,)+)?] -> y {
                $crate::__map_kernel!(
                    fn $name($($input),+; $($($parameter: $ty),+)?) =
                        $function($($input,)+ $($($parameter),+)?)
                );
                let call = $crate::__private::Call::new(stringify!($name), [$($input),+][0]);
                $crate::__launch_map!($name(call, $($input),+; $($($parameter),+)?) -> y)
            }
        }
    };
}

/// Defines the backward pass of a user's operation, if it has a name. Each gradient is one launch.
#[doc(hidden)]
#[macro_export]
macro_rules! __backward {
    ([] $($rest:tt)*) => {};
    ($backward:tt $head:tt $name:ident [$a:tt $b:tt $c:tt $d:tt $e:tt $f:tt $($more:tt)+] $($rest:tt)*) => {
        compile_error!("an elementwise operation with a backward pass takes at most 6 tensors");
    };
    ([$backward:ident] $head:tt $name:ident [$input:ident] $parameters:tt $function:path) => {
        $crate::__backward! {
            @define $backward $head $name call grad [$input] $parameters -> $crate::Tensor<T> {
                $crate::__backward!(@by $input call grad [$input] $parameters $function)
            }
        }
    };
    ([$backward:ident] $head:tt $name:ident $inputs:tt $parameters:tt $function:path) => {
        $crate::__backward!(@several $backward $head $name $inputs $inputs $parameters $function);
    };
    (@several $backward:ident $head:tt $name:ident [$($input:ident)+] $inputs:tt $parameters:tt $function:path) => {
        $crate::__backward! {
            @define $backward $head $name call grad $inputs $parameters
                -> [$crate::Tensor<T>; [$(stringify!($input)),+].len()]
            {
                ::core::result::Result::Ok([
                    $($crate::__backward!(@by $input call grad $inputs $parameters $function)?),+
                ])
            }
        }
    };
    (
        @define $backward:ident [$(#[$attribute:meta])* $visibility:vis] $name:ident $call:ident $grad:ident
        [$($input:ident)+] [$($parameter:ident: $ty:ty),*] -> $result:ty $body:block
    ) => {
        #[doc = concat!("The backward pass of `", stringify!($name), "`.\n")]
        $(#[$attribute])*
        #[allow(clippy::too_many_arguments)]
        $visibility fn $backward<T: $crate::Real>(
            $grad: &$crate::Tensor<T>,
            $($input: &$crate::Tensor<T>,)+
            $($parameter: $ty,)*
        ) -> ::core::result::Result<$result, $crate::Error> {
            let $call = $crate::__private::Call::new(stringify!($backward), $grad);
            $crate::__private::check_gradient($call, $grad, &[$($input),+])?;
            $body
        }
    };
    (@by $own:ident $call:ident $grad:ident [$($input:ident)+] [$($parameter:ident: $ty:ty),*] $function:path) => {{
        $crate::__map_kernel!(
            fn elementwise_backward($grad, $($input),+; $($parameter: $ty),*) =
                $crate::runtime::autodiff::vjp(|$own| $function($($input,)+ $($parameter),*), $own, $grad).1
        );
        $crate::__private::pooled($grad.device(), |y| {
            $crate::__launch_map!(elementwise_backward($call, $grad, $($input),+; $($parameter),*) -> y)
        })
        .and_then(|gradient| $crate::__private::sum_to(gradient, $own.shape()))
    }};
}

/// Defines a user's operation and, if it has a name, its `_into` form, from the body of the latter.
#[doc(hidden)]
#[macro_export]
macro_rules! __both_forms {
    (
        [$(#[$attribute:meta])* $visibility:vis] $name:ident [$t:ident $(, $u:ident)?]
        [$($argument:ident: $ty:ty,)+] -> $y:ident $body:block
    ) => {
        $(#[$attribute])*
        #[allow(clippy::too_many_arguments)]
        $visibility fn $name<$t: $crate::Real $(, $u: $crate::Real)?>(
            $($argument: $ty),+
        ) -> ::core::result::Result<$crate::Tensor<$t>, $crate::Error> {
            $crate::__private::pooled(($($argument,)+).0.device(), |$y| $body)
        }
    };
    (
        [$(#[$attribute:meta])* $visibility:vis] $name:ident $into:ident [$t:ident $(, $u:ident)?]
        [$($argument:ident: $ty:ty,)+] -> $y:ident $body:block
    ) => {
        $crate::__both_forms! {
            [$(#[$attribute])* #[allow(dead_code)] $visibility] $name [$t $(, $u)?]
            [$($argument: $ty,)+] -> $y { $into($($argument,)+ $y) }
        }

        #[doc = concat!("Like `", stringify!($name), "`, but writes to the output that you pass.\n")]
        $(#[$attribute])*
        #[allow(clippy::too_many_arguments)]
        $visibility fn $into<$t: $crate::Real $(, $u: $crate::Real)?>(
            $($argument: $ty,)+
            $y: &mut impl $crate::Writable<$t>,
        ) -> ::core::result::Result<(), $crate::Error> {
            $crate::__private::write(stringify!($name), $y, |$y| $body)
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __map_kernel {
    ($visibility:vis fn $name:ident($($input:ident),+; $($rest:tt)*) = $value:expr) => {
        $crate::__map_kernel!(
            @count [$($input)+] [0 1 2 3 4 5 6 7]
            $visibility $name($($input),+; $($rest)*) = $value
        );
    };
    (@count [$first:ident $($input:ident)*] [$last:tt $($count:tt)+] $($rest:tt)*) => {
        $crate::__map_kernel!(@count [$($input)*] [$($count)+] $($rest)*);
    };
    (@count [$($input:ident)+] $($rest:tt)*) => {
        compile_error!("an elementwise operation takes at most 7 tensors");
    };
    (
        @count [] [$count:tt $($more:tt)*]
        $visibility:vis $name:ident($($input:ident),+; $($parameter:ident: $ty:ty),*) = $value:expr
    ) => {
        $crate::runtime::instantiate! {
            $visibility $name<T: $crate::Float, const W: usize> =
                $crate::__private::map<T, ($($ty,)*), W, $count>(
                    |[$($input),+], ($($parameter,)*)| $value
                ),
            instances(T = [f32, $crate::f16, $crate::bf16], W = [1, 4])
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __launch_map {
    ($kernel:ident($call:expr, $($input:ident),+; $($parameter:expr),*) -> $y:expr) => {
        $crate::__private::broadcast(
            $call,
            [$($input),+],
            $y,
            |grid, x, y| $kernel::launch(y.device(), grid, ($($parameter,)*), x, y),
            |grid, x, y| $kernel::launch(y.device(), grid, ($($parameter,)*), x, y),
        )
    };
}

/// Declares one of the library's elementwise operations: its kernel, its call and its `_into` form.
///
/// The inputs broadcast, unless the first is a gradient that must have the shape `of` another.
macro_rules! map_operation {
    (
        $(#[$doc:meta])*
        fn $name:ident, $into:ident($first:ident $(of $like:ident)? $(, $input:ident)*)
            -> $y:ident = $value:expr
    ) => {
        $crate::__map_kernel!(pub(crate) fn $name($first $(, $input)*;) = $value);

        $crate::call::operation! {
            $(#[$doc])*
            $name, $into($first $(, $input)*) -> $y: T = |call: $crate::call::Call| {
                $(call.check_shape("the gradient", $first, $like.shape())?;)?
                $crate::__launch_map!($name(call, $first $(, $input)*;) -> $y)
            }
        }
    };
}

pub(super) use map_operation;
