use std::collections::BTreeSet;

use kernel_runtime::Features;
use kernel_runtime::wgpu::naga::front::wgsl::parse_str;
use kernel_runtime::wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

use super::barriers::sources;
use kernels::shaders;

#[test]
fn each_kernel_is_listed_once() {
    let names = BTreeSet::from_iter(shaders().map(|kernel| kernel.name().split('<').next()));
    let starts = ["#[kernel(", "row_kernel!(", "__map_kernel!("];
    let count = |(_, source): &(_, String)| {
        source.lines().filter(|line| starts.iter().any(|start| line.starts_with(start))).count()
    };
    // Those of `elementwise!` and `epilogue!` have no instances of their own.
    let only_instantiated = 4;
    assert_eq!(names.len() + only_instantiated, sources().iter().map(count).sum::<usize>());
    assert_eq!(BTreeSet::from_iter(shaders().map(|kernel| kernel.name())).len(), shaders().count());
}

#[test]
fn naga_accepts_each_shader() {
    let forms = |kernel: &'static kernel_runtime::Kernel| {
        let forms = BTreeSet::from([kernel.wgsl(), kernel.wgsl_for(Features::F16)]);
        forms.into_iter().map(move |wgsl| (kernel, wgsl))
    };
    assert!(shaders().flat_map(forms).count() > shaders().count());
    for (kernel, wgsl) in shaders().flat_map(forms) {
        // Browsers need this directive, and naga cannot parse it.
        let module = parse_str(&wgsl.replace("enable subgroups;", ""));
        let module = module.unwrap_or_else(|error| panic!("{}: {error}", kernel.name()));
        let verdict = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        verdict.unwrap_or_else(|error| panic!("{}: {error:?}", kernel.name()));
    }
}
