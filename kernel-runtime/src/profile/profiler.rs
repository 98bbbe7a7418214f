//! Starting and ending a profile.

use std::fmt;
use std::sync::atomic::Ordering;

use super::Profile;
use crate::backend::{Task, Timeline, Wait};
use crate::{Device, Error};

/// A profile in progress. [`Device::profile`] starts one, and dropping it discards the times.
#[must_use = "call `finish` to get the profile"]
pub struct Profiler {
    /// `None` once it has stopped.
    device: Option<Device>,
}

impl Device {
    /// Starts a profile, which times each launch and transfer on this device, from all threads.
    ///
    /// ```
    /// # use kernel_runtime::prelude::*;
    /// # let device = Device::new()?;
    /// let profiler = device.profile()?;
    /// device.upload(&[1.0f32; 1024])?.to_vec()?;
    /// println!("{}", profiler.finish()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a profile is in progress already, or the device has failed.
    pub fn profile(&self) -> Result<Profiler, Error> {
        if self.shared.is_profiling.swap(true, Ordering::Acquire) {
            return Err(Error::invalid_argument(
                "profile",
                "a profile is already in progress on this device",
            ));
        }
        let profiler = Profiler { device: Some(self.clone()) };
        self.backend().start_timing()?;
        Ok(profiler)
    }

    fn stop_profiling(&self, wait: Wait) -> Task<'_, Timeline> {
        let timeline = self.backend().stop_timing(wait);
        self.shared.is_profiling.store(false, Ordering::Release);
        timeline
    }
}

impl Profiler {
    /// Waits for all queued work, ends the profile and returns it.
    ///
    /// # Errors
    ///
    /// If any of that work failed, or the device was lost.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn finish(self) -> Result<Profile, Error> {
        pollster::block_on(self.stop(Wait::Block))
    }

    /// The async form of [`Profiler::finish`].
    ///
    /// # Errors
    ///
    /// As for [`Profiler::finish`].
    pub async fn finish_async(self) -> Result<Profile, Error> {
        self.stop(Wait::Yield).await
    }

    async fn stop(mut self, wait: Wait) -> Result<Profile, Error> {
        let device = self.device.take().expect("only this method takes it");
        Ok(device.stop_profiling(wait).await?.into_profile())
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if let Some(device) = &self.device {
            drop(device.stop_profiling(Wait::Yield));
        }
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").finish_non_exhaustive()
    }
}
