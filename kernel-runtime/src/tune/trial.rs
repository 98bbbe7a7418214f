//! Timing one choice's candidates, on copies of the buffers that they use.

use std::time::Duration;

use web_time::Instant;

use super::copies::isolate;
use crate::backend::Wait;
use crate::device::Purpose;
use crate::winners::Key;
use crate::{Device, Error, Recording};

const FIRST_RUNS: usize = 3;
const ROUNDS: usize = 5;
/// A shorter candidate is repeated, since a wait costs much and a browser's clock is coarse.
const SHORTEST: Duration = Duration::from_millis(if cfg!(target_arch = "wasm32") { 10 } else { 2 });
const MOST_REPEATS: u32 = 100;

pub(super) struct Trial {
    pub key: Key,
    pub sizes: Vec<usize>,
    /// Gives the copies that are written their first contents again.
    restore: Recording,
    /// Those that the device can run, each with its index.
    candidates: Vec<(usize, Recording)>,
}

impl Trial {
    /// Gives `None` if there is no room for the trial, or a buffer cannot be copied.
    pub fn prepare(
        device: &Device,
        key: Key,
        sizes: &[usize],
        launch: &mut dyn FnMut(usize) -> Result<(), Error>,
    ) -> Result<Option<Self>, Error> {
        let skip = |error: Error| {
            log::warn!("`{}` {sizes:?} is not tuned: {error}", key.name);
            device.backend().check().map(|()| None)
        };
        let mut candidates = Vec::new();
        for index in 0..key.candidates.len() {
            match device.capture(Purpose::Trial, || launch(index)) {
                Ok((recording, ())) => candidates.push((index, recording)),
                Err(Error::Unsupported { .. }) => {}
                Err(error @ Error::OutOfMemory { .. }) => return skip(error),
                Err(error) => return Err(error),
            }
        }
        match device.still(|| isolate(device, &mut candidates)) {
            Ok(restore) => Ok(Some(Self { key, sizes: sizes.into(), restore, candidates })),
            Err(error) => skip(error),
        }
    }

    /// Each candidate's index, and its least time.
    pub async fn run(&self, device: &Device, wait: Wait) -> Result<Vec<(usize, Duration)>, Error> {
        let time = async |candidate: Option<&Recording>, repeats: u32| {
            device.backend().sync(wait).await?;
            let start = Instant::now();
            for _ in 0..repeats {
                device.backend().ready().await?;
                self.restore.replay()?;
                candidate.map_or(Ok(()), Recording::replay)?;
            }
            device.backend().sync(wait).await.map(|()| start.elapsed() / repeats)
        };
        // These tell how often to repeat. The first may compile, and another may be interrupted.
        let mut times =
            Vec::from_iter(self.candidates.iter().map(|(index, _)| (*index, Duration::MAX)));
        for _ in 0..FIRST_RUNS {
            for ((_, candidate), (_, least)) in self.candidates.iter().zip(&mut times) {
                *least = time(Some(candidate), 1).await?.min(*least);
            }
        }
        let quickest = times.iter().map(|(_, time)| *time).min().unwrap_or_default();
        let repeats = (SHORTEST.div_duration_f32(quickest) as u32).clamp(1, MOST_REPEATS);
        let mut restoring = Duration::MAX;
        for _ in 0..ROUNDS {
            restoring = restoring.min(time(None, repeats).await?);
            for ((_, candidate), (_, least)) in self.candidates.iter().zip(&mut times) {
                // One that has clearly lost gets no more time.
                if *least <= 4 * quickest.max(SHORTEST) {
                    *least = time(Some(candidate), repeats).await?.min(*least);
                }
            }
        }
        // Each time includes that. If it seems longer it was interrupted, and would make them all equal.
        let restoring = times.iter().fold(restoring, |least, (_, time)| least.min(*time));
        Ok(times.into_iter().map(|(index, time)| (index, time - restoring)).collect())
    }
}
