//! Choosing among several ways to do one job, by timing them on request.

mod copies;
mod pin;
mod trial;

use std::cell::RefCell;
use std::fmt::{self, Debug};
use std::path::Path;
use std::time::Duration;

use crate::backend::{Wait, lock};
use crate::device::work_queued;
use crate::winners::{Cache, Key};
use crate::{Device, Error};
use trial::Trial;

thread_local! {
    /// The calls of [`Device::tune`] that this thread is in, with the innermost last.
    static SESSIONS: RefCell<Vec<(Device, Vec<Trial>)>> = const { RefCell::new(Vec::new()) };
}

/// The timings that [`Device::tune`] measured for one choice among candidate kernels. `{}` prints them on one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// The name of the choice, as passed to `launch_fastest`.
    pub name: String,
    /// The sizes of the launch that was timed.
    pub sizes: Vec<usize>,
    /// Each candidate that the device can run, as `{:?}` prints it, and its time.
    pub times: Vec<(String, Duration)>,
    /// The candidate that is used from now on, for all sizes that round up to the same powers of two.
    pub winner: String,
}

impl Device {
    /// Calls `launch` with the fastest known of `candidates`, which makes your own kernels tunable.
    ///
    /// It uses the first candidate, unless [`Device::tune`] has found a faster one for this `name`
    /// and for sizes that round up to the same powers of two.
    ///
    /// Each candidate must give the same results, and print differently under `{:?}`. While tuning, `launch` is
    /// also [recorded](Device::record) once for each candidate, so it should do nothing but queue work. If the
    /// winner returns [`Error::Unsupported`] before it has queued anything, the first candidate runs instead.
    ///
    /// ```
    /// # use kernel_runtime::prelude::*;
    /// #[kernel(workgroup_size = GROUP, instances(GROUP = [64, 256]))]
    /// fn double<const GROUP: usize>(x: &mut [f32]) {
    ///     if global_id().x < x.len() {
    ///         x[global_id().x] *= 2.0;
    ///     }
    /// }
    ///
    /// fn double_all(x: &mut Buffer<f32>) -> Result<(), Error> {
    ///     let (device, grid) = (x.device().clone(), Grid::threads(x.len()));
    ///     device.launch_fastest("double", &[x.len()], &[64, 256], |group| match group {
    ///         64 => double::launch::<64>(&device, grid, &mut *x),
    ///         _ => double::launch::<256>(&device, grid, &mut *x),
    ///     })
    /// }
    ///
    /// # fn main() -> Result<(), Error> {
    /// let device = Device::new()?;
    /// let mut x = device.upload(&[1.0; 1000])?;
    /// let (tuned, ()) = device.tune(|| double_all(&mut x))?;
    /// println!("{}", tuned[0]);
    /// assert_eq!(x.to_vec()?, [2.0; 1000]);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// If `launch` fails, or `candidates` is empty.
    #[inline]
    pub fn launch_fastest<C: Copy + Debug>(
        &self,
        name: &'static str,
        sizes: &[usize],
        candidates: &[C],
        mut launch: impl FnMut(C) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let label = |index: usize| format!("{:?}", candidates[index]);
        self.launch_choice(name, sizes, candidates.len(), &label, &mut |i| launch(candidates[i]))
    }

    /// Runs `calls`, and autotunes the kernels that it launches. Returns the timings and the result of `calls`.
    ///
    /// It times the candidates of each [choice](Device::launch_fastest) that `calls` makes on this
    /// thread and that has no winner yet. The library's operations make such choices too.
    ///
    /// The work of `calls` is done once, as usual. The candidates run afterwards, on copies of the views
    /// that they use. If those copies cannot be made, the choice is left untuned and a warning is logged.
    ///
    /// # Errors
    ///
    /// If `calls` or a candidate fails. A candidate that returns [`Error::Unsupported`] is skipped instead.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn tune<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Vec<Tuned>, T), Error> {
        let (trials, value) = self.collect_trials(calls)?;
        Ok((pollster::block_on(self.run_trials(trials, Wait::Block))?, value))
    }

    /// The async form of [`Device::tune`].
    ///
    /// # Errors
    ///
    /// As for [`Device::tune`].
    pub async fn tune_async<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Vec<Tuned>, T), Error> {
        let (trials, value) = self.collect_trials(calls)?;
        Ok((self.run_trials(trials, Wait::Yield).await?, value))
    }

    /// Loads the tuning results for this adapter and driver from a file in `folder`, and saves new results there.
    ///
    /// Processes can share a folder. Unreadable entries are ignored. If a result cannot be written,
    /// it is kept only in memory and a warning is logged. To measure again, delete the folder.
    pub fn set_tuning_cache(&self, folder: impl AsRef<Path>) {
        lock(&self.shared.winners).use_cache(Cache::new(folder.as_ref(), self.info()));
    }

    fn launch_choice(
        &self,
        name: &'static str,
        sizes: &[usize],
        count: usize,
        label: &dyn Fn(usize) -> String,
        launch: &mut dyn FnMut(usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if count == 0 {
            return Err(Error::invalid_argument(name, "there is no candidate to launch"));
        }
        if let Some(index) = self.pinned(count, label) {
            return launch(index);
        }
        let is_tuning = self.with_trials(|_| ()).is_some() && self.runs_work_once();
        if count == 1 || !is_tuning && lock(&self.shared.winners).is_empty() {
            return launch(0);
        }
        let key = Key::new(name, sizes, (0..count).map(label).collect());
        let winner = lock(&self.shared.winners).find(&key);
        let is_new = |trials: &mut Vec<Trial>| trials.iter().all(|trial| trial.key != key);
        if is_tuning && winner.is_none() && self.with_trials(is_new) == Some(true) {
            // Set aside, so that they are not given up to make room for this one.
            let mut earlier = self.with_trials(std::mem::take).unwrap_or_default();
            let trial = Trial::prepare(self, key, sizes, launch);
            self.with_trials(|trials| trials.append(&mut earlier));
            let trial = trial?;
            self.with_trials(|trials| trials.extend(trial));
        }
        let (winner, before) = (winner.unwrap_or(0), work_queued());
        match launch(winner) {
            Err(Error::Unsupported { .. }) if winner > 0 && work_queued() == before => launch(0),
            result => result,
        }
    }

    /// Frees the memory of this thread's waiting trials, since the program's own work comes first.
    /// Tells whether there were any.
    pub(crate) fn give_up_trials(&self) -> bool {
        let trials = self.with_trials(std::mem::take).unwrap_or_default();
        for Trial { key, sizes, .. } in &trials {
            log::warn!(
                "`{}` {sizes:?} is not tuned: the memory for timing it was needed for other work",
                key.name
            );
        }
        !trials.is_empty()
    }

    fn with_trials<T>(&self, action: impl FnOnce(&mut Vec<Trial>) -> T) -> Option<T> {
        let found = SESSIONS.try_with(|sessions| {
            let mut sessions = sessions.borrow_mut();
            sessions
                .iter_mut()
                .rfind(|(device, _)| device == self)
                .map(|(_, trials)| action(trials))
        });
        found.ok().flatten()
    }

    fn collect_trials<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Vec<Trial>, T), Error> {
        /// Ends the session, also after an error or a panic.
        struct End;

        impl Drop for End {
            fn drop(&mut self) {
                drop(SESSIONS.with_borrow_mut(Vec::pop));
            }
        }

        self.refuse_in_recording("`tune`")?;
        lock(&self.shared.winners).reload();
        SESSIONS.with_borrow_mut(|sessions| sessions.push((self.clone(), Vec::new())));
        let (_end, value) = (End, calls()?);
        Ok((self.with_trials(std::mem::take).unwrap_or_default(), value))
    }

    async fn run_trials(&self, trials: Vec<Trial>, wait: Wait) -> Result<Vec<Tuned>, Error> {
        let mut all = Vec::new();
        for trial in trials {
            let times = trial.run(self, wait).await?;
            // A later candidate must win by more than the clock's noise.
            let better = |best: (_, Duration), next: (_, Duration)| {
                if next.1 < best.1.mul_f32(0.97) { next } else { best }
            };
            let Some((winner, _)) = times.iter().copied().reduce(better) else { continue };
            let Trial { key, sizes, .. } = trial;
            lock(&self.shared.winners).add(&key, winner);
            let label = |index: usize| key.candidates[index].clone();
            let times = times.into_iter().map(|(index, time)| (label(index), time)).collect();
            all.push(Tuned { name: key.name.into(), sizes, times, winner: label(winner) });
        }
        Ok(all)
    }
}

impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let times = self.times.iter().map(|(label, time)| format!("{label} in {time:.1?}"));
        let times = Vec::from_iter(times).join(", ");
        write!(f, "{} {:?}: {} wins ({times})", self.name, self.sizes, self.winner)
    }
}
