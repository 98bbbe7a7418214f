//! `#[kernel]`, `#[device]` and `instantiate!`. Use them through `kernel-runtime`.

mod swizzles;

use kernel_compiler::{Form, Targets, expand};
use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use quote::{format_ident, quote};

/// Compiles a function to a kernel: WGSL for a GPU, and native code for the CPU device.
///
/// This is the equivalent of CUDA's `__global__`. An *invocation* is CUDA's thread, and a *workgroup*
/// is its thread block.
///
/// The body is Rust with no heap, recursion or panics. Your own functions, constants and types need
/// [`#[device]`](macro@device) if they are declared outside it. Anything unsupported is a compile
/// error that points at your own code.
///
/// | parameter | is | the launch takes |
/// | --- | --- | --- |
/// | `&[T]` | a buffer to read | `&Buffer<T>` or a `View<T>` |
/// | `&mut [T]` | a buffer to read and write | `&mut Buffer<T>` or a `ViewMut<T>` |
/// | `&[AtomicU32]`, `&[AtomicI32]`, `&[AtomicF32]` | a buffer of atomics | a writable buffer or view of `u32`, `i32` or `f32` |
/// | a struct, array, tuple or `Option` that holds those | several buffers and values | its `Host` type, which has views in place of the slices |
/// | `Strided<T, N>`, `StridedMut<T, N>` | a buffer with a shape and strides | `buffer.shaped(..)?`, `buffer.shaped_mut(..)?` or another strided view |
/// | `impl Fn(..)` | a closure or function that [`instantiate!`] supplies at build time | nothing |
/// | any other type | a value that is the same for all invocations | that value |
/// | such a type with `#[specialize]` | a specialization constant: the driver compiles the kernel for each value | that value |
///
/// | option | meaning |
/// | --- | --- |
/// | `workgroup_size = N`, `[X, Y]` or `[X, Y, Z]` | required; the invocations in a workgroup, as constant expressions |
/// | `instances(T = [f32, f16], (A, B) = [(1, 2)])` | the generic arguments to compile for; [`instantiate!`] adds others |
/// | `cpu = CONDITION` | a constant `bool`; if it is false for an instance, that instance is not compiled for the CPU device |
/// | `beyond_default_limits` | allows more than WebGPU's default limits: 256 invocations, 64 along z, 16 KiB of shared memory and 8 buffers |
///
/// An *instance* is the kernel compiled for one set of generic arguments, like a template instantiation.
///
/// The macro replaces the function with a module of the same name, which contains these items:
///
/// | item | is |
/// | --- | --- |
/// | `launch(&device, grid, ..)` | queues the kernel, with its parameters in order |
/// | `Bindings` | a struct of the parameters by name; `launch` queues it, and `bind` prepares it for your own wgpu compute pass |
/// | `KERNEL` | the features and limits that the kernel needs; absent if it is generic |
/// | `WGSL` | the portable shader source; absent if the kernel is generic |
/// | `INSTANCES` | the `Kernel` of each instance |
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::kernel(&runtime(), options.into(), item.into()).into()
}

/// Compiles a generic kernel from any module or crate for your own types, constants and closures.
///
/// It creates a module like that of a [`#[kernel]`](macro@kernel), with `launch` and `Bindings`.
///
/// | form | gives |
/// | --- | --- |
/// | `instantiate!(pub name = path::kernel<Arguments, ..>)` | one instance |
/// | `instantiate!(name = path::kernel<..>(closure, ..))` | the same, with a closure or a `#[device]` function for each `impl Fn` parameter |
/// | `instantiate!(name<T: Float> = path::kernel<T, ..>, instances(T = [f32, f16]))` | a generic kernel with those instances |
#[proc_macro]
pub fn instantiate(input: TokenStream) -> TokenStream {
    expand::instantiate(&runtime(), input.into()).into()
}

/// Lets kernels in any module or crate use a function, constant, struct, enum, trait or type alias.
///
/// The item stays ordinary Rust, so the host can use it too, as with CUDA's `__host__ __device__`.
///
/// - Put a type or a trait together with its `impl`s in a `#[device] mod`.
/// - To store a struct in a buffer, make it `#[repr(C)]` with no implicit padding.
/// - Write `#[derive]` below this attribute, so that the derived traits work in device code.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::device(&runtime(), options.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin(meaning: TokenStream, item: TokenStream) -> TokenStream {
    expand::builtin(&runtime(), meaning.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn link(input: TokenStream) -> TokenStream {
    let form = if cfg!(feature = "verify") { Form::Shader } else { Form::Source };
    let checked = cfg!(feature = "checked").then_some(form);
    expand::link(input.into(), Targets { cpu: cfg!(feature = "cpu"), checked }).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn swizzles(lanes: TokenStream) -> TokenStream {
    let lanes = String::from_iter(lanes.into_iter().map(|lane| lane.to_string()));
    swizzles::methods(&lanes).parse().unwrap_or_default()
}

#[doc(hidden)]
#[proc_macro_derive(DeviceData)]
pub fn device_data(item: TokenStream) -> TokenStream {
    expand::device_data(&runtime(), item.into(), false).into()
}

#[doc(hidden)]
#[proc_macro_derive(DeviceDataWithPod)]
pub fn device_data_with_pod(item: TokenStream) -> TokenStream {
    expand::device_data(&runtime(), item.into(), true).into()
}

/// The runtime crate, under whatever name the user's manifest gives it or the library.
fn runtime() -> proc_macro2::TokenStream {
    let dependency = |package| match crate_name(package) {
        Ok(FoundCrate::Name(name)) => Some(format_ident!("{name}")),
        _ => None,
    };
    if let Some(runtime) = dependency("kernel-runtime") {
        quote!(::#runtime)
    } else if let Some(library) = dependency("kernels") {
        quote!(::#library::runtime)
    } else {
        quote!(::kernel_runtime)
    }
}
