//! Recording a launch.

use super::allocate::Placeholder;
use super::batch::Dispatch;
use super::bind_groups::{self, Binding};
use super::context::Context;
use super::split::{Piece, split};
use super::state::State;
use super::window::window_start;
use crate::backend::{Allocation, Launch};
use crate::pool::size_class;
use crate::{Error, Kernel};

/// A shader's uniforms begin with `group_base` and `group_count`.
pub(super) const HEADER_WORDS: usize = 6;

/// The elements that one slot of a launch sees.
pub(super) struct Span {
    /// `None` for an empty view.
    pub allocation: Option<Allocation>,
    pub offset: u64,
    pub bytes: u64,
    pub element_size: u64,
}

impl State {
    pub fn launch(&mut self, context: &Context, launch: &Launch<'_>) -> Result<(), Error> {
        let spans = launch.buffers.iter().map(|buffer| Span {
            allocation: buffer.region.occupied(),
            offset: buffer.region.offset,
            bytes: buffer.region.bytes(),
            element_size: buffer.region.element_size,
        });
        let (kernel, groups) = (launch.kernel, launch.group_count);
        self.dispatch(context, kernel, groups, spans, launch.parameters)
    }

    pub fn dispatch(
        &mut self,
        context: &Context,
        kernel: &'static Kernel,
        group_count: [u32; 3],
        spans: impl IntoIterator<Item = Span>,
        parameters: &[u32],
    ) -> Result<(), Error> {
        self.bindings.clear();
        self.arguments.clear();
        self.arguments.extend([0; 3]);
        self.arguments.extend(group_count);
        for (slot, span) in spans.into_iter().enumerate() {
            let (binding, offset_and_len) = self.bind(context, kernel, slot, &span)?;
            self.bindings.push(binding);
            self.arguments.extend(offset_and_len);
        }
        self.arguments.extend_from_slice(parameters);

        let pipeline = self.pipelines.get(context, kernel)?;
        let (layout, uniforms) = (&pipeline.layout, self.batch.uniforms());
        let bind_group = self.bind_groups.get_or_create(layout, &self.bindings, || {
            bind_groups::create(context, layout, uniforms, &self.bindings, &self.blocks)
        })?;
        let pipeline = pipeline.raw.clone();

        let limit = context.info.limits.max_groups_per_dispatch;
        for Piece { base, groups } in split(group_count, limit) {
            self.arguments[..3].copy_from_slice(&base);
            let uniforms = bytemuck::cast_slice(&self.arguments);
            let dispatch = Dispatch {
                pipeline: pipeline.clone(),
                bind_group: bind_group.clone(),
                uniform_offset: self.batch.push_uniforms(uniforms),
                groups,
            };
            self.batch.push_dispatch(dispatch, kernel.workgroup_invocations());
            // For every piece, since a flush may fall between two of them.
            for slot in 0..self.bindings.len() {
                self.touch(self.bindings[slot].allocation);
            }
            self.flush_if_full(context)?;
        }
        Ok(())
    }

    /// What to bind for a span, and the span's offset and length in it, in elements.
    fn bind(
        &mut self,
        context: &Context,
        kernel: &Kernel,
        slot: usize,
        span: &Span,
    ) -> Result<(Binding, [u32; 2]), Error> {
        let limits = &context.info.limits;
        let parameter = &kernel.parts.buffers[slot];
        let Some(allocation) = span.allocation else {
            let key = Placeholder {
                writable_slot: parameter.writable.then_some(slot),
                // A read of an empty view falls on element 0.
                size: size_class(span.element_size, limits),
            };
            let binding = Binding { allocation: self.placeholder(context, key)?, start: 0 };
            return Ok((binding, [0, 0]));
        };
        let (limit, alignment) = (limits.max_binding_bytes, context.storage_alignment);
        let view = span.offset..span.offset + span.bytes;
        let start = window_start(view, span.element_size, alignment, limit)
            .ok_or_else(|| too_large(kernel, parameter.name, span, limit))?;
        // Both fit, because the limit is under 4 GiB.
        let elements = [span.offset - start, span.bytes].map(|n| (n / span.element_size) as u32);
        Ok((Binding { allocation, start }, elements))
    }
}

fn too_large(kernel: &Kernel, argument: &str, span: &Span, limit: u64) -> Error {
    let padding = if span.bytes <= limit {
        format!(" and needs padding to align its offset of {}", span.offset)
    } else {
        String::new()
    };
    let message = format!(
        "argument `{argument}` takes {} bytes{padding}, over the device's limit of {limit} bytes \
         for one binding; pass it in slices",
        span.bytes
    );
    Error::unsupported(kernel.name(), message)
}
