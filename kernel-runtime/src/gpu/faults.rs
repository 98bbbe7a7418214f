//! Catching wgpu's errors, so that none panics or is lost.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{self, Poll, Wake, Waker};

use wgpu::ErrorFilter;

use crate::Error;
use crate::backend::{Task, lock};
use crate::kernel::KernelRef;

/// What the runtime was doing, to word an error by.
#[derive(Clone)]
pub(super) enum Activity {
    Allocating(u64),
    Compiling(KernelRef),
    Other(&'static str),
}

impl Activity {
    pub fn explain(self, error: &wgpu::Error) -> Error {
        let message = error.to_string().trim_end().to_owned();
        match (self, error) {
            (Self::Allocating(bytes), wgpu::Error::OutOfMemory { .. }) => {
                Error::OutOfMemory { bytes, reason: "the driver has too little free memory".into() }
            }
            (Self::Allocating(_), _) => Self::Other("allocating a buffer").explain(error),
            (Self::Compiling(_), wgpu::Error::OutOfMemory { .. }) => {
                Error::Driver { activity: "compiling a kernel", message }
            }
            (Self::Compiling(kernel), _) => {
                Error::Compilation { kernel: kernel.name().into(), message }
            }
            (Self::Other(activity), _) => Error::Driver { activity, message },
        }
    }
}

#[derive(Default)]
pub(super) struct Faults {
    /// The first error that lost some work. From then on, no buffer can be trusted.
    failure: Arc<OnceLock<Error>>,
    /// The first error of the program's own wgpu calls that is not reported yet.
    stray: Arc<Mutex<Option<Error>>>,
    deferred: Mutex<Deferred>,
    readers: Arc<Readers>,
}

/// Error scopes whose verdict a browser has yet to give, the oldest first.
#[derive(Default)]
struct Deferred {
    verdicts: VecDeque<Task<'static>>,
    settled: u64,
}

/// A future keeps one waker, but every read in progress waits on the same verdicts.
#[derive(Default)]
struct Readers(Mutex<Vec<Waker>>);

impl Wake for Readers {
    fn wake(self: Arc<Self>) {
        let wakers = std::mem::take(&mut *lock(&self.0));
        wakers.into_iter().for_each(Waker::wake);
    }
}

impl Faults {
    /// Takes over the handlers of a device that the runtime opened itself.
    pub fn listen_to(&self, device: &wgpu::Device) {
        let stray = self.stray.clone();
        // The runtime's calls are all in error scopes.
        device.on_uncaptured_error(Arc::new(move |error| {
            let error = Activity::Other("running the program's own wgpu calls").explain(&error);
            log::error!("{error}");
            lock(&stray).get_or_insert(error);
        }));
        let failure = self.failure.clone();
        device.set_device_lost_callback(move |kind, message| {
            failure.get_or_init(|| Error::DeviceLost { reason: format!("{message} ({kind:?})") });
        });
    }

    /// Fails if the device is known to have failed.
    pub fn check(&self) -> Result<(), Error> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub fn take_stray(&self) -> Result<(), Error> {
        lock(&self.stray).take().map_or(Ok(()), Err)
    }

    /// Marks the device as failed for good. Returns the first failure, which caused the others.
    pub fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error).clone()
    }

    pub fn lose(&self, reason: impl Into<String>) -> Error {
        self.fail(Error::DeviceLost { reason: reason.into() })
    }

    pub fn capture<T>(
        &self,
        device: &wgpu::Device,
        activity: Activity,
        calls: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        let validation = device.push_error_scope(ErrorFilter::Validation);
        let internal = device.push_error_scope(ErrorFilter::Internal);
        let memory = device.push_error_scope(ErrorFilter::OutOfMemory);
        let value = calls();
        // Causes come first: a failed allocation makes later calls invalid.
        let scopes = [memory.pop(), internal.pop(), validation.pop()];
        self.judge(Box::pin(async move {
            for scope in scopes {
                if let Some(error) = scope.await {
                    return Err(activity.explain(&error));
                }
            }
            Ok(())
        }))?;
        Ok(value)
    }

    /// Waits for the verdict on every call so far.
    pub async fn settle(&self) -> Result<(), Error> {
        let target = {
            let deferred = lock(&self.deferred);
            deferred.settled + deferred.verdicts.len() as u64
        };
        poll_fn(|reader| {
            let mut deferred = lock(&self.deferred);
            if deferred.settled < target {
                lock(&self.readers.0).push(reader.waker().clone());
                self.advance(&mut deferred);
            }
            if deferred.settled < target {
                return Poll::Pending;
            }
            Poll::Ready(self.check())
        })
        .await
    }

    /// Returns a verdict that is ready, and keeps any other for [`Self::settle`].
    fn judge(&self, mut verdict: Task<'static>) -> Result<(), Error> {
        if let Poll::Ready(result) = self.poll(&mut verdict) {
            return result;
        }
        let mut deferred = lock(&self.deferred);
        deferred.verdicts.push_back(verdict);
        // Otherwise the list would grow in a program that never reads.
        self.advance(&mut deferred);
        Ok(())
    }

    fn advance(&self, deferred: &mut Deferred) {
        while let Some(verdict) = deferred.verdicts.front_mut()
            && let Poll::Ready(result) = self.poll(verdict)
        {
            deferred.verdicts.pop_front();
            deferred.settled += 1;
            if let Err(error) = result {
                // The caller went on as if the call had worked.
                self.fail(error);
            }
        }
    }

    fn poll(&self, verdict: &mut Task<'static>) -> Poll<Result<(), Error>> {
        let waker = Waker::from(self.readers.clone());
        verdict.as_mut().poll(&mut task::Context::from_waker(&waker))
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_channel::oneshot;

    use super::*;

    fn refusal() -> Error {
        Error::out_of_host_memory(1)
    }

    #[test]
    fn a_prompt_error_leaves_the_device_usable() {
        let faults = Faults::default();
        let verdict = Box::pin(async { Err(refusal()) });
        assert_eq!(faults.judge(verdict), Err(refusal()));
        assert_eq!(pollster::block_on(faults.settle()), Ok(()));
    }

    #[test]
    fn a_late_error_reaches_every_waiting_read() {
        let faults = Faults::default();
        let (browser, verdict) = oneshot::channel();
        let verdict = Box::pin(async { verdict.await.unwrap() });
        assert_eq!(faults.judge(verdict), Ok(()));

        let mut reads = [pin!(faults.settle()), pin!(faults.settle())];
        let mut context = task::Context::from_waker(Waker::noop());
        for read in &mut reads {
            assert!(read.as_mut().poll(&mut context).is_pending());
        }
        assert_eq!(lock(&faults.readers.0).len(), 2);

        browser.send(Err(refusal())).unwrap();
        assert!(lock(&faults.readers.0).is_empty(), "both must be woken");
        for read in reads {
            assert_eq!(read.poll(&mut context), Poll::Ready(Err(refusal())));
        }
        assert_eq!(faults.check(), Err(refusal()));
    }
}
