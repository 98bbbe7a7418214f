#![allow(non_camel_case_types)]

use kernel_runtime::device;

mod aliased {
    type u32 = u8;

    #[kernel_runtime::device]
    fn low(x: i32) -> u32 {
        x as u32
    }
}

mod u16 {
    pub const MAX: u16 = 9;

    pub fn isqrt(x: u16) -> u16 {
        x
    }
}

#[device]
fn through_a_module(x: u16) -> u16 {
    u16::isqrt(x) + u16::MAX
}

#[device]
const E: usize = 2;
#[device]
const TAU: f32 = 0.5;

#[device]
fn own_constants(row: usize, x: &[f32]) -> f32 {
    x[row * E] + TAU
}

fn main() {}
