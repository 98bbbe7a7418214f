//! The WGSL of one instance: a portable source, and variants for devices that can do more.

use crate::check::requirements::{self, Features};
use crate::check::validate;
use crate::diagnostic::Result;
use crate::emit::wgsl;
use crate::ir::Module;
use crate::{emulate, optimize};

/// A source that replaces the portable one on a device with more features.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The constants of the runtime's `Features` that it needs, beyond the portable source's.
    pub features: Vec<&'static str>,
    /// The shader.
    pub wgsl: String,
}

pub struct Sources {
    pub portable: String,
    /// What `portable` needs.
    pub features: Features,
    pub variants: Vec<Variant>,
}

/// Writes and validates each source of an optimised module, which uses `features`.
pub fn emit(module: &Module, features: &Features) -> Result<Sources> {
    let wgsl = valid_wgsl(module, features)?;
    let Some(mut emulated) = features.contains("INT64").then(|| emulate::int64(module)).flatten()
    else {
        return Ok(Sources { portable: wgsl, features: features.clone(), variants: Vec::new() });
    };
    optimize::optimize(&mut emulated);
    let features = requirements::features(&emulated);
    let variants = vec![Variant { features: vec!["INT64"], wgsl }];
    Ok(Sources { portable: valid_wgsl(&emulated, &features)?, features, variants })
}

/// The sources of the module that computes in `f16`, as variants of the one that does not.
pub fn with_f16(portable: String, mut variants: Vec<Variant>) -> Vec<Variant> {
    variants.push(Variant { features: Vec::new(), wgsl: portable });
    variants.iter_mut().for_each(|variant| variant.features.push("F16"));
    variants
}

fn valid_wgsl(module: &Module, features: &Features) -> Result<String> {
    let wgsl = wgsl::emit(module, features);
    validate::check(module, &wgsl.text, &wgsl.sites)?;
    Ok(wgsl.text)
}
