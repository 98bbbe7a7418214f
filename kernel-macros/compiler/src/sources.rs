//! The WGSL of one instance: a portable source, and variants for devices that can do more.

use std::mem;

use crate::analysis::loops::{Loops, loops};
use crate::check::requirements::Features;
use crate::check::validate;
use crate::diagnostic::Result;
use crate::emit::wgsl;
use crate::ir::Module;
use crate::{Variant, emulate, optimize};

pub struct Sources {
    pub portable: String,
    /// What `portable` needs.
    pub features: Features,
    /// The best first.
    pub variants: Vec<Variant>,
    pub loops: Loops,
}

/// Writes and validates each source of an optimised module, which uses at most `features`.
/// `is_best` tells that no other module's sources come before these.
pub fn emit(module: &Module, features: &Features, is_best: bool) -> Result<Sources> {
    let mut sources = Sources {
        portable: valid_wgsl(module, features)?,
        features: features.clone(),
        variants: Vec::new(),
        loops: loops(module),
    };
    if let Some(mut emulated) = features.contains("INT64").then(|| emulate::int64(module)).flatten()
    {
        optimize::tidy(&mut emulated);
        sources.features.remove("INT64");
        sources.loops = sources.loops.max(loops(&emulated));
        let wgsl = mem::replace(&mut sources.portable, valid_wgsl(&emulated, &sources.features)?);
        sources.variants.push(Variant { features: vec!["INT64"], wgsl });
    }
    let gains_from_int16 = || (0..module.buffers.len()).any(|it| module.stores_halves(it));
    if is_best && !features.contains("INT16") && gains_from_int16() {
        let all = features | &Features::from(["INT16"]);
        let features = all.difference(&sources.features).copied().collect();
        sources.variants.insert(0, Variant { features, wgsl: valid_wgsl(module, &all)? });
    }
    Ok(sources)
}

impl Sources {
    /// Adds the sources of the module that computes in `f16`.
    pub fn add_f16(&mut self, Self { portable, mut variants, loops, .. }: Self) {
        variants.push(Variant { features: Vec::new(), wgsl: portable });
        variants.iter_mut().for_each(|variant| variant.features.push("F16"));
        self.variants.splice(..0, variants);
        self.loops = self.loops.max(loops);
    }
}

fn valid_wgsl(module: &Module, features: &Features) -> Result<String> {
    let wgsl = wgsl::emit(module, features);
    validate::check(module, &wgsl.text, &wgsl.sites)?;
    Ok(wgsl.text)
}
