//! Copies of the parts of buffers that a choice's candidates use.

use std::ops::Range;
use std::sync::Arc;

use crate::backend::{Command, Span};
use crate::device::Block;
use crate::pool::Allocation;
use crate::{Device, Error, Recording};

/// The most alignment that a device may ask of a binding.
const ALIGNMENT: u64 = 256;

/// A run of a block's bytes, which holds whole spans.
struct Part {
    allocation: Allocation,
    bytes: Range<u64>,
    /// Its spans stay aligned if they move by a multiple of this.
    step: u64,
}

/// Moves the candidates to copies of their inputs, as those will be when the work so far is done.
/// Returns a recording that gives the written copies their first contents again.
pub(super) fn isolate(
    device: &Device,
    candidates: &mut [(usize, Recording)],
) -> Result<Recording, Error> {
    let uses = Vec::from_iter(candidates.iter().flat_map(|(_, recording)| recording.inputs()));
    let mut copies = Vec::new();
    for part in merge(uses.iter().map(|(span, _)| *span)) {
        let start = part.bytes.start - part.bytes.start % part.step;
        let copy = Arc::new(Block::from_pool(device, part.bytes.end - start)?.0);
        let from = part.span();
        let to = copy.span().part(from.offset - start, from.bytes);
        device.run_now(&Command::Copy { from, to })?;
        copies.push((part, start, copy));
    }
    let moved = |span: Span| {
        let (_, start, copy) = copies.iter().find(|(part, ..)| part.holds(span))?;
        Some((Span { allocation: copy.allocation, offset: span.offset - start, ..span }, copy))
    };

    let written = uses.iter().filter(|(_, is_written)| *is_written).map(|(span, _)| *span);
    let (mut restore, mut blocks) = (Vec::new(), Vec::new());
    for (span, copy) in merge(written).iter().filter_map(|part| moved(part.span())) {
        let (original, _) = Block::from_pool(device, span.bytes)?;
        let kept = original.span().part(0, span.bytes);
        device.run_now(&Command::Copy { from: span, to: kept })?;
        restore.push(Command::Copy { from: kept, to: span });
        blocks.extend([Arc::new(original), copy.clone()]);
    }
    candidates.iter_mut().for_each(|(_, recording)| recording.redirect(moved));
    Ok(Recording::on_blocks(device, restore, blocks))
}

/// Spans that overlap become one part.
fn merge(spans: impl Iterator<Item = Span>) -> Vec<Part> {
    let mut spans = Vec::from_iter(spans);
    spans.sort_unstable_by_key(|span| (span.allocation, span.offset));
    let mut parts = Vec::<Part>::new();
    for span in spans {
        match parts.last_mut() {
            Some(last) if last.allocation == span.allocation && span.offset < last.bytes.end => {
                last.bytes.end = last.bytes.end.max(span.end());
                last.step = common_multiple(last.step, span.element_size);
            }
            _ => parts.push(Part {
                allocation: span.allocation,
                bytes: span.offset..span.end(),
                step: common_multiple(ALIGNMENT, span.element_size),
            }),
        }
    }
    parts
}

/// The least one, or a number past every offset.
fn common_multiple(a: u64, b: u64) -> u64 {
    let (mut divisor, mut rest) = (a, b);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    a.saturating_mul(b / divisor)
}

impl Part {
    fn span(&self) -> Span {
        let Range { start, end } = self.bytes;
        Span { allocation: self.allocation, offset: start, bytes: end - start, element_size: 1 }
    }

    fn holds(&self, span: Span) -> bool {
        span.bytes > 0 && span.allocation == self.allocation && self.bytes.contains(&span.offset)
    }
}
