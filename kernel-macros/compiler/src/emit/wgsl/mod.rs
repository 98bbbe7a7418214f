//! Writes the IR as standard WGSL that a person can read. `docs/runtime.md` has its interface.

mod buffer;
mod expression;
mod names;
mod spelling;
mod statement;
mod writer;

use std::collections::{HashMap, HashSet};

use crate::check::requirements::Features;
use crate::ir::*;
use buffer::BufferCode;
use names::Namer;
use writer::Writer;

const AXES: [&str; 3] = ["x", "y", "z"];

#[derive(Default)]
pub struct Wgsl {
    pub text: String,
    /// Where each line came from.
    pub sites: Vec<Site>,
}

/// The names of all that is declared outside functions.
struct Globals<'m> {
    module: &'m Module,
    namer: Namer,
    buffers: Vec<BufferCode<'m>>,
    parameters: Vec<String>,
    variables: HashMap<VariableId, String>,
    functions: Vec<String>,
    /// How often each value is an operand.
    uses: Vec<usize>,
    final_loads: HashMap<VariableId, Vec<ValueId>>,
    orders_buffers: bool,
}

pub fn emit(module: &Module, features: &Features) -> Wgsl {
    let (mut wgsl, globals) = (Wgsl::default(), Globals::new(module));
    let directives = [
        ("F16", "f16"),
        ("F64", "wgpu_f64"),
        ("SUBGROUPS", "subgroups"),
        ("COOPERATIVE_MATRIX", "wgpu_cooperative_matrix"),
    ];
    let directives = directives
        .iter()
        .filter(|(prefix, _)| features.iter().any(|feature| feature.starts_with(prefix)));
    wgsl.paragraph(directives.map(|(_, extension)| format!("enable {extension};")));
    if features.iter().any(|feature| feature.starts_with("COOPERATIVE_MATRIX")) {
        // naga takes each loop counter for divergent, and files tile operations under this rule.
        wgsl.paragraph(["diagnostic(off, derivative_uniformity);".into()]);
    }
    wgsl.paragraph(globals.params_struct());
    wgsl.paragraph(globals.declarations());
    for function in globals.buffers.iter().flat_map(BufferCode::functions) {
        wgsl.paragraph(function.lines().map(String::from));
    }
    for (function, name) in module.functions.iter().zip(&globals.functions) {
        wgsl.located_paragraph(Writer::new(&globals).function(name, function));
    }
    wgsl.located_paragraph(Writer::new(&globals).entry_point(entry_header(module), &module.body));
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

/// The loads of each private variable that no store follows. The variable's name stands for them.
fn final_loads(module: &Module) -> HashMap<VariableId, Vec<ValueId>> {
    let mut loads: HashMap<_, Vec<_>> = HashMap::new();
    module.each_instruction(|instruction| match (instruction.op.variable(), instruction.result) {
        (Some(id), None) => _ = loads.remove(&id),
        (Some(id), Some(value))
            if instruction.operands.is_empty()
                && module.variables[id.0].space == Space::Private =>
        {
            loads.entry(id).or_default().push(value);
        }
        _ => {}
    });
    loads
}

/// Whether barriers must order buffers too. They need not if every access to a writable buffer
/// comes after the last barrier, as in most kernels.
fn orders_buffers(module: &Module) -> bool {
    let is_barrier = |statement: &Statement| {
        matches!(statement, Statement::Do(Instruction { op: Op::Barrier, .. }))
    };
    let is_access = |statement: &Statement| {
        matches!(statement, Statement::Do(instruction)
            if matches!(instruction.op.location(), Some(Location::Buffer(buffer, _)) if module.buffers[buffer].is_writable))
    };
    let last = module.body.iter().rposition(|statement| statement.any(&is_barrier));
    last.is_some_and(|last| module.body[..=last].iter().any(|statement| statement.any(&is_access)))
}

fn header_members() -> impl Iterator<Item = String> {
    ["group_base", "group_count"]
        .into_iter()
        .flat_map(|vector| AXES.map(|axis| format!("{vector}_{axis}")))
}

impl<'m> Globals<'m> {
    fn new(module: &'m Module) -> Self {
        let (mut namer, mut members) = (Namer::default(), Namer::default());
        namer.name("Params");
        header_members().for_each(|member| _ = members.name(&member));
        let buffers = (0..module.buffers.len())
            .map(|index| BufferCode::new(module, index, &mut namer, &mut members));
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
        let mut uses = vec![0; module.values.len()];
        let mut count = |operand| {
            if let Operand::Value(value) = operand {
                uses[value.0] += 1;
            }
        };
        module.each_statement(|statement| statement.each_operand(&mut count));
        module.functions.iter().for_each(|function| count(function.result));
        Self {
            module,
            namer,
            buffers,
            parameters,
            variables,
            functions,
            uses,
            final_loads: final_loads(module),
            orders_buffers: orders_buffers(module),
        }
    }

    fn params_struct(&self) -> Vec<String> {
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
        let members = lines.into_iter().map(|line| format!("    {line}"));
        ["struct Params {".into()].into_iter().chain(members).chain(["}".into()]).collect()
    }

    fn declarations(&self) -> Vec<String> {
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
                    format!("const {name} = {};", spelling::table(variable, 0, scalars))
                }
                _ => format!("var<workgroup> {name}: {};", spelling::variable_type(variable, 0)),
            });
        }
        lines
    }

    fn input(&self, input: Input) -> String {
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
            Input::Length(buffer) => format!("params.{}", self.buffers[buffer].length),
            Input::Parameter(index) => format!("params.{}", self.parameters[index]),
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
    lines.extend(group.then(|| "    let group_id = workgroup_id + vec3(params.group_base_x, params.group_base_y, params.group_base_z);".into()));
    lines.extend(
        global
            .then(|| format!("    let global_id = group_id * vec3({x}u, {y}u, {z}u) + local_id;")),
    );
    lines
}
