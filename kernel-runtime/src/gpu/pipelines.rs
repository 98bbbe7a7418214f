//! Compiling each kernel once for a device.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::pin::pin;
use std::task::{self, Poll, Waker};

use super::context::Context;
use super::faults::Activity;
use super::launch::HEADER_WORDS;
use super::{FastMap, WORD};
use crate::{Error, Features, Kernel};

/// The uniform binding is rounded up to this, so that more kernels share layouts and bind groups.
const UNIFORM_STEP: u64 = 256;

pub(super) struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub layout: Layout,
}

/// Explicit, because a derived layout leaves out the bindings that a shader does not use.
#[derive(Clone)]
pub(super) struct Layout {
    pub id: usize,
    pub uniform_bytes: u64,
    pub bind_group: wgpu::BindGroupLayout,
    pipeline: wgpu::PipelineLayout,
}

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    uniform_bytes: u64,
    writable: Vec<bool>,
}

#[derive(Default)]
pub(super) struct Pipelines {
    /// By the kernel's address. A refusal is kept too, since asking again is slow and futile.
    compiled: FastMap<usize, Result<Pipeline, Error>>,
    layouts: FastMap<Shape, Layout>,
}

impl Pipelines {
    pub fn get(&mut self, context: &Context, kernel: &'static Kernel) -> Result<&Pipeline, Error> {
        self.compiled
            .entry(std::ptr::from_ref(kernel).addr())
            .or_insert_with(|| compile(context, kernel, &mut self.layouts))
            .as_ref()
            .map_err(Error::clone)
    }
}

fn compile(
    context: &Context,
    kernel: &Kernel,
    layouts: &mut FastMap<Shape, Layout>,
) -> Result<Pipeline, Error> {
    if let Some(need) = kernel.unmet_need(&context.info) {
        let message = format!("{need}, on {}", context.info);
        return Err(Error::unsupported(kernel.name(), message));
    }
    let (device, activity) = (&context.device, Activity::Compiling(kernel.name()));
    let shape = Shape::of(kernel);
    let layout = match layouts.get(&shape) {
        Some(layout) => layout.clone(),
        None => {
            let layout = context.attempt(activity, || shape.layout(device, layouts.len()))?;
            layouts.insert(shape, layout.clone());
            layout
        }
    };
    let mut diagnosis = None;
    let raw = context.attempt(activity, || {
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(kernel.name()),
            source: wgpu::ShaderSource::Wgsl(source(context, kernel)),
        });
        diagnosis = first_error(&module);
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(kernel.name()),
            layout: Some(&layout.pipeline),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    });
    match diagnosis {
        Some(message) => Err(Error::Compilation { kernel: kernel.name(), message }),
        None => Ok(Pipeline { raw: raw?, layout }),
    }
}

/// naga's diagnostic, which wgpu leaves out of its error. A browser answers too late for this,
/// but puts its diagnostic in the error.
fn first_error(module: &wgpu::ShaderModule) -> Option<String> {
    let info = pin!(module.get_compilation_info());
    let Poll::Ready(info) = info.poll(&mut task::Context::from_waker(Waker::noop())) else {
        return None;
    };
    info.messages
        .into_iter()
        .find(|message| message.message_type == wgpu::CompilationMessageType::Error)
        .map(|error| error.message.trim().to_owned())
}

fn source(context: &Context, kernel: &Kernel) -> Cow<'static, str> {
    const DIRECTIVE: &str = "enable subgroups;";
    let wgsl = match kernel.parts.native_f16_wgsl {
        Some(wgsl) if context.info.features.contains(Features::F16) => wgsl,
        _ => kernel.wgsl(),
    };
    // A browser needs the directive, and naga refuses it. Its line stays, for error messages.
    if context.in_browser || !wgsl.contains(DIRECTIVE) {
        Cow::Borrowed(wgsl)
    } else {
        Cow::Owned(wgsl.replace(DIRECTIVE, ""))
    }
}

impl Shape {
    fn of(kernel: &Kernel) -> Self {
        let slots = kernel.parts.buffers;
        let words = HEADER_WORDS + 2 * slots.len() + kernel.parts.parameter_words as usize;
        Self {
            uniform_bytes: (words as u64 * WORD).next_multiple_of(UNIFORM_STEP),
            writable: slots.iter().map(|slot| slot.writable).collect(),
        }
    }

    fn layout(&self, device: &wgpu::Device, id: usize) -> Layout {
        let uniforms = wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: NonZeroU64::new(self.uniform_bytes),
        };
        let storage = |&writable: &bool| wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: !writable },
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let entries: Vec<_> = std::iter::once(uniforms)
            .chain(self.writable.iter().map(storage))
            .zip(0..)
            .map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            })
            .collect();
        let bind_group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let pipeline = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&bind_group)],
            ..Default::default()
        });
        Layout { id, uniform_bytes: self.uniform_bytes, bind_group, pipeline }
    }
}
