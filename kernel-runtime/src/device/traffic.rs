//! Counting traffic, which only the checked device can do.

#[cfg(feature = "checked")]
use crate::checked::Interpreter;
use crate::checked::Traffic;
use crate::{Device, Error};

impl Device {
    /// Counts the traffic of each launch on this device while `calls` runs. Returns the counts in
    /// the order of the launches, and what `calls` returned.
    ///
    /// # Errors
    ///
    /// If this is not the checked device, it is counting already, or as for `calls`.
    pub fn traffic<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Vec<Traffic>, T), Error> {
        #[cfg(feature = "checked")]
        if let Some(engine) = Interpreter::of(self.backend()) {
            return engine.count(calls);
        }
        drop(calls);
        let message = format!("{} does not count it; `Device::checked` does", self.info());
        Err(Error::unsupported("traffic", message))
    }
}
