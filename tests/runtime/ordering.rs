//! Calls take effect in order, although wgpu runs queue writes before recorded commands.

use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::{device, fresh_device};

use crate::support::{Outcome, add, or_skip};

/// Small and large writes take different paths.
const LENGTHS: [usize; 2] = [3, 5000];

#[test]
fn a_write_does_not_overtake_a_launch() -> Outcome {
    let device = or_skip!(fresh_device());
    for len in LENGTHS {
        let mut x = device.upload(&vec![1; len])?;
        let (mut before, mut after) = (device.zeros(len)?, device.zeros(len)?);
        add(&x, &mut before, 0)?;
        x.write(&vec![2; len])?;
        add(&x, &mut after, 0)?;
        assert_eq!(before.to_vec()?, vec![1; len]);
        assert_eq!(after.to_vec()?, vec![2; len]);
    }
    Ok(())
}

#[test]
fn a_new_owner_does_not_spoil_a_dropped_input() -> Outcome {
    let device = or_skip!(fresh_device());
    for len in LENGTHS {
        let mut outputs = [device.zeros(len)?, device.zeros(len)?, device.zeros(len)?];
        add(&device.upload(&vec![1; len])?, &mut outputs[0], 0)?;
        add(&device.zeros(len)?, &mut outputs[1], 2)?;
        add(&device.upload(&vec![3; len])?, &mut outputs[2], 0)?;
        for (output, value) in outputs.iter().zip(1..) {
            assert_eq!(output.to_vec()?, vec![value; len]);
        }
    }
    Ok(())
}

#[test]
fn a_long_chain_crosses_many_batches() -> Outcome {
    let device = or_skip!(device());
    let mut x = device.zeros(70)?;
    for _ in 0..3000 {
        let mut y = device.empty(70)?;
        add(&x, &mut y, 1)?;
        x = y;
    }
    assert_eq!(x.to_vec()?, [3000; 70]);
    Ok(())
}

/// Applies random calls to buffers and to plain vectors, which must stay equal.
pub fn follow_a_model(device: &Device, seed: u64, steps: usize) -> Outcome {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pairs = Vec::new();
    for _ in 0..4 {
        pairs.push((device.zeros::<u32>(1)?, vec![0u32]));
    }
    for step in 0..steps {
        random.shuffle(&mut pairs);
        let [(x, x_model), (y, y_model), ..] = &mut pairs[..] else { unreachable!() };
        let (value, new_len) = (random.u32(..1000), 1 << random.u32(..13));
        let start = random.usize(..y.len());
        let range = start..random.usize(start..=y.len());
        match random.u32(..20) {
            0..3 => (*y, *y_model) = (device.zeros(new_len)?, vec![0; new_len]),
            3..6 => {
                *y_model = vec![value; new_len];
                *y = device.upload(y_model)?;
            }
            6..11 => {
                y_model[range.clone()].fill(value);
                y.slice_mut(range.clone())?.write(&y_model[range])?;
            }
            11..19 => {
                add(x.view(), y.slice_mut(range.clone())?, value)?;
                for (i, element) in y_model[range].iter_mut().enumerate() {
                    *element = x_model[i.min(x.len() - 1)] + value;
                }
            }
            _ => assert!(y.to_vec()? == *y_model, "seed {seed}, step {step}"),
        }
    }
    for (buffer, model) in pairs {
        assert!(buffer.to_vec()? == model, "seed {seed}");
    }
    Ok(())
}

#[test]
fn random_calls_match_a_model() -> Outcome {
    follow_a_model(&or_skip!(fresh_device()), 0, 4000)
}
