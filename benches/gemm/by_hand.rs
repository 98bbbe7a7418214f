//! Runs a product's WGSL on bare wgpu, with none of the runtime.

use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use crate::shaders::Shader;
use crate::{Product, Result};

pub fn open() -> Result<(wgpu::Device, wgpu::Queue)> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter =
        pollster::block_on(wgpu::util::initialize_adapter_from_env_or_default(&instance, None))?;
    Ok(pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: adapter.features() & wgpu::Features::SUBGROUP,
        required_limits: adapter.limits(),
        ..Default::default()
    }))?)
}

pub struct ByHand {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    groups: [u32; 2],
    product: wgpu::Buffer,
}

impl ByHand {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        shader: Shader,
        size: usize,
        [a, b]: [&[f32]; 2],
    ) -> Self {
        let pipeline = kernel_benches::by_hand::pipeline(device, &shader.wgsl);
        let buffer = |usage, contents: &[u8]| {
            device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
        };
        let storage = |values: &[f32]| {
            buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC, bytemuck::cast_slice(values))
        };
        let product = storage(&vec![0.0; size * size]);
        let size_buffer = buffer(BufferUsages::UNIFORM, &(size as u32).to_ne_bytes());
        let buffers = [size_buffer, storage(a), storage(b), product.clone()];
        let entry = |(buffer, binding)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::Buffer::as_entire_binding(buffer),
        };
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &Vec::from_iter(buffers.iter().zip(0..).map(entry)),
        });
        let groups = shader.tile.map(|side| (size / side) as u32);
        Self { device: device.clone(), queue: queue.clone(), pipeline, bindings, groups, product }
    }

    fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    fn wait(&self) -> Result<()> {
        Ok(self.device.poll(wgpu::PollType::wait_indefinitely()).map(drop)?)
    }
}

impl Product for ByHand {
    fn run(&mut self) -> Result<()> {
        self.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.bindings, &[]);
            pass.dispatch_workgroups(self.groups[0], self.groups[1], 1);
        });
        self.wait()
    }

    fn read(&mut self) -> Result<Vec<f32>> {
        let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: self.product.size(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        self.submit(|encoder| encoder.copy_buffer_to_buffer(&self.product, 0, &staging, 0, None));
        staging.map_async(wgpu::MapMode::Read, .., drop);
        self.wait()?;
        Ok(bytemuck::cast_slice(&staging.get_mapped_range(..)?).to_vec())
    }
}
