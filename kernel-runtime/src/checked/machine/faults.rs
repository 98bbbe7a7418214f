//! From the machine's state to a report.

use super::program::{Kind, Site};
use super::shadow::{Clash, Stamp};
use super::{Machine, id_of};
use crate::checked::{Fault, Point, Report};

impl Machine<'_> {
    /// About the instruction that is running.
    pub fn report(
        &self,
        fault: Fault,
        message: String,
        action: &'static str,
        lane: usize,
    ) -> Box<Report> {
        let sites = [self.site].into_iter().chain(self.calls.iter().rev().copied());
        Box::new(Report {
            kernel: self.job.launch.kernel.name().into(),
            fault,
            message,
            memory: None,
            index: Vec::new(),
            at: self.point(action, self.group, lane, sites),
            earlier: None,
        })
    }

    pub fn report_clash(
        &self,
        clash: Clash,
        memory: usize,
        address: u64,
        action: &'static str,
        lane: usize,
    ) -> Box<Report> {
        let (target, index) = (&self.memories[memory], self.index_of(memory, address));
        let mut parts = target.spelling.split("[]");
        let root = parts.next().unwrap_or_default();
        let steps = index.iter().map(|at| format!("[{at}]{}", parts.next().unwrap_or_default()));
        let place = format!("`{root}{}`", String::from_iter(steps));
        let (fault, message, earlier) = match clash {
            Clash::Unwritten => (Fault::Unwritten, format!("nothing has written {place}"), None),
            Clash::BeforeFirstStore(store) => {
                let message =
                    format!("no barrier comes between the first store to {place} and this use");
                (Fault::Unwritten, message, Some(self.point_of("written", store)))
            }
            Clash::Race { other, was_write } => {
                let why = match other.is_in(self.group) {
                    true => "two invocations use it with no barrier between them",
                    false => {
                        "two workgroups use it, and workgroups cannot synchronise within a launch"
                    }
                };
                let earlier = self.point_of(if was_write { "written" } else { "read" }, other);
                (Fault::Race, format!("{place}: {why}"), Some(earlier))
            }
        };
        let report = self.report(fault, message, action, lane);
        Box::new(Report { memory: Some(target.name()), index, earlier, ..*report })
    }

    fn index_of(&self, memory: usize, address: u64) -> Vec<u64> {
        let declaration = &self.job.program.memories[memory];
        let mut element = address / declaration.element_bytes;
        let Kind::Shared { dimensions, .. } = &declaration.kind else { return vec![element] };
        let mut index = vec![0; dimensions.len()];
        for (index, length) in index.iter_mut().zip(dimensions).rev() {
            (*index, element) = (element % length, element / length);
        }
        index
    }

    /// Only inlined code touches memory, so a stamp needs no calls.
    fn point_of(&self, action: &'static str, stamp: Stamp) -> Point {
        self.point(action, stamp.group(), stamp.lane(), [stamp.site()].into_iter())
    }

    fn point(
        &self,
        action: &'static str,
        group: u64,
        lane: usize,
        sites: impl Iterator<Item = Site>,
    ) -> Point {
        let (all, mut callers) = (&self.job.program.sites, Vec::new());
        for mut site in sites {
            while site != 0 {
                callers.push(all[site as usize].0);
                site = all[site as usize].1;
            }
        }
        callers.dedup();
        let location = if callers.is_empty() { all[0].0 } else { callers.remove(0) };
        let size = self.job.launch.kernel.workgroup_size();
        let (group_id, local_id) = (id_of(group, self.job.groups), id_of(lane as u64, size));
        let global_id = std::array::from_fn(|axis| group_id[axis] * size[axis] + local_id[axis]);
        Point { action, global_id, group_id, local_id, location, callers }
    }
}
