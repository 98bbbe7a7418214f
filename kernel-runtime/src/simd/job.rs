//! What a kernel's native code is given, and how it is entered.

use std::ops::Range;

use super::code::{Contended, Lanes, Memory, ReadOnly};
use super::level::{Level, WithSimd};
use super::pace::{Form, Pace};
use crate::bytes::{Argument, Bytes};

/// One instance of a kernel, as the macro writes it.
pub trait Program {
    /// At least the stack that [`Program::run`] takes, also when it is not optimised.
    const STACK_BYTES: usize;
    /// The instructions of one invocation, counting those of a loop once.
    const STEPS: u64;
    /// Whether it may take many more.
    const HAS_LOOPS: bool;
    /// Whether it has integer dot products, for which a level may have an extension.
    const USES_DOTS: bool;
    /// If it also has the form of a plain loop: whether that seems faster, and what is known of it.
    const LOOP: Option<(bool, &'static Pace)> = None;

    /// Runs these workgroups, with each invocation in a lane.
    fn run<S: Lanes>(simd: S::Simd, job: &Job<'_>, groups: Groups);

    /// Runs them one invocation after another. `S` has one lane.
    fn run_loop<S: Lanes>(_: S::Simd, _: &Job<'_>, _: Groups) {}
}

/// A [`Program`] as a value. Only a program that becomes one is compiled to machine code.
#[derive(Clone, Copy)]
pub struct CpuCode {
    run: fn(&Job<'_>, Range<u64>),
    stack_bytes: usize,
    pub(crate) steps: u64,
    pub(crate) has_loops: bool,
}

impl CpuCode {
    /// The code of `P`, for each instruction set.
    pub const fn of<P: Program>() -> Self {
        Self {
            run: enter::<P>,
            stack_bytes: P::STACK_BYTES,
            steps: P::STEPS,
            has_loops: P::HAS_LOOPS,
        }
    }

    /// Runs the workgroups of these numbers, in which x counts fastest.
    pub(crate) fn run(self, job: &Job<'_>, numbers: Range<u64>) {
        let run = || (self.run)(job, numbers);
        // The rest is for the operations that the program calls.
        let stack_bytes = self.stack_bytes + (256 << 10);
        stacker::maybe_grow(stack_bytes, stack_bytes, run);
    }
}

/// Never inlined, so that rustc reuses the machine code of a dependency that names the same program.
#[inline(never)]
fn enter<P: Program>(job: &Job<'_>, numbers: Range<u64>) {
    // In a browser the clock is too coarse, and the second form would have to be downloaded.
    if const { cfg!(target_arch = "wasm32") && matches!(P::LOOP, Some((true, _))) } {
        job.level.dispatch_single(Call::<P, true>::new(job, numbers));
    } else if const { cfg!(target_arch = "wasm32") || P::LOOP.is_none() } {
        job.level.dispatch(Call::<P, false>::new(job, numbers));
    } else {
        let run = |form, numbers| match form {
            Form::Lanes => job.level.dispatch(Call::<P, false>::new(job, numbers)),
            Form::Loop => job.level.dispatch_single(Call::<P, true>::new(job, numbers)),
        };
        match (job.form, P::LOOP) {
            (None, Some((_, pace))) => pace.run(numbers, job.invocations, &run),
            (form, _) => run(form.unwrap_or(Form::Lanes), numbers),
        }
    }
}

struct Call<'a, P, const IS_LOOP: bool> {
    job: &'a Job<'a>,
    groups: Groups,
    program: [P; 0],
}

impl<'a, P, const IS_LOOP: bool> Call<'a, P, IS_LOOP> {
    fn new(job: &'a Job<'a>, numbers: Range<u64>) -> Self {
        Self { job, groups: Groups::new(job.group_count, numbers), program: [] }
    }
}

impl<P: Program, const IS_LOOP: bool> WithSimd for Call<'_, P, IS_LOOP> {
    type Output = ();

    const USES_DOTS: bool = P::USES_DOTS;

    fn with<S: Lanes>(self, simd: S::Simd) {
        let Self { job, groups, program: [] } = self;
        // Apart, each level's code is in a codegen unit of its own, and they compile side by side.
        S::apart(
            simd,
            #[inline(always)]
            move || {
                if IS_LOOP {
                    P::run_loop::<S>(simd, job, groups)
                } else {
                    P::run::<S>(simd, job, groups)
                }
            },
        );
    }
}

/// One launch.
pub struct Job<'a> {
    level: Level,
    /// That of a kernel which has both, unless the clock is to decide.
    form: Option<Form>,
    group_count: [u32; 3],
    invocations: u64,
    arguments: &'a [Argument],
    parameters: &'a [u32],
}

// SAFETY: the arguments are reached only as `Memory` that nothing writes, or as `Memory` whose
// every access is atomic.
unsafe impl Sync for Job<'_> {}

impl<'a> Job<'a> {
    /// # Safety
    ///
    /// While the job lives, each argument's bytes must stay valid, and nothing else may write them.
    /// Nothing else, and no other argument, may read those of a writable one.
    pub(crate) unsafe fn new(
        (level, form): (Level, Option<Form>),
        group_count: [u32; 3],
        invocations: u64,
        arguments: &'a [Argument],
        parameters: &'a [u32],
    ) -> Self {
        Self { level, form, group_count, invocations, arguments, parameters }
    }

    /// A buffer to read, with elements of `SIZE` bytes. It is empty if the launch has no such one.
    #[inline]
    pub fn input<const SIZE: usize>(&self, slot: usize) -> Memory<'_, ReadOnly, SIZE> {
        // SAFETY: by the contract of `new`, nothing writes these bytes.
        unsafe { Memory::new(self.bytes(slot, false)) }
    }

    /// A buffer to read and write, as for [`Job::input`].
    #[inline]
    pub fn output<const SIZE: usize>(&self, slot: usize) -> Memory<'_, Contended, SIZE> {
        // SAFETY: by the contract of `new`, all access to these bytes goes through this method.
        unsafe { Memory::new(self.bytes(slot, true)) }
    }

    /// One word of the parameters.
    #[inline]
    pub fn parameter(&self, index: usize) -> u32 {
        self.parameters.get(index).copied().unwrap_or(0)
    }

    /// The workgroups along each axis.
    #[inline]
    pub fn group_count(&self) -> [u32; 3] {
        self.group_count
    }

    pub(crate) fn group_total(&self) -> u64 {
        self.group_count.into_iter().map(u64::from).product()
    }

    pub(crate) fn subgroups_in_a_group(&self) -> u64 {
        self.invocations.div_ceil(self.level.lanes().into())
    }

    pub(crate) fn argument_bytes(&self) -> u64 {
        self.arguments.iter().filter_map(|argument| argument.bytes).map(|b| b.len as u64).sum()
    }

    #[inline]
    fn bytes(&self, slot: usize, is_writable: bool) -> Option<Bytes> {
        self.arguments.get(slot).filter(|argument| argument.is_writable == is_writable)?.bytes
    }
}

/// The ids of a run of workgroups.
pub struct Groups {
    next: [u32; 3],
    count: [u32; 3],
    left: u64,
}

impl Groups {
    fn new(count: [u32; 3], Range { start, end }: Range<u64>) -> Self {
        let [width, height, _] = count.map(u64::from);
        let next = [start % width, start / width % height, start / width / height];
        Self { next: next.map(|id| id as u32), count, left: end - start }
    }
}

impl Iterator for Groups {
    type Item = [u32; 3];

    #[inline]
    fn next(&mut self) -> Option<[u32; 3]> {
        self.left = self.left.checked_sub(1)?;
        let id @ [x, y, z] = self.next;
        self.next = if x + 1 < self.count[0] {
            [x + 1, y, z]
        } else if y + 1 < self.count[1] {
            [0, y + 1, z]
        } else {
            [0, 0, z + 1]
        };
        Some(id)
    }
}
