//! What the compiler's checks of names are made of. rustc only type-checks them: none of it runs.

use std::marker::PhantomData;
use std::ops::Deref;

pub use ::std;

pub use super::float_math::FloatMath;
pub use super::number::{Float, InScope, Number};
pub use crate::__apart as apart;
pub use crate::instances::combine_ids;

/// Each built-in, also under the second name that `#[device]` gives it.
#[allow(ambiguous_glob_reexports)]
pub mod builtins {
    pub use crate::lang::atomic::*;
    pub use crate::lang::cooperative::*;
    pub use crate::lang::invocation::*;
    pub use crate::lang::matrix::*;
    pub use crate::lang::native::*;
    pub use crate::lang::packed::*;
    pub use crate::lang::subgroup::*;
    pub use crate::lang::vector::*;
    pub use crate::lang::workgroup::*;
}

/// Puts its items in an expansion of their own.
#[doc(hidden)]
#[macro_export]
macro_rules! __apart {
    ($($items:tt)*) => { $($items)* };
}

/// What the probe's methods take and give. rustc shows this name if a call finds another method.
pub struct TraitsDoNotReachTheDevice;

/// The same for the check that a trait's member is not hidden.
pub struct RustTakesAnInherentItemThatIsNotOnTheDevice;

/// Has [`Registered`] once for each device type and constant.
pub struct Registry;

/// Names a device item by its `ID`. `Key` is a type of its crate, which may then write the `impl`.
pub trait Registered<const ID: u64, Key> {
    /// The type.
    type Type;
    /// The same, with generic arguments that meet its bounds.
    type Example;
    /// For a constant, a hash of its value.
    const DIGEST: u64 = 0;
}

/// A type that is registered as `ID`.
pub fn example<const ID: u64, Key>() -> Witness<Key>
where
    Registry: Registered<ID, Key, Example = Key>,
{
    Witness::NEW
}

/// Stands for a type that only rustc knows.
pub struct Witness<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Clone for Witness<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Witness<T> {}

#[allow(missing_docs)]
impl<T: ?Sized> Witness<T> {
    pub const NEW: Self = Self(PhantomData);

    pub fn of(_: &T) -> Self {
        Self::NEW
    }

    pub fn value(self) -> T
    where
        T: Sized,
    {
        unreachable!("a check of names never runs")
    }

    pub fn shared<'a>(self) -> Witness<&'a T> {
        Witness::NEW
    }

    pub fn mutable<'a>(self) -> Witness<&'a mut T> {
        Witness::NEW
    }

    pub fn target(self) -> Witness<T::Target>
    where
        T: Deref,
    {
        Witness::NEW
    }

    pub const fn has<Trait, Way>(self)
    where
        T: Bounded<Trait, Way>,
    {
    }
}

impl<T, const N: usize> Witness<[T; N]> {
    /// The slice that the array becomes.
    pub fn slice(self) -> Witness<[T]> {
        Witness::NEW
    }
}

/// A type with no methods.
pub struct Opaque;

impl<T> Witness<T> {
    /// The type itself.
    #[must_use]
    pub fn if_sized(self) -> Self {
        self
    }
}

/// Gives the others [`Witness::if_sized`].
pub trait MaybeUnsized: Sized {
    /// No method can take such a type by value, so there is nothing to check.
    fn if_sized(self) -> Witness<Opaque> {
        Witness::NEW
    }
}

impl<T: ?Sized> MaybeUnsized for Witness<T> {}

impl<T: ?Sized> Witness<&T> {
    /// A shared reference has nothing more to check.
    pub fn if_mutable(self) -> Witness<&'static mut Opaque> {
        Witness::NEW
    }
}

impl<T: ?Sized> Witness<&mut T> {
    /// The reference itself.
    #[must_use]
    pub fn if_mutable(self) -> Self {
        self
    }
}

/// Holds if a generic type has the standard trait that [`bound`] names. `Way` tells `impl`s apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` gets this member from a trait that is not visible to device code",
    label = "device code would use the built-in member of this name",
    note = "add the runtime's `Number` or `Float` to the bounds of `{Self}`, or rename your trait's \
            member"
)]
pub trait Bounded<Trait, Way> {}

macro_rules! bounds {
    ($($name:ident: $($way:literal $bound:path),+;)*) => {
        /// The standard traits, as types.
        #[allow(missing_docs)]
        pub mod bound {
            $(pub struct $name;)*
        }

        $($(
            #[diagnostic::do_not_recommend]
            impl<T: $bound> Bounded<bound::$name, [(); $way]> for T {}
        )+)*
    };
}

bounds! {
    Number: 0 crate::Number;
    Float: 0 crate::Float;
    FloatMath: 0 crate::Float;
    FloatOrOrd: 0 crate::Float, 1 Ord;
}

/// What a trait's hidden method gives where the trait is not imported.
pub struct NotInScope;

/// Takes `&self`, so rustc comes here only if it finds no `Number` or `Float`.
#[allow(missing_docs)]
pub trait OutOfScope {
    fn __number_in_scope(&self) -> NotInScope {
        NotInScope
    }

    fn __float_math_in_scope(&self) -> NotInScope {
        NotInScope
    }

    fn __float_in_scope(&self) -> NotInScope {
        NotInScope
    }
}

impl OutOfScope for f32 {}

impl InScope {
    /// `Float`'s methods are the inherent ones, so a literal's type need not stay open.
    pub fn settle<F, T: Is<F>>(self, _: Witness<T>) -> Witness<F> {
        Witness::NEW
    }
}

impl NotInScope {
    /// Leaves a literal's type open, as it is in the user's code.
    pub fn settle<F, T>(self, witness: Witness<T>) -> Witness<T> {
        witness
    }
}

/// Holds for a trait that is in scope.
#[diagnostic::on_unimplemented(
    message = "device code treats this as a member of `Number` or `Float`, but that trait is not in \
               scope",
    note = "import the trait from the prelude; if you mean a trait of your own, it is not visible \
            to device code, so use a `#[device]` function instead"
)]
pub trait Imported {}

impl Imported for InScope {}

/// Checks that a trait is in scope.
pub fn is_in_scope(_: impl Imported) {}

/// Holds for one type alone.
#[diagnostic::on_unimplemented(
    message = "device code treats this name as `{Standard}`, but here it is `{Self}`",
    note = "the kernel compiler recognises this item by its name alone: rename your own item"
)]
pub trait Is<Standard> {}

#[diagnostic::do_not_recommend]
impl<T> Is<T> for T {}

/// Checks that a type is the one that it was taken for.
pub fn same_type<Found: Is<Standard>, Standard>() {}

/// Checks the same of a function, which has a type of its own.
pub const fn same_item<Found: Is<Standard>, Standard>(found: Found, _: Standard) -> Found
where
    Standard: Copy,
{
    found
}

/// The value of the local that a name was taken for.
#[derive(Clone, Copy)]
pub struct Local;

/// Holds for that value.
#[diagnostic::on_unimplemented(
    message = "device code treats this name as a local variable, but macro hygiene hides that \
               variable here",
    note = "rename the local variable"
)]
pub trait IsLocal {}

#[diagnostic::do_not_recommend]
impl IsLocal for Local {}

/// Checks that a name means the local that it was taken for.
pub const fn is_local(_: impl IsLocal + Copy) {}

/// Holds for the type of a constant in `consts`.
#[diagnostic::on_unimplemented(
    message = "device code treats this name as a constant in `core::{Float}::consts`, but here its \
               type is `{Self}`",
    note = "rename your own constant, or write `self::` before it"
)]
pub trait FloatConstant<Float> {}

#[diagnostic::do_not_recommend]
impl<T> FloatConstant<T> for T {}

/// The value itself, if its type is `F`.
pub const fn float_constant<T: FloatConstant<F>, F>(value: T) -> T {
    value
}

/// Gives a literal's type only once rustc has decided it, so that asking decides nothing.
pub trait Literal {
    /// The type itself.
    type Decided;
}

macro_rules! literals {
    ($($ty:ty)*) => {$(impl Literal for $ty { type Decided = Self; })*};
}

literals!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

/// Holds for one type alone.
#[diagnostic::on_unimplemented(
    message = "device code gives this literal the type `{Taken}`, but Rust infers `{Self}`",
    note = "Rust uses an `impl` that is not visible to device code: add a type suffix to the literal"
)]
pub trait IsLiteral<Taken> {}

#[diagnostic::do_not_recommend]
impl<T> IsLiteral<T> for T {}

/// Checks that a literal has the type that it was taken for.
pub const fn literal<T: Literal<Decided: IsLiteral<Taken>>, Taken>(value: T) -> T {
    value
}
