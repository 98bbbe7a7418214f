use kernel_runtime::__private::{KernelParts, kernel, launch, readable, writable};
use kernel_runtime::prelude::*;
use kernel_runtime::{Features, Kernel};
use kernel_tests::{fresh_gpu, gpu};

use crate::shaders::{IDLE, input, output, run, wgsl};
use crate::support::{Outcome, add, assert_error, count_to, or_skip, small_device};

/// Leaves `unused` and `spare` out of the shader.
static SUM_FIRST: Kernel = kernel(KernelParts {
    wgsl: wgsl!(
        fields: "a: u32, a_len: u32, b: u32, b_len: u32, unused: u32, unused_len: u32,
            spare: u32, spare_len: u32, out: u32, out_len: u32",
        "@group(0) @binding(1) var<storage> a: array<vec4u>;
        @group(0) @binding(2) var<storage> b: array<vec4u>;
        @group(0) @binding(5) var<storage, read_write> out: array<vec4u>;
        @compute @workgroup_size(1)
        fn main() {
            if args.out_len > 0 { out[args.out] = a[args.a] + b[args.b] + args.a_len; }
        }"
    ),
    buffers: &[input("a"), input("b"), input("unused"), output("spare"), output("out")],
    ..IDLE
});

fn sum_first(a: View<[u32; 4]>, b: View<[u32; 4]>, out: &mut Buffer<[u32; 4]>) -> Outcome {
    let mut spare = a.device().zeros::<u32>(0)?;
    let mut buffers = [
        readable(a),
        readable(b),
        readable(a),
        writable(spare.view_mut()),
        writable(out.view_mut()),
    ];
    launch(a.device(), &SUM_FIRST, None, (Grid::groups(1), None), &mut buffers, &[])
}

#[test]
fn one_buffer_can_be_several_inputs() -> Outcome {
    let device = or_skip!(gpu());
    let x = device.upload(&[[1, 2, 3, 4], [10, 20, 30, 40]])?;
    let mut out = device.zeros(1)?;
    sum_first(x.view(), x.slice(1..)?, &mut out)?;
    assert_eq!(out.to_vec()?, [[13, 24, 35, 46]]);
    Ok(())
}

#[test]
fn empty_views_read_as_zero_in_any_slot() -> Outcome {
    let device = or_skip!(gpu());
    let (full, empty) = (device.upload(&[[9; 4]; 2])?, device.zeros(0)?);
    let mut out = device.upload(&[[1; 4]])?;
    sum_first(full.slice(1..1)?, empty.view(), &mut out)?;
    assert_eq!(out.to_vec()?, [[0; 4]]);
    sum_first(empty.view(), empty.view(), &mut device.zeros(0)?)?;
    device.sync()
}

#[test]
fn the_most_parameters_arrive_in_every_launch() -> Outcome {
    static LAST_WORD: Kernel = kernel(KernelParts {
        wgsl: wgsl!(
            fields: "offset: u32, len: u32, words: array<vec4u, 64>",
            "@group(0) @binding(1) var<storage, read_write> out: array<u32>;
            @compute @workgroup_size(1) fn main() { out[args.offset] = args.words[63].w; }"
        ),
        parameter_words: 256,
        ..IDLE
    });
    let device = or_skip!(gpu());
    let mut out = device.zeros::<u32>(300)?;
    for i in 0..300 {
        let mut buffers = [writable(out.slice_mut(i..=i)?)];
        launch(&device, &LAST_WORD, None, (Grid::groups(1), None), &mut buffers, &[i as u32; 256])?;
    }
    assert_eq!(out.to_vec()?, count_to(300));
    Ok(())
}

#[test]
fn the_native_f16_source_runs_only_where_it_can() -> Outcome {
    static WHICH: Kernel = kernel(KernelParts {
        wgsl: "@group(0) @binding(1) var<storage, read_write> out: array<u32>;
            @compute @workgroup_size(1) fn main() { out[0] = 32; }",
        variants: &[(
            Features::F16,
            "enable f16;
            @group(0) @binding(1) var<storage, read_write> out: array<u32>;
            @compute @workgroup_size(1) fn main() { out[0] = u32(f16(out[0]) + 16h); }",
        )],
        ..IDLE
    });
    for device in [or_skip!(gpu()), or_skip!(small_device())] {
        let mut out = device.zeros(1)?;
        run(&WHICH, Grid::groups(1), &mut out)?;
        let native = device.info().features.contains(Features::F16);
        assert_eq!(out.to_vec()?, [if native { 16 } else { 32 }]);
    }
    Ok(())
}

#[test]
fn subgroups_work_with_the_standard_directive() -> Outcome {
    static COUNT_LANES: Kernel = kernel(KernelParts {
        wgsl: "enable subgroups;
            @group(0) @binding(1) var<storage, read_write> out: array<u32>;
            @compute @workgroup_size(128)
            fn main(@builtin(local_invocation_index) i: u32) { out[i] = subgroupAdd(1u); }",
        workgroup_size: [128, 1, 1],
        features: Features::SUBGROUPS,
        ..IDLE
    });
    let device = or_skip!(gpu());
    let sizes = device.info().subgroup_size.clone();
    assert_eq!(device.supports(&COUNT_LANES), sizes.is_some());
    let sizes = or_skip!(sizes);
    let mut out = device.zeros(128)?;
    run(&COUNT_LANES, Grid::groups(1), &mut out)?;
    assert!(out.to_vec()?.iter().all(|lanes| sizes.contains(lanes)));
    Ok(())
}

#[test]
fn a_buffer_of_another_device_is_refused_by_name() -> Outcome {
    let (device, other) = (or_skip!(gpu()), or_skip!(fresh_gpu()));
    let mut y = device.zeros(1)?;
    let result = add(&other.zeros(1)?, &mut y, 1);
    assert_error(result, &["add", "`x`", "another device"]);
    assert_eq!(y.to_vec()?, [0]);
    Ok(())
}

#[test]
fn arguments_must_match_the_kernel() -> Outcome {
    let device = or_skip!(gpu());
    let (x, mut y) = (device.zeros::<u32>(1)?, device.zeros::<u32>(1)?);
    let attempt = |buffers: &mut [_], parameters: &[u32]| {
        launch(&device, add::KERNEL, None, (Grid::groups(1), None), buffers, parameters)
    };
    let mut read_only = [readable(x.view()), readable(x.view())];
    let mut right = [readable(x.view()), writable(y.view_mut())];
    assert_error(attempt(&mut right[..1], &[0]), &["expected 2 buffers"]);
    assert_error(attempt(&mut read_only, &[0]), &["`y` must be writable"]);
    assert_error(attempt(&mut right, &[]), &["expected 1 words"]);
    Ok(())
}
