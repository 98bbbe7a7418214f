//! Waiting for a submission. wgpu runs callbacks only when something polls the device, except
//! in a browser, whose event loop does it.

#[cfg(target_arch = "wasm32")]
pub(super) use browser::{Waiter, block_under_lock, block_until, poll_under_lock};
#[cfg(not(target_arch = "wasm32"))]
pub(super) use native::{Waiter, block_under_lock, block_until, poll_under_lock};

#[cfg(not(target_arch = "wasm32"))]
mod native {
    use std::panic::{self, AssertUnwindSafe};
    use std::sync::{OnceLock, mpsc};
    use std::thread;

    use futures_channel::oneshot;
    use wgpu::SubmissionIndex;

    use crate::backend::Wait;
    use crate::gpu::context::Context;
    use crate::gpu::turn::{Turns, with_callbacks};

    type Job = Box<dyn FnOnce() + Send>;

    /// Blocks on behalf of async callers, on a thread that starts at the first need.
    #[derive(Default)]
    pub(in crate::gpu) struct Waiter {
        jobs: OnceLock<mpsc::Sender<Job>>,
    }

    impl Waiter {
        /// Ends when `submission` is done, or the device is marked as failed.
        pub async fn until(
            &self,
            context: &Context,
            submission: Option<SubmissionIndex>,
            wait: Wait,
        ) {
            if let Wait::Yield = wait {
                let (done, outcome) = oneshot::channel();
                let (device, turns) = (context.device.clone(), context.turns.clone());
                let kind = until(submission.clone());
                let job = Box::new(move || {
                    let result = poll(&device, &turns, &kind);
                    // If this were the last handle, the driver could shut down during exit.
                    drop(device);
                    // Nobody listens if the read was cancelled.
                    let _ = done.send(result);
                });
                // Where no thread can start, the job is dropped, and blocking is all that is left.
                let _ = self.jobs.get_or_init(start_thread).send(job);
                if let Ok(result) = outcome.await {
                    return report(context, result);
                }
            }
            block_until(context, submission);
        }
    }

    fn start_thread() -> mpsc::Sender<Job> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let _ = thread::Builder::new()
            .name("kernel-waiter".to_owned())
            .spawn(move || jobs.into_iter().for_each(|job| job()));
        sender
    }

    /// Blocks until `submission` is done (for `None`, all are), or marks the device as failed.
    pub(in crate::gpu) fn block_until(context: &Context, submission: Option<SubmissionIndex>) {
        report(context, poll(&context.device, &context.turns, &until(submission)));
    }

    pub(in crate::gpu) fn block_under_lock(context: &Context, submission: Option<SubmissionIndex>) {
        with_callbacks(|| block_until(context, submission));
    }

    /// Has wgpu clean up after the submissions that are done.
    pub(in crate::gpu) fn poll_under_lock(context: &Context) {
        report(
            context,
            with_callbacks(|| poll(&context.device, &context.turns, &wgpu::PollType::Poll)),
        );
    }

    fn report(context: &Context, result: Result<(), String>) {
        if let Err(reason) = result {
            context.faults.lose(reason);
        }
    }

    fn until(submission_index: Option<SubmissionIndex>) -> wgpu::PollType {
        wgpu::PollType::Wait { submission_index, timeout: None }
    }

    fn poll(device: &wgpu::Device, turns: &Turns, kind: &wgpu::PollType) -> Result<(), String> {
        let mut panics = 0;
        loop {
            let call = AssertUnwindSafe(|| turns.take(|| device.poll(kind.clone())));
            match panic::catch_unwind(call) {
                Ok(Ok(_)) => return Ok(()),
                // GL cannot wait without a limit.
                Ok(Err(wgpu::PollError::Timeout)) => {}
                Ok(Err(error)) => return Err(error.to_string()),
                // A callback of the program's panics once, and wgpu each time after a loss.
                Err(_) if panics == 0 => panics += 1,
                Err(_) => return Err("the driver failed during a wait".to_owned()),
            }
        }
    }
}

#[cfg(target_arch = "wasm32")]
mod browser {
    use wgpu::SubmissionIndex;

    use crate::backend::Wait;
    use crate::gpu::context::Context;

    #[derive(Default)]
    pub(in crate::gpu) struct Waiter {}

    impl Waiter {
        /// The mapping that the caller awaits next is itself ordered after the submission.
        pub async fn until(&self, _: &Context, _: Option<SubmissionIndex>, _: Wait) {}
    }

    /// A page cannot block, and the browser paces its own queue.
    pub(in crate::gpu) fn block_until(_: &Context, _: Option<SubmissionIndex>) {}

    pub(in crate::gpu) use block_until as block_under_lock;

    pub(in crate::gpu) fn poll_under_lock(_: &Context) {}
}
