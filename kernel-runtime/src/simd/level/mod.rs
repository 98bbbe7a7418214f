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
mod single;

use std::env;

use super::code::{Lanes, lane_count};
use crate::Error;

const VARIABLE: &str = "KERNEL_SIMD";

/// Work that is generic over the instruction set.
pub(crate) trait WithSimd {
    type Output;

    /// If not, it is compiled only once for a level and its extension for dot products.
    #[cfg_attr(target_arch = "wasm32", expect(dead_code, reason = "its level has none"))]
    const USES_DOTS: bool = false;

    fn with<S: Lanes>(self, simd: S::Simd) -> Self::Output;
}

macro_rules! levels {
    ($(#[$cfg:meta] $variant:ident($module:ident, $single:ident) $(+ $dots:ident $suffix:literal)?,)*) => {
        /// Each holds the proofs that this machine has the instructions.
        #[derive(Clone, Copy)]
        pub(crate) enum Level {
            $(#[$cfg] $variant {
                simd: $module::Proof,
                single: single::$single::Proof,
                $($dots: Option<$module::Proof<true>>,)?
            },)*
        }

        impl Level {
            /// Those of this machine, from the best, each with its name as a setting.
            fn available() -> Vec<(&'static str, Self)> {
                let mut all = Vec::new();
                $(#[$cfg]
                if let (Some(simd), Some(single)) = ($module::Proof::new(), single::$single::Proof::new()) {
                    $(if let $dots @ Some(_) = simd.with_dots() {
                        all.push((concat!(stringify!($module), $suffix), Self::$variant { simd, single, $dots }));
                    })?
                    all.push((stringify!($module), Self::$variant { simd, single, $($dots: None)? }));
                })*
                all
            }

            /// Without its extension, which changes no result.
            pub fn name(self) -> &'static str {
                match self {
                    $(#[$cfg] Self::$variant { .. } => stringify!($module),)*
                }
            }

            pub fn dispatch<W: WithSimd>(self, work: W) -> W::Output {
                match self {
                    $(#[$cfg] Self::$variant { simd, $($dots,)? .. } => {
                        $(if const { W::USES_DOTS } && let Some(simd) = $dots {
                            return work.with::<$module::Register<true>>(simd);
                        })?
                        work.with::<$module::Register>(simd)
                    })*
                }
            }

            /// As [`Self::dispatch`], with one lane.
            pub fn dispatch_single<W: WithSimd>(self, work: W) -> W::Output {
                match self {
                    $(#[$cfg] Self::$variant { single, .. } => work.with::<single::$single::Register>(single),)*
                }
            }
        }
    };
}

levels! {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512, fused) + dots "-vnni",
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2, fused) + dots "-vnni",
    #[cfg(target_arch = "aarch64")]
    Neon(neon, fused) + dots "-dotprod",
    #[cfg(target_arch = "wasm32")]
    Simd128(simd128, unfused),
    #[cfg(not(target_arch = "wasm32"))]
    Scalar(scalar, unfused),
}

impl Level {
    pub fn choose() -> Result<Self, Error> {
        let (wanted, all) = (env::var_os(VARIABLE).unwrap_or_default(), Self::available());
        let is_wanted = |name| wanted.is_empty() || wanted == "auto" || wanted == name;
        all.iter().find(|(name, _)| is_wanted(*name)).map(|&(_, level)| level).ok_or_else(|| {
            let names = Vec::from_iter(all.iter().map(|(name, _)| *name));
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
