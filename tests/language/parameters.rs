//! Plain values as launch parameters.

use kernel_runtime::prelude::*;

use crate::support::assert_unsupported;

#[device]
#[derive(Clone, Copy)]
enum Mode {
    Down = -3,
    Up = 8,
}

#[device]
#[derive(Clone, Copy)]
enum Fill {
    Nothing,
    Level(f32),
    Ramp { start: i8, slope: f16 },
}

#[device]
#[derive(Clone, Copy)]
struct Settings {
    direction: Vec3<f32>,
    gain: f32,
    is_on: bool,
    taps: [u8; 5],
    shape: (usize, [isize; 2]),
    frame: Mat2,
    mode: Mode,
}

#[device]
fn describe(i: usize, s: Settings, fills: [Fill; 3], limit: Option<bf16>) -> [f32; 8] {
    let fill = match fills[i % 3] {
        Fill::Nothing => -1.0,
        Fill::Level(level) => level,
        Fill::Ramp { start, slope } => f32::from(start) + slope.to_f32(),
    };
    [
        s.direction[i % 3] * s.gain,
        s.is_on.into(),
        s.taps[i].into(),
        s.shape.0 as f32 + s.shape.1[i % 2] as f32,
        s.frame.columns[i % 2].y,
        s.mode as i32 as f32,
        fill,
        limit.map_or(9.0, bf16::to_f32),
    ]
}

#[kernel(workgroup_size = 5)]
fn describe_all(settings: Settings, y: &mut [[f32; 8]], fills: [Fill; 3], limit: Option<bf16>) {
    y[global_id().x] = describe(global_id().x, settings, fills, limit);
}

#[test]
fn compound_values_arrive_whole() -> Result<(), Error> {
    let device = device_or_skip!();
    let fills =
        [Fill::Level(2.5), Fill::Nothing, Fill::Ramp { start: -7, slope: f16::from_f32(0.25) }];
    for (is_on, mode, limit) in [(true, Mode::Down, None), (false, Mode::Up, Some(bf16::PI))] {
        let (direction, frame) =
            (vec3(1.0, 2.0, 3.0), Mat2::from_fn(|row, column| (row + 5 * column) as f32));
        let (taps, shape) = ([255, 1, 2, 3, 4], (1000, [-5, 6]));
        let settings = Settings { direction, gain: 0.5, is_on, taps, shape, frame, mode };
        let mut y = device.zeros(5)?;
        describe_all::launch(&device, Grid::groups(1), settings, &mut y, fills, limit)?;
        let expected: Vec<_> = (0..5).map(|i| describe(i, settings, fills, limit)).collect();
        assert_eq!(y.to_vec()?, expected);
    }
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn scalars(mut count: usize, is_on: bool, small: i16, _unused: f32, x: f32, y: &mut [u32]) {
    count -= 1;
    y.copy_from_slice(&[count as u32, is_on.into(), small as u32, x.to_bits()]);
}

#[test]
fn a_usize_has_32_bits() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(4)?;
    let mut launch = |count| {
        scalars::launch(&device, Grid::groups(1), count, true, -2, 0.0, f32::INFINITY, &mut y)
    };
    launch(u32::MAX as usize)?;
    if let Ok(count) = usize::try_from(1u64 << 32) {
        let error = launch(count).expect_err("the value does not fit").to_string();
        assert!(error.contains("4294967296") && error.contains("32 bits"), "{error}");
    }
    assert_eq!(y.to_vec()?, [u32::MAX - 1, 1, -2i32 as u32, f32::INFINITY.to_bits()]);
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn wide(first: u32, whole: i64, real: f64, y: &mut [f64]) {
    y[0] = f64::from(first) + whole as f64 + real;
}

#[test]
fn wide_values_keep_all_their_bits() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(1)?;
    let launched = wide::launch(&device, Grid::groups(1), 1, -5_000_000_000, 0.1, &mut y);
    if device.supports(wide::KERNEL) {
        launched?;
        assert_eq!(y.to_vec()?, [-4_999_999_999.0 + 0.1]);
    } else {
        assert_unsupported(launched, "64");
    }
    Ok(())
}
