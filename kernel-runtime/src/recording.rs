//! Recording a sequence of launches once, and replaying it.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::backend::{Call, Command, Label, ReplayCache, Span, lock};
use crate::device::{Block, Capture, NO_SLOT, Place, Purpose, Steps, note_work};
use crate::pool::{Allocation, FastMap};
use crate::{Device, Error};

/// A captured sequence of launches, writes, fills and copies that can be replayed, much like a CUDA
/// graph. [`Device::record`] makes one.
///
/// It keeps the memory of every buffer that it uses, even after that buffer is dropped. However, the tensors that its
/// closure borrowed must stay alive, because the runtime cannot tell a dropped tensor from a reassigned one.
pub struct Recording {
    device: Device,
    steps: Steps,
    /// Made again when a buffer has moved to another block.
    bound: Mutex<Arc<Bound>>,
}

/// The commands, for the blocks that the slots were last found in.
struct Bound {
    allocations: Vec<Allocation>,
    commands: Vec<Command<'static>>,
    cache: ReplayCache,
}

impl Device {
    /// Records the work that `calls` queues on this device from this thread, without running it.
    /// Returns the recording and the result of `calls`.
    ///
    /// A replay either repeats those calls on the current contents of the same buffers and tensors, or
    /// returns an error. Create the inputs first, and write to them in place between replays. Each replay
    /// overwrites the buffers that `calls` created, but never changes a clone that was taken afterwards.
    /// The Rust code of `calls` runs only once, so its grids and parameters are fixed.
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
    /// Returns any error from `calls`. Inside `calls`, it is an error to read, `sync` or copy between devices,
    /// to reassign or drop an input and keep a new buffer, or to hand work on the recorded buffers to another
    /// thread. After an error, the buffers that `calls` created have unspecified contents.
    pub fn record<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Recording, T), Error> {
        self.capture(Purpose::Program, calls)
    }

    /// Queues all the work of `calls`, or none of it if `calls` fails.
    ///
    /// A function that makes several launches can use this to leave its outputs unchanged when memory runs out.
    ///
    /// It [records](Device::record) `calls` and replays the recording once, so `calls` should do
    /// nothing but queue work from this thread. Inside another recording, a failure after some work
    /// was queued also fails that recording.
    ///
    /// # Errors
    ///
    /// Returns any error from `calls`. A read inside `calls` is an error.
    pub fn all_or_nothing<T>(&self, calls: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if self.is_recording() {
            return self.record_whole(calls);
        }
        if !Capture::is_possible() {
            return calls();
        }
        let (recording, value) = self.capture(Purpose::Once, calls)?;
        recording.replay().map(|()| value)
    }

    pub(crate) fn capture<T>(
        &self,
        purpose: Purpose,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Recording, T), Error> {
        self.backend().check()?;
        let capture = Capture::begin(self, purpose);
        let value = calls()?;
        let (commands, steps) = capture.end()?;
        Ok((Recording::new(self, commands, steps), value))
    }
}

impl Recording {
    /// Queues the recorded work. If this thread is making another recording, the work becomes part of that one.
    ///
    /// A replay allocates only when it writes a tensor that has a live clone, and must therefore copy that tensor.
    ///
    /// # Errors
    ///
    /// If a tensor that the closure borrowed was reassigned or dropped, or has changed its shape or strides. Also if
    /// copying a cloned tensor fails or would move it out of your own wgpu buffer, or if the device has failed.
    pub fn replay(&self) -> Result<(), Error> {
        let (device, steps) = (&self.device, &self.steps);
        note_work();
        steps.check_threads(device)?;
        if device.is_recording() {
            return device.record_steps(&self.bound().commands, steps);
        }
        device.moving(|| {
            steps.check_current("replay")?;
            for place in &steps.places {
                if let Place::Buffer { variable, is_written: true } = place {
                    variable.check_movable("replay")?;
                    variable.unshare(device)?;
                }
            }
            let (bound, mut labels) = (self.bound(), Vec::new());
            if device.is_profiling() {
                let steps = bound.commands.iter().zip(Call::repeat(&steps.calls));
                labels.extend(steps.map(|(command, call)| Label { call, ..Label::of(command) }));
            }
            device.backend().replay(&bound.commands, labels, &bound.cache)
        })
    }

    /// The number of recorded launches, writes, fills and copies.
    pub fn len(&self) -> usize {
        self.steps.calls.len()
    }

    /// Whether nothing was recorded.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The kernel name and the WGSL of each recorded launch, as this device's driver would compile it.
    ///
    /// The default of each `override` in the WGSL is set to its value in that launch.
    pub fn shaders(&self) -> Vec<(String, String)> {
        let features = self.device.info().features;
        let shader = |command: &Command| match command {
            Command::Launch(launch) => Some((launch.kernel.name().into(), launch.wgsl(features))),
            _ => None,
        };
        self.bound().commands.iter().filter_map(shader).collect()
    }

    fn new(device: &Device, commands: Vec<Command<'static>>, steps: Steps) -> Self {
        Self { device: device.clone(), bound: Mutex::new(Bound::new(commands, &steps)), steps }
    }

    /// For commands on blocks that no buffer owns.
    pub(crate) fn on_blocks(
        device: &Device,
        commands: Vec<Command<'static>>,
        blocks: Vec<Arc<Block>>,
    ) -> Self {
        let slots = FastMap::from_iter(blocks.iter().map(|block| block.allocation).zip(0..));
        let slot =
            |(span, _): (Span, bool)| slots.get(&span.allocation).copied().unwrap_or(NO_SLOT);
        let steps = Steps {
            calls: vec![None; commands.len()],
            slots: commands.iter().flat_map(Command::uses).map(slot).collect(),
            places: blocks.into_iter().map(Place::Temporary).collect(),
            borrowed: Vec::new(),
        };
        Self::new(device, commands, steps)
    }

    /// The commands for the blocks that the buffers are in now.
    fn bound(&self) -> Arc<Bound> {
        let mut bound = lock(&self.bound);
        if !self.steps.places.iter().map(allocation).eq(bound.allocations.iter().copied()) {
            *bound = Bound::new(bound.commands.clone(), &self.steps);
        }
        bound.clone()
    }

    /// What it uses of the blocks that something else owns too, and whether it writes each span.
    pub(crate) fn inputs(&self) -> Vec<(Span, bool)> {
        let is_input = |slot: usize| match &self.steps.places[slot] {
            Place::Temporary(block) => block.is_shared(),
            Place::Buffer { .. } => true,
        };
        let bound = self.bound();
        let uses = bound.commands.iter().flat_map(Command::uses).zip(&self.steps.slots);
        let inputs = uses.filter(|((span, _), slot)| span.bytes > 0 && is_input(**slot));
        inputs.map(|(input, _)| input).collect()
    }

    /// Makes it use other spans in place of all its [inputs](Self::inputs).
    pub(crate) fn redirect<'b>(&mut self, moved: impl Fn(Span) -> Option<(Span, &'b Arc<Block>)>) {
        let mut commands = self.bound().commands.clone();
        let mut blocks = Vec::from_iter(self.steps.places.iter().filter_map(|place| match place {
            Place::Temporary(block) => Some(block.clone()),
            Place::Buffer { .. } => None,
        }));
        for span in commands.iter_mut().flat_map(Command::spans_mut) {
            if let Some((new, block)) = moved(*span) {
                *span = new;
                blocks.push(block.clone());
            }
        }
        *self = Self::on_blocks(&self.device, commands, blocks);
    }
}

impl Bound {
    fn new(mut commands: Vec<Command<'static>>, steps: &Steps) -> Arc<Self> {
        let allocations = Vec::from_iter(steps.places.iter().map(allocation));
        let of_slot = |&slot: &usize| allocations.get(slot).copied().unwrap_or_default();
        let mut spans = steps.slots.iter().map(of_slot);
        commands.iter_mut().for_each(|command| command.point_at(&mut spans));
        Arc::new(Self { allocations, commands, cache: ReplayCache::default() })
    }
}

fn allocation(place: &Place) -> Allocation {
    match place {
        Place::Temporary(block) => block.allocation,
        Place::Buffer { variable, .. } => {
            variable.with_block(|block| block.allocation).unwrap_or_default()
        }
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recording(len {})", self.len())
    }
}
