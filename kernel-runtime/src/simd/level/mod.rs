//! The instruction sets for which each kernel is compiled, and the choice among them.

#[macro_use]
mod define;

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(not(target_arch = "wasm32"))]
mod scalar;
#[cfg(target_arch = "wasm32")]
mod simd128;

use std::env;

use super::code::{Lanes, lane_count};
use crate::Error;

const VARIABLE: &str = "KERNEL_SIMD";

/// Work that is generic over the instruction set.
pub(crate) trait WithSimd {
    type Output;

    fn with<S: Lanes>(self, simd: S::Simd) -> Self::Output;
}

macro_rules! levels {
    ($($(#[$cfg:meta])? $variant:ident($module:ident),)*) => {
        /// Each holds the proof that this machine has the instructions.
        #[derive(Clone, Copy)]
        pub(crate) enum Level {
            $($(#[$cfg])? $variant($module::Proof),)*
        }

        impl Level {
            /// Those of this machine, from the best.
            fn available() -> impl Iterator<Item = Self> {
                [$($(#[$cfg])? $module::Proof::new().map(Self::$variant),)*].into_iter().flatten()
            }

            pub fn name(self) -> &'static str {
                match self {
                    $($(#[$cfg])? Self::$variant(_) => stringify!($module),)*
                }
            }

            pub fn dispatch<W: WithSimd>(self, work: W) -> W::Output {
                match self {
                    $($(#[$cfg])? Self::$variant(simd) => work.with::<$module::Register>(simd),)*
                }
            }
        }
    };
}

levels! {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(neon),
    #[cfg(target_arch = "wasm32")]
    Simd128(simd128),
    #[cfg(not(target_arch = "wasm32"))]
    Scalar(scalar),
}

impl Level {
    pub fn choose() -> Result<Self, Error> {
        let wanted = env::var_os(VARIABLE).unwrap_or_default();
        let is_wanted =
            |level: &Self| wanted.is_empty() || wanted == "auto" || wanted == level.name();
        Self::available().find(is_wanted).ok_or_else(|| {
            let names = Vec::from_iter(Self::available().map(Self::name));
            Error::InvalidSetting {
                variable: VARIABLE,
                value: wanted.to_string_lossy().into(),
                expected: format!("`auto`, or one that this machine has: `{}`", names.join("`, `")),
            }
        })
    }

    pub fn lanes(self) -> u32 {
        struct CountLanes;

        impl WithSimd for CountLanes {
            type Output = u32;

            fn with<S: Lanes>(self, _: S::Simd) -> u32 {
                lane_count::<S>()
            }
        }

        self.dispatch(CountLanes)
    }
}
