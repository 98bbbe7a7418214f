//! Finding device items across modules and crates.

use fixture_renamed::interval::Interval;
use fixture_strict::{Sample, Weighting};
use kernel_runtime::prelude::*;

use self::double::scale as twice;
use self::triple::*;

mod double {
    use super::{base, device};

    #[device]
    const FACTOR: u32 = 2;

    #[device]
    pub fn scale(x: u32) -> u32 {
        base(x) * FACTOR
    }
}

mod triple {
    use kernel_runtime::device;

    #[device]
    pub(super) const FACTOR: u32 = 3;

    #[device]
    pub(crate) fn scale(x: u32) -> u32 {
        super::base(x) * self::FACTOR + crate::linking::double::scale(1)
    }
}

#[device]
fn across_modules(a: u32, b: u32) -> [u32; 4] {
    [twice(a), scale(b), double::scale(b) + triple::scale(a), FACTOR]
}

#[device]
fn base(x: u32) -> u32 {
    x + 1
}

#[device]
type Span = Interval;

#[device]
fn across_crates(a: u32, b: u32) -> [u32; 3] {
    let bounds = Span { low: 3, high: fixture_strict::GROUP as u32 + b };
    let total = ::fixture_strict::total(&[a as f32, 2.0]);
    [fixture_renamed::offset(scale(a)), bounds.nearest(a), total as u32]
}

#[device]
fn inside_a_function(a: u32, b: u32) -> u32 {
    struct Pair(u32, u32);
    const FACTOR: u32 = 10;

    fn scale(Pair(a, b): Pair) -> u32 {
        base(a) * FACTOR + b
    }

    scale(Pair(a, b))
}

#[device]
fn functions_named_after_types(a: u32, b: u32) -> u32 {
    fn u8(x: u32) -> u8 {
        x as u8
    }

    fn bf16(x: u8) -> bf16 {
        bf16::from(x)
    }

    bf16(u8(a + 256 * b)).to_f32() as u32 + u32::from(u8::MAX)
}

#[device]
fn imports_inside_a_function(mut a: u32, mut b: u32) -> [u32; 3] {
    use core::f32::consts::PI;
    use std::cmp::{self, max};
    use std::mem::*;

    swap(&mut a, &mut b);
    [max(a, 5), cmp::min(b, 5), (PI * 100.0) as u32]
}

macro_rules! multipliers {
    ($($name:ident = $factor:expr),*) => {$(
        #[device]
        fn $name(x: u32) -> u32 {
            x * $factor
        }
    )*};
}

multipliers!(times_five = 5, times_nine = FACTOR + 6);

macro_rules! with_own_local {
    ($name:ident, $theirs:ident) => {
        #[device]
        fn $name($theirs: u32) -> u32 {
            let x = 100;
            x + $theirs
        }
    };
}

with_own_local!(hygienic, x);

#[device]
fn made_by_macros(a: u32, b: u32) -> [u32; 3] {
    [times_five(a), times_nine(b), hygienic(a)]
}

agree! {
    across_modules -> [u32; 4],
    across_crates -> [u32; 3],
    inside_a_function -> u32,
    imports_inside_a_function -> [u32; 3],
    functions_named_after_types -> u32,
    made_by_macros -> [u32; 3],
}

#[test]
fn a_kernel_in_a_function_sees_that_functions_items() -> Result<(), Error> {
    #[device]
    const SIZE: usize = 2;

    #[kernel(workgroup_size = SIZE)]
    fn fill(y: &mut [u32]) {
        y[global_id().x] = square(global_id().x as u32 + 2);
    }

    #[device]
    fn square(x: u32) -> u32 {
        x * x
    }

    let device = device_or_skip!();
    let mut y = device.zeros(SIZE)?;
    fill::launch(&device, Grid::groups(1), &mut y)?;
    assert_eq!(y.to_vec()?, [4, 9]);
    Ok(())
}

#[test]
fn kernels_of_other_crates_launch() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.upload(&[0, 5, 9])?;
    fixture_renamed::confine::launch(
        &device,
        Grid::threads(3),
        Interval { low: 2, high: 7 },
        &mut y,
    )?;
    fixture_strict::count(&device, &mut y)?;
    assert_eq!(y.to_vec()?, [1006, 1006, 1008]);

    let (samples, mut sums) =
        (device.upload(&[Sample { value: 2.0, weight: 3.0 }; 4])?, device.zeros::<f32>(1)?);
    fixture_strict::weighted_sums::launch(
        &device,
        Grid::groups(1),
        Weighting::Scaled(0.5),
        &samples,
        &mut sums,
    )?;
    assert_eq!(sums.to_vec()?, [12.0]);
    Ok(())
}

#[device]
mod scaling {
    use kernel_runtime::prelude::*;

    pub const FACTOR: f32 = 2.0;

    #[kernel(workgroup_size = 64)]
    pub fn scale(x: &mut [f32]) {
        #[unroll]
        for i in 0..2 {
            x[2 * global_id().x + i] *= FACTOR;
        }
    }
}

#[test]
fn a_kernel_may_stand_in_a_device_module() {
    assert!(scaling::scale::WGSL.contains("* 2.0f"));
}
