//! Compiling each kernel once for a device and a [`Specialization`].

use std::collections::hash_map::Entry;
use std::num::NonZeroU64;
use std::ops::Range;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{self, Poll, Waker};

use super::context::Context;
use super::faults::Activity;
use super::loop_alarm::LoopAlarm;
use super::pace::Class;
use super::shader::shader_module;
use super::specialization::{Cache, Specialization};
use crate::backend::{Launch, WORD};
use crate::kernel::{KernelRef, RECORD_STEP};
use crate::pool::FastMap;
use crate::{Error, Features, Kernel};

pub(super) struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub layout: Layout,
    pub class: Option<Class>,
}

/// Explicit, because a derived layout leaves out the bindings that a shader does not use.
#[derive(Clone)]
pub(super) struct Layout {
    pub id: usize,
    /// The bytes of a record that each uniform binding sees.
    pub uniforms: Vec<Range<u64>>,
    /// If not 0, the shader reads its record from there, and not from the first uniform.
    pub immediate_bytes: u32,
    pub bind_group: wgpu::BindGroupLayout,
}

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    uniforms: Vec<Range<u64>>,
    writable: Vec<bool>,
}

struct Compiled {
    /// A refusal is kept too, since asking again is slow and futile.
    pipelines: Cache<Result<Pipeline, Error>>,
    /// Keeps another kernel from getting the address of one that was loaded and dropped.
    loaded: Option<Weak<Kernel>>,
}

#[derive(Default)]
pub(super) struct Pipelines {
    /// By the kernel's address.
    compiled: FastMap<usize, Compiled>,
    layouts: FastMap<Shape, Layout>,
}

fn address(kernel: &Kernel) -> usize {
    std::ptr::from_ref(kernel).addr()
}

impl Pipelines {
    #[inline]
    pub fn knows(&mut self, launch: &Launch<'_>) -> bool {
        let key = Specialization::of(launch);
        self.compiled
            .get_mut(&address(&launch.kernel))
            .is_some_and(|known| known.pipelines.select(key))
    }

    #[inline]
    pub fn get(&mut self, context: &Context, launch: &Launch<'_>) -> Result<&Pipeline, Error> {
        if !self.knows(launch) {
            let layout = self.layout(context, launch)?;
            self.insert(launch, compile(context, launch, layout))?;
        }
        self.compiled[&address(&launch.kernel)].pipelines.latest().as_ref().map_err(Error::clone)
    }

    /// Returns an error that is not the kernel's own, and so may pass.
    pub fn insert(
        &mut self,
        launch: &Launch<'_>,
        pipeline: Result<Pipeline, Error>,
    ) -> Result<(), Error> {
        let pipeline = match pipeline {
            Ok(_) | Err(Error::Compilation { .. }) => pipeline,
            Err(error) => return Err(error),
        };
        let mut loaded = None;
        if let KernelRef::Loaded(kernel) = &launch.kernel {
            self.forget_dropped();
            loaded = Some(Arc::downgrade(kernel));
        }
        let entry = self.compiled.entry(address(&launch.kernel));
        let known = entry.or_insert(Compiled { pipelines: Cache::new(), loaded });
        known.pipelines.insert(Specialization::of(launch), pipeline);
        Ok(())
    }

    pub fn forget_dropped(&mut self) {
        let is_alive = |kernel: &Weak<Kernel>| kernel.strong_count() > 0;
        self.compiled.retain(|_, compiled| compiled.loaded.as_ref().is_none_or(is_alive));
    }

    pub fn layout(&mut self, context: &Context, launch: &Launch<'_>) -> Result<Layout, Error> {
        let kernel = &launch.kernel;
        kernel.check_needs(&context.info)?;
        let id = self.layouts.len();
        let layout = match self.layouts.entry(Shape::of(kernel)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let activity = Activity::Compiling(kernel.clone());
                let layout = context.attempt(activity, || new.key().layout(context, id))?;
                new.insert(layout)
            }
        };
        Ok(Layout { immediate_bytes: context.immediate_bytes(launch), ..layout.clone() })
    }
}

pub(super) fn compile(
    context: &Context,
    launch: &Launch<'_>,
    layout: Layout,
) -> Result<Pipeline, Error> {
    let (device, kernel) = (&context.device, &launch.kernel);
    let (hand_written, overrides) = (kernel.hand_written(), Specialization::of(launch).overrides());
    let constants = Vec::from_iter(overrides.iter().map(|(key, value)| (key.as_str(), *value)));
    let mut diagnosis = None;
    let raw = context.attempt(Activity::Compiling(kernel.clone()), || {
        let module = shader_module(context, kernel, layout.immediate_bytes > 0);
        diagnosis = first_error(&module);
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&layout.bind_group)],
            immediate_size: layout.immediate_bytes,
        });
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(kernel.name()),
            layout: Some(&pipeline_layout),
            module: &module,
            entry_point: Some(kernel.entry_point()),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                // WGSL promises zeros, and our own language does not.
                zero_initialize_workgroup_memory: hand_written.is_some(),
            },
            cache: None,
        })
    });
    let refuse = |message| Err(Error::Compilation { kernel: kernel.name().into(), message });
    if let Some(message) = diagnosis {
        return refuse(message);
    }
    let raw = raw?;
    // Apple does not promise the size that we report for its GPUs, and a kernel may rely on it.
    if kernel.features().contains(Features::SUBGROUPS)
        && let (Some(size), Some(sizes)) = (raw.get_subgroup_size(), &context.info.subgroup_size)
        && !sizes.contains(&size)
    {
        return refuse(format!(
            "it was compiled for subgroups of {size}, but the device reports {sizes:?}"
        ));
    }
    Ok(Pipeline { raw, layout, class: kernel.has_loops().then(|| Class::of_shader(kernel.wgsl())) })
}

#[cfg(target_arch = "wasm32")]
pub(super) async fn vet(context: &Context, kernel: &KernelRef) -> Result<(), Error> {
    kernel.check_needs(&context.info)?;
    let scope = context.device.push_error_scope(wgpu::ErrorFilter::Validation);
    shader_module(context, kernel, false);
    let refusal = scope.pop().await;
    refusal.map_or(Ok(()), |error| Err(Activity::Compiling(kernel.clone()).explain(&error)))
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

impl Shape {
    fn of(kernel: &Kernel) -> Self {
        let slots = 0..kernel.buffer_count();
        // Rounded up, so that more kernels share layouts and bind groups.
        let record = 0..(kernel.record_words() as u64 * WORD).next_multiple_of(RECORD_STEP);
        let others = kernel.hand_written().into_iter().flat_map(|parts| parts.uniforms.clone());
        Self {
            uniforms: std::iter::once(record).chain(others).collect(),
            writable: slots.map(|slot| kernel.slot(slot).writable).collect(),
        }
    }

    fn layout(&self, context: &Context, id: usize) -> Layout {
        let device = &context.device;
        let mut uniforms = self.uniforms.iter().map(|part| wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: NonZeroU64::new(part.end - part.start),
        });
        let storage = |&writable: &bool| wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: !writable },
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let entries: Vec<_> = (uniforms.next().into_iter())
            .chain(self.writable.iter().map(storage))
            .chain(uniforms)
            .chain(context.loop_alarm.iter().map(|_| LoopAlarm::BINDING_TYPE))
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
        Layout { id, uniforms: self.uniforms.clone(), immediate_bytes: 0, bind_group }
    }
}
