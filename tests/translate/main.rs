//! Translates each generated shader as wgpu would for Vulkan, Metal and Direct3D, and has `spirv-val`
//! check the SPIR-V. naga's own validation does not cover those.
//!
//! The arguments are WGSL files, or compiled programs, which hold each form of their kernels as text.

// The runtime makes one more form of a shader, for drivers that cap loops.
#[path = "../../kernel-runtime/src/gpu/shader/loop_check.rs"]
mod loop_check;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, fs, str};

use naga::Module;
use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, hlsl, msl, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{ModuleInfo, ValidationFlags, Validator};
use regex::bytes::Regex;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// A generated shader has its directives, its parameters, and last its entry point.
const SHADER: &str = r"(?-u)(enable \w+;\n+)*(diagnostic\([\w, ]+\);\n+)?struct Params \{\n(?s:.*?)\n@compute(?s:.*?)\n\}\n";

const CHECKS: BoundsCheckPolicies = BoundsCheckPolicies {
    index: BoundsCheckPolicy::Unchecked,
    buffer: BoundsCheckPolicy::Unchecked,
    image_load: BoundsCheckPolicy::Unchecked,
    binding_array: BoundsCheckPolicy::Unchecked,
};

fn main() -> Result<ExitCode> {
    let (pattern, mut shaders) = (Regex::new(SHADER)?, BTreeMap::new());
    for path in env::args_os().skip(1).map(PathBuf::from) {
        let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let found = Vec::from_iter(pattern.find_iter(&bytes));
        if found.is_empty() {
            return Err(format!("{} has no generated shader", path.display()).into());
        }
        for shader in found {
            shaders.entry(str::from_utf8(shader.as_bytes())?.to_owned()).or_insert(path.clone());
        }
    }
    let mut failures = 0;
    for (wgsl, path) in &shaders {
        if let Err(error) = translate(wgsl) {
            eprintln!("{wgsl}\nThat shader of {} fails: {error}\n", path.display());
            failures += 1;
        }
    }
    println!("{} of {} shaders are valid", shaders.len() - failures, shaders.len());
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn translate(wgsl: &str) -> Result {
    // Browsers need this directive, and naga cannot parse it.
    let module = naga::front::wgsl::parse_str(&wgsl.replace("enable subgroups;", ""))?;
    // Zeros are divisors, and all ones are shift counts, indices and NaNs.
    let words: &[u32] = if wgsl.contains("override specialized") { &[0, u32::MAX] } else { &[0] };
    words.iter().try_for_each(|&word| translate_specialized(wgsl, &module, word))
}

/// Gives each specialisation constant the bits of `word`.
fn translate_specialized(wgsl: &str, module: &Module, word: u32) -> Result {
    let constants =
        PipelineConstants::from_iter(module.overrides.iter().map(
            |(_, constant)| match constant.id {
                Some(id) => (id.to_string(), word.into()),
                None => (constant.name.clone().unwrap_or_default(), 1.0),
            },
        ));
    let info = validate(module)?;
    let (module, info) = process_overrides(module, &info, None, &constants)?;
    to_spirv(&module, &info).map_err(|error| format!("for Vulkan, {error}"))?;
    if word == 0 && (wgsl.contains("for (") || wgsl.contains("loop {")) {
        let mut checked = Module::clone(&module);
        loop_check::add_loop_check(&mut checked, "main", 999, 1);
        let translated = validate(&checked).and_then(|info| to_spirv(&checked, &info));
        translated.map_err(|error| format!("for a driver that caps loops, {error}"))?;
    }

    // Where a platform lacks one of these, the runtime refuses a launch that needs it.
    let needs = |directive: &str| wgsl.contains(&format!("enable {directive};"));
    if !needs("wgpu_f64") {
        to_msl(&module, &info).map_err(|error| format!("for Metal, {error}"))?;
    }
    if !needs("wgpu_f64") && !needs("wgpu_cooperative_matrix") {
        to_hlsl(&module, &info).map_err(|error| format!("for Direct3D, {error}"))?;
    }
    Ok(())
}

fn validate(module: &Module) -> Result<ModuleInfo> {
    let mut validator = Validator::new(ValidationFlags::all(), spv::supported_capabilities());
    Ok(validator.validate(module).map_err(|error| format!("{error:?}"))?)
}

fn to_spirv(module: &Module, info: &ModuleInfo) -> Result {
    let options =
        spv::Options { lang_version: (1, 5), bounds_check_policies: CHECKS, ..Default::default() };
    let words = spv::write_vec(module, info, &options, None)?;
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))?;
    let run =
        Command::new("spirv-val").args(["--target-env", "vulkan1.3"]).arg(file.path()).output();
    let output = run.map_err(|error| format!("`spirv-val` cannot run: {error}"))?;
    match output.status.success() {
        true => Ok(()),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

fn to_msl(module: &Module, info: &ModuleInfo) -> Result {
    let options = msl::Options {
        lang_version: (3, 0),
        fake_missing_bindings: true,
        bounds_check_policies: CHECKS,
        ..Default::default()
    };
    let (_, translated) = msl::write_string(module, info, &options, &Default::default())?;
    translated.entry_point_names.into_iter().try_for_each(|name| Ok(name.map(drop)?))
}

fn to_hlsl(module: &Module, info: &ModuleInfo) -> Result {
    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_2, ..Default::default() };
    let (mut text, pipeline) = (String::new(), Default::default());
    let translated = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?;
    translated.entry_point_names.into_iter().try_for_each(|name| Ok(name.map(drop)?))
}
