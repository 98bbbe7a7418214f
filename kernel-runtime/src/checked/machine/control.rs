//! Running blocks, with the invocations that are in them.

use std::mem;
use std::path::Path;

use super::program::{Block, Compute, Op, Slot};
use super::{Lanes, Machine, OpenLoop, Outcome};
use crate::checked::Fault;

/// Adds `others` to `lanes`, in order.
fn join(lanes: &mut Lanes, others: &mut Lanes) {
    if !others.is_empty() {
        lanes.append(others);
        lanes.sort();
    }
}

impl Machine<'_> {
    /// Leaves in `lanes` those that reach the block's end.
    pub fn block(&mut self, block: &Block, lanes: &mut Lanes) -> Outcome {
        for (site, op) in block {
            if lanes.is_empty() {
                break;
            }
            (self.site, self.steps) = (*site, self.steps + 1);
            match op {
                Op::If { condition, then, otherwise } => {
                    self.branch(*condition, [then, otherwise], lanes)?
                }
                Op::Loop { body, next } => self.repeat(body, next, lanes)?,
                Op::Call(function) => {
                    self.calls.push(*site);
                    self.block(&self.job.program.functions[*function], lanes)?;
                    self.calls.pop();
                }
                Op::Break | Op::Continue if let Some(open) = self.loops.last_mut() => {
                    let is_break = matches!(op, Op::Break);
                    (if is_break { &mut open.broken } else { &mut open.continued }).append(lanes);
                }
                Op::Break | Op::Continue | Op::Return => lanes.clear(),
                _ => self.instruction(op, lanes)?,
            }
        }
        Ok(())
    }

    fn branch(
        &mut self,
        condition: Slot,
        [then, otherwise]: [&Block; 2],
        lanes: &mut Lanes,
    ) -> Outcome {
        let fails = |&lane: &usize| self.registers.get(condition, lane) == 0;
        let mut others = match lanes.iter().filter(|lane| fails(lane)).count() {
            0 => return self.block(then, lanes),
            all if all == lanes.len() => return self.block(otherwise, lanes),
            _ => Vec::from_iter(lanes.extract_if(.., |lane| fails(lane))),
        };
        self.block(then, lanes)?;
        self.block(otherwise, &mut others)?;
        join(lanes, &mut others);
        Ok(())
    }

    fn repeat(&mut self, body: &Block, next: &Block, lanes: &mut Lanes) -> Outcome {
        let (site, depth, index) = (self.site, self.calls.len(), self.loops.len());
        let (broken, continued) = Default::default();
        self.loops.push(OpenLoop {
            site,
            depth,
            start: self.steps,
            iterations: 0,
            broken,
            continued,
        });
        while let Some(&lane) = lanes.first() {
            if self.steps > self.job.options.step_limit {
                return self.stop_looping(lane);
            }
            self.steps += 1;
            self.block(body, lanes)?;
            self.loops[index].iterations += 1;
            join(lanes, &mut self.loops[index].continued);
            self.block(next, lanes)?;
        }
        join(lanes, &mut mem::take(&mut self.loops[index].broken));
        self.loops.pop();
        Ok(())
    }

    /// Blames the innermost loop that has taken half the steps, since one inside it may be harmless.
    fn stop_looping(&mut self, lane: usize) -> Outcome {
        let longest = self.loops.iter().rfind(|open| open.start < self.steps / 2);
        let longest = longest.or(self.loops.first());
        let (site, depth, iterations) =
            longest.map_or((0, 0, 0), |open| (open.site, open.depth, open.iterations));
        self.site = site;
        self.calls.truncate(depth);
        let message = format!(
            "a workgroup has run more than {} instructions, and this loop has run {iterations} \
             times; if the loop is not infinite, raise the limit with `KERNEL_CHECKED=steps=N`",
            self.job.options.step_limit
        );
        Err(self.report(Fault::StepLimit, message, "run", lane))
    }

    fn instruction(&mut self, op: &Op, lanes: &[usize]) -> Outcome {
        let registers = &mut self.registers;
        match *op {
            Op::Compute(ref compute) => self.compute(compute, lanes)?,
            Op::Copy { to, from, count } => registers.copy(to, from, count, lanes),
            Op::Zero { to, count } => registers.zero(to, count, lanes),
            Op::Get { ref array, to } => {
                for &lane in lanes {
                    if let Some(from) = registers.element(array, 1, lane) {
                        (0..array.count).for_each(|i| {
                            registers.set(to + i, lane, registers.get(from + i, lane))
                        });
                    }
                }
            }
            Op::Set { ref array, from, repeats } => {
                for &lane in lanes {
                    let Some(to) = registers.element(array, repeats, lane) else { continue };
                    for i in 0..array.count * repeats {
                        registers.set(to + i, lane, registers.get(from + i % array.count, lane));
                    }
                }
            }
            Op::Load { ref place, count, to } => self.load(place, count, to, lanes)?,
            Op::Store { ref place, count, from, repeats, step } => {
                (0..repeats)
                    .try_for_each(|index| self.store(place, index * step, count, from, lanes))?;
            }
            Op::Atomic { ref place, atomic, to, from } => {
                self.atomic(place, atomic, to, from, lanes)?
            }
            Op::Subgroup(ref exchange) => self.exchange(exchange, lanes)?,
            Op::Tile(ref tile) => self.move_tile(tile, lanes)?,
            Op::AddProduct { factor, size, to, from } => {
                self.add_product(factor, size, to, from, lanes)?
            }
            Op::Check(ref check) => self.check(check, lanes)?,
            Op::Barrier => self.barrier(),
            Op::If { .. }
            | Op::Loop { .. }
            | Op::Call(_)
            | Op::Break
            | Op::Continue
            | Op::Return => {}
        }
        Ok(())
    }

    fn compute(&mut self, compute: &Compute, lanes: &[usize]) -> Outcome {
        if compute.is_division {
            self.check_divisor(compute, lanes)?;
        }
        self.registers.compute(compute, lanes);
        if let Some(counter) = &mut self.counter {
            counter.flops += compute.flops * lanes.len() as u64;
            counter.integer_operations +=
                u64::from(!compute.scalar.is_float()) * lanes.len() as u64;
        }
        if compute.may_report_nan && self.job.options.reports_nans {
            let slots =
                [compute.to].into_iter().chain(compute.from).take(1 + compute.operand_count);
            let floats = Vec::from_iter(slots.map(|slot| (slot, compute.scalar)));
            self.check_nan(compute.name, &floats, lanes)?;
        }
        Ok(())
    }

    fn barrier(&mut self) {
        let (location, _) = self.job.program.sites[self.site as usize];
        let is_ignored = self.job.options.ignored_barrier.as_ref().is_some_and(|(file, line)| {
            location.line == *line && Path::new(location.file).ends_with(file)
        });
        if is_ignored {
            // Else a mistyped line would look like a barrier that is not needed.
            self.job.has_ignored.call_once(|| eprintln!("ignoring the barrier at {location}"));
        }
        self.epoch = self.epoch.wrapping_add((!is_ignored).into());
    }
}
