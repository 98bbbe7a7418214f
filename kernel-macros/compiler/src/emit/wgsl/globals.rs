//! What all of a shader's functions share: its bindings, its variables and their names.

use std::collections::HashMap;

use super::buffer::BufferCode;
use super::names::Namer;
use super::overrides::Override;
use super::{aliases, cancellation, hidden, spelling};
use crate::analysis::fences::{Fence, fences};
use crate::check::requirements::{Features, has_matrices};
use crate::ir::*;

const AXES: [&str; 3] = ["x", "y", "z"];

/// The names of all that is declared outside functions.
pub struct Globals<'m> {
    pub module: &'m Module,
    pub namer: Namer,
    pub buffers: Vec<BufferCode<'m>>,
    pub parameters: Vec<String>,
    pub overrides: Vec<Override>,
    pub variables: HashMap<VariableId, String>,
    pub functions: Vec<String>,
    /// How often each value is an operand.
    pub uses: Vec<usize>,
    /// The loads for which each private variable's name stands.
    pub aliases: HashMap<VariableId, Vec<ValueId>>,
    pub fences: Vec<Fence>,
    /// Whether each value must be rounded as written.
    pub is_exact: Vec<bool>,
    /// Whether it has cooperative matrices of `f16`.
    pub has_half_matrices: bool,
}

fn header_members() -> impl Iterator<Item = String> {
    ["group_base", "group_count"]
        .into_iter()
        .flat_map(|vector| AXES.map(|axis| format!("{vector}_{axis}")))
}

impl<'m> Globals<'m> {
    pub fn new(module: &'m Module, features: &Features) -> Self {
        let (mut namer, mut members) = (Namer::default(), Namer::default());
        namer.name("Params");
        let overrides = Override::all(module, &mut namer);
        header_members()
            .chain([hidden::MEMBER.into()])
            .for_each(|member| _ = members.name(&member));
        let buffers = (0..module.buffers.len())
            .map(|index| BufferCode::new(module, index, features, &mut namer, &mut members));
        let buffers = buffers.collect();
        let parameters = module.parameters.iter().map(|(name, _)| members.name(name)).collect();
        let variables =
            module.used_variables().into_iter().filter_map(|id| match &module.variables[id.0] {
                Variable { space: Space::Private, .. } => None,
                Variable { name, .. } => {
                    Some((id, namer.name(if name.is_empty() { "shared_memory" } else { name })))
                }
            });
        let variables = variables.collect();
        let functions =
            module.functions.iter().map(|function| namer.name(&function.name)).collect();
        Self {
            module,
            namer,
            buffers,
            parameters,
            overrides,
            variables,
            functions,
            uses: module.use_counts(),
            aliases: aliases::aliases(module),
            fences: fences(module),
            is_exact: cancellation::exact_values(module),
            has_half_matrices: has_matrices(features) && features.contains("F16"),
        }
    }

    pub fn params_struct(&self) -> Vec<String> {
        let word = |name: &String| format!("{name}: u32,");
        let header: Vec<_> = header_members().map(|name| word(&name)).collect();
        let mut lines = vec![header[..3].join(" "), header[3..].join(" ")];
        lines.extend(
            self.buffers
                .iter()
                .map(|buffer| format!("{} {}", word(&buffer.offset), word(&buffer.length))),
        );
        let scalars = self.module.parameters.iter().map(|(_, scalar)| spelling::scalar(*scalar));
        lines.extend(
            self.parameters.iter().zip(scalars).map(|(name, scalar)| format!("{name}: {scalar},")),
        );
        let trailer = self.buffers.iter().map(|buffer| word(&buffer.last));
        lines.push(
            Vec::from_iter([word(&hidden::MEMBER.into())].into_iter().chain(trailer)).join(" "),
        );
        let members = lines.into_iter().map(|line| format!("    {line}"));
        ["struct Params {".into()].into_iter().chain(members).chain(["}".into()]).collect()
    }

    pub fn declarations(&self) -> Vec<String> {
        let mut lines = vec!["@group(0) @binding(0) var<uniform> params: Params;".into()];
        lines.extend(
            self.buffers.iter().zip(1..).map(|(buffer, binding)| buffer.declaration(binding)),
        );
        for id in self.module.used_variables() {
            let (variable, Some(name)) = (&self.module.variables[id.0], self.variables.get(&id))
            else {
                continue;
            };
            lines.push(match &variable.space {
                Space::Constant(scalars) => {
                    format!("const {name} = {};", spelling::table(variable, scalars))
                }
                _ => format!("var<workgroup> {name}: {};", spelling::variable_type(variable, 0)),
            });
        }
        lines
    }

    pub fn input(&self, input: Input) -> String {
        match input {
            Input::GlobalId(axis) => format!("global_id.{}", AXES[axis]),
            Input::LocalId(axis) => format!("local_id.{}", AXES[axis]),
            Input::GroupId(axis) => format!("group_id.{}", AXES[axis]),
            Input::GroupCount(axis) => format!("params.group_count_{}", AXES[axis]),
            Input::LocalIndex => "local_index".into(),
            Input::SubgroupLane => "subgroup_lane".into(),
            Input::SubgroupSize => "subgroup_size".into(),
            Input::SubgroupId => "subgroup_id".into(),
            Input::SubgroupCount => "num_subgroups".into(),
            Input::InBounds => "in_bounds".into(),
            Input::Length(buffer) => format!("params.{}", self.buffers[buffer].length),
            Input::Parameter(word) => {
                match self.overrides.iter().find(|marked| marked.word == word) {
                    Some(marked) => marked.local.clone(),
                    None => format!("params.{}", self.parameters[word]),
                }
            }
        }
    }
}
