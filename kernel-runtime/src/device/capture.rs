//! Making a recording: its beginning, the commands that go into it, and its end.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::draft::{DRAFTS, Draft, NO_SLOT, Place, Steps, with_draft};
use super::threads::Watch;
use super::{Block, Device, Handle, Variable};
use crate::Error;
use crate::backend::{Call, Command};

/// Who a recording is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Its replays must do what the closure would do.
    Program,
    /// It is only timed.
    Trial,
    /// It runs once, as soon as it ends.
    Once,
}

/// This thread records until it ends or drops.
pub(crate) struct Capture<'a> {
    device: &'a Device,
    depth: usize,
    /// The operation around the recording, which is no part of it.
    outer_call: Option<Arc<Call>>,
    watch: Option<Watch<'a>>,
}

impl<'a> Capture<'a> {
    /// Not on a thread that is ending.
    pub fn is_possible() -> bool {
        DRAFTS.try_with(|_| ()).is_ok()
    }

    pub fn begin(device: &'a Device, purpose: Purpose) -> Self {
        device.shared.recorders.fetch_add(1, Relaxed);
        let epoch = device.shared.epoch.fetch_add(1, Relaxed) + 1;
        let depth = DRAFTS.with_borrow(Vec::len);
        let draft = Draft::new(device, epoch, purpose == Purpose::Once);
        DRAFTS.with_borrow_mut(|drafts| drafts.push(draft));
        let watch = (purpose == Purpose::Program).then(|| Watch::begin(device, epoch, depth == 0));
        Self { device, depth, outer_call: Call::current(), watch }
    }

    pub fn end(self) -> Result<(Vec<Command<'static>>, Steps), Error> {
        let device = self.device;
        let outputs = in_draft(device, |draft| {
            let slots = 0..draft.members.len();
            Vec::from_iter(slots.map(|slot| draft.members_of(slot, usize::MAX)))
        });
        in_draft(device, |draft| self.check(draft, &outputs))?;
        // Each output needs a slot of its own, so that a write to it leaves the others alone.
        for (slot, members) in outputs.iter().enumerate() {
            let is_free =
                |draft: &mut Draft| matches!(draft.steps.places[slot], Place::Temporary(_));
            let staying = usize::from(!members.is_empty() && in_draft(device, is_free));
            members.chunks(1).skip(staying).try_for_each(|member| split(device, slot, member))?;
        }
        let (commands, mut steps) = in_draft(device, |draft| {
            let tensors = draft.inputs.values().filter(|input| input.is_tensor);
            let variables = tensors.map(|input| input.variable.clone());
            draft.steps.borrowed = variables.filter(|variable| variable.has_buffer()).collect();
            (std::mem::take(&mut draft.commands), std::mem::take(&mut draft.steps))
        });
        for variable in outputs.into_iter().flatten() {
            let slot = variable.slot.load(Relaxed);
            steps.places[slot] = Place::Buffer { variable, is_written: true };
        }
        steps.calls = Call::copy_all(&steps.calls, self.outer_call.as_ref(), None);
        Ok((commands, steps))
    }

    fn check(&self, draft: &Draft, outputs: &[Vec<Arc<Variable>>]) -> Result<(), Error> {
        if let Some(error) = &draft.failure {
            return Err(error.clone());
        }
        draft.steps.check_current("record")?;
        let Some(watch) = &self.watch else { return Ok(()) };
        watch.check(draft)?;
        let has_outputs = outputs.iter().flatten().any(|output| output.has_buffer());
        let mut inputs = draft.inputs.values().map(|input| &input.variable);
        match inputs.find(|input| has_outputs && !input.has_buffer()) {
            None => Ok(()),
            Some(input) => {
                let bytes = input.with_block(|block| block.bytes).unwrap_or(0);
                let message = format!(
                    "the closure dropped or reassigned an input of {bytes} bytes, which a replay \
                     cannot repeat: update state in place, as with `state.copy_from(&next)`, and \
                     borrow the inputs instead of moving them into the closure; an options value \
                     that holds a tensor is also an input, so pass `options.clone()`"
                );
                Err(Error::invalid_argument("record", message))
            }
        }
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        let drafts = DRAFTS.with_borrow_mut(|drafts| drafts.split_off(self.depth));
        let claimed = drafts.iter().flat_map(|draft| &draft.claimed).filter_map(Weak::upgrade);
        claimed.for_each(|block| block.claim.store(0, Relaxed));
        self.device.shared.recorders.fetch_sub(1, Relaxed);
    }
}

impl Steps {
    /// Refuses steps that were planned for what a buffer used to be.
    pub fn check_current(&self, operation: &str) -> Result<(), Error> {
        let is_replaced = |place: &Place| match place {
            Place::Buffer { variable, .. } => variable.is_replaced.load(Relaxed),
            Place::Temporary(_) => false,
        };
        let message = if self.places.iter().any(is_replaced) {
            "a tensor has changed its shape or strides since the recording used it, as when a \
             `KvCache` grows, or a write gives a view a buffer of its own: make that change first, \
             as with `copy()`, and then record again"
        } else if !self.borrowed.iter().all(|variable| variable.has_buffer()) {
            "a tensor that the closure used has been reassigned or dropped: keep it alive, and \
             give it new values in place, as with `x.copy_from(&next)`, or else record again"
        } else {
            return Ok(());
        };
        Err(Error::invalid_argument(operation, message))
    }
}

impl Device {
    /// Whether this thread is [recording](Device::record) for this device.
    ///
    /// If your function's launches depend on host state, such as a step counter, it should return
    /// an error in that case, because every replay would reuse the recorded value.
    #[inline]
    pub fn is_recording(&self) -> bool {
        with_draft(self, |_| ()).is_some()
    }

    /// Whether what this thread queues now runs exactly once.
    pub(crate) fn runs_work_once(&self) -> bool {
        with_draft(self, |draft| draft.runs_once).unwrap_or(true)
    }

    pub(crate) fn refuse_in_recording(&self, what: &str) -> Result<(), Error> {
        if !self.is_recording() {
            return Ok(());
        }
        let message = format!(
            "{what} cannot be recorded, because recorded work does not run until it is replayed: \
             do this outside the closure"
        );
        Err(Error::invalid_argument("record", message))
    }

    /// In a recording, runs calls that must not be left half done in it.
    pub(crate) fn record_whole<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let before = in_draft(self, |draft| draft.commands.len());
        calls().inspect_err(|error| {
            in_draft(self, |draft| {
                if draft.commands.len() > before {
                    draft.failure.get_or_insert_with(|| error.clone());
                }
            });
        })
    }

    /// Makes another recording's steps part of this thread's.
    pub(crate) fn record_steps(
        &self,
        commands: &[Command<'static>],
        steps: &Steps,
    ) -> Result<(), Error> {
        steps.check_current("replay")?;
        for place in &steps.places {
            if let Place::Buffer { variable, is_written: true } = place {
                prepare_write(self, variable)?;
            }
        }
        in_draft(self, |draft| {
            for variable in &steps.borrowed {
                draft.use_buffer(variable, true);
            }
            let slots = Vec::from_iter(steps.places.iter().map(|place| match place {
                Place::Buffer { variable, is_written } => {
                    if *is_written && let Some(block) = variable.block() {
                        draft.claim(&block);
                    }
                    draft.slot_of(variable)
                }
                Place::Temporary(block) => draft.slot_of_block(block),
            }));
            draft.commands.extend_from_slice(commands);
            draft.steps.calls.extend(Call::repeat(&steps.calls));
            let own = steps.slots.iter().map(|&slot| slots.get(slot).copied().unwrap_or(NO_SLOT));
            draft.steps.slots.extend(own);
        });
        self.backend().check()
    }
}

impl Handle {
    /// Whether this thread is recording, and began after the buffer was made.
    pub fn predates_recording(&self, device: &Device) -> bool {
        let born = self.known_as().map(|variable| variable.born);
        with_draft(device, |draft| born != Some(draft.epoch)) == Some(true)
    }
}

/// `handles` has that of each span.
pub(super) fn add(
    device: &Device,
    mut command: Command<'_>,
    handles: &[&Handle],
) -> Result<(), Error> {
    let uses = command.uses();
    let written = || handles.iter().zip(&uses).filter(|(_, (_, is_written))| *is_written);
    written().try_for_each(|(handle, _)| prepare_write(device, handle.variable(0)))?;
    device.still(|| {
        command.point_at(handles.iter().map(|handle| handle.allocation()));
        device.backend().validate(&command)
    })?;
    in_draft(device, |draft| {
        written().filter_map(|(handle, _)| handle.block()).for_each(|block| draft.claim(&block));
        let slots = handles.iter().map(|one| draft.use_buffer(one.variable(0), one.is_shareable));
        let slots = SmallVec::<[usize; 12]>::from_iter(slots);
        draft.push(command, slots);
    });
    Ok(())
}

/// Parts the buffer from those that a recorded write to it must not change.
pub(super) fn prepare_write(device: &Device, variable: &Arc<Variable>) -> Result<(), Error> {
    let Some(owners) = variable.with_block(Block::owners) else { return Ok(()) };
    let (slot, is_input, leaving) = in_draft(device, |draft| {
        let (slot, is_input) = (draft.slot_of(variable), variable.born != draft.epoch);
        let leaving = match &mut draft.steps.places[slot] {
            // Each replay builds on the last, so an input stays, and its clones leave.
            Place::Buffer { is_written, .. } if is_input => {
                *is_written = true;
                draft.members_of(slot, usize::MAX)
            }
            Place::Buffer { .. } => vec![variable.clone()],
            Place::Temporary(_) => match owners.max(draft.members_of(slot, 2).len()) {
                1 => Vec::new(),
                _ => vec![variable.clone()],
            },
        };
        (slot, is_input, leaving)
    });
    split(device, slot, &leaving)?;
    if !is_input {
        return Ok(());
    }
    if !device.runs_work_once() {
        variable.check_movable("record")?;
    }
    variable.unshare(device)
}

/// Moves some members of a slot to a copy of it, now and in each replay.
fn split(device: &Device, slot: usize, members: &[Arc<Variable>]) -> Result<(), Error> {
    let Some(from) = members.first().and_then(|member| member.block()) else { return Ok(()) };
    let (to, _) = Block::spare_or_fresh(device, from.bytes)?;
    let copy = Command::Copy { from: from.span(), to: to.span() };
    device.run_now(&copy)?;
    members.iter().for_each(|member| member.move_to(device, Some(to.clone())));
    in_draft(device, |draft| {
        let new = draft.slot_of_block(&to);
        draft.push(copy, [slot, new]);
        members.iter().for_each(|member| draft.seat(member, new));
    });
    Ok(())
}

fn in_draft<T>(device: &Device, action: impl FnOnce(&mut Draft) -> T) -> T {
    with_draft(device, action).expect("this thread is recording")
}
