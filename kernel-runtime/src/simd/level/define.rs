//! How a level is written: as a table of the operations that it has instructions for.

/// Defines `Proof` and `Register`. In a row, each operand is cast to the type that its use asks for.
macro_rules! level {
    (
        $(#[$features:meta])? $count:literal lanes in $vector:ty, if $is_present:expr;
        splat($word:ident) = $splat:expr;
        $(gather($start:ident, $scale:ident, $indices:ident, $mask:ident) = $gather:expr;)?
        words { $($words:tt)* }
        lanes { $($lanes:tt)* }
    ) => {
        use bytemuck::cast;

        use crate::simd::code::{Lanes, Vector, Word, map_lanes};

        /// Exists only on a machine that has the instructions.
        #[derive(Clone, Copy)]
        pub struct Proof(());

        impl Proof {
            pub fn new() -> Option<Self> {
                $is_present.then_some(Self(()))
            }
        }

        /// Is made only from a [`Proof`], or from another.
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct Register($vector);

        impl Vector for Register {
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
        }

        impl Word for Register {
            #[inline]
            fn map<const N: usize, const M: usize>(
                operands: [Self; N],
                apply: impl Fn([u32; N]) -> [u32; M],
            ) -> [Self; M] {
                Self::vectorize(operands[0].simd(), #[inline(always)] || map_lanes(operands, apply))
            }

            instructions!([$(#[$features])?] $($words)*);
        }

        impl Lanes for Register {
            type Simd = Proof;

            #[inline(always)]
            fn simd(self) -> Proof {
                Proof(())
            }

            #[inline(always)]
            fn splat(_: Proof, word: u32) -> Self {
                with_features!([$(#[$features])?] ($word: u32 = word) -> Register { Register(cast($splat)) })
            }

            #[inline(always)]
            fn vectorize<R>(_: Proof, work: impl FnOnce() -> R) -> R {
                with_features!([$(#[$features])?] <R>(work: impl FnOnce() -> R = work) -> R { work() })
            }

            instructions!([$(#[$features])?] $($lanes)*);
        }
    };
}

macro_rules! instructions {
    ($features:tt $($name:ident($a:ident $(, $rest:ident)*) $(-> $ty:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $rest: Self)*) -> result!($($ty)?) {
            with_features!($features ($a: Register = self $(, $rest: Register = $rest)*) -> result!($($ty)?) {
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
        Register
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
        [$(#[$features:meta])?] $(<$generic:ident>)?
        ($($name:ident: $ty:ty = $value:expr),*) -> $result:ty $body:block
    ) => {{
        #[inline]
        $(#[$features])?
        fn with_features $(<$generic>)? ($($name: $ty),*) -> $result $body

        #[allow(unused_unsafe)]
        // SAFETY: by the proof, the machine has the features.
        unsafe { with_features($($value),*) }
    }};
}
