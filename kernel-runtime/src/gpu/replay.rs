//! Replaying a recording, whose launches are resolved once and then only appended to a batch.

use std::ops::Range;
use std::sync::Arc;

use super::Gpu;
use super::batch::{FIRST_COMMANDS, List, MAX_INVOCATIONS};
use super::context::Context;
use super::encode::{Entry, Step, Steps};
use super::split::Piece;
use super::state::State;
use crate::Error;
use crate::backend::{Command, Label, Launch, ReplayCache, lock};
use crate::pool::Allocation;

/// With one more record of any size, a bundle's records still fit in a batch that is not full.
const MAX_BUNDLE_BYTES: usize = 12 << 10;

struct Script {
    /// As in the binder. A bind group is out of date once a block has moved.
    moves: u64,
    parts: Vec<(Range<usize>, Option<Bundle>)>,
}

/// A run of launches that are one dispatch each.
struct Bundle {
    steps: Arc<[Step]>,
    records: Vec<u8>,
    invocations: u64,
    blocks: Vec<Allocation>,
}

impl Gpu {
    pub(super) fn run_recorded(
        &self,
        commands: &[Command<'_>],
        labels: Vec<Label>,
        cache: &ReplayCache,
    ) -> Result<(), Error> {
        let (is_timed, mut labels) = (!labels.is_empty(), labels.into_iter());
        // All under one lock: another replay would overwrite the temporaries.
        self.record(|state, context| {
            state.script(context, commands, cache)?.parts.iter().try_for_each(|part| match part {
                (_, Some(bundle)) if !is_timed => state.push_bundle(context, bundle),
                (range, _) => (commands[range.clone()].iter())
                    .try_for_each(|command| state.run(context, command, labels.next())),
            })
        })
    }
}

impl State {
    fn script(
        &mut self,
        context: &Context,
        commands: &[Command<'_>],
        cache: &ReplayCache,
    ) -> Result<Arc<Script>, Error> {
        let (mut cache, moves) = (lock(cache), self.binder.moves);
        let cached = cache.as_ref().and_then(|cached| cached.downcast_ref::<Arc<Script>>());
        if let Some(script) = cached.filter(|script| script.moves == moves) {
            return Ok(script.clone());
        }
        let (mut parts, mut start) = (Vec::new(), 0);
        while start < commands.len() {
            let bundle = self.bundle(context, &commands[start..])?;
            let end = start + bundle.as_ref().map_or(1, |bundle| bundle.steps.len());
            parts.push((start..end, bundle));
            start = end;
        }
        let script = Arc::new(Script { moves, parts });
        *cache = Some(Box::new(script.clone()));
        Ok(script)
    }

    /// Takes as many of the first commands as can be bundled.
    fn bundle(
        &mut self,
        context: &Context,
        commands: &[Command<'_>],
    ) -> Result<Option<Bundle>, Error> {
        let limit = context.info.limits.max_groups_per_dispatch;
        let is_one_dispatch = |launch: &Launch<'_>| {
            launch.indirect.is_none() && launch.group_count.iter().all(|&count| count <= limit)
        };
        let (mut list, mut blocks) =
            (List::new(context, self.batch.list.records, true), Vec::new());
        for command in commands.iter().take(FIRST_COMMANDS) {
            let is_full = list.data.len() > MAX_BUNDLE_BYTES || list.invocations >= MAX_INVOCATIONS;
            let Command::Launch(launch) = command else { break };
            if is_full || !is_one_dispatch(launch) {
                break;
            }
            let whole = Piece { base: [0; 3], groups: launch.group_count };
            self.binder.push(context, &mut list, launch, whole)?;
            blocks.extend(launch.buffers.iter().map(|span| span.allocation));
        }
        blocks.sort_unstable();
        blocks.dedup();
        let (invocations, Steps { steps, records }) = (list.invocations, list.into_steps());
        Ok((!steps.is_empty()).then(|| Bundle {
            steps: steps.into(),
            records,
            invocations,
            blocks,
        }))
    }

    fn push_bundle(&mut self, context: &Context, bundle: &Bundle) -> Result<(), Error> {
        self.flush_if_full(context)?;
        let list = &mut self.batch.list;
        let offset = list.begin_record();
        list.data.extend_from_slice(&bundle.records);
        list.invocations += bundle.invocations;
        list.commands += bundle.steps.len();
        list.entries.push(Entry::Bundle(bundle.steps.clone(), offset));
        for &allocation in &bundle.blocks {
            self.touch(allocation);
        }
        self.flush_if_full(context)
    }
}
