//! A kernel's WGSL, in the form that suits the driver.

#[cfg(not(target_arch = "wasm32"))]
mod clamp;
#[cfg(not(target_arch = "wasm32"))]
mod loop_check;

use std::borrow::Cow;

use wgpu::{ShaderModule, ShaderModuleDescriptor, ShaderRuntimeChecks, ShaderSource};

use super::context::Context;
use crate::Kernel;
use crate::kernel::Loops;

pub(super) fn shader_module(
    context: &Context,
    kernel: &Kernel,
    has_immediates: bool,
) -> ShaderModule {
    let checks = ShaderRuntimeChecks {
        bounds_checks: kernel.guarantees().is_none(),
        force_loop_bounding: kernel.guarantees().is_none_or(|it| it.loops == Loops::Unknown),
        ..ShaderRuntimeChecks::checked()
    };
    let descriptor = ShaderModuleDescriptor {
        label: Some(kernel.name()),
        source: source(context, kernel, has_immediates),
    };
    // SAFETY: a check is off only where `trusted_kernel`'s caller has guaranteed that it is not needed.
    // Each launch has the sizes of its elements checked, and sets `in_bounds` only if it has passed the
    // test. A binding holds its whole view, or one element in place of an empty one.
    unsafe { context.device.create_shader_module_trusted(descriptor, checks) }
}

fn source<'a>(context: &Context, kernel: &'a Kernel, has_immediates: bool) -> ShaderSource<'a> {
    const DIRECTIVE: &str = "enable subgroups;";
    let mut wgsl = Cow::Borrowed(kernel.wgsl_for(context.info.features));
    // A browser needs the directive, and naga refuses it. Its line stays, for error messages.
    if !context.in_browser && wgsl.contains(DIRECTIVE) {
        wgsl = wgsl.replace(DIRECTIVE, "").into();
    }
    // A second source for this one declaration would double the shaders in each program.
    if has_immediates {
        wgsl = wgsl.replacen("@group(0) @binding(0) var<uniform>", "var<immediate>", 1).into();
    }
    #[cfg(not(target_arch = "wasm32"))]
    {
        if kernel.guarantees().is_none()
            && context.device.adapter_info().backend == wgpu::Backend::Gl
        {
            wgsl = clamp::clamp_indices(&wgsl).map_or(wgsl, Cow::Owned);
        }
        if let Some(alarm) = context.loop_alarm.as_ref().filter(|_| kernel.has_loops())
            && let Ok(mut module) = naga::front::wgsl::parse_str(&wgsl)
        {
            // The alarm's binding follows all others.
            let uniforms = 1 + kernel.hand_written().map_or(0, |parts| parts.uniforms.len());
            let (binding, code) = ((uniforms + kernel.buffer_count()) as u32, alarm.code(kernel));
            loop_check::add_loop_check(&mut module, kernel.entry_point(), binding, code);
            return ShaderSource::Naga(Cow::Owned(module));
        }
    }
    ShaderSource::Wgsl(wgsl)
}
