//! Naming a group of launches, such as one call of a library.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::Device;
use crate::backend::{Call, Work};

/// A guard that groups this thread's launches and transfers into one named operation in a profile,
/// until it is dropped. [`Device::operation`] makes one.
#[must_use = "the operation ends when this is dropped"]
pub struct Operation {
    call: Option<Arc<Call>>,
    thread_bound: PhantomData<*const ()>,
}

impl Device {
    /// Begins a named operation, for which a profile reports the time, GFLOP/s and GB/s.
    ///
    /// The operation lasts until the guard is dropped, and `work` gives its FLOPs and bytes.
    /// Operations may nest, and a recording keeps them.
    ///
    /// Outside a profile or a recording it does nothing, and `work` is not called.
    #[inline]
    pub fn operation(&self, name: &'static str, work: impl FnOnce() -> Work) -> Operation {
        let call = (self.is_profiling() || self.is_recording()).then(|| Call::enter(name, work()));
        Operation { call, thread_bound: PhantomData }
    }
}

impl Drop for Operation {
    #[inline]
    fn drop(&mut self) {
        if let Some(own) = &self.call {
            own.leave();
        }
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Operation").field(&self.call.as_ref().map(|call| call.name)).finish()
    }
}
