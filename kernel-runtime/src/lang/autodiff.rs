//! Automatic differentiation of device code, which the compiler does at build time.
//!
//! ```
//! use kernel_runtime::autodiff::value_and_grad;
//! use kernel_runtime::prelude::*;
//!
//! #[kernel(workgroup_size = 64)]
//! fn forces(stiffness: f32, positions: &[Vec3<f32>], forces: &mut [Vec3<f32>]) {
//!     let i = global_id().x;
//!     if i < forces.len() {
//!         let (_, slope) = value_and_grad(|p| stiffness * (p.length() - 1.0).powi(2), positions[i]);
//!         forces[i] = -slope;
//!     }
//! }
//! # fn main() {}
//! ```
//!
//! The function to differentiate takes one argument, which may be a float or a vector, matrix,
//! array, tuple, struct or enum of floats. The values that it captures are treated as constants. It
//! may contain any device code except barriers, atomics, subgroup operations and writes to buffers.
//! `docs/autodiff.md` gives the costs, and the derivatives at points that are not differentiable.
//!
//! # Panics
//!
//! Only the kernel compiler can differentiate. So [`value_and_grad`](fn@value_and_grad),
//! [`vjp`](fn@vjp), [`jvp`](fn@jvp) and [`backward`](fn@backward) panic if the host calls them. The
//! other functions also run on the host.

use kernel_macros::builtin;

use crate::{AtomicF32, Float, device};

#[track_caller]
fn only_in_kernels(name: &str) -> ! {
    panic!(
        "the host cannot run `{name}`: call it from a kernel; `Device::cpu()` can run kernels \
         without a GPU"
    )
}

/// Returns `f(x)` and its gradient with respect to `x`, computed in reverse mode.
///
/// In the gradient, integers and `bool`s are zero, and an enum has the variant that it has in `x`.
#[builtin(intrinsic!(autodiff_value_and_grad))]
#[track_caller]
pub fn value_and_grad<X, Y: Float>(f: impl Fn(X) -> Y, x: X) -> (Y, X) {
    let _ = (f, x);
    only_in_kernels("value_and_grad")
}

/// Returns `f(x)` and the vector-Jacobian product, computed in reverse mode.
///
/// Given `grad`, the gradient with respect to the result, this is the gradient with respect to `x`,
/// as a backward pass needs.
#[builtin(intrinsic!(autodiff_vjp))]
#[track_caller]
pub fn vjp<X, Y>(f: impl Fn(X) -> Y, x: X, grad: Y) -> (Y, X) {
    let _ = (f, x, grad);
    only_in_kernels("vjp")
}

/// Returns `f(x)` and the Jacobian-vector product, computed in forward mode.
///
/// This is the derivative of `f` at `x` in the direction `tangent`. Forward mode saves no
/// intermediate values, so it suits long loops with few inputs.
#[builtin(intrinsic!(autodiff_jvp))]
#[track_caller]
pub fn jvp<X, Y>(f: impl Fn(X) -> Y, x: X, tangent: X) -> (Y, Y) {
    let _ = (f, x, tangent);
    only_in_kernels("jvp")
}

/// Returns `loss()`, and accumulates its gradient for each buffer that `loss` marks with
/// [`requires_grad`](fn@requires_grad).
#[device]
pub fn backward<Y: Float>(loss: impl Fn() -> Y) -> Y {
    value_and_grad(|()| loss(), ()).0
}

/// Returns `parameters`, marked so that the gradient of each value read from them is accumulated in `gradient`.
///
/// Call it inside the function that [`backward`](fn@backward), [`value_and_grad`](fn@value_and_grad) or
/// [`vjp`](fn@vjp) differentiates. `parameters` is a buffer or a slice of one. `gradient` has one element for each
/// number in them, in the same order.
#[builtin(intrinsic!(autodiff_requires_grad))]
#[must_use]
pub fn requires_grad<'a, T>(parameters: &'a [T], gradient: &[AtomicF32]) -> &'a [T] {
    let _ = gradient;
    parameters
}

/// Returns `x` as a constant that no gradient flows through, like PyTorch's `detach`.
#[builtin(intrinsic!(autodiff_stop_gradient))]
#[must_use]
pub fn stop_gradient<X>(x: X) -> X {
    x
}

/// Returns `f(x)`, and uses your own `derivative` for it in both forward and reverse mode.
///
/// `derivative` takes `x`, `f(x)` and a tangent of `x`, and gives the tangent of the result. It must be
/// linear in the tangent. What `f` captures is still differentiated through `f`'s code.
#[builtin(intrinsic!(autodiff_custom_jvp))]
#[must_use]
pub fn custom_jvp<X, Y>(f: impl Fn(X) -> Y, derivative: impl Fn(X, Y, X) -> Y, x: X) -> Y {
    let _ = derivative;
    f(x)
}
