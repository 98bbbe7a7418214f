//! Buffers of generic structs, `bool`s, enums and atomics, and of bytes that are none of their values.

use std::fmt::Debug;

use kernel_runtime::Shader;
use kernel_runtime::prelude::*;
use kernel_tests::block_on;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;

use types::*;

#[device]
mod types {
    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(i8)]
    pub enum Charge {
        Negative = -1,
        Neutral,
        Positive = 100,
    }

    /// It has no variant 0.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(u32)]
    pub enum Phase {
        Solid = 1,
        Gas = 0xffff_fff0,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    pub struct Tagged<T, const N: usize> {
        pub value: T,
        pub charges: [Charge; N],
        pub is_alive: bool,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    pub struct Body {
        pub phase: Phase,
        pub core: Tagged<f32, 3>,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    pub struct Interval<T>(pub T, pub T);

    /// It has a gap, which must fail the build only for a buffer of it.
    #[repr(C)]
    #[allow(dead_code)]
    pub struct NeverStored(pub Tagged<u32, 1>);

    #[derive(Debug, Default)]
    #[repr(C)]
    pub struct Cell {
        pub counts: [AtomicU32; 2],
        pub extremes: Interval<AtomicI32>,
        pub mass: AtomicF32,
        pub weight: f32,
        pub flags: [bool; 4],
    }
}

#[kernel(workgroup_size = 16, instances(T = [
    bool, Charge, Body, Tagged<u16, 1>, Tagged<i64, 7>, Interval<f32>,
]))]
fn reverse<T: Storable + Copy>(x: &[T], y: &mut [T]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = x[x.len() - 1 - i];
    }
}

fn moves<T: Storable + Copy + Debug + PartialEq>(make: fn(u8) -> T) -> Result<(), Error> {
    let device = device_or_skip!();
    let source = Vec::from_iter((0..12).map(make));
    let (x, mut y) = (device.upload(&source)?, device.empty(12)?);
    y.fill(source[1])?;
    y.slice_mut(..2)?.write(&source[4..6])?;
    reverse::launch(&device, Grid::threads(7), x.slice(1..8)?, y.slice_mut(3..10)?)?;
    assert_eq!(y.to_vec()?, [4, 5, 1, 7, 6, 5, 4, 3, 2, 1, 1, 1].map(make));
    Ok(())
}

fn charge(n: u8) -> Charge {
    [Charge::Negative, Charge::Neutral, Charge::Positive][usize::from(n % 3)]
}

fn tagged<T: From<u8>, const N: usize>(n: u8) -> Tagged<T, N> {
    let charges = std::array::from_fn(|i| charge(n / 2 + i as u8));
    Tagged { value: n.into(), charges, is_alive: n & 1 == 1 }
}

fn body(n: u8) -> Body {
    Body { phase: if n % 5 < 2 { Phase::Solid } else { Phase::Gas }, core: tagged(n) }
}

#[test]
fn each_kind_moves_whole_and_leaves_its_neighbours_alone() -> Result<(), Error> {
    moves(|n| n % 3 == 1)?;
    moves(charge)?;
    moves(body)?;
    moves(tagged::<u16, 1>)?;
    moves(tagged::<i64, 7>)?;
    moves(|n| Interval(f32::from(n), -0.5))
}

#[device]
fn react(body: &mut Body, i: usize) {
    let core = &mut body.core;
    core.value += match core.charges[i % 3] {
        Charge::Negative => core.charges[0] as i32 as f32,
        Charge::Neutral if core.is_alive => 0.5,
        _ => 8.0,
    };
    core.is_alive ^= body.phase == Phase::Gas;
    if let Phase::Solid = body.phase {
        (body.phase, core.charges[i % 2]) = (Phase::Gas, Charge::Negative);
    }
}

#[kernel(workgroup_size = 16)]
fn react_all(bodies: &mut [Body]) {
    if let Some(body) = bodies.get_mut(global_id().x) {
        react(body, global_id().x);
    }
}

#[test]
fn fields_are_matched_and_written_in_place() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut expected = Vec::from_iter((0..30).map(body));
    let mut bodies = device.upload(&expected)?;
    react_all::launch(&device, Grid::threads(30), &mut bodies)?;
    expected.iter_mut().enumerate().for_each(|(i, body)| react(body, i));
    assert_eq!(bodies.to_vec()?, expected);
    Ok(())
}

#[track_caller]
fn assert_invalid<T: Debug>(result: Result<T, Error>, at: usize, found: &str, ty: &str) {
    let Err(Error::InvalidElement { index, reason, .. }) = &result else { panic!("{result:?}") };
    assert!(*index == at && reason.starts_with(found) && reason.contains(ty), "{result:?}");
}

#[test]
fn invalid_bytes_are_an_error_on_the_host_and_harmless_on_the_device() -> Result<(), Error> {
    let device = device_or_skip!();
    let bytes = device.upload(&[0u8, 1, 2, 0xfe])?;
    assert_invalid(bytes.view().cast::<bool>()?.to_vec(), 2, "2 ", "bool");
    assert_invalid(bytes.slice(3..)?.cast::<Charge>()?.to_vec(), 0, "-2 ", "Charge");
    let mut into = [[true; 2]; 2];
    assert_invalid(bytes.view().cast()?.read_into(&mut into), 1, "2 ", "bool");
    assert_eq!(into, [[true; 2]; 2]);

    let mut bodies = device.upload(&[body(0), body(1), body(2)])?;
    bodies.slice_mut(1..2)?.cast::<u8>()?.fill(7)?;
    react_all::launch(&device, Grid::threads(3), &mut bodies)?;
    assert_invalid(bodies.to_vec(), 1, "117901063 ", "Phase");
    let mut last = body(2);
    react(&mut last, 2);
    assert_eq!(bodies.slice(2..)?.to_vec()?, [last]);

    // It may get this block, or any other that the pool has used.
    drop(device.upload(&[9u8; 4])?);
    let pooled = device.empty::<bool>(4)?;
    let is_valid = pooled.view().cast::<u8>()?.to_vec()?.iter().all(|byte| *byte < 2);
    assert_eq!(pooled.to_vec().is_ok(), is_valid);
    assert_eq!(device.zeros::<Charge>(3)?.to_vec()?, [Charge::Neutral; 3]);
    let refused = device.zeros::<Body>(1).unwrap_err().to_string();
    assert!(
        refused.starts_with("zeros: 0 is not a value of") && refused.contains("Phase"),
        "{refused}"
    );
    Ok(())
}

#[device]
fn deposit(cell: &Cell, i: usize) {
    cell.counts[i / 3 % 2].fetch_add(i as u32, Ordering::Relaxed);
    cell.extremes.0.fetch_min(20 - i as i32, Ordering::Relaxed);
    cell.extremes.1.fetch_max(i as i32 - 20, Ordering::Relaxed);
    cell.mass.fetch_add(cell.weight, Ordering::Relaxed);
}

#[kernel(workgroup_size = 16)]
fn scatter(cells: &mut [Cell], range: &mut [Interval<AtomicI32>]) {
    let i = global_id().x;
    deposit(&cells[i % 3], i);
    range[0].0.fetch_min(-(i as i32), Ordering::Relaxed);
    if i < 12 {
        cells[i % 3].flags[i / 3] = i.is_multiple_of(5);
    }
}

#[kernel(workgroup_size = 3)]
fn gather(cells: &[Cell], same: Strided<Cell, 1>, totals: &mut [f32]) {
    let (Cell { mass, .. }, Cell { extremes, .. }) =
        (&cells[local_index()], &same[[local_index()]]);
    totals[local_index()] =
        mass.load(Ordering::Relaxed) + extremes.0.load(Ordering::Relaxed) as f32;
}

#[test]
fn atomic_fields_are_filled_updated_and_read() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut expected = [1.0, 0.5, -2.0].map(|weight| Cell {
        extremes: Interval(AtomicI32::new(5), AtomicI32::new(-5)),
        mass: AtomicF32::new(100.0),
        weight,
        ..Cell::default()
    });
    let (mut cells, mut range) = (device.upload(&expected)?, device.zeros(1)?);
    scatter::launch(&device, Grid::threads(64), &mut cells, &mut range)?;
    (0..64).for_each(|i| deposit(&expected[i % 3], i));
    (0..12).for_each(|i| expected[i % 3].flags[i / 3] = i % 5 == 0);
    assert_eq!(format!("{:?}", cells.to_vec()?), format!("{expected:?}"));
    assert_eq!(range.view().cast::<i32>()?.to_vec()?, [-63, 0]);

    let mut totals = device.zeros(3)?;
    gather::launch(&device, Grid::groups(1), &cells, cells.shaped([3])?, &mut totals)?;
    assert_eq!(totals.to_vec()?, [122.0 - 43.0, 110.5 - 41.0, 58.0 - 42.0]);
    Ok(())
}

#[test]
fn what_a_shader_or_wgpu_wrote_is_checked_too() -> Result<(), Error> {
    const SOURCE: &str = "
        @group(0) @binding(0) var<uniform> phase: u32;
        @group(0) @binding(1) var<storage, read_write> phases: array<u32>;
        @compute @workgroup_size(1) fn main() { phases[0] = phase; phases[1] = phase + 1u; }";
    let Some(device) = kernel_tests::gpu() else { return Ok(()) };
    let shader = block_on(Shader::new_async(&device, "phases.wgsl", SOURCE))?;
    let mut phases = device.upload(&[Phase::Gas; 2])?;
    let bindings = shader.bindings().uniform("phase", Phase::Solid).output("phases", &mut phases);
    bindings.launch(Grid::threads(1))?;
    assert_invalid(phases.to_vec(), 1, "2 ", "Phase");
    assert_invalid(
        Buffer::<bool>::from_wgpu(&device, phases.to_wgpu()?)?.to_vec(),
        4,
        "2 ",
        "bool",
    );
    Ok(())
}
