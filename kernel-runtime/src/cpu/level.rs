//! The instruction sets for which each kernel is compiled, and the choice among them.

use std::env;

use fearless_simd::{Fallback, Simd};

use super::code::lane_count;
use crate::Error;

const VARIABLE: &str = "KERNEL_SIMD";

/// Work that is generic over the instruction set.
pub(super) trait WithSimd {
    type Output;

    fn with<S: Simd>(self, simd: S) -> Self::Output;
}

macro_rules! levels {
    ($(#[$cfg:meta] $variant:ident($token:ty) $name:literal $detect:ident,)*) => {
        /// Each holds the proof that this machine has the instructions.
        #[derive(Clone, Copy)]
        pub(super) enum Level {
            $(#[$cfg] $variant($token),)*
            Scalar,
        }

        impl Level {
            /// Those of this machine, from the best.
            fn available() -> impl Iterator<Item = Self> {
                [
                    $(#[$cfg] fearless_simd::Level::new().$detect().map(Self::$variant),)*
                    Some(Self::Scalar),
                ]
                .into_iter()
                .flatten()
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(#[$cfg] Self::$variant(_) => $name,)*
                    Self::Scalar => "scalar",
                }
            }

            pub fn dispatch<W: WithSimd>(self, work: W) -> W::Output {
                match self {
                    $(#[$cfg] Self::$variant(simd) => work.with(simd),)*
                    Self::Scalar => work.with(Fallback::new()),
                }
            }
        }
    };
}

levels! {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512) "avx512" as_avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2) "avx2" as_avx2,
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon) "neon" as_neon,
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    Simd128(fearless_simd::WasmSimd128) "simd128" as_wasm_simd128,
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

            fn with<S: Simd>(self, _: S) -> u32 {
                lane_count::<S>()
            }
        }

        self.dispatch(CountLanes)
    }
}
