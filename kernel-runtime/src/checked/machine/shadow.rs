//! Who has used each piece of a memory that can be written.
//!
//! Two accesses are ordered only if one invocation makes both, or a barrier of their workgroup comes
//! between them. A place is atomic in all of a kernel's accesses or in none, so atomics never race.

use super::program::{Declaration, Kind, Site};

const PAGE: usize = 256;
const LANE_BITS: u32 = 10;

/// One access. The default stands for none.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// From 1.
    group: u32,
    epoch: u32,
    site_and_lane: u32,
}

impl Stamp {
    pub fn new(group: u64, epoch: u32, site: Site, lane: usize) -> Self {
        Self { group: tag(group), epoch, site_and_lane: site << LANE_BITS | lane as u32 }
    }

    pub fn group(self) -> u64 {
        u64::from(self.group) - 1
    }

    pub fn is_in(self, group: u64) -> bool {
        self.group == tag(group)
    }

    pub fn site(self) -> Site {
        self.site_and_lane >> LANE_BITS
    }

    pub fn lane(self) -> usize {
        self.site_and_lane as usize % (1 << LANE_BITS)
    }

    #[inline]
    fn is_concurrent_with(self, now: Self) -> bool {
        self.group != 0
            && (self.group != now.group || self.epoch == now.epoch && self.lane() != now.lane())
    }
}

fn tag(group: u64) -> u32 {
    (group % u64::from(u32::MAX)) as u32 + 1
}

pub enum Clash {
    Race { other: Stamp, was_write: bool },
    Unwritten,
    BeforeFirstStore(Stamp),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    AtomicStore,
    /// Any atomic operation that gives the old value.
    AtomicRead,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    /// A later write that races with any read races with one of these: a read of an earlier
    /// workgroup, or else those of two invocations since the last barrier.
    reads: [Stamp; 2],
}

pub struct Shadow {
    pages: Vec<Option<Box<[Cell; PAGE]>>>,
    grain_shift: u32,
    /// Whether each workgroup has its own.
    is_shared: bool,
    may_be_unwritten: bool,
}

impl Shadow {
    pub fn new(bytes: usize, declaration: &Declaration) -> Self {
        let pages = vec![None; bytes.div_ceil(declaration.grain as usize * PAGE)];
        let (is_shared, may_be_unwritten) = match declaration.kind {
            Kind::Shared { is_in_variant, .. } => (true, is_in_variant),
            _ => (false, true),
        };
        Self { pages, grain_shift: declaration.grain.ilog2(), is_shared, may_be_unwritten }
    }

    #[inline]
    pub fn note(&mut self, address: u64, bytes: u64, kind: Use, now: Stamp) -> Result<(), Clash> {
        if !self.is_shared && matches!(kind, Use::AtomicStore | Use::AtomicRead) {
            return Ok(());
        }
        let first = (address >> self.grain_shift) as usize;
        for index in first..first + (bytes >> self.grain_shift) as usize {
            let page =
                self.pages[index / PAGE].get_or_insert_with(|| Box::new([Cell::default(); PAGE]));
            let cell = &mut page[index % PAGE];
            if self.is_shared && cell.write.group != now.group {
                match kind {
                    Use::Write | Use::AtomicStore => *cell = Cell { write: now, ..Cell::default() },
                    _ if self.may_be_unwritten => continue,
                    _ => return Err(Clash::Unwritten),
                }
            }
            cell.note(kind, now)?;
        }
        Ok(())
    }
}

impl Cell {
    #[inline]
    fn note(&mut self, kind: Use, now: Stamp) -> Result<(), Clash> {
        let races_with_write = self.write.is_concurrent_with(now);
        match kind {
            Use::AtomicRead if races_with_write => return Err(Clash::BeforeFirstStore(self.write)),
            Use::AtomicRead | Use::AtomicStore => {}
            _ if races_with_write => {
                return Err(Clash::Race { other: self.write, was_write: true });
            }
            Use::Write => {
                if let Some(&other) = self.reads.iter().find(|read| read.is_concurrent_with(now)) {
                    return Err(Clash::Race { other, was_write: false });
                }
                self.write = now;
            }
            Use::Read => {
                let [first, second] = &mut self.reads;
                if first.group == 0 || first.group == now.group && first.epoch != now.epoch {
                    self.reads = [now, Stamp::default()];
                } else if second.group == 0 && first.is_concurrent_with(now) {
                    *second = now;
                }
            }
        }
        Ok(())
    }
}
