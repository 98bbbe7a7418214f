//! Loads, stores and atomics.

use super::program::{Atomic, Place, Slot};
use super::shadow::{Stamp, Use};
use super::{Machine, Outcome};
use crate::checked::Access;

impl Machine<'_> {
    /// Notes one invocation's access, and returns whether it is in range.
    ///
    /// A check reports an index that is not. What is left is a load that the compiler makes ahead
    /// of its condition, and whose value nothing uses.
    #[inline]
    pub fn touch(
        &mut self,
        memory: usize,
        address: u64,
        bytes: u64,
        kind: Use,
        lane: usize,
    ) -> Outcome<bool> {
        let target = &mut self.memories[memory];
        if address.saturating_add(bytes) > target.contents().len() as u64 {
            return Ok(false);
        }
        if let Some(counter) = &mut self.counter {
            counter.gather(target.start + address, bytes, lane);
        }
        let now = Stamp::new(self.group, self.epoch, self.site, lane);
        match target.shadow.as_mut().map(|shadow| shadow.note(address, bytes, kind, now)) {
            Some(Err(clash)) => {
                let action = if kind == Use::Write { "written" } else { "read" };
                Err(self.report_clash(clash, memory, address, action, lane))
            }
            _ => Ok(true),
        }
    }

    /// Counts the accesses since the last request as one.
    pub fn end_request(&mut self, memory: usize, access: Access) {
        if let Some(counter) = &mut self.counter {
            let [start, round] =
                self.loops.last().map_or([0; 2], |open| [open.start, open.iterations]);
            let stretch = [self.group, self.epoch.into(), start, round];
            counter.end_request((self.site, stretch), memory, self.memories[memory].space, access);
        }
    }

    pub fn load(&mut self, place: &Place, count: usize, to: Slot, lanes: &[usize]) -> Outcome {
        let (memory, bytes) = (place.memory, place.scalar_bytes);
        for subgroup in self.subgroups(lanes) {
            for &lane in subgroup {
                let address = self.registers.address(&place.terms, lane);
                if self.touch(memory, address, bytes * count as u64, Use::Read, lane)? {
                    for index in 0..count {
                        let bits =
                            self.memories[memory].read(address + index as u64 * bytes, bytes);
                        self.registers.set(to + index, lane, bits);
                    }
                }
            }
            self.end_request(memory, Access::Read);
        }
        Ok(())
    }

    pub fn store(
        &mut self,
        place: &Place,
        skip: u64,
        count: usize,
        from: Slot,
        lanes: &[usize],
    ) -> Outcome {
        let (memory, bytes) = (place.memory, place.scalar_bytes);
        for subgroup in self.subgroups(lanes) {
            for &lane in subgroup {
                let address = self.registers.address(&place.terms, lane).saturating_add(skip);
                if self.touch(memory, address, bytes * count as u64, Use::Write, lane)? {
                    for index in 0..count {
                        let bits = self.registers.get(from + index, lane);
                        self.memories[memory].write(address + index as u64 * bytes, bytes, bits);
                    }
                }
            }
            self.end_request(memory, Access::Write);
        }
        Ok(())
    }

    pub fn atomic(
        &mut self,
        place: &Place,
        atomic: Atomic,
        to: Slot,
        from: [Slot; 2],
        lanes: &[usize],
    ) -> Outcome {
        let (memory, bytes) = (place.memory, place.scalar_bytes);
        let kind = if let Atomic::Store = atomic { Use::AtomicStore } else { Use::AtomicRead };
        for subgroup in self.subgroups(lanes) {
            for &lane in subgroup {
                let address = self.registers.address(&place.terms, lane);
                if self.touch(memory, address, bytes, kind, lane)? {
                    let old = self.memories[memory].read(address, bytes);
                    let [first, second] = from.map(|slot| self.registers.get(slot, lane));
                    let new = match atomic {
                        Atomic::Load => old,
                        Atomic::Store => first,
                        Atomic::Update(update) => update(old, first, second),
                    };
                    self.memories[memory].write(address, bytes, new);
                    self.registers.set(to, lane, old);
                }
            }
            self.end_request(memory, Access::Atomic);
        }
        Ok(())
    }
}
