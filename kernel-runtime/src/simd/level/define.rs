//! How a level is written: as a table of the operations that it has instructions for.

/// Defines `Proof` and `Register`. In a row, each operand is cast to the type that its use asks for.
///
/// `DOTS` tells whether the level's extension for integer dot products may be used too. Its
/// instructions are written in assembly, so that both forms of a level share their features.
macro_rules! level {
    (
        $(#[$features:meta])? $count:literal lanes in $vector:ty, if $is_present:expr;
        $(dots if $has_dots:expr;)?
        splat($word:ident) = $splat:expr;
        $(gather($start:ident, $scale:ident, $indices:ident, $mask:ident) = $gather:expr;)?
        $(store_masked = $store_masked:ident;)?
        words { $($words:tt)* }
        lanes { $($lanes:tt)* }
    ) => {
        use bytemuck::cast;

        use crate::simd::code::{Lanes, Vector, Word, map_lanes};

        /// Exists only on a machine that has the instructions.
        #[derive(Clone, Copy)]
        pub struct Proof<const DOTS: bool = false>(());

        impl Proof {
            pub fn new() -> Option<Self> {
                $is_present.then_some(Self(()))
            }

            $(pub fn with_dots(self) -> Option<Proof<true>> {
                $has_dots.then_some(Proof(()))
            })?
        }

        /// Is made only from a [`Proof`], or from another.
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct Register<const DOTS: bool = false>($vector);

        impl<const DOTS: bool> Vector for Register<DOTS> {
            const COUNT: usize = $count;

            #[inline(always)]
            fn words(&self) -> &[u32] {
                bytemuck::must_cast_ref::<_, [u32; $count]>(&self.0)
            }

            #[inline(always)]
            fn words_mut(&mut self) -> &mut [u32] {
                bytemuck::must_cast_mut::<_, [u32; $count]>(&mut self.0)
            }

            $(
                #[inline(always)]
                unsafe fn gather(self, mask: Self, start: *const u8, $scale: usize) -> Option<Self> {
                    Some(Self::vectorize(self.simd(), #[inline(always)] move || {
                        // The instruction's indices are signed, so they count from the middle of their range.
                        let $start = start.wrapping_add($scale << 31).cast();
                        let $indices = self.xor(Self::splat(self.simd(), 1 << 31)).0;
                        let $mask = mask.0;
                        // SAFETY: a register proves the instructions, and the caller the words.
                        Register(unsafe { $gather })
                    }))
                }
            )?

            $(
                #[inline(always)]
                unsafe fn store_masked(self, mask: Self, start: *mut u8) -> bool {
                    // SAFETY: a register proves the instructions, and the caller the memory.
                    unsafe { $store_masked(start, self.0, mask.0) };
                    true
                }
            )?
        }

        impl<const DOTS: bool> Word for Register<DOTS> {
            #[inline]
            fn map<const N: usize, const M: usize>(
                operands: [Self; N],
                apply: impl Fn([u32; N]) -> [u32; M],
            ) -> [Self; M] {
                Self::vectorize(operands[0].simd(), #[inline(always)] || map_lanes(operands, apply))
            }

            instructions!([$(#[$features])?] $($words)*);
        }

        impl<const DOTS: bool> Lanes for Register<DOTS> {
            type Simd = Proof<DOTS>;

            #[inline(always)]
            fn simd(self) -> Proof<DOTS> {
                Proof(())
            }

            #[inline(always)]
            fn splat(_: Proof<DOTS>, word: u32) -> Self {
                Register(with_features!([$(#[$features])?] [] [] ($word: u32 = word) -> $vector { cast($splat) }))
            }

            #[inline(always)]
            fn vectorize<R>(_: Proof<DOTS>, work: impl FnOnce() -> R) -> R {
                with_features!([$(#[$features])?] [R] [_] (work: impl FnOnce() -> R = work) -> R { work() })
            }

            instructions!([$(#[$features])?] $($lanes)*);
        }
    };
}

macro_rules! instructions {
    ($features:tt $($name:ident($a:ident $(, $rest:ident)*) $(-> $ty:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $rest: Self)*) -> result!($($ty)?) {
            with_features!($features [const DOTS: bool] [DOTS] ($a: Register<DOTS> = self $(, $rest: Register<DOTS> = $rest)*) -> result!($($ty)?) {
                let $a = cast($a.0);
                $(let $rest = cast($rest.0);)*
                result!($($ty)? => $body)
            })
        }
    )*};
}

/// A row gives a register, unless it names a type.
macro_rules! result {
    () => {
        Register<DOTS>
    };
    ($ty:ty) => {
        $ty
    };
    (=> $value:expr) => {
        Register(cast($value))
    };
    ($ty:ty => $value:expr) => {
        $value
    };
}

/// Calls a function that may use the level's instructions. The caller holds a proof or a register.
macro_rules! with_features {
    (
        [$(#[$features:meta])?] [$($generic:tt)*] [$($argument:tt)*]
        ($($name:ident: $ty:ty = $value:expr),*) -> $result:ty $body:block
    ) => {{
        #[inline]
        $(#[$features])?
        fn with_features<$($generic)*>($($name: $ty),*) -> $result $body

        #[allow(unused_unsafe)]
        // SAFETY: by the proof, the machine has the features.
        unsafe { with_features::<$($argument)*>($($value),*) }
    }};
}
