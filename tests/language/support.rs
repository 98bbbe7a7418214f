//! Running device code on both sides.

use std::fmt::Debug;

use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;

/// The shared device. Without one, the test returns.
macro_rules! device_or_skip {
    () => {
        match kernel_tests::device() {
            Some(device) => device,
            None => return Ok(()),
        }
    };
}

/// For a test of what a faulty kernel does where nothing reports it.
macro_rules! unchecked_device_or_skip {
    () => {
        match device_or_skip!() {
            device if kernel_tests::is_checked(&device) => Device::cpu()?,
            device => device,
        }
    };
}

/// One test for each `#[device] fn(u32, u32) -> R`: the device gives the host's results, both for
/// arguments from a buffer and for constant ones, which the compiler folds.
macro_rules! agree {
    ($($function:ident -> $result:ty),* $(,)?) => {
        mod agree {
            use super::*;

            $(#[test]
            fn $function() -> Result<(), Error> {
                #[kernel(workgroup_size = 16)]
                fn run(pairs: &[[u32; 2]], results: &mut [$result]) {
                    let i = global_id().x;
                    if i == 0 {
                        results[i] = super::$function(7, 3);
                    } else if let Some(&[a, b]) = pairs.get(i) {
                        results[i] = super::$function(a, b);
                    }
                }

                let pairs: Vec<_> = [[7, 3]].into_iter().chain((0..144).map(|i| [i / 12, i % 12])).collect();
                let results = $crate::support::map(&device_or_skip!(), &pairs, |device, grid, x, y| {
                    run::launch(device, grid, x, y)
                })?;
                for (i, (&[a, b], result)) in pairs.iter().zip(results).enumerate() {
                    assert_eq!(result, super::$function(a, b), "case {i}: ({a}, {b})");
                }
                Ok(())
            })*
        }
    };
}

/// Launches one invocation for each input, and gives their outputs.
pub fn map<T: Element, R: Element>(
    device: &Device,
    inputs: &[T],
    launch: impl FnOnce(&Device, Grid, &Buffer<T>, &mut Buffer<R>) -> Result<(), Error>,
) -> Result<Vec<R>, Error> {
    let mut outputs = device.zeros(inputs.len())?;
    launch(device, Grid::threads(inputs.len()), &device.upload(inputs)?, &mut outputs)?;
    outputs.to_vec()
}

/// Asserts that a launch was refused, with a message that names what the device lacks.
#[track_caller]
pub fn assert_unsupported<T: Debug>(result: Result<T, Error>, lacking: &str) {
    match result {
        Err(Error::Unsupported { message, .. }) => assert!(message.contains(lacking), "{message}"),
        other => panic!("expected an error that names {lacking}, not {other:?}"),
    }
}

/// Every ordered pair of the values.
pub fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}
