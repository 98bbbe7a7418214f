//! Derivatives of device code, which the compiler works out at build time.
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
//! A function takes one argument, which may be a float or a vector, matrix, array, tuple or struct of
//! floats. What it captures is constant. It may hold any device code but barriers, atomics, subgroup
//! operations and writes to buffers. `docs/autodiff.md` gives the costs, and the derivatives at kinks.
//!
//! # Panics
//!
//! Only the kernel compiler can differentiate. So [`value_and_grad`](fn@value_and_grad), [`vjp`](fn@vjp),
//! [`jvp`](fn@jvp) and [`backward`](fn@backward) panic if the host calls them. The other functions run there too.

use kernel_macros::builtin;

use crate::{AtomicF32, Float, device};

#[track_caller]
fn only_in_kernels(name: &str) -> ! {
    panic!(
        "the host cannot run `{name}`: call it from a kernel, which `Device::cpu()` runs with no GPU"
    )
}

/// Gives `f(x)`, and its gradient by `x`, in reverse mode.
///
/// In the gradient, integers and `bool`s are zero, and an enum has the variant that it has in `x`.
#[builtin(intrinsic!(autodiff_value_and_grad))]
#[track_caller]
pub fn value_and_grad<X, Y: Float>(f: impl Fn(X) -> Y, x: X) -> (Y, X) {
    let _ = (f, x);
    only_in_kernels("value_and_grad")
}

/// Gives `f(x)`, and the gradient of `x` for the gradient `grad` of that result, in reverse mode.
///
/// This is the vector-Jacobian product, which a backward pass needs.
#[builtin(intrinsic!(autodiff_vjp))]
#[track_caller]
pub fn vjp<X, Y>(f: impl Fn(X) -> Y, x: X, grad: Y) -> (Y, X) {
    let _ = (f, x, grad);
    only_in_kernels("vjp")
}

/// Gives `f(x)`, and how fast it changes as `x` moves along `tangent`, in forward mode.
///
/// This is the Jacobian-vector product. It saves no values, and so suits long loops with few inputs.
#[builtin(intrinsic!(autodiff_jvp))]
#[track_caller]
pub fn jvp<X, Y>(f: impl Fn(X) -> Y, x: X, tangent: X) -> (Y, Y) {
    let _ = (f, x, tangent);
    only_in_kernels("jvp")
}

/// Gives `loss()`, and adds its gradient to that of each buffer which it marks with
/// [`requires_grad`](fn@requires_grad).
#[device]
pub fn backward<Y: Float>(loss: impl Fn() -> Y) -> Y {
    value_and_grad(|()| loss(), ()).0
}

/// Gives `parameters`, marked so that the gradient of each value read from them is added to `gradient`.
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

/// Gives `x` as a constant, as PyTorch's `detach` does.
#[builtin(intrinsic!(autodiff_stop_gradient))]
#[must_use]
pub fn stop_gradient<X>(x: X) -> X {
    x
}

/// Gives `f(x)`, with a derivative of your own for both modes.
///
/// `derivative` takes `x`, `f(x)` and a tangent of `x`, and gives the tangent of the result. It must be
/// linear in the tangent. What `f` captures is still differentiated through `f`'s code.
#[builtin(intrinsic!(autodiff_custom_jvp))]
#[must_use]
pub fn custom_jvp<X, Y>(f: impl Fn(X) -> Y, derivative: impl Fn(X, Y, X) -> Y, x: X) -> Y {
    let _ = derivative;
    f(x)
}
