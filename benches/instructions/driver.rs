//! Has a Vulkan driver compile a shader. wgpu cannot open a driver that has no GPU behind it.

use ash::vk;
use naga::back::pipeline_constants::process_overrides;
use naga::back::spv;
use naga::proc::BoundsCheckPolicies;
use naga::proc::BoundsCheckPolicy::Unchecked;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::Result;

/// More than any of the shaders has. The first is the uniform one.
const BINDINGS: u32 = 16;
/// This driver's limit.
const IMMEDIATE_BYTES: u32 = 256;

/// With none of wgpu's checks, and with those of `overrides` set that the shader has.
pub fn compile(wgsl: &str, overrides: &[String]) -> Result<()> {
    let module = naga::front::wgsl::parse_str(&wgsl.replace("enable subgroups;", ""))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    let names = module.overrides.iter().filter_map(|(_, constant)| constant.name.clone());
    let constants = names.filter(|name| overrides.contains(name)).map(|name| (name, 1.0)).collect();
    let (module, info) = process_overrides(&module, &info, None, &constants)?;
    let options = spv::Options {
        lang_version: (1, 5),
        bounds_check_policies: BoundsCheckPolicies {
            index: Unchecked,
            buffer: Unchecked,
            ..Default::default()
        },
        force_loop_bounding: false,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        ..Default::default()
    };
    let words = spv::write_vec(&module, &info, &options, None)?;

    let slots = Vec::from_iter((0..BINDINGS).map(|binding| vk::DescriptorSetLayoutBinding {
        binding,
        descriptor_type: match binding {
            0 => vk::DescriptorType::UNIFORM_BUFFER,
            _ => vk::DescriptorType::STORAGE_BUFFER,
        },
        descriptor_count: 1,
        stage_flags: vk::ShaderStageFlags::COMPUTE,
        ..Default::default()
    }));
    let version = vk::ApplicationInfo { api_version: vk::API_VERSION_1_3, ..Default::default() };
    let one_queue = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    // SAFETY: each object is made from valid descriptions of live ones, and the shader never runs. The
    // process ends before anything would have to be destroyed.
    unsafe {
        let vulkan = ash::Entry::load()?;
        let instance = vk::InstanceCreateInfo::default().application_info(&version);
        let instance = vulkan.create_instance(&instance, None)?;
        let adapter = instance.enumerate_physical_devices()?.pop().ok_or("there is no adapter")?;
        let device = vk::DeviceCreateInfo::default().queue_create_infos(&one_queue);
        let device = instance.create_device(adapter, &device, None)?;
        let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&slots);
        let sets = [device.create_descriptor_set_layout(&set, None)?];
        let immediates = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size: IMMEDIATE_BYTES,
        }];
        let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
        let layout = layout.push_constant_ranges(&immediates);
        let stage = vk::PipelineShaderStageCreateInfo {
            stage: vk::ShaderStageFlags::COMPUTE,
            module: device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?,
            ..Default::default()
        };
        let pipeline = vk::ComputePipelineCreateInfo::default()
            .stage(stage.name(c"main"))
            .layout(device.create_pipeline_layout(&layout, None)?);
        let made = device.create_compute_pipelines(Default::default(), &[pipeline], None);
        made.map_err(|(_, error)| error)?;
    }
    Ok(())
}
