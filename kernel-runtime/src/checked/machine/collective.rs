//! What the invocations of a subgroup do together.

use super::program::{Exchange, Slot, Subgroup, Tile};
use super::scalar::Scalar;
use super::shadow::Use;
use super::{Machine, Outcome};
use crate::checked::Access;

/// What a lane that does not exist gives: a NaN or a huge number, so that any use of it shows.
const MISSING_LANE: u64 = u32::MAX as u64;

impl Machine<'_> {
    pub fn exchange(&mut self, exchange: &Subgroup, lanes: &[usize]) -> Outcome {
        let &Subgroup { kind, scalar, to, from, lane: operand } = exchange;
        let size = self.job.options.subgroup_size as usize;
        for subgroup in self.subgroups(lanes) {
            let values =
                Vec::from_iter(subgroup.iter().map(|&lane| self.registers.get(from, lane)));
            let mut prefixes = values.clone();
            if let Exchange::Reduce(join)
            | Exchange::Inclusive(join)
            | Exchange::Exclusive(join, _) = kind
            {
                (1..values.len()).for_each(|i| prefixes[i] = join(prefixes[i - 1], values[i], 0));
                self.check_sum(scalar, &values, prefixes[values.len() - 1], subgroup[0])?;
            }
            for (position, &lane) in subgroup.iter().enumerate() {
                let result = match kind {
                    Exchange::Reduce(_) => prefixes[values.len() - 1],
                    Exchange::Inclusive(_) => prefixes[position],
                    Exchange::Exclusive(_, first) => {
                        position.checked_sub(1).map_or(first, |i| prefixes[i])
                    }
                    Exchange::First => values[0],
                    Exchange::Pick(pick) => {
                        let wanted = pick((lane % size) as u64, self.registers.get(operand, lane));
                        let found =
                            subgroup.binary_search_by_key(&wanted, |other| (other % size) as u64);
                        found.map_or(MISSING_LANE, |position| values[position])
                    }
                    Exchange::Ballot => {
                        let votes = subgroup.iter().zip(&values);
                        let bits: u128 =
                            votes.map(|(other, &vote)| u128::from(vote) << (other % size)).sum();
                        (1..4).for_each(|word| {
                            self.registers.set(
                                to + word,
                                lane,
                                ((bits >> (32 * word)) as u32).into(),
                            )
                        });
                        (bits as u32).into()
                    }
                };
                self.registers.set(to, lane, result);
            }
        }
        Ok(())
    }

    fn check_sum(&self, scalar: Scalar, values: &[u64], total: u64, lane: usize) -> Outcome {
        let is_nan = |bits: &u64| scalar.value(*bits).is_nan();
        if self.job.options.reports_nans && is_nan(&total) && !values.iter().any(is_nan) {
            return Err(self.made_nan("a subgroup operation", "infinities", lane));
        }
        Ok(())
    }

    /// The hardware chooses which invocation moves which element. Here they take turns.
    pub fn move_tile(&mut self, tile: &Tile, lanes: &[usize]) -> Outcome {
        let &Tile { ref place, size, matrix, by_rows, is_store, .. } = tile;
        let (memory, bytes) = (place.memory, place.scalar_bytes);
        let (kind, access) =
            if is_store { (Use::Write, Access::Write) } else { (Use::Read, Access::Read) };
        for subgroup in self.subgroups(lanes) {
            let holder = subgroup[0];
            let (first, stride) = (
                self.registers.address(&place.terms, holder),
                self.registers.get(tile.stride, holder),
            );
            for (element, &lane) in (0..size * size).zip(subgroup.iter().cycle()) {
                let (row, column) = ((element / size) as u64, (element % size) as u64);
                let offset = if by_rows { row * stride + column } else { column * stride + row };
                let address = first.saturating_add(offset * bytes);
                if !self.touch(memory, address, bytes, kind, lane)? {
                    continue;
                }
                let (target, slot) = (&mut self.memories[memory], matrix + element);
                match is_store {
                    true => target.write(address, bytes, self.registers.get(slot, holder)),
                    false => self.registers.set(slot, holder, target.read(address, bytes)),
                }
            }
            self.end_request(memory, access);
        }
        Ok(())
    }

    pub fn add_product(
        &mut self,
        factor: Scalar,
        size: usize,
        to: Slot,
        from: [Slot; 3],
        lanes: &[usize],
    ) -> Outcome {
        for subgroup in self.subgroups(lanes) {
            let holder = subgroup[0];
            let matrix = |first: Slot, scalar: Scalar| {
                Vec::from_iter(
                    (first..first + size * size)
                        .map(|slot| scalar.value(self.registers.get(slot, holder)) as f32),
                )
            };
            let (left, right, mut sums) =
                (matrix(from[0], factor), matrix(from[1], factor), matrix(from[2], Scalar::F32));
            let had_nan = left.iter().chain(&right).chain(&sums).any(|value| value.is_nan());
            for (element, sum) in sums.iter_mut().enumerate() {
                let (row, column) = (element / size, element % size);
                (0..size).for_each(|k| *sum += left[row * size + k] * right[k * size + column]);
                self.registers.set(to + element, holder, sum.to_bits().into());
            }
            if self.job.options.reports_nans && !had_nan && sums.iter().any(|sum| sum.is_nan()) {
                return Err(self.made_nan("a matrix multiplication", "infinities", holder));
            }
            if let Some(counter) = &mut self.counter {
                counter.flops += 2 * size.pow(3) as u64;
            }
        }
        Ok(())
    }
}
