//! Lesson 8: kernels inside a renderer. They move the stars of a galaxy, and a render pass draws the
//! same buffer. It needs a wgpu adapter, which may be a software one.
//!
//! `cargo run --release --example 08_interop -- galaxy.png`

use std::f32::consts::TAU;

use kernel_runtime::prelude::*;
use kernel_runtime::wgpu;
use renderer::{Renderer, SIZE};

const STARS: usize = 200_000;
const FRAMES: usize = 60;

/// The renderer reads this as a vertex.
#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Star {
    position: Vec2<f32>,
    colour: Vec3<f32>,
}

/// A number from 0 to 1 that looks random.
#[device]
fn noise(seed: usize) -> f32 {
    let bits = (seed as u32 ^ 0x9e37_79b9).wrapping_mul(0x85eb_ca6b);
    let bits = (bits ^ (bits >> 15)).wrapping_mul(0xc2b2_ae35);
    ((bits ^ (bits >> 13)) >> 8) as f32 / (1 << 24) as f32
}

/// Scatters the stars along a bar.
#[kernel(workgroup_size = 64)]
fn scatter(stars: &mut [Star]) {
    let i = global_id().x;
    if i < stars.len() {
        let radius = 0.95 * noise(3 * i).powi(2);
        let spread = (noise(3 * i + 1) - 0.5) * noise(3 * i + 2).powi(2);
        let (sin, cos) = (TAU * (spread + (i % 2) as f32) / 2.0).sin_cos();
        let colour = vec3(1.0 - 0.7 * radius, 0.7 - 0.1 * radius, 0.4 + 0.9 * radius);
        stars[i] = Star { position: vec2(cos, sin) * radius, colour };
    }
}

/// The inner stars turn faster, which winds the bar into two arms.
#[kernel(workgroup_size = 64)]
fn orbit(seconds: f32, stars: &mut [Star]) {
    let i = global_id().x;
    if i < stars.len() {
        let Vec2 { x, y } = stars[i].position;
        let (sin, cos) = (seconds * 7.0 / (x.hypot(y) + 0.45)).sin_cos();
        stars[i].position = vec2(x * cos - y * sin, x * sin + y * cos);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).unwrap_or("galaxy.png".into());

    // The program has its own device and vertex buffer. The runtime adopts both.
    let renderer = Renderer::open(size_of::<Star>())?;
    let vertices = renderer.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("stars"),
        size: (STARS * size_of::<Star>()) as u64,
        usage: wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    });
    let device = Device::from_wgpu(renderer.device.clone(), renderer.queue.clone())?;
    let mut stars = Buffer::<Star>::from_wgpu(&device, vertices.clone())?;

    // One kernel is launched as usual. The other is encoded in the program's own compute pass.
    let grid = Grid::threads(STARS);
    scatter::launch(&device, grid, &mut stars)?;
    let step =
        orbit::Bindings { seconds: 1.0 / 60.0, stars: stars.view_mut() }.bind(&device, grid)?;

    // The runtime's queued work must be submitted before the program's own. `bind` has done that.
    // After any later launch, call `device.flush()` to do it.
    let mut encoder = renderer.device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    (0..FRAMES).for_each(|_| step.encode(&mut pass));
    drop(pass);

    // Sharing also works the other way: the renderer copies its picture into a buffer that the runtime allocated.
    let pixels = device.empty::<[u8; 4]>(SIZE * SIZE)?;
    renderer.draw(&mut encoder, &vertices, STARS as u32, &pixels.to_wgpu()?);
    renderer.queue.submit([encoder.finish()]);
    let pixels = pixels.to_vec()?;

    let lit = pixels.iter().filter(|[red, _, blue, _]| *red > 8 || *blue > 8).count();
    if lit < pixels.len() / 10 {
        return Err(format!("only {lit} pixels show a star").into());
    }
    let mut image = Vec::new();
    let mut png = png::Encoder::new(&mut image, SIZE as u32, SIZE as u32);
    png.set_color(png::ColorType::Rgba);
    png.write_header()?.write_image_data(pixels.as_flattened())?;
    std::fs::write(&path, image)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("drew {STARS} stars into {} on {}", path.display(), device.info());
    Ok(())
}

/// The renderer is plain wgpu and knows nothing about kernels. It draws points into a square picture.
mod renderer {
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
            let size =
                wgpu::Extent3d { width: SIZE as u32, height: SIZE as u32, ..Default::default() };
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
}
