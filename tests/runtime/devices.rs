use kernel_runtime::prelude::*;
use kernel_runtime::{DeviceKind, wgpu};
use kernel_tests::{device, fresh_device, gpu};

use crate::support::{Outcome, assert_error, open_wgpu, or_skip, output_of};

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
        Ok(device) => println!("opened {}, because {}", device.info(), device.info().reason),
        Err(error) => println!("refused: {error}"),
    }
}

#[track_caller]
fn assert_opening_prints(variables: &[(&str, &str)], text: &str) {
    let printed =
        output_of("print_the_default_device", &[&[("KERNEL_DEVICE", "")], variables].concat());
    assert!(printed.contains(text), "{printed}");
}

#[test]
fn an_unknown_kind_of_device_lists_the_known_ones() {
    let text = "KERNEL_DEVICE is \"tpu\", but must be `auto`, `gpu`, `cpu` or `checked`";
    assert_opening_prints(&[("KERNEL_DEVICE", "tpu")], text);
}

#[test]
fn a_machine_without_adapters_gets_the_cpu_and_the_reason() {
    let no_adapters = ("WGPU_BACKEND", "noop");
    assert_opening_prints(&[no_adapters], "opened CPU");
    assert_opening_prints(&[no_adapters], "because no adapter");
    assert_opening_prints(&[no_adapters, ("KERNEL_DEVICE", "gpu")], "no device to run kernels on");
}

#[test]
fn only_a_hardware_adapter_comes_before_the_cpu() -> Outcome {
    let info = or_skip!(gpu()).info().clone();
    let text = match info.kind {
        DeviceKind::Software => format!("because the best adapter, {}, is not hardware", info.name),
        _ => format!("opened {info}"),
    };
    assert_opening_prints(&[], &text);
    Ok(())
}

#[test]
fn the_instruction_set_can_be_lowered() {
    let with = |level| [("KERNEL_DEVICE", "cpu"), ("KERNEL_SIMD", level)];
    assert_opening_prints(&with("scalar"), "scalar), because KERNEL_DEVICE is `cpu`");
    assert_opening_prints(&with("mmx"), "KERNEL_SIMD is \"mmx\", but must be `auto`, or one");
    let form = [("KERNEL_DEVICE", "cpu"), ("KERNEL_CPU_FORM", "both")];
    assert_opening_prints(
        &form,
        "KERNEL_CPU_FORM is \"both\", but must be `auto`, `lanes` or `loop`",
    );
}

#[test]
fn an_adapter_can_be_chosen_by_name() -> Outcome {
    let name = or_skip!(gpu()).info().name.clone();
    let opened = format!("opened {name}");
    assert_opening_prints(&[("WGPU_ADAPTER_NAME", &name.to_uppercase())], &opened);
    assert_opening_prints(&[("WGPU_ADAPTER_NAME", "no such")], "part of one of the names");
    Ok(())
}

#[test]
fn lavapipe_opens_with_narrow_vectors() -> Outcome {
    or_skip!(gpu());
    assert_opening_prints(&[("KERNEL_DEVICE", "gpu"), ("LP_NATIVE_VECTOR_WIDTH", "128")], "opened");
    Ok(())
}
