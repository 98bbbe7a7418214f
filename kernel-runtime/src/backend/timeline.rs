//! What a back end notes while it is profiled.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::{Call, Command};
use crate::kernel::KernelRef;

/// Keeps a profile that is never finished from taking all memory.
const MAX_ENTRIES: usize = 1 << 20;

/// What one timed command was.
#[derive(Clone)]
pub(crate) struct Label {
    pub kind: EventKind,
    pub kernel: Option<KernelRef>,
    pub bytes: u64,
    pub call: Option<Arc<Call>>,
}

impl Label {
    pub fn of(command: &Command<'_>) -> Self {
        match command {
            Command::Launch(launch) => {
                Self { kernel: Some(launch.kernel.clone()), ..Self::transfer(EventKind::Kernel, 0) }
            }
            Command::Write { data, .. } => Self::transfer(EventKind::Upload, data.len() as u64),
            Command::Fill { to, .. } => Self::transfer(EventKind::Fill, to.bytes),
            Command::Copy { to, .. } => Self::transfer(EventKind::Copy, to.bytes),
        }
    }

    pub fn transfer(kind: EventKind, bytes: u64) -> Self {
        Self { kind, kernel: None, bytes, call: Call::current() }
    }

    /// The label of one piece of a transfer.
    pub fn piece(&self, bytes: usize) -> Self {
        Self { bytes: bytes as u64, ..self.clone() }
    }
}

#[derive(Default)]
pub(crate) struct Timeline {
    pub labels: Vec<Label>,
    /// For each label, from any origin. `None` if the device did not tell.
    pub times: Vec<Option<Range<Duration>>>,
    pub left_out: u64,
}

impl Timeline {
    /// Returns whether there was room. If so, the command must be timed.
    pub fn admit(&mut self, label: Label) -> bool {
        let has_room = self.labels.len() < MAX_ENTRIES;
        if has_room {
            self.labels.push(label);
        } else {
            self.left_out += 1;
        }
        has_room
    }
}

/// The kind of an [`Event`](crate::Event) in a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// An [`Operation`](crate::Operation), such as a library call. Its launches and transfers are
    /// events too.
    Operation,
    /// A kernel launch.
    Kernel,
    /// A transfer from the host.
    Upload,
    /// A transfer to the host.
    Download,
    /// A copy on the device.
    Copy,
    /// A fill, or the clearing of a reused buffer.
    Fill,
}

impl EventKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Operation => "operation",
            Self::Kernel => "kernel",
            Self::Upload => "upload",
            Self::Download => "download",
            Self::Copy => "copy",
            Self::Fill => "fill",
        }
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
