//! Recording a sequence of launches once, and replaying it.

use std::fmt;
use std::sync::Arc;

use crate::backend::{Call, Command, Label, ReplayCache, Span};
use crate::device::{Block, Capture, Steps, note_work};
use crate::pool::FastMap;
use crate::{Device, Error};

/// Launches, writes, fills and copies that can run again and again. [`Device::record`] makes one.
///
/// It keeps the memory of every buffer that it uses, also after that buffer is dropped.
pub struct Recording {
    device: Device,
    steps: Steps,
    cache: ReplayCache,
}

impl Device {
    /// Records the work that `calls` queues on this device from this thread, and runs none of it.
    /// Returns the recording, and what `calls` returned.
    ///
    /// Each launch is checked and compiled now. Its grid, its parameters and its choice of buffers
    /// are fixed, but each replay sees the buffers' contents as they are then. So make the inputs
    /// first, and write to them between replays. A buffer that `calls` makes is an output or a
    /// temporary: each replay may overwrite it.
    ///
    /// ```
    /// # use kernel_runtime::prelude::*;
    /// # let device = Device::new()?;
    /// let mut input = device.zeros::<u32>(2)?;
    /// let (step, output) = device.record(|| {
    ///     let mut output = device.zeros(3)?;
    ///     output.slice_mut(1..)?.copy_from(&input)?;
    ///     Ok(output)
    /// })?;
    /// input.write(&[7, 8])?;
    /// step.replay()?;
    /// assert_eq!(output.to_vec()?, [0, 7, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `calls`. In it, a read, a `sync` or a copy between devices is an error.
    pub fn record<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Recording, T), Error> {
        self.backend().check()?;
        let capture = Capture::begin(self);
        let value = calls()?;
        Ok((
            Recording { device: self.clone(), steps: capture.end(), cache: Default::default() },
            value,
        ))
    }
}

impl Recording {
    /// Queues the recorded work. In another recording, it becomes part of that one.
    ///
    /// # Errors
    ///
    /// If the device has failed.
    pub fn replay(&self) -> Result<(), Error> {
        let device = &self.device;
        note_work();
        if device.is_recording() {
            return device.record_steps(&self.steps);
        }
        let mut labels = Vec::new();
        if device.is_profiling() {
            let steps = self.steps.commands.iter().zip(Call::repeat(&self.steps.calls));
            labels.extend(steps.map(|(command, call)| Label { call, ..Label::of(command) }));
        }
        device.backend().replay(&self.steps.commands, labels, &self.cache)
    }

    /// The number of launches, writes, fills and copies.
    pub fn len(&self) -> usize {
        self.steps.commands.len()
    }

    /// Whether nothing was recorded.
    pub fn is_empty(&self) -> bool {
        self.steps.commands.is_empty()
    }

    /// What it uses of the blocks that something else owns too, and whether it writes each span.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = (Span, bool)> {
        let is_input = |span: &Span| {
            let block = self.steps.blocks.iter().find(|block| block.allocation == span.allocation);
            block.is_some_and(|block| Arc::strong_count(block) > 1 || block.is_shared())
        };
        let uses = self.steps.commands.iter().flat_map(Command::uses);
        uses.filter(move |(span, _)| span.bytes > 0 && is_input(span))
    }

    /// Makes it use other spans in place of some. It must not have been replayed.
    pub(crate) fn redirect<'b>(&mut self, moved: impl Fn(Span) -> Option<(Span, &'b Arc<Block>)>) {
        let mut blocks = FastMap::default();
        for span in self.steps.commands.iter_mut().flat_map(Command::spans_mut) {
            let old = self.steps.blocks.iter().find(|block| block.allocation == span.allocation);
            let (new, block) = moved(*span).map_or((*span, old), |(new, twin)| (new, Some(twin)));
            blocks.extend(block.map(|block| (block.allocation, block.clone())));
            *span = new;
        }
        self.steps.blocks = blocks.into_values().collect();
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recording(len {})", self.len())
    }
}
