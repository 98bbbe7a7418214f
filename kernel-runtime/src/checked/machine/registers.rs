//! The slots of all invocations of a workgroup.

use super::program::{Array, Compute, Slot, Terms};

pub struct Registers {
    /// By slot, and then by invocation.
    bits: Vec<u64>,
    invocations: usize,
}

impl Registers {
    pub fn new(slots: usize, invocations: usize) -> Self {
        Self { bits: vec![0; slots * invocations], invocations }
    }

    #[inline]
    pub fn get(&self, slot: Slot, lane: usize) -> u64 {
        self.bits[slot * self.invocations + lane]
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, lane: usize, bits: u64) {
        self.bits[slot * self.invocations + lane] = bits;
    }

    #[inline]
    pub fn address(&self, terms: &Terms, lane: usize) -> u64 {
        let mut address = 0u64;
        for &(slot, stride) in terms {
            address = address.saturating_add(self.get(slot, lane).saturating_mul(stride));
        }
        address
    }

    pub fn compute(&mut self, compute: &Compute, lanes: &[usize]) {
        let (to, function) = (compute.to * self.invocations, compute.function);
        let [a, b, c] = compute.from.map(|slot| slot * self.invocations);
        let bits = &mut self.bits[..];
        for &lane in lanes {
            bits[to + lane] = function(bits[a + lane], bits[b + lane], bits[c + lane]);
        }
    }

    pub fn copy(&mut self, to: Slot, from: Slot, count: usize, lanes: &[usize]) {
        let width = self.invocations;
        if lanes.len() == width {
            return self.bits.copy_within(from * width..(from + count) * width, to * width);
        }
        for offset in 0..count {
            lanes
                .iter()
                .for_each(|&lane| self.set(to + offset, lane, self.get(from + offset, lane)));
        }
    }

    pub fn zero(&mut self, to: Slot, count: usize, lanes: &[usize]) {
        for slot in to..to + count {
            lanes.iter().for_each(|&lane| self.set(slot, lane, 0));
        }
    }

    /// Where an access to `repeats` elements starts, if it is in range. A check reports the others.
    pub fn element(&self, array: &Array, repeats: usize, lane: usize) -> Option<Slot> {
        let offset = usize::try_from(self.address(&array.terms, lane)).ok()?;
        (offset.checked_add(array.count * repeats)? <= array.size).then_some(array.first + offset)
    }
}
