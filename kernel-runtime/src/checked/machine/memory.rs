//! Loads, stores and atomics on buffers, shared arrays and tables.

use super::program::{Atomic, Kind, Place, Slot};
use super::shadow::{Shadow, Stamp, Use};
use super::{Job, Machine, Outcome};
use crate::checked::{Access, Space};

pub enum Bytes<'a> {
    Fixed(&'a [u8]),
    Lent(&'a mut [u8]),
    Own(Vec<u8>),
}

pub struct Memory<'a> {
    /// As the kernel reaches it. That of a shared array has `[]` where each index goes.
    pub spelling: &'a str,
    /// `None` for a table, which a GPU keeps with the code.
    pub space: Option<Space>,
    /// Where a view starts in its buffer.
    pub start: u64,
    bytes: Bytes<'a>,
    shadow: Option<Shadow>,
}

impl<'a> Memory<'a> {
    pub fn all(job: Job<'a>, mut buffers: impl Iterator<Item = Bytes<'a>>) -> Vec<Self> {
        let memories = job.program.memories.iter().enumerate().map(|(index, declaration)| {
            let (name, space, start, bytes) = match &declaration.kind {
                Kind::Buffer => {
                    let (name, start) =
                        (job.launch.kernel.slot(index).name, job.launch.buffers[index].offset);
                    (name, Some(Space::Global), start, buffers.next().unwrap_or(Bytes::Fixed(&[])))
                }
                Kind::Shared { name, bytes, .. } => {
                    (*name, Some(Space::Shared), 0, Bytes::Own(vec![0; *bytes]))
                }
                Kind::Table(bytes) => ("", None, 0, Bytes::Fixed(bytes)),
            };
            let shadow = match &bytes {
                Bytes::Fixed(_) => None,
                Bytes::Lent(bytes) => Some(Shadow::new(bytes.len(), declaration)),
                Bytes::Own(bytes) => Some(Shadow::new(bytes.len(), declaration)),
            };
            Self { spelling: name, space, start, bytes, shadow }
        });
        memories.collect()
    }

    pub fn name(&self) -> String {
        self.spelling.replace("[]", "")
    }

    #[inline]
    fn contents(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Fixed(bytes) => bytes,
            Bytes::Lent(bytes) => bytes,
            Bytes::Own(bytes) => bytes,
        }
    }

    #[inline]
    pub fn read(&self, address: u64, bytes: u64) -> u64 {
        match self.contents()[address as usize..][..bytes as usize] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref others => others.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        }
    }

    #[inline]
    pub fn write(&mut self, address: u64, bytes: u64, bits: u64) {
        let contents = match &mut self.bytes {
            Bytes::Fixed(_) => return,
            Bytes::Lent(bytes) => bytes,
            Bytes::Own(bytes) => &mut bytes[..],
        };
        contents[address as usize..][..bytes as usize]
            .copy_from_slice(&bits.to_le_bytes()[..bytes as usize]);
    }
}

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
            counter.gather(target.start + address, bytes);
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
            counter.end_request(self.site, memory, self.memories[memory].space, access);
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
