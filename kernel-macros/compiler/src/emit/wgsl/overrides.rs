//! Specialisation constants.
//!
//! WGSL evaluates an expression of `override`s when it makes a pipeline, and refuses one that divides
//! by zero, overflows, leaves an array or is not finite. A kernel must run for every value. So each
//! marked word is read as `select(params.word, OVERRIDE, specialized)`. To WGSL that is a run-time
//! expression, as is all that follows from it, and the driver still folds it. It also makes the
//! shader right as it stands, with no constant set.

use super::globals::Globals;
use super::names::Namer;
use super::spelling;
use crate::ir::{Module, Scalar};

/// One marked word. Its `override` holds its bits, and has the word's position as its id.
pub struct Override {
    pub word: usize,
    constant: String,
    /// The `let` by which the kernel reads it.
    pub local: String,
}

impl Override {
    pub fn all(module: &Module, namer: &mut Namer) -> Vec<Self> {
        if !module.specialized.is_empty() {
            namer.name("specialized");
        }
        let name = |&word: &usize| {
            let name = &module.parameters[word].0;
            Self { word, local: namer.name(name), constant: namer.name(&name.to_uppercase()) }
        };
        module.specialized.iter().map(name).collect()
    }
}

impl Globals<'_> {
    pub fn override_declarations(&self) -> Vec<String> {
        let switch = self.overrides.first().map(|_| "override specialized: bool = false;".into());
        let declare = |Override { word, constant, .. }: &Override| {
            format!("@id({word}) override {constant}: u32 = 0u;")
        };
        let test =
            self.module.test.buffers.first().map(|_| "override in_bounds: bool = false;".into());
        test.into_iter().chain(switch).chain(self.overrides.iter().map(declare)).collect()
    }

    /// The lines of `main` that read the marked words.
    pub fn override_reads(&self) -> impl Iterator<Item = String> {
        self.overrides.iter().map(|Override { word, constant, local }| {
            let passed = format!("params.{}", self.parameters[*word]);
            let scalar = self.module.parameters[*word].1;
            let is_set = match scalar {
                // As literals, fast math would take an infinity or a NaN for impossible, and -0 for 0.
                Scalar::F32 => format!(
                    "specialized & (({constant} & 0x7f800000u) != 0x7f800000u) & \
                     ({constant} != 0x80000000u)"
                ),
                _ => "specialized".into(),
            };
            let value = match scalar {
                Scalar::U32 => format!("select({passed}, {constant}, {is_set})"),
                _ => format!(
                    "bitcast<{}>(select(bitcast<u32>({passed}), {constant}, {is_set}))",
                    spelling::scalar(scalar)
                ),
            };
            format!("    let {local} = {value};")
        })
    }
}
