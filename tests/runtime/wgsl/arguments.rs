use kernel_runtime::Shader;
use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::gpu;

use super::SAXPY;
use crate::support::{Outcome, assert_error, or_skip, small_device};

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Body {
    position: Vec3<f32>,
    id: u32,
}

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Tight {
    mass: f32,
    position: Vec3<f32>,
}

const STRUCTS: &str = "
    struct Body { position: vec3f, id: u32 }
    struct Tight { mass: f32, position: vec3f }
    struct Queue { count: atomic<u32>, items: array<f32> }";

fn shader(device: &Device, declaration: &str) -> Result<Shader, Error> {
    let entry = "@compute @workgroup_size(1) fn main() { let p = &x; _ = &x; touch(); }";
    let touch = if declaration.contains("Queue") {
        "atomicLoad(&x.count)"
    } else if declaration.contains("array") {
        "x[0]"
    } else {
        "x"
    };
    let source = format!(
        "{STRUCTS} @group(0) @binding(0) {declaration}; fn touch() {{ let value = {touch}; }} {entry}"
    );
    Shader::new(device, "layouts", &source)
}

fn storage<T: Element>(device: &Device, ty: &str, len: usize) -> Outcome {
    let (shader, mut x) =
        (shader(device, &format!("var<storage, read_write> x: {ty}"))?, device.zeros::<T>(len)?);
    shader.bindings().output("x", &mut x).launch(Grid::groups(1))?;
    device.sync()
}

fn uniform<T: Element>(device: &Device, ty: &str, value: T) -> Outcome {
    shader(device, &format!("var<uniform> x: {ty}"))?
        .bindings()
        .uniform("x", value)
        .launch(Grid::groups(1))?;
    device.sync()
}

#[test]
fn elements_must_have_the_layout_of_the_variable() -> Outcome {
    let device = &or_skip!(gpu());
    storage::<Body>(device, "array<Body>", 2)?;
    storage::<f32>(device, "array<vec4f>", 8)?;
    storage::<[f32; 4]>(device, "array<f32>", 1)?;
    storage::<Vec4<f32>>(device, "array<vec3f>", 2)?;
    storage::<Mat4>(device, "array<mat4x4f, 2>", 3)?;
    storage::<u8>(device, "Queue", 12)?;
    storage::<f32>(device, "array<f32>", 0)?;

    assert_error(storage::<u32>(device, "array<f32>", 1), &["`u32` does not fit `x: array<f32>`"]);
    assert_error(
        storage::<f32>(device, "array<Body>", 4),
        &["`u32` at byte 12, but the Rust type has `f32`"],
    );
    assert_error(storage::<u32>(device, "Queue", 4), &["`f32` at byte 4"]);
    assert_error(
        storage::<Vec3<f32>>(device, "array<vec3f>", 4),
        &["12 bytes", "pads an element to 16"],
    );
    assert_error(storage::<Tight>(device, "array<Tight>", 2), &["16 bytes", "to 32"]);
    assert_error(storage::<Mat3>(device, "array<mat3x3f>", 4), &["36 bytes", "to 48"]);
    assert_error(storage::<f32>(device, "array<vec4f>", 6), &["elements of 16 bytes, but got 24"]);
    assert_error(storage::<f32>(device, "array<f32, 100>", 99), &["needs 400 bytes, but got 396"]);
    Ok(())
}

#[test]
fn a_uniform_must_have_the_layout_of_the_variable() -> Outcome {
    let (device, position) = (&or_skip!(gpu()), vec3(0.0, 0.0, 0.0));
    uniform(device, "Body", Body { position, id: 0 })?;
    uniform(device, "vec3f", position)?;
    uniform(device, "Tight", [0.0f32; 7])?;
    uniform(device, "Body", [0u8; 16])?;

    assert_error(
        uniform(device, "Tight", Tight { mass: 0.0, position }),
        &["`f32` at byte 16", "no scalar of the Rust type starts there"],
    );
    assert_error(uniform(device, "f32", 1.0), &["`f64` does not fit `x: f32`"]);
    assert_error(uniform(device, "f32", [0.0f32; 2]), &["8 bytes", "has 4"]);
    assert_error(uniform(device, "Body", [0u8; 15]), &["15 bytes", "has 16"]);
    Ok(())
}

#[test]
fn a_wrong_name_or_access_is_refused_and_nothing_runs() -> Outcome {
    let device = or_skip!(small_device());
    let shader = Shader::new(&device, "saxpy.wgsl", SAXPY)?;
    let (x, mut y) = (device.upload(&[1.0f32; 3000])?, device.zeros::<f32>(2)?);
    let (grid, foreign) = (Grid::threads(1), Device::cpu()?.zeros::<f32>(1)?);
    let start = || shader.bindings().uniform("a", 1.0f32).uniform("b", [1.0f32; 2]);
    assert_error(
        start().input("z", &x).launch(grid),
        &["saxpy.wgsl", "`z` is not among", r#""y", "x""#],
    );
    assert_error(start().input("x", &x).launch(grid), &["`y: array<f32>` has no argument"]);
    assert_error(start().input("y", &x).launch(grid), &["`y` is `read_write`", "`output`"]);
    assert_error(start().input("a", &x).launch(grid), &["`a` is a uniform"]);
    assert_error(start().uniform("x", 1.0f32).launch(grid), &["`x` is a storage buffer"]);
    assert_error(start().uniform("a", 1.0f32).launch(grid), &["`a` is given twice"]);
    let result = start().input("x", &foreign).output("y", y.slice_mut(1..)?).launch(grid);
    assert_error(result, &["argument `x` belongs to another device"]);
    assert_error(
        start().input("x", &x).output("y", &mut y).launch(grid),
        &["argument `x`", "10000"],
    );
    assert_eq!(y.to_vec()?, [0.0; 2]);
    Ok(())
}
