//! The part that knows nothing of kernels: plain wgpu, which draws points into a square picture.

use kernel_runtime::wgpu;

/// Pixels along a side.
pub const SIZE: usize = 512;

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

const SHADER: &str = "
    struct Point { @builtin(position) position: vec4f, @location(0) colour: vec3f }

    @vertex fn place(@location(0) position: vec2f, @location(1) colour: vec3f) -> Point {
        return Point(vec4(position, 0, 1), colour);
    }

    @fragment fn glow(point: Point) -> @location(0) vec4f {
        return vec4(0.2 * point.colour, 0);
    }";

pub struct Renderer {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pipeline: wgpu::RenderPipeline,
}

impl Renderer {
    /// A vertex of `stride` bytes begins with a position and a colour.
    pub fn open(stride: usize) -> Result<Self, Box<dyn std::error::Error>> {
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        let instance = wgpu::Instance::new(descriptor);
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
            .map_err(|error| format!("this example needs a graphics driver: {error}"))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;

        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module =
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let add = wgpu::BlendComponent {
            src_factor: wgpu::BlendFactor::One,
            dst_factor: wgpu::BlendFactor::One,
            operation: wgpu::BlendOperation::Add,
        };
        let blend = Some(wgpu::BlendState { color: add, alpha: add });
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(wgpu::VertexBufferLayout {
                    array_stride: stride as u64,
                    step_mode: wgpu::VertexStepMode::Vertex,
                    attributes: &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x3],
                })],
            },
            fragment: Some(wgpu::FragmentState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(wgpu::ColorTargetState { blend, ..FORMAT.into() })],
            }),
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::PointList,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        Ok(Self { device, queue, pipeline })
    }

    /// Draws `count` vertices, and copies the picture's rows to `pixels`.
    pub fn draw(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        vertices: &wgpu::Buffer,
        count: u32,
        pixels: &wgpu::Buffer,
    ) {
        let size = wgpu::Extent3d { width: SIZE as u32, height: SIZE as u32, ..Default::default() };
        let picture = self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &picture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, vertices.slice(..));
        pass.draw(0..count, 0..1);
        drop(pass);

        let bytes_per_row = Some(4 * SIZE as u32);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() };
        let target = wgpu::TexelCopyBufferInfo { buffer: pixels, layout };
        encoder.copy_texture_to_buffer(picture.as_image_copy(), target, size);
    }
}
