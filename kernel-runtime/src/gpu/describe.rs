//! From wgpu's description of a device to ours.

use std::ops::RangeInclusive;

use wgpu::CooperativeScalarType::{F16, F32};

use crate::{DeviceInfo, DeviceKind, Features, Limits};

pub(super) const SCALAR_FEATURES: [(Features, wgpu::Features); 5] = [
    (Features::SUBGROUPS, wgpu::Features::SUBGROUP),
    (Features::F16, wgpu::Features::SHADER_F16),
    (Features::F64, wgpu::Features::SHADER_F64),
    (Features::INT16, wgpu::Features::SHADER_I16),
    (Features::INT64, wgpu::Features::SHADER_INT64),
];

/// A shader may read any buffer as an array of 16-byte vectors.
pub(super) const BINDING_UNIT: u64 = 16;

/// The device that opening the adapter gives, but for what a probe finds.
pub(super) fn describe_adapter(adapter: &wgpu::Adapter, reason: &str) -> DeviceInfo {
    let info = describe(adapter.get_info(), adapter.features(), &adapter.limits(), reason);
    DeviceInfo { features: info.features | matrix_features(adapter), ..info }
}

/// It has no matrices, whose shapes only the adapter can tell.
pub(super) fn describe_device(device: &wgpu::Device, reason: &str) -> DeviceInfo {
    let info = describe(device.adapter_info(), device.features(), &device.limits(), reason);
    #[cfg(target_arch = "wasm32")]
    if info.name.is_empty() {
        return DeviceInfo { name: super::browser::family_name(device), ..info };
    }
    info
}

fn describe(
    adapter: wgpu::AdapterInfo,
    offered: wgpu::Features,
    their_limits: &wgpu::Limits,
    reason: &str,
) -> DeviceInfo {
    let features = SCALAR_FEATURES
        .into_iter()
        .filter(|&(_, theirs)| offered.contains(theirs))
        .fold(Features::NONE, |all, (ours, _)| all | ours);
    // Kernels may ask for their subgroup's id wherever there are subgroups.
    #[cfg(target_arch = "wasm32")]
    let features = match super::browser::has_wgsl_feature("subgroup_id") {
        true => features,
        false => features.without(Features::SUBGROUPS),
    };
    let subgroup_size = subgroup_sizes(&adapter);
    let has_timestamps = offered.contains(wgpu::Features::TIMESTAMP_QUERY) && is_punctual(&adapter);
    let driver = format!("{} {}", adapter.driver, adapter.driver_info);
    DeviceInfo {
        name: adapter.name,
        kind: match adapter.device_type {
            wgpu::DeviceType::DiscreteGpu => DeviceKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => DeviceKind::Integrated,
            wgpu::DeviceType::Cpu => DeviceKind::Software,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => DeviceKind::Other,
        },
        backend: adapter.backend.to_string(),
        driver: driver.trim().to_owned(),
        features,
        subgroup_size: features.contains(Features::SUBGROUPS).then_some(subgroup_size),
        limits: limits(their_limits, adapter.device_type),
        loop_cap: None,
        has_timestamps,
        reason: reason.to_owned(),
    }
}

/// On GL, llvmpipe may take a timestamp late, even after the one that follows it.
fn is_punctual(adapter: &wgpu::AdapterInfo) -> bool {
    (adapter.backend, adapter.device_type) != (wgpu::Backend::Gl, wgpu::DeviceType::Cpu)
}

fn subgroup_sizes(adapter: &wgpu::AdapterInfo) -> RangeInclusive<u32> {
    let is_apple_silicon = ["Apple M", "Apple A"].iter().any(|line| adapter.name.starts_with(line));
    match (adapter.subgroup_min_size, adapter.subgroup_max_size) {
        // wgpu says 4 to 64 for all of Metal, but only AMD's and Intel's GPUs vary.
        _ if adapter.backend == wgpu::Backend::Metal && is_apple_silicon => 32..=32,
        // A browser may not tell. These are WGSL's own bounds.
        (0, _) | (_, 0) => 4..=128,
        (min, max) => min..=max,
    }
}

fn limits(limits: &wgpu::Limits, kind: wgpu::DeviceType) -> Limits {
    let whole_units = |bytes: u64| bytes - bytes % BINDING_UNIT;
    // The cap is beyond any real memory, and keeps sums of sizes from overflowing.
    let buffer_bytes = limits.max_buffer_size.min(1 << 48);
    // Under 4 GiB, the offset and length of any view fit in a shader's 32 bits.
    let binding_bytes = limits.max_storage_buffer_binding_size.min(u32::MAX.into());
    // Metal has one table for all buffers, and the uniforms take a slot in it. 0 means no table.
    let table_slots = limits.max_buffers_and_acceleration_structures_per_shader_stage;
    Limits {
        max_buffer_bytes: whole_units(buffer_bytes),
        max_binding_bytes: whole_units(binding_bytes.min(buffer_bytes)),
        max_buffers: limits
            .max_storage_buffers_per_shader_stage
            .min(table_slots.checked_sub(1).unwrap_or(u32::MAX)),
        max_shared_bytes: limits.max_compute_workgroup_storage_size,
        max_workgroup_invocations: limits.max_compute_invocations_per_workgroup,
        max_workgroup_size: [
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_workgroup_size_z,
        ],
        max_groups_per_dispatch: limits.max_compute_workgroups_per_dimension,
        // A discrete GPU must then reach 35 GFLOP/s, and any other half as much.
        max_launch_work: if kind == wgpu::DeviceType::DiscreteGpu { 1 << 35 } else { 1 << 34 },
    }
}

/// The matrix shapes that are safe to ask this adapter for.
pub(super) fn matrix_features(adapter: &wgpu::Adapter) -> Features {
    let offered = adapter.features();
    // lavapipe with 128-bit vectors lists matrices, but cannot open a device with them, and wgpu
    // panics on its refusal.
    let too_narrow = adapter.get_info().subgroup_max_size < 8;
    if too_narrow || !offered.contains(wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX) {
        return Features::NONE;
    }
    let has_f16 = offered.contains(wgpu::Features::SHADER_F16);
    adapter
        .cooperative_matrix_properties()
        .into_iter()
        .filter(|shape| shape.cr_type == F32 && !shape.saturating_accumulation)
        .map(|shape| {
            let size = [shape.m_size, shape.n_size, shape.k_size];
            match (shape.ab_type, size) {
                (F32, [8, 8, 8]) => Features::COOPERATIVE_MATRIX_F32_8,
                (F32, [16, 16, 16]) => Features::COOPERATIVE_MATRIX_F32_16,
                (F16, [8, 8, 8]) if has_f16 => Features::COOPERATIVE_MATRIX_F16_8,
                (F16, [16, 16, 16]) if has_f16 => Features::COOPERATIVE_MATRIX_F16_16,
                _ => Features::NONE,
            }
        })
        .fold(Features::NONE, Features::union)
}

#[cfg(test)]
mod tests {
    use wgpu::Backend::{Gl, Metal, Vulkan};
    use wgpu::DeviceType::{Cpu, DiscreteGpu};

    #[test]
    fn a_software_driver_on_gl_is_timed_by_the_host() {
        let has_timestamps =
            [(Cpu, Gl), (Cpu, Vulkan), (DiscreteGpu, Gl)].map(|(kind, backend)| {
                let (adapter, limits) = (wgpu::AdapterInfo::new(kind, backend), Default::default());
                super::describe(adapter, wgpu::Features::TIMESTAMP_QUERY, &limits, "")
                    .has_timestamps
            });
        assert_eq!(has_timestamps, [false, true, true]);
    }

    #[test]
    fn only_apple_silicon_on_metal_has_subgroups_of_exactly_32() {
        for (name, backend, expected) in [
            ("Apple M3 Pro", Metal, 32..=32),
            ("Apple A17 Pro GPU", Metal, 32..=32),
            ("Apple Paravirtual device", Metal, 4..=64),
            ("AMD Radeon Pro 5500M", Metal, 4..=64),
            ("Apple M1", Vulkan, 4..=64),
        ] {
            let adapter = wgpu::AdapterInfo {
                name: name.into(),
                subgroup_min_size: 4,
                subgroup_max_size: 64,
                ..wgpu::AdapterInfo::new(wgpu::DeviceType::IntegratedGpu, backend)
            };
            assert_eq!(super::subgroup_sizes(&adapter), expected, "{name}");
        }
    }
}
