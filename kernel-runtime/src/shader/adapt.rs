//! Editing a shader's text to fit the interface of generated kernels.
//!
//! Its variables move to group 0, and its entry point adds the base of a split grid to its ids.
//! naga could print an edited module, but its printer would lose the lines and some attributes.

use std::ops::Range;

use naga::common::wgsl::TypeContext;
use naga::{Binding, BuiltIn, EntryPoint, Expression, Module, TypeInner};

use super::reflect::Interface;
use super::text::Text;
use crate::kernel::HandWritten;

type Edit = (Range<usize>, String);

pub(super) fn adapt(
    text: &Text<'_>,
    module: &Module,
    entry: usize,
    interface: &Interface,
) -> HandWritten {
    let entry = &module.entry_points[entry];
    let header = unused_prefix(&text.code);
    let mut edits = renumber(text, module, interface);
    edits.extend(correct_ids(text, module, entry, &header));
    edits.extend(type_overrides(text));
    edits.sort_by_key(|(place, _)| place.start);

    let mut wgsl = String::from(if text.enables_subgroups { "enable subgroups;" } else { "" });
    let mut done = 0;
    for (place, replacement) in edits {
        wgsl.extend([&text.code[done..place.start], &replacement]);
        done = place.end;
    }
    wgsl.push_str(&text.code[done..]);
    wgsl.push_str(&format!(
        "\nstruct {header}_type {{ bx: u32, by: u32, bz: u32, cx: u32, cy: u32, cz: u32 }}\n\
         @group(0) @binding(0) var<uniform> {header}: {header}_type;\n"
    ));
    let buffers = interface.buffers.iter().map(|buffer| (buffer.name.clone(), buffer.is_writable));
    HandWritten {
        name: text.name.into(),
        wgsl,
        entry_point: entry.name.clone(),
        workgroup_size: entry.workgroup_size,
        shared_bytes: interface.shared_bytes,
        buffers: buffers.collect(),
        uniforms: interface.uniform_places.clone(),
    }
}

fn unused_prefix(code: &str) -> String {
    const STEM: &str = "launch";
    let zeros =
        code.split(STEM).skip(1).map(|rest| rest.len() - rest.trim_start_matches('0').len());
    format!("{STEM}{}", "0".repeat(zeros.max().map_or(0, |most| most + 1)))
}

/// Asks naga which type each would have had as an `override`.
fn type_overrides(text: &Text<'_>) -> Vec<Edit> {
    if text.untyped_overrides.is_empty() {
        return Vec::new();
    }
    let (mut code, prefix) = (text.code.clone(), unused_prefix(&text.code));
    for (index, name) in text.untyped_overrides.iter().enumerate() {
        code += &format!("\noverride {prefix}_{index} = {};", &text.code[name.clone()]);
    }
    let module = naga::front::wgsl::parse_str(&code).unwrap_or_default();
    let typed = module.overrides.iter().filter_map(|(_, copy)| {
        let index: usize = copy.name.as_ref()?.rsplit('_').next()?.parse().ok()?;
        let end = text.untyped_overrides.get(index)?.end;
        Some((end..end, format!(": {}", module.to_ctx().type_to_string(copy.ty))))
    });
    typed.collect()
}

/// The n-th `@binding` in the text is that of the n-th variable that has one.
fn renumber(text: &Text<'_>, module: &Module, interface: &Interface) -> Vec<Edit> {
    let bound = module.global_variables.iter().filter(|(_, global)| global.binding.is_some());
    let mut bound = Vec::from_iter(bound.map(|(handle, _)| handle));
    bound.sort_by_key(|&handle| {
        module.global_variables.get_span(handle).to_range().map(|at| at.start)
    });
    let used =
        Vec::from_iter(interface.buffers.iter().chain(&interface.uniforms).map(|v| v.handle));
    let numbers = bound.iter().enumerate().map(|(order, handle)| {
        1 + used.iter().position(|used| used == handle).unwrap_or(used.len() + order)
    });
    let groups = text.find_attribute("group").into_iter().map(|place| (place, "@group(0)".into()));
    let bindings = text.find_attribute("binding").into_iter().zip(numbers);
    groups.chain(bindings.map(|(place, number)| (place, format!("@binding({number})")))).collect()
}

/// Renames each argument that has an id, and declares its name again with the true value.
fn correct_ids(text: &Text<'_>, module: &Module, entry: &EntryPoint, header: &str) -> Vec<Edit> {
    let vector = |kind| format!("vec3<u32>({header}.{kind}x, {header}.{kind}y, {header}.{kind}z)");
    let [x, y, z] = entry.workgroup_size;
    let correction = |binding: &Option<Binding>| match binding {
        Some(Binding::BuiltIn(BuiltIn::WorkGroupId)) => Some(format!("+= {}", vector('b'))),
        Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)) => Some(format!("= {}", vector('c'))),
        Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)) => {
            Some(format!("+= {} * vec3<u32>({x}u, {y}u, {z}u)", vector('b')))
        }
        _ => None,
    };
    let (mut edits, mut prelude) = (Vec::<Edit>::new(), String::new());
    for (handle, expression) in entry.function.expressions.iter() {
        let Expression::FunctionArgument(index) = *expression else { continue };
        let Some(name) = entry.function.expressions.get_span(handle).to_range() else { continue };
        let argument = &entry.function.arguments[index as usize];
        let mut parts = vec![(String::new(), &argument.binding)];
        if let TypeInner::Struct { members, .. } = &module.types[argument.ty].inner {
            let path = |name: &Option<String>| format!(".{}", name.as_deref().unwrap_or_default());
            parts.extend(members.iter().map(|member| (path(&member.name), &member.binding)));
        }
        let (given, copy) = (format!("{header}_given{index}"), format!("{header}_copy{index}"));
        let corrections = String::from_iter(parts.into_iter().filter_map(|(path, binding)| {
            Some(format!("{copy}{path} {}; ", correction(binding)?))
        }));
        if !corrections.is_empty() {
            let original = &text.code[name.clone()];
            prelude += &format!(" var {copy} = {given}; {corrections}let {original} = {copy};");
            edits.push((name, given));
        }
    }
    let body =
        edits.first().and_then(|(name, _)| Some(name.end + text.code[name.end..].find('{')? + 1));
    edits.extend(body.map(|start| (start..start, prelude)));
    edits
}
