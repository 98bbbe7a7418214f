//! `#[kernel]`, `#[device]` and `instantiate!`. Use them through `kernel-runtime`.

mod swizzles;

use kernel_compiler::{Form, Targets, expand};
use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use quote::{format_ident, quote};

/// Compiles a function to a kernel: WGSL for a GPU, and native code for the CPU device.
///
/// The body is Rust with no heap, recursion or panics. What it calls or names from outside needs
/// [`#[device]`](macro@device). All else is a compile error on your own token.
///
/// | parameter | is | the launch takes |
/// | --- | --- | --- |
/// | `&[T]` | a buffer to read | `&Buffer<T>` or a `View<T>` |
/// | `&mut [T]` | a buffer to read and write | `&mut Buffer<T>` or a `ViewMut<T>` |
/// | `&[AtomicU32]` and its kin | a buffer of atomics | the same, of `u32`, `i32` or `f32` |
/// | a struct, array, tuple or `Option` that holds those | each of its buffers and values | its `Host` type |
/// | `Strided<T, N>`, `StridedMut<T, N>` | a buffer with a shape and strides | `buffer.shaped(..)?` and its kin |
/// | `impl Fn(..)` | code that [`instantiate!`] supplies | nothing |
/// | any other | a value that all invocations get | that value |
/// | the same with `#[specialize]` | also a constant to the driver, which compiles for each value | that value |
///
/// | option | meaning |
/// | --- | --- |
/// | `workgroup_size = N`, `[X, Y]` or `[X, Y, Z]` | required; constant expressions |
/// | `instances(T = [f32, f16], (A, B) = [(1, 2)])` | the generic arguments to compile for; [`instantiate!`] adds others |
/// | `cpu = CONDITION` | where it is false, an instance gets no native code |
/// | `beyond_default_limits` | allows more than every WebGPU device grants |
///
/// The function becomes a module of the same name, which holds:
///
/// | item | is |
/// | --- | --- |
/// | `launch(&device, grid, ..)` | queues the kernel, with its parameters in order |
/// | `Bindings` | the same parameters by name, to `launch` or to `bind` for a wgpu pass |
/// | `KERNEL`, `WGSL` | its needs and its shader, unless it is generic |
/// | `INSTANCES` | the `Kernel` of each instance |
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::kernel(&runtime(), options.into(), item.into()).into()
}

/// Compiles a generic kernel of any module or crate for your own types, constants and closures.
///
/// It makes a module like that of a [`#[kernel]`](macro@kernel), with `launch` and `Bindings`.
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
/// The item stays ordinary Rust, so the host can use it too. A type or a trait and its `impl`s go in a
/// `#[device] mod`. A `#[repr(C)]` struct with no gaps can be a buffer's element. Write `#[derive]`
/// below this attribute.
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
