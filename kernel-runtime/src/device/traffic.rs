//! Counting traffic, which only the checked device can do.

#[cfg(feature = "checked")]
use crate::checked::Interpreter;
use crate::checked::Traffic;
use crate::{Device, Error};

impl Device {
    /// Counts the memory traffic and arithmetic of each launch while `calls` runs, on the checked device.
    ///
    /// Use it to find uncoalesced accesses and bank conflicts. Returns the counts in launch order,
    /// and the result of `calls`.
    ///
    /// # Errors
    ///
    /// If this is not the checked device, it is already counting traffic, or `calls` fails.
    pub fn traffic<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Vec<Traffic>, T), Error> {
        #[cfg(feature = "checked")]
        if let Some(engine) = Interpreter::of(self.backend()) {
            return engine.count(calls);
        }
        drop(calls);
        let message = format!("{} cannot count memory traffic; use `Device::checked`", self.info());
        Err(Error::unsupported("traffic", message))
    }
}
