//! The types that a kernel can take, and what a launch passes for each.

use std::sync::atomic::{AtomicI32, AtomicU32};

use crate::arguments::Arguments;
use crate::instances::{combine_ids, id_of};
use crate::{AtomicF32, Storable, View, ViewMut};

/// A type that can be a kernel's parameter: a [plain value](crate::DeviceValue), a slice, or an
/// array, tuple, `Option` or `#[device]` struct of those.
///
/// A launch takes its [`Host`] type. Do not implement it by hand: its members are no part of the
/// public API.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "a struct needs `#[device]`, and fields that are plain data, slices or such structs"
)]
pub trait Parameter: Sized {
    #[doc(hidden)]
    type ParameterHostType<'a>: Argument<Self>;

    #[doc(hidden)]
    type ParameterKind: Kind;

    /// Tells the instances of a generic kernel apart.
    #[doc(hidden)]
    const DEVICE_ID: u64;

    /// Fills its place in a variant that is not the active one, with zeros and empty buffers.
    #[doc(hidden)]
    fn pass_absent(arguments: &mut Arguments<'_>);
}

/// The host type of `P`: what you pass to a launch for a kernel parameter of type `P`.
///
/// That is `P` itself for plain data, a [`View`] for `&[T]`, and a [`ViewMut`] for `&mut [T]` or atomics. For a
/// struct that holds slices, it is a generated struct with the same fields, where each field has its own `Host` type.
///
/// ```
/// use kernel_runtime::prelude::*;
///
/// #[device]
/// struct Scaled<'a> {
///     values: &'a [f32],
///     scale: f32,
/// }
///
/// fn doubled(values: &Buffer<f32>) -> Host<'_, Scaled<'_>> {
///     Host::<Scaled> { values: values.view(), scale: 2.0 }
/// }
/// # fn main() {}
/// ```
pub type Host<'a, P> = <P as Parameter>::ParameterHostType<'a>;

/// A host type that is passed for `P`. As a bound, it also lets rustc infer `P` from the argument.
#[diagnostic::on_unimplemented(message = "a launch cannot pass `{Self}` for a parameter of `{P}`")]
pub trait Argument<P> {
    /// Appends each scalar and each buffer, in the order in which the compiler reads them.
    fn pass_to_kernel<'a>(&'a mut self, arguments: &mut Arguments<'a>);
}

/// Whether a type holds buffers. A generic struct with no lifetime does if its arguments do.
pub trait Kind {
    /// The kind of a type that holds one of each.
    type Or<K: Kind>: Kind;
}

/// The kind of a type that is its own host type.
pub enum Plain {}

/// The kind of a type that holds buffers.
pub enum Borrowing {}

impl Kind for Plain {
    type Or<K: Kind> = K;
}

impl Kind for Borrowing {
    type Or<K: Kind> = Self;
}

/// A struct for which `#[device]` has generated a separate host type.
pub trait HasHostType: Sized {
    /// The same fields, with views in the place of slices.
    type HostType<'a>: Argument<Self>;
}

/// Picks the host type of a struct `P` that is of this kind.
pub trait Choose<P> {
    /// The struct itself, or its generated host type.
    type Chosen<'a>: Argument<P>;
}

impl<P: Argument<P>> Choose<P> for Plain {
    type Chosen<'a> = P;
}

impl<P: HasHostType> Choose<P> for Borrowing {
    type Chosen<'a> = P::HostType<'a>;
}

/// `Returned<fn(&'static ()) -> T>` is `T` with `'static` for each elided lifetime. A macro cannot
/// see those, and a field or a bound cannot elide any.
pub type Returned<F> = <F as Returns>::Output;

/// Names a function's result.
pub trait Returns {
    /// The result.
    type Output;
}

impl<A, R> Returns for fn(A) -> R {
    type Output = R;
}

macro_rules! slices {
    ($([$($generics:tt)*] $slice:ty => $view:ident<$element:ty>, $pass:ident;)*) => {$(
        impl<$($generics)*> Parameter for $slice {
            type ParameterHostType<'a> = $view<'a, $element>;
            type ParameterKind = Borrowing;
            const DEVICE_ID: u64 = combine_ids(&[id_of(stringify!($slice)), <$element>::DEVICE_ID]);

            fn pass_absent(arguments: &mut Arguments<'_>) {
                arguments.push_absent(size_of::<$element>());
            }
        }

        impl<$($generics)*> Argument<$slice> for $view<'_, $element> {
            #[inline]
            fn pass_to_kernel<'a>(&'a mut self, arguments: &mut Arguments<'a>) {
                arguments.$pass(self);
            }
        }
    )*};
}

slices! {
    [T: Storable] &[T] => View<T>, push_view;
    [T: Storable] &mut [T] => ViewMut<T>, push_view_mut;
    [] &[AtomicU32] => ViewMut<u32>, push_view_mut;
    [] &[AtomicI32] => ViewMut<i32>, push_view_mut;
    [] &[AtomicF32] => ViewMut<f32>, push_view_mut;
    [] &mut [AtomicU32] => ViewMut<u32>, push_view_mut;
    [] &mut [AtomicI32] => ViewMut<i32>, push_view_mut;
    [] &mut [AtomicF32] => ViewMut<f32>, push_view_mut;
}

impl<P: Parameter, const N: usize> Parameter for [P; N] {
    type ParameterHostType<'a> = [P::ParameterHostType<'a>; N];
    type ParameterKind = P::ParameterKind;
    const DEVICE_ID: u64 = combine_ids(&[id_of("array"), P::DEVICE_ID, N as u64]);

    fn pass_absent(arguments: &mut Arguments<'_>) {
        (0..N).for_each(|_| P::pass_absent(arguments));
    }
}

impl<P, H: Argument<P>, const N: usize> Argument<[P; N]> for [H; N] {
    fn pass_to_kernel<'a>(&'a mut self, arguments: &mut Arguments<'a>) {
        self.iter_mut().for_each(|element| element.pass_to_kernel(arguments));
    }
}

impl<P: Parameter> Parameter for Option<P> {
    type ParameterHostType<'a> = Option<P::ParameterHostType<'a>>;
    type ParameterKind = P::ParameterKind;
    const DEVICE_ID: u64 = combine_ids(&[id_of("Option"), P::DEVICE_ID]);

    fn pass_absent(arguments: &mut Arguments<'_>) {
        arguments.push(0);
        P::pass_absent(arguments);
    }
}

impl<P: Parameter, H: Argument<P>> Argument<Option<P>> for Option<H> {
    fn pass_to_kernel<'a>(&'a mut self, arguments: &mut Arguments<'a>) {
        let Some(value) = self else { return Option::<P>::pass_absent(arguments) };
        arguments.push(1);
        value.pass_to_kernel(arguments);
    }
}

macro_rules! kind_of {
    () => { Plain };
    ($first:ident $($rest:ident)*) => { <$first::ParameterKind as Kind>::Or<kind_of!($($rest)*)> };
}

macro_rules! tuples {
    () => { tuples!(@one); };
    ($field:ident $host:ident $(, $fields:ident $hosts:ident)*) => {
        tuples!(@one $field $host $(, $fields $hosts)*);
        tuples!($($fields $hosts),*);
    };
    (@one $($field:ident $host:ident),*) => {
        impl<$($field: Parameter),*> Parameter for ($($field,)*) {
            type ParameterHostType<'a> = ($($field::ParameterHostType<'a>,)*);
            type ParameterKind = kind_of!($($field)*);
            const DEVICE_ID: u64 = combine_ids(&[id_of("tuple"), $($field::DEVICE_ID),*]);

            fn pass_absent(_arguments: &mut Arguments<'_>) {
                $($field::pass_absent(_arguments);)*
            }
        }

        impl<$($field, $host: Argument<$field>),*> Argument<($($field,)*)> for ($($host,)*) {
            #[allow(non_snake_case)]
            fn pass_to_kernel<'a>(&'a mut self, _arguments: &mut Arguments<'a>) {
                let ($($host,)*) = self;
                $($host.pass_to_kernel(_arguments);)*
            }
        }
    };
}

tuples!(A M, B N, C O, D P, E Q, F R, G S, H T, I U, J V, K W, L X);
