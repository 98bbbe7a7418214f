//! Hand-written WGSL, loaded at run time.

mod arguments;
mod errors;

use kernel_runtime::prelude::*;
use kernel_runtime::{Features, Shader};
use kernel_tests::gpu;

use crate::support::{Outcome, assert_error, count_to, or_skip, small_device};

const SAXPY: &str = "
    /* Not /* this */ one: @binding(7) */ // or @group(3) this
    @binding(1 + 1) @group(1) var<storage, read_write> y: array<f32>;
    @group(0) @binding(5) var<uniform> a: f32;
    @ group(2) @binding(0) var<storage> x: array<f32>;
    @group(0) @binding(0) var<uniform> b: vec2f;
    @id(3) override width = 32u * 2u;

    @compute @workgroup_size(width)
    fn saxpy(@builtin(global_invocation_id) id: vec3u) {
        // No check of its own: the bindings end where the views do.
        if id.x < arrayLength(&y) { y[id.x] += a * x[id.x] + b.y * f32(arrayLength(&x)); }
    }";

fn saxpy(shader: &Shader, x: View<f32>, y: ViewMut<f32>) -> Outcome {
    let grid = Grid::threads(y.len());
    shader
        .bindings()
        .uniform("b", [0.0f32, 100.0])
        .input("x", x)
        .output("y", y)
        .uniform("a", 2.0f32)
        .launch(grid)
}

#[test]
fn a_shader_sees_exactly_its_views_at_any_offset() -> Outcome {
    let device = or_skip!(gpu());
    let shader =
        Shader::new(&device, "saxpy.wgsl", &format!("\u{feff}{}", SAXPY.replace('\n', "\r\n")))?;
    assert_eq!(shader.workgroup_size(), [64, 1, 1]);
    let x = device.upload(&Vec::from_iter((0..200).map(|i| i as f32)))?;
    for (from, to, len) in [(0, 0, 200), (64, 128, 3), (1, 0, 70), (0, 3, 70), (5, 5, 0)] {
        let mut y = device.upload(&[1.0; 200])?;
        saxpy(&shader, x.slice(from..from + len)?, y.slice_mut(to..to + len)?)?;
        let mut expected = [1.0; 200];
        (0..len).for_each(|i| expected[to + i] += (2 * (from + i) + 100 * len) as f32);
        assert_eq!(y.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn a_split_or_indirect_grid_has_the_right_ids() -> Outcome {
    let source = "
        struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) count: vec3u }
        @group(0) @binding(0) var<storage, read_write> launch0: array<vec4u>;
        var<workgroup> zero: u32;
        @compute @workgroup_size(2, 1) fn main(
            @builtin(global_invocation_id) launch: vec3u, ids: Ids, // {
        ) {
            launch0[launch.y * 14 + launch.x] = vec4(ids.group.xy, ids.count.x + zero, ids.count.y);
            workgroupBarrier();
            zero = 9;
        }";
    let device = or_skip!(small_device());
    let (shader, size) = (Shader::new(&device, "ids", source)?, device.upload(&[7, 5])?);
    let (mut direct, mut indirect) = (device.zeros::<[u32; 4]>(70)?, device.zeros::<[u32; 4]>(70)?);
    shader.bindings().output("launch0", &mut direct).launch(Grid::groups([7, 5]))?;
    shader
        .bindings()
        .output("launch0", &mut indirect)
        .launch(Grid::groups([9, 9]).indirect(&size))?;
    let expected = Vec::from_iter((0..70).map(|i| [i % 14 / 2, i / 14, 7, 5]));
    assert_eq!([direct.to_vec()?, indirect.to_vec()?], [expected.clone(), expected]);
    Ok(())
}

#[test]
fn large_uniforms_reach_an_indirect_launch() -> Outcome {
    let source = "
        @group(0) @binding(0) var<uniform> table: array<vec4u, 1024>;
        @group(0) @binding(1) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            y[id.x] = table[id.x].w;
        }";
    let device = or_skip!(gpu());
    let (shader, size) = (Shader::new(&device, "table", source)?, device.upload(&[1024])?);
    for round in 0..10 {
        let (table, mut y): ([u32; 4096], _) =
            (std::array::from_fn(|i| round + i as u32 / 4), device.zeros::<u32>(1024)?);
        (0..round).try_for_each(|_| {
            shader
                .bindings()
                .uniform("table", [0u32; 4096])
                .output("y", &mut y)
                .launch(Grid::groups(1))
        })?;
        shader
            .bindings()
            .uniform("table", table)
            .output("y", &mut y)
            .launch(Grid::threads(1024).indirect(&size))?;
        assert_eq!(y.to_vec()?, count_to(1024 + round as usize)[round as usize..]);
    }
    Ok(())
}

#[test]
fn a_recording_and_a_profile_outlive_the_shader() -> Outcome {
    let device = or_skip!(small_device());
    let (x, mut y) = (device.upload(&[1.0; 2])?, device.zeros(3)?);
    let shader = Shader::new(&device, "saxpy.wgsl", SAXPY)?;
    let (recording, ()) = device.record(|| saxpy(&shader, x.view(), y.slice_mut(1..)?))?;
    drop(shader);
    // None of these may get the pipeline of one that came before.
    for factor in 1..5 {
        let other = Shader::new(
            &device,
            "other",
            &SAXPY.replace("a * x", &format!("{factor} * x")).replace("+ b.y", "+ a * b.x"),
        )?;
        let mut z = device.zeros(1)?;
        saxpy(&other, x.view(), z.view_mut())?;
        assert_eq!(z.to_vec()?, [factor as f32]);
    }
    let profiler = device.profile()?;
    (0..2).try_for_each(|_| recording.replay())?;
    drop(recording);
    assert!(profiler.finish()?.to_string().contains("saxpy.wgsl"));
    assert_eq!(y.to_vec()?, [0.0, 404.0, 404.0]);
    Ok(())
}

#[test]
fn an_entry_point_is_chosen_by_name_and_needs_only_its_own_variables() -> Outcome {
    let source = "
        @group(0) @binding(0) var picture: texture_2d<f32>;
        @group(0) @binding(0) var<storage, read_write> a: u32;
        @group(0) @binding(1) var<storage, read_write> b: u32;
        @fragment fn draw() -> @location(0) vec4f { return textureLoad(picture, vec2(0), 0); }
        @compute @workgroup_size(1) fn first() { a = 1; }
        @compute @workgroup_size(1) fn second() { b = 2; }";
    let device = or_skip!(gpu());
    assert_error(Shader::new(&device, "two", source), &["two", r#"["first", "second"]"#]);
    assert_error(
        Shader::with_entry_point(&device, "two", source, "draw"),
        &["`draw` is not among"],
    );
    let second = Shader::with_entry_point(&device, "two", source, "second")?;
    let (mut a, mut b) = (device.zeros::<u32>(1)?, device.zeros::<u32>(1)?);
    second.bindings().output("b", &mut b).launch(Grid::groups(1))?;
    second.bindings().output("a", &mut a).output("b", &mut b).launch(Grid::groups(1))?;
    assert_eq!([a.to_vec()?, b.to_vec()?], [[0], [2]]);
    Ok(())
}

#[test]
fn optional_features_work_or_are_refused_at_their_line() -> Outcome {
    let source = "enable subgroups, f16;
        @group(0) @binding(0) var<storage, read_write> y: array<f16>;
        @compute @workgroup_size(1) fn main() {
            for (var i = 0u; i < arrayLength(&y); i++) { y[i] += f16(subgroupAdd(1u)); }
        }";
    for device in [or_skip!(gpu()), or_skip!(small_device())] {
        let shader = Shader::new(&device, "halves", source);
        if !device.info().features.contains(Features::F16 | Features::SUBGROUPS) {
            assert!(matches!(shader, Err(Error::Wgsl { .. })), "{shader:?}");
            continue;
        }
        let mut y = device.zeros::<f16>(4)?;
        shader?.bindings().output("y", y.slice_mut(..3)?).launch(Grid::groups(1))?;
        assert_eq!(y.to_vec()?, [1.0, 1.0, 1.0, 0.0].map(f16::from_f32));
    }
    Ok(())
}

#[test]
fn an_override_without_a_type_is_no_abstract_number() -> Outcome {
    let source = "override near = 16777217.0;
        @group(0) @binding(0) var<storage, read_write> y: u32;
        @compute @workgroup_size(1) fn main() { y = 5 + u32(near - 16777216.0); }";
    let device = or_skip!(gpu());
    let (shader, mut y) = (
        kernel_tests::block_on(Shader::new_async(&device, "near", source))?,
        device.zeros::<u32>(1)?,
    );
    shader.bindings().output("y", &mut y).launch(Grid::groups(1))?;
    assert_eq!(y.to_vec()?, [5]);
    Ok(())
}
