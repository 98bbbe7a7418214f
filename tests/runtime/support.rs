use std::fmt::Debug;

use kernel_runtime::prelude::*;
use kernel_runtime::{IntoView, IntoViewMut, wgpu};

pub type Outcome = Result<(), Error>;

/// Unwraps a device, or ends a test that has to be skipped.
macro_rules! or_skip {
    ($device:expr) => {
        match $device {
            Some(device) => device,
            None => return Ok(()),
        }
    };
}
pub(crate) use or_skip;

#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T, Error>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    for word in words {
        assert!(message.contains(word), "{word:?} is not in {message:?}");
    }
}

pub fn open_wgpu(limits: wgpu::Limits) -> Option<(wgpu::Device, wgpu::Queue)> {
    kernel_tests::gpu()?;
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let instance = wgpu::Instance::new(descriptor);
    let adapter = kernel_tests::block_on(instance.request_adapter(&Default::default())).unwrap();
    let device = adapter
        .request_device(&wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() });
    Some(kernel_tests::block_on(device).unwrap())
}

/// A device with no features, and limits that are cheap to reach.
pub fn small_device() -> Option<Device> {
    let (device, queue) = open_wgpu(wgpu::Limits {
        max_buffer_size: 1_000_000,
        max_storage_buffer_binding_size: 10_000,
        max_compute_workgroups_per_dimension: 3,
        ..Default::default()
    })?;
    Some(Device::from_wgpu(device, queue).unwrap())
}

/// The default device and, where there is an adapter, one with small limits.
pub fn devices() -> impl Iterator<Item = Device> {
    kernel_tests::device().into_iter().chain(small_device())
}

/// Runs an ignored test in a process of its own, and returns what it printed.
#[cfg(not(target_arch = "wasm32"))]
#[track_caller]
pub fn output_of(test: &str, variables: &[(&str, &str)]) -> String {
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args([test, "--ignored", "--nocapture"])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}

/// A copy between devices, which in a browser only the async form makes.
pub fn copy_across(to: &mut Buffer<u32>, from: &Buffer<u32>) -> Outcome {
    match cfg!(target_arch = "wasm32") {
        true => kernel_tests::block_on(to.copy_from_async(from)),
        false => to.copy_from(from),
    }
}

pub fn count_to(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}

#[kernel(workgroup_size = 64)]
pub fn add(amount: u32, x: &[u32], y: &mut [u32]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = x[i.min(x.len().max(1) - 1)] + amount;
    }
}

/// `y[i] = x[i] + amount`, where a shorter `x` repeats its last element.
pub fn add<'a>(x: impl IntoView<'a, u32>, y: impl IntoViewMut<'a, u32>, amount: u32) -> Outcome {
    let y = y.into_view_mut();
    add::launch(y.device(), Grid::threads(y.len()), amount, x, y)
}
