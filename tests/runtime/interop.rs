use kernel_runtime::prelude::*;
use kernel_runtime::wgpu::BufferUsages;
use kernel_runtime::wgpu::util::DeviceExt;
use kernel_runtime::{Dispatch, wgpu};
use kernel_tests::{fresh_gpu, gpu};

use crate::indirect::visit;
use crate::support::{Outcome, add, assert_error, count_to, or_skip, small_device};

const ALL: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

fn bytes(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn create(device: &Device, values: &[u32], usage: BufferUsages) -> wgpu::Buffer {
    let descriptor =
        wgpu::util::BufferInitDescriptor { label: None, contents: &bytes(values), usage };
    device.as_wgpu().unwrap().0.create_buffer_init(&descriptor)
}

fn in_own_pass(device: &Device, dispatches: &[&Dispatch]) -> wgpu::CommandBuffer {
    let mut encoder = device.as_wgpu().unwrap().0.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    dispatches.iter().for_each(|dispatch| dispatch.encode(&mut pass));
    drop(pass);
    encoder.finish()
}

#[test]
fn an_adopted_buffer_is_used_in_place_and_survives() -> Outcome {
    let device = or_skip!(small_device());
    let raw = create(&device, &[1, 2, 3], ALL);
    let mut y = Buffer::<u32>::from_wgpu(&device, raw.clone())?;
    add(&device.upload(&[40])?, y.slice_mut(1..)?, 2)?;
    assert_eq!(y.to_wgpu()?, raw);
    y.slice_mut(2..)?.fill(7)?;
    drop(y);
    device.trim();
    let reader = Device::from_wgpu(
        device.as_wgpu().unwrap().0.clone(),
        device.as_wgpu().unwrap().1.clone(),
    )?;
    assert_eq!(Buffer::<u32>::from_wgpu(&reader, raw)?.to_vec()?, [1, 42, 7]);
    assert_eq!(device.memory_stats().live_bytes, 0);
    Ok(())
}

#[test]
fn an_unfit_buffer_is_refused_and_the_device_goes_on() -> Outcome {
    let (device, other) = (or_skip!(small_device()), or_skip!(gpu()));
    let mut y = device.zeros(1)?;
    add(&device.upload(&[1])?, &mut y, 1)?;
    let adopt = |raw| Buffer::<u32>::from_wgpu(&device, raw);
    assert_error(adopt(create(&device, &[1], BufferUsages::VERTEX)), &["needs STORAGE", "VERTEX"]);
    // A browser finds these late.
    if cfg!(not(target_arch = "wasm32")) {
        assert_error(adopt(create(&other, &[1], ALL)), &["from_wgpu", "evice"]);
        let destroyed = create(&device, &[1], ALL);
        destroyed.destroy();
        assert_error(adopt(destroyed), &["from_wgpu", "destroyed"]);
        let descriptor =
            wgpu::BufferDescriptor { label: None, size: 4, usage: ALL, mapped_at_creation: true };
        assert_error(adopt(device.as_wgpu().unwrap().0.create_buffer(&descriptor)), &["mapped"]);
    }
    let ragged = Buffer::<[u32; 2]>::from_wgpu(&device, create(&device, &[1; 3], ALL));
    assert_error(ragged, &["12 bytes", "multiple of 4 and of 8"]);
    let on_cpu = Buffer::<u32>::from_wgpu(&Device::cpu()?, create(&device, &[1], ALL));
    assert_error(on_cpu, &["not a wgpu device"]);

    let mut bare = adopt(create(&device, &[1], BufferUsages::STORAGE))?;
    assert_error(bare.to_vec(), &["COPY_SRC"]);
    assert_error(y.copy_from(&bare), &["COPY_SRC"]);
    assert_error(bare.write(&[2]), &["COPY_DST"]);
    assert_error(bare.fill(2), &["COPY_DST"]);
    assert_eq!(y.to_vec()?, [2]);
    add(&bare, &mut y, 5)?;
    assert_eq!(y.to_vec()?, [6]);
    Ok(())
}

#[test]
fn two_handles_to_one_buffer_keep_their_order_and_cannot_meet() -> Outcome {
    let device = or_skip!(gpu());
    let mut first = device.upload(&[1u32])?;
    let mut second = Buffer::<u32>::from_wgpu(&device, first.to_wgpu()?)?;
    assert_error(add(&first, &mut second, 1), &["`y` is written", "same wgpu buffer as `x`"]);
    assert_error(first.copy_from(&second), &["same wgpu buffer"]);
    let mut y = device.zeros(1)?;
    add(&first, &mut y, 1)?;
    second.write(&[9])?;
    assert_eq!((y.to_vec()?, first.to_vec()?), (vec![2], vec![9]));
    Ok(())
}

#[test]
fn a_buffer_that_was_handed_out_has_its_own_size_and_is_never_reused() -> Outcome {
    let device = or_skip!(fresh_gpu());
    let (input, mut x) = (device.upload(&[1, 2, 3])?, device.zeros(3)?);
    let (recording, ()) = device.record(|| add(&input, &mut x, 10))?;
    recording.replay()?;
    add(&input, &mut x, 1)?;
    let raw = x.to_wgpu()?;
    assert!(
        raw.size() == 12 && raw.usage().contains(BufferUsages::VERTEX | BufferUsages::INDIRECT)
    );
    let reused = device.zeros::<u32>(3)?;
    assert_eq!(x.to_vec()?, [2, 3, 4]);
    recording.replay()?;
    drop((x, recording));

    let others = [device.upload(&[0u32; 3])?, device.upload(&[0u32; 3])?, reused];
    device.as_wgpu().unwrap().1.write_buffer(&raw, 0, &bytes(&[99]));
    assert_eq!(Buffer::<u32>::from_wgpu(&device, raw)?.to_vec()?, [99, 12, 13]);
    others.iter().try_for_each(|other| other.to_vec().map(|values| assert_eq!(values, [0; 3])))?;
    assert_eq!(device.memory_stats().live_bytes, 4 * 256);
    assert_eq!(device.zeros::<u8>(0)?.to_wgpu()?.size(), 0);
    Ok(())
}

#[test]
fn bindings_run_in_the_programs_own_pass_whenever_it_is_submitted() -> Outcome {
    for device in [or_skip!(gpu()), or_skip!(small_device())] {
        let (x, mut y, mut z) =
            (device.upload(&count_to(500))?, device.zeros(500)?, device.zeros(500)?);
        let grid = Grid::threads(500);
        let first =
            add::Bindings { amount: 1, x: x.view(), y: y.view_mut() }.bind(&device, grid)?;
        let second = add::Bindings { amount: 2, x: y.slice(1..)?, y: z.slice_mut(1..)? }
            .bind(&device, grid)?;
        let nothing = add::Bindings { amount: 3, x: x.view(), y: z.view_mut() }
            .bind(&device, Grid::threads(0))?;
        let commands = in_own_pass(&device, &[&first, &second, &nothing]);

        // Neither other work nor the loss of the handles may change what was bound.
        drop((x, y, first, second));
        let mut other = device.upload(&[0; 500])?;
        (0..300).try_for_each(|_| add(&device.upload(&[0; 500])?, &mut other, 7))?;
        device.trim();
        device.sync()?;
        device.as_wgpu().unwrap().1.submit([commands]);
        assert_eq!(z.to_vec()?, [&[0], &count_to(503)[4..]].concat());
    }
    Ok(())
}

#[test]
fn an_indirect_dispatch_reads_its_size_each_time() -> Outcome {
    let device = or_skip!(small_device());
    let (mut size, mut visits, mut counts) =
        (device.zeros(1)?, device.zeros(20)?, device.zeros(3)?);
    let bindings =
        visit::Bindings { width: 0, visits: visits.view_mut(), counts: counts.view_mut() };
    let dispatch = bindings.bind(&device, Grid::groups(10).indirect(&size))?;
    for groups in [2, 8] {
        size.write(&[groups])?;
        device.flush()?;
        device.as_wgpu().unwrap().1.submit([in_own_pass(&device, &[&dispatch])]);
        assert_eq!(counts.to_vec()?, [groups, 1, 1]);
    }
    assert_eq!(visits.to_vec()?, [&[2; 4][..], &[1; 12], &[0; 4]].concat());
    Ok(())
}

#[test]
fn the_cpu_has_nothing_to_hand_out() -> Outcome {
    let device = Device::cpu()?;
    let (x, mut y) = (device.zeros(1)?, device.zeros(1)?);
    assert!(device.as_wgpu().is_none());
    assert_error(x.to_wgpu(), &["to_wgpu", "not a wgpu device"]);
    let bindings = add::Bindings { amount: 1, x: x.view(), y: y.view_mut() };
    assert_error(bindings.bind(&device, Grid::groups(1)), &["add", "not a wgpu device"]);
    Ok(())
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn a_callback_within_a_submission_does_not_hang() -> Outcome {
    let device = or_skip!(fresh_gpu());
    let (queue, shared) = (device.as_wgpu().unwrap().1, device.zeros::<u32>(1)?);
    shared.to_wgpu()?;
    device.sync()?;
    let ((sender, results), pooled, own) =
        (std::sync::mpsc::channel(), device.zeros::<u32>(1)?, device.clone());
    queue.on_submitted_work_done(move || {
        drop((shared, pooled));
        sender.send((own.memory_stats().live_bytes, own.flush())).unwrap();
    });
    device.sync()?;
    let (live_bytes, flushed) = results.recv().unwrap();
    assert_eq!(live_bytes, 0);
    assert_error(flushed, &["wgpu callback"]);
    device.sync()
}

#[test]
fn a_recordings_output_is_handed_out_at_its_own_size() -> Outcome {
    let device = or_skip!(gpu());
    let (_recording, output) = device.record(|| {
        device.empty(64)?.fill(7u32)?;
        device.zeros::<u32>(3)
    })?;
    assert_eq!(output.to_wgpu()?.size(), 12);
    Ok(())
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn a_callback_that_panics_loses_no_work() -> Outcome {
    let device = or_skip!(fresh_gpu());
    let (x, mut y) = (device.upload(&[1])?, device.zeros(1)?);
    for amount in 0..3 {
        device.sync()?;
        device.as_wgpu().unwrap().1.on_submitted_work_done(|| panic!("in a callback"));
        add(&x, &mut y, amount)?;
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| device.flush()));
        assert_eq!(y.to_vec()?, [1 + amount]);
    }
    Ok(())
}

#[test]
fn a_destroyed_buffer_is_never_read() -> Outcome {
    let device = or_skip!(fresh_gpu());
    let destroyed = create(&device, &[1], ALL);
    destroyed.destroy();
    let read = Buffer::<u32>::from_wgpu(&device, destroyed).and_then(|buffer| buffer.to_vec());
    assert_error(read, &["destroyed"]);
    Ok(())
}

#[test]
fn a_tensor_stays_in_its_wgpu_buffer_and_no_dispatch_writes_one() -> Outcome {
    let device = or_skip!(gpu());
    let raw = create(&device, &[1], ALL);
    let outside = Buffer::<u32>::from_wgpu(&device, raw.clone())?;
    let mut tensor = kernels::Tensor::from_buffer(Buffer::<u32>::from_wgpu(&device, raw)?, &[1])?;
    let (fill, ()) = device.record(|| tensor.view_mut()?.fill(7))?;
    let clone = tensor.clone();
    assert_error(fill.replay(), &["replay", "wgpu buffer", "copy()"]);
    assert_eq!(clone.to_vec()?, [1]);
    drop(clone);
    fill.replay()?;
    assert_eq!(outside.to_vec()?, [7]);

    let x = device.zeros(1)?;
    let bindings = add::Bindings { amount: 1, x: x.view(), y: tensor.view_mut()? };
    assert_error(bindings.bind(&device, Grid::groups(1)), &["add", "cannot write a tensor"]);
    Ok(())
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn a_callback_does_not_wait_for_a_replay_that_waits_for_it() -> Outcome {
    let device = or_skip!(fresh_gpu());
    let x = std::sync::Arc::new(kernels::Tensor::full(&device, &[1], 1.0f32)?);
    let (step, _y) = device.record(|| kernels::add(&x, &x))?;
    let ((sender, results), own) = (std::sync::mpsc::channel(), x.clone());
    device.sync()?;
    device.as_wgpu().unwrap().1.on_submitted_work_done(move || {
        let replay = std::thread::spawn(move || step.replay());
        std::thread::sleep(std::time::Duration::from_millis(50));
        sender.send((kernels::add(&own, &(*own).clone()), replay)).unwrap();
    });
    device.sync()?;
    let (sum, replay) = results.recv().unwrap();
    assert_error(sum, &["wgpu callback"]);
    replay.join().unwrap()
}

#[test]
fn a_dispatch_leaves_the_immediates_of_its_pass_alone() -> Outcome {
    let device = or_skip!(gpu());
    let (raw, queue) = device.as_wgpu().unwrap();
    // Without them there is nothing to keep, so the shader has a constant in their place.
    let has_immediates = raw.features().contains(wgpu::Features::IMMEDIATES);
    let word = if has_immediates { "var<immediate> word: u32;" } else { "const word = 77u;" };
    let source = "@group(0) @binding(0) var<storage, read_write> seen: u32;
        @compute @workgroup_size(1) fn main() { seen = word; }";
    let source = wgpu::ShaderSource::Wgsl(format!("{word}\n{source}").into());
    let pipeline = raw.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &raw.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let seen = create(&device, &[0], ALL);
    let group = raw.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: seen.as_entire_binding() }],
    });
    let (x, size, mut y) = (device.upload(&[5])?, device.upload(&[1u32])?, device.zeros(1)?);
    // This compiles the kernel for immediates first.
    add(&x, &mut y, 1)?;
    let direct = add::Bindings { amount: 2, x: x.view(), y: y.view_mut() }
        .bind(&device, Grid::threads(1))?;
    let indirect = add::Bindings { amount: 3, x: x.view(), y: y.view_mut() }
        .bind(&device, Grid::threads(1).indirect(&size))?;

    let mut encoder = raw.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    if has_immediates {
        pass.set_immediates(0, &bytes(&[77]));
    }
    direct.encode(&mut pass);
    indirect.encode(&mut pass);
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    queue.submit([encoder.finish()]);
    assert_eq!(Buffer::<u32>::from_wgpu(&device, seen)?.to_vec()?, [77]);
    assert_eq!(y.to_vec()?, [8]);
    Ok(())
}
