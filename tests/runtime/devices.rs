use std::env;
use std::process::Command;

use kernel_runtime::prelude::*;
use kernel_runtime::wgpu;
use kernel_tests::{device, fresh_device};

use crate::support::{Outcome, assert_error, open_wgpu, or_skip};

#[test]
fn a_device_equals_only_its_clones() -> Outcome {
    let device = or_skip!(device());
    assert_eq!(device.zeros::<f32>(1)?.device(), &device);
    assert_ne!(device, or_skip!(fresh_device()));
    Ok(())
}

#[test]
fn adoption_checks_the_queue_and_the_limits() -> Outcome {
    let (device, _) = or_skip!(open_wgpu(Default::default()));
    let no_compute = or_skip!(open_wgpu(wgpu::Limits::downlevel_webgl2_defaults()));
    let result = Device::from_wgpu(device, no_compute.1.clone());
    assert_error(result, &["queue belongs to another device"]);
    let result = Device::from_wgpu(no_compute.0, no_compute.1);
    assert_error(result, &["no compute shaders"]);
    Ok(())
}

#[test]
#[ignore = "other tests run it in a process with its own environment"]
fn print_the_default_device() {
    match Device::new() {
        Ok(device) => println!("opened {}", device.info()),
        Err(error) => println!("refused: {error}"),
    }
}

#[track_caller]
fn assert_opening_prints(variable: &str, value: &str, text: &str) {
    let output = Command::new(env::current_exe().unwrap())
        .args(["print_the_default_device", "--ignored", "--nocapture"])
        .env(variable, value)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains(text), "{output:?}");
}

#[test]
fn an_unknown_kind_of_device_lists_the_known_ones() {
    let text = "KERNEL_DEVICE is \"tpu\", but must be `auto` or `gpu`";
    assert_opening_prints("KERNEL_DEVICE", "tpu", text);
}

#[test]
fn a_machine_without_adapters_gets_an_error() {
    assert_opening_prints("WGPU_BACKEND", "noop", "no device to run kernels on");
}

#[test]
fn an_adapter_can_be_chosen_by_name() -> Outcome {
    let name = or_skip!(device()).info().name.clone();
    let opened = format!("opened {name}");
    assert_opening_prints("WGPU_ADAPTER_NAME", &name.to_uppercase(), &opened);
    assert_opening_prints("WGPU_ADAPTER_NAME", "no such", "part of one of the names");
    Ok(())
}

#[test]
fn lavapipe_opens_with_narrow_vectors() -> Outcome {
    or_skip!(device());
    assert_opening_prints("LP_NATIVE_VECTOR_WIDTH", "128", "opened");
    Ok(())
}
