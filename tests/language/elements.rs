//! What buffers can hold.

use std::fmt::Debug;

use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;

use crate::support::assert_unsupported;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Particle {
    position: Vec3<f32>,
    mass: f32,
    id: u32,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Block {
    scale: f16,
    weights: [i8; 3],
    flags: u8,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Nested {
    blocks: [Block; 2],
    particle: Particle,
    frame: Mat2,
}

#[kernel(workgroup_size = 16, instances(T = [
    u8, i8, u16, i16, f16, bf16, u32, i32, f32, u64, i64, f64,
    [u8; 3], [f16; 3], [[f32; 3]; 2], Vec2<u8>, Vec3<bf16>, Vec4<f16>, Vec3<f32>, Vec4<i32>,
    Mat3, Particle, Block, Nested,
]))]
fn reverse<T: Element>(x: &[T], y: &mut [T]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = x[x.len() - 1 - i];
    }
}

/// Copies between views of odd lengths at odd offsets. `lacking` is the feature that `T` may need.
fn check<T>(make: fn(u8) -> T, lacking: Option<&str>) -> Result<(), Error>
where
    T: Element + kernel_runtime::DeviceValue + Debug + PartialEq,
{
    let device = device_or_skip!();
    let source: Vec<T> = (0..50).map(make).collect();
    let x = device.upload(&source)?;
    for (from, to, count) in [(0, 0, 3), (1, 3, 1), (3, 1, 37), (2, 5, 0), (7, 2, 43)] {
        let mut expected: Vec<T> = (100..145).map(make).collect();
        let mut y = device.upload(&expected)?;
        let (input, output) = (x.slice(from..from + count)?, y.slice_mut(to..to + count)?);
        let launched = reverse::launch(&device, Grid::threads(64), input, output);
        if let (Some(feature), false) = (lacking, device.supports(reverse::Bindings::<T>::KERNEL)) {
            assert_unsupported(launched, feature);
            return Ok(());
        }
        launched?;
        expected[to..to + count].copy_from_slice(&source[from..from + count]);
        expected[to..to + count].reverse();
        assert_eq!(y.to_vec()?, expected, "{count} from {from} to {to}");
    }
    Ok(())
}

fn particle(n: u8) -> Particle {
    Particle {
        position: vec3(1.0, 2.0, 3.0) * f32::from(n),
        mass: 0.5 + f32::from(n),
        id: n.into(),
    }
}

fn block(n: u8) -> Block {
    Block { scale: n.into(), weights: [-1, n as i8, 5], flags: !n }
}

fn nested(n: u8) -> Nested {
    let frame = Mat2::from_fn(|row, column| (row + 2 * column + usize::from(n)) as f32);
    Nested { blocks: [block(n), block(n + 1)], particle: particle(n), frame }
}

#[test]
fn narrow_scalars_leave_their_neighbours_alone() -> Result<(), Error> {
    check(|n| n, None)?;
    check(|n| n as i8 ^ -128, None)?;
    check(|n| u16::from(n) * 401, None)?;
    check(|n| i16::from(n) * -201, None)?;
    check(f16::from, None)?;
    check(bf16::from, None)
}

#[test]
fn words() -> Result<(), Error> {
    check(|n| !u32::from(n), None)?;
    check(|n| -i32::from(n), None)?;
    check(f32::from, None)
}

#[test]
fn only_f64_needs_a_feature() -> Result<(), Error> {
    check(|n| u64::from(n) << 40 | 1, None)?;
    check(|n| -i64::from(n) << 30, None)?;
    check(|n| f64::from(n) * 0.1, Some("F64"))
}

#[test]
fn arrays_vectors_and_matrices_have_no_padding() -> Result<(), Error> {
    check(|n| [n, 1, !n], None)?;
    check(|n| [n, 1, !n].map(f16::from), None)?;
    check(|n| [[n, 1, 2], [3, 4, !n]].map(|row| row.map(f32::from)), None)?;
    check(|n| vec2(n, !n), None)?;
    check(|n| vec3(n, 1, !n).map(bf16::from), None)?;
    check(|n| vec4(n, 1, 2, !n).map(f16::from), None)?;
    check(|n| vec3(n, 1, !n).map(f32::from), None)?;
    check(|n| vec4(n, 1, 2, !n).map(i32::from), None)?;
    check(|n| Mat3::from_fn(|row, column| (row + 3 * column + usize::from(n)) as f32), None)
}

#[test]
fn structs() -> Result<(), Error> {
    check(particle, None)?;
    check(block, None)?;
    check(nested, None)
}

#[device]
fn update(item: &mut Nested, i: usize) {
    item.particle.position.y += item.particle.mass;
    item.particle.position[i % 3] *= 2.0;
    item.particle.id += u32::from(item.blocks[1].flags);
    let Block { scale, weights, .. } = &mut item.blocks[i % 2];
    weights[i % 3] >>= 1;
    *scale += f16::from(weights[0]);
    item.frame.columns[i % 2].x = item.frame.determinant();
}

#[kernel(workgroup_size = 4)]
fn update_all(items: &mut [Nested]) {
    let i = global_id().x;
    if let Some(item) = items.get_mut(i) {
        update(item, i);
    }
}

#[test]
fn fields_are_where_the_host_has_them() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut expected: Vec<_> = (0..8).map(nested).collect();
    let mut items = device.upload(&expected)?;
    update_all::launch(&device, Grid::threads(6), items.slice_mut(1..7)?)?;
    expected[1..7].iter_mut().enumerate().for_each(|(i, item)| update(item, i));
    assert_eq!(items.to_vec()?, expected);
    Ok(())
}

/// Each of its accesses is merged into one of a whole vector.
#[kernel(workgroup_size = 1)]
fn read_again(from: usize, to: usize, rows: &mut [[u32; 4]]) {
    rows[to] = rows[from].map(|word| word + 1);
    rows[2] = rows[from];
}

#[test]
fn a_merged_load_sees_the_store_before_it() -> Result<(), Error> {
    assert!(read_again::WGSL.contains("array<vec4<u32>>"), "{}", read_again::WGSL);
    let device = device_or_skip!();
    let mut rows = device.upload(&[[1, 2, 3, 4]; 3])?;
    read_again::launch(&device, Grid::groups(1), 0, 0, &mut rows)?;
    assert_eq!(rows.to_vec()?[2], [2, 3, 4, 5]);
    Ok(())
}
