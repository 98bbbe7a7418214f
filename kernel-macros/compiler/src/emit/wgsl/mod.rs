//! Writes the IR as standard WGSL that a person can read. `docs/architecture.md` has its interface.

mod aliases;
mod buffer;
mod cancellation;
mod expression;
mod globals;
mod hidden;
mod names;
mod operation;
mod overrides;
mod spelling;
mod statement;
mod writer;

use std::collections::HashSet;

use crate::check::requirements::{Features, has_matrices};
use crate::ir::*;
use buffer::BufferCode;
use globals::Globals;
use writer::Writer;

#[derive(Default)]
pub struct Wgsl {
    pub text: String,
    /// Where each line came from.
    pub sites: Vec<Site>,
}

pub fn emit(module: &Module, features: &Features) -> Wgsl {
    let (mut wgsl, globals) = (Wgsl::default(), Globals::new(module, features));
    let directives = [
        ("F16", "f16"),
        ("F64", "wgpu_f64"),
        ("INT16", "wgpu_int16"),
        ("SUBGROUPS", "subgroups"),
        ("COOPERATIVE_MATRIX", "wgpu_cooperative_matrix"),
    ];
    let directives = directives
        .iter()
        .filter(|(prefix, _)| features.iter().any(|feature| feature.starts_with(prefix)));
    wgsl.paragraph(directives.map(|(_, extension)| format!("enable {extension};")));
    if has_matrices(features) {
        // naga takes each loop counter for divergent, and files tile operations under this rule.
        wgsl.paragraph(["diagnostic(off, derivative_uniformity);".into()]);
    }
    wgsl.paragraph(globals.params_struct());
    wgsl.paragraph(globals.override_declarations());
    wgsl.paragraph(globals.declarations());
    for function in globals.buffers.iter().flat_map(BufferCode::functions) {
        wgsl.paragraph(function.lines().map(String::from));
    }
    for (function, name) in module.functions.iter().zip(&globals.functions) {
        wgsl.located_paragraph(Writer::new(&globals).function(name, function));
    }
    let header = entry_header(module).into_iter().chain(globals.override_reads()).collect();
    wgsl.located_paragraph(Writer::new(&globals).entry_point(header, &module.body));
    wgsl
}

impl Wgsl {
    fn paragraph(&mut self, lines: impl IntoIterator<Item = String>) {
        self.located_paragraph(lines.into_iter().map(|line| (line, Site::default())).collect());
    }

    fn located_paragraph(&mut self, lines: Vec<(String, Site)>) {
        let gap = (!self.text.is_empty() && !lines.is_empty()).then(Default::default);
        for (line, site) in gap.into_iter().chain(lines) {
            self.text.extend([&line, "\n"]);
            self.sites.push(site);
        }
    }
}

/// The lines of `main` before the kernel's own code, with only the built-ins that it uses.
fn entry_header(module: &Module) -> Vec<String> {
    let mut used = HashSet::new();
    module.each_statement(|statement| {
        statement.each_operand(|operand| {
            if let Operand::Input(input) = operand {
                used.insert(std::mem::discriminant(&input));
            }
        });
    });
    let uses = |input| used.contains(&std::mem::discriminant(&input));
    let (global, group) =
        (uses(Input::GlobalId(0)), uses(Input::GlobalId(0)) || uses(Input::GroupId(0)));
    let builtins = [
        (group, "workgroup_id", "workgroup_id: vec3<u32>"),
        (global || uses(Input::LocalId(0)), "local_invocation_id", "local_id: vec3<u32>"),
        (uses(Input::LocalIndex), "local_invocation_index", "local_index: u32"),
        (uses(Input::SubgroupLane), "subgroup_invocation_id", "subgroup_lane: u32"),
        (uses(Input::SubgroupSize), "subgroup_size", "subgroup_size: u32"),
        (uses(Input::SubgroupId), "subgroup_id", "subgroup_id: u32"),
        (uses(Input::SubgroupCount), "num_subgroups", "num_subgroups: u32"),
    ];
    let [x, y, z] = module.workgroup_size;
    let mut lines = vec![format!("@compute @workgroup_size({x}, {y}, {z})"), "fn main(".into()];
    let builtins = builtins.iter().filter(|(is_used, ..)| *is_used);
    lines.extend(
        builtins.map(|(_, builtin, parameter)| format!("    @builtin({builtin}) {parameter},")),
    );
    match lines.last_mut().filter(|line| line.ends_with('(')) {
        Some(line) => line.push_str(") {"),
        None => lines.push(") {".into()),
    }
    // A large grid is split over several dispatches, each with its own base.
    lines.extend(group.then(|| {
        "    let group_id = workgroup_id + vec3(params.group_base_x, params.group_base_y, \
         params.group_base_z);"
            .into()
    }));
    lines.extend(
        global
            .then(|| format!("    let global_id = group_id * vec3({x}u, {y}u, {z}u) + local_id;")),
    );
    lines
}
