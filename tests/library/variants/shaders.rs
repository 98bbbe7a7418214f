use std::collections::BTreeSet;

use kernel_runtime::Features;
use kernel_runtime::wgpu::naga::front::wgsl::parse_str;
use kernel_runtime::wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

use kernels::shaders;

#[test]
fn each_kernel_is_listed_once() {
    // One for each way to declare a kernel. `traffic.rs` also looks up each that it launches.
    for name in ["mark_counted", "softmax_rows<f32", "gate_backward<f16", "relu_backward<bf16"] {
        assert!(shaders().any(|kernel| kernel.name().starts_with(name)), "{name}");
    }
    assert!(shaders().all(|kernel| kernel.wgsl().contains("fn main")));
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
