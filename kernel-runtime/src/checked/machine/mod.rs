//! The interpreter. It is safe Rust.
//!
//! Workgroups run one after another. The invocations of one run in lockstep, each instruction for
//! all that reach it, so a barrier has nothing to wait for. Races are found by what orders two
//! accesses, and not by the order in which they happen to run here.

mod access;
mod checks;
mod collective;
mod control;
mod counter;
mod faults;
mod format;
mod job;
mod load;
mod memory;
mod output;
mod program;
mod registers;
mod scalar;
mod shadow;

pub use memory::Bytes;
pub use program::Program;

use super::{Report, Traffic};
use counter::Counter;
pub use job::Job;
use memory::Memory;
use output::Output;
use program::{Input, Site};
use registers::Registers;

/// The local indices of the invocations that run an instruction, in order.
type Lanes = Vec<usize>;

type Outcome<T = ()> = Result<T, Box<Report>>;

struct OpenLoop {
    site: Site,
    /// How many calls are open around it.
    depth: usize,
    /// The step at which it was entered.
    start: u64,
    iterations: u64,
    broken: Lanes,
    continued: Lanes,
}

struct Machine<'a> {
    job: Job<'a>,
    registers: Registers,
    memories: Vec<Memory<'a>>,
    /// The workgroup's number, in which x counts fastest.
    group: u64,
    /// How many barriers it has passed.
    epoch: u32,
    steps: u64,
    site: Site,
    calls: Vec<Site>,
    loops: Vec<OpenLoop>,
    output: Output,
    counter: Option<Counter>,
}

/// Returns the traffic, if the job counts it.
pub fn run<'a>(job: Job<'a>, buffers: impl Iterator<Item = Bytes<'a>>) -> Outcome<Option<Traffic>> {
    let invocations = job.launch.kernel.workgroup_invocations() as usize;
    let mut machine = Machine {
        job,
        registers: Registers::new(job.program.slots, invocations),
        memories: Memory::all(job, buffers),
        group: 0,
        epoch: 0,
        steps: 0,
        site: 0,
        calls: Vec::new(),
        loops: Vec::new(),
        output: Output::new(invocations),
        counter: job.counts_traffic.then(Counter::default),
    };
    for &(slot, bits) in &job.program.constants {
        (0..invocations).for_each(|lane| machine.registers.set(slot, lane, bits));
    }
    for group in 0..job.groups.map(u64::from).iter().product() {
        (machine.group, machine.epoch, machine.steps) = (group, 0, 0);
        machine.set_inputs(invocations);
        let outcome = machine.block(&job.program.body, &mut (0..invocations).collect());
        machine.output.flush();
        outcome?;
    }
    Ok(machine.counter.take().map(|counter| counter.finish(job, &machine.memories)))
}

/// A number as an id, in which x counts fastest.
fn id_of(number: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [number % width, number / width % height, number / width / height].map(|id| id as u32)
}

impl Machine<'_> {
    fn set_inputs(&mut self, invocations: usize) {
        let Job { program, launch, groups, options, .. } = self.job;
        let (size, subgroup) = (launch.kernel.workgroup_size(), options.subgroup_size);
        let group_id = id_of(self.group, groups);
        for &(slot, input) in &program.inputs {
            let varies = matches!(input, Input::GlobalId(_) | Input::GroupId(_));
            for lane in (0..invocations).take_while(|_| varies || self.group == 0) {
                let value = match input {
                    Input::GlobalId(axis) => {
                        group_id[axis] * size[axis] + id_of(lane as u64, size)[axis]
                    }
                    Input::LocalId(axis) => id_of(lane as u64, size)[axis],
                    Input::GroupId(axis) => group_id[axis],
                    Input::GroupCount(axis) => groups[axis],
                    Input::LocalIndex => lane as u32,
                    Input::SubgroupLane => lane as u32 % subgroup,
                    Input::SubgroupSize => subgroup,
                    Input::SubgroupId => lane as u32 / subgroup,
                    Input::SubgroupCount => (invocations as u32).div_ceil(subgroup),
                    Input::InBounds => launch.is_in_bounds.into(),
                    Input::Length(slot) => {
                        let span = launch.buffers[slot];
                        span.bytes.checked_div(span.element_size).unwrap_or(0) as u32
                    }
                    Input::Parameter(index) => launch.parameters[index],
                };
                self.registers.set(slot, lane, value.into());
            }
        }
    }

    /// The runs of `lanes` that are each in one subgroup.
    fn subgroups<'l>(&self, lanes: &'l [usize]) -> impl Iterator<Item = &'l [usize]> + use<'l> {
        let shift = self.job.options.subgroup_size.ilog2();
        lanes.chunk_by(move |a, b| a >> shift == b >> shift)
    }
}
