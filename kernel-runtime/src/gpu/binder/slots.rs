//! What each buffer parameter of a launch is bound to.

use super::{Binder, Placeholder};
use crate::backend::{Span, WORD};
use crate::gpu::bind_groups::Binding;
use crate::gpu::context::Context;
use crate::gpu::window::window_start;
use crate::pool::{Allocation, size_class};
use crate::{Error, Kernel};

impl Binder {
    /// What to bind for a span, and the span's offset and length in it, in elements.
    #[inline]
    pub(super) fn bind_slot(
        &mut self,
        context: &Context,
        kernel: &Kernel,
        slot: usize,
        span: &Span,
    ) -> Result<(Binding, [u32; 2]), Error> {
        let (limits, allocation) = (&context.info.limits, span.allocation);
        if span.bytes == 0 {
            let key = Placeholder {
                writable_slot: kernel.slot(slot).writable.then_some(slot),
                // A read of an empty view falls on element 0.
                size: size_class(span.element_size, limits),
            };
            return Ok((Binding::whole(self.placeholder(context, key)?), [0, 0]));
        }
        let (limit, alignment) = (limits.max_binding_bytes, context.storage_alignment);
        let too_large = || too_large(kernel, kernel.slot(slot).name, span, limit);
        if kernel.hand_written().is_some() {
            // Such a shader sees the binding itself, so the caller has aligned the span.
            let bytes = Some(span.bytes.next_multiple_of(WORD)).filter(|&bytes| bytes <= limit);
            let bytes = bytes.ok_or_else(too_large)? as u32;
            return Ok((Binding { allocation, start: span.offset, bytes }, [0, 0]));
        }
        let start = window_start(span.offset..span.end(), span.element_size, alignment, limit)
            .ok_or_else(too_large)?;
        // Both fit, because the limit is under 4 GiB.
        let extent = [span.offset - start, span.bytes].map(|n| n as u32 / span.element_size as u32);
        Ok((Binding { allocation, start, bytes: 0 }, extent))
    }

    fn placeholder(&mut self, context: &Context, key: Placeholder) -> Result<Allocation, Error> {
        if let Some(&allocation) = self.placeholders.get(&key) {
            return Ok(allocation);
        }
        let buffer = context.create_buffer("empty view", key.size, wgpu::BufferUsages::STORAGE)?;
        let allocation = self.add_unpooled(context, buffer);
        self.placeholders.insert(key, allocation);
        Ok(allocation)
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
