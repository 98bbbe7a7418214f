//! What a test asks of the page that runs it, through `web/tests/page/host.js`.

use std::fmt::Debug;
use std::panic;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "/tests/page/host.js")]
extern "C" {
    /// What stands for an environment variable.
    pub fn variable(name: &str) -> Option<String>;

    /// The path of the test that is running.
    #[wasm_bindgen(js_name = testName)]
    pub fn test_name() -> String;

    /// Says that the test is being skipped.
    #[wasm_bindgen(js_name = reportSkip)]
    pub fn report_skip(reason: &str);

    #[wasm_bindgen(js_name = reportPanic)]
    fn report_panic(message: &str);

    fn unpark();
}

// Not through `wasm_bindgen`: WebAssembly cannot be suspended across a frame of JavaScript.
#[link(wasm_import_module = "/tests/page/host.js")]
unsafe extern "C" {
    /// Lets the page's events run until `unpark` is called.
    safe fn park();
}

/// Waits for a future, with the browser's promise integration for WebAssembly.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Unpark;

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            unpark();
        }
    }

    let (mut future, waker) = (pin!(future.into_future()), Waker::from(Arc::new(Unpark)));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => park(),
        }
    }
}

/// What a test may return.
pub trait Verdict {
    /// Panics if the test has failed.
    fn enforce(self);
}

impl Verdict for () {
    fn enforce(self) {}
}

impl<E: Debug> Verdict for Result<(), E> {
    fn enforce(self) {
        self.unwrap();
    }
}

/// Runs a test.
pub fn run<V: Verdict>(test: fn() -> V) {
    panic::set_hook(Box::new(|info| report_panic(&info.to_string())));
    test().enforce();
}
