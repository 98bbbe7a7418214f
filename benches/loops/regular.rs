//! Kernels whose invocations all take the same steps.

use kernel_benches::Result;
use kernels::runtime::prelude::*;

use crate::{Bench, LEN, floats, kernel_of, race};

/// Of the images, which are half as high.
#[device]
const WIDTH: usize = 256;

#[device]
fn saxpy(i: usize, x: &[f32], y: &mut [f32]) {
    y[i] += 0.5 * x[i];
}

#[device]
fn blur(i: usize, x: &[f32], y: &mut [f32]) {
    if i > WIDTH && i + WIDTH + 1 < x.len() {
        let row = |at: usize| x[at - 1] + 2.0 * x[at] + x[at + 1];
        y[i] = (row(i - WIDTH) + 2.0 * row(i) + row(i + WIDTH)) * 0.0625;
    }
}

#[device]
fn transpose(i: usize, x: &[f32], y: &mut [f32]) {
    y[i % WIDTH * (WIDTH / 2) + i / WIDTH] = x[i];
}

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    mass: f32,
    velocity: [f32; 3],
    age: f32,
}

#[device]
fn advance(i: usize, particles: &mut [Particle]) {
    let mut own = particles[i];
    own.velocity[1] -= 0.01 * own.mass;
    own.position = std::array::from_fn(|axis| own.position[axis] + 0.01 * own.velocity[axis]);
    own.age += 0.01;
    particles[i] = own;
}

/// One result of the fourth pass of a radix-2 Stockham FFT.
#[device]
fn butterfly(i: usize, x: &[[f32; 2]], twiddles: &[[f32; 2]], y: &mut [[f32; 2]]) {
    let (span, half) = (twiddles.len(), x.len() / 2);
    let from = i / (2 * span) * span + i % span;
    let ([a, b], [c, d], [cos, sin]) = (x[from], x[from + half], twiddles[i % span]);
    let turned = [c * cos - d * sin, c * sin + d * cos];
    y[i] =
        if i & span == 0 { [a + turned[0], b + turned[1]] } else { [a - turned[0], b - turned[1]] };
}

/// SplitMix64.
#[device]
fn hash(i: usize, y: &mut [u64]) {
    let mut z = y[i].wrapping_add(0x9e37_79b9_7f4a_7c15);
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    y[i] = z ^ z >> 31;
}

kernel_of!(saxpys = saxpy(x: f32) -> f32);
kernel_of!(blurs = blur(x: f32) -> f32);
kernel_of!(transposes = transpose(x: f32) -> f32);
kernel_of!(advances = advance() -> Particle);
kernel_of!(butterflies = butterfly(x: [f32; 2], twiddles: [f32; 2]) -> [f32; 2]);
kernel_of!(hashes = hash() -> u64);

pub fn run(bench: &Bench) -> Result<()> {
    let x = floats(LEN, 1);
    race!(bench, "saxpy", saxpys = saxpy(x), floats(LEN, 2))?;
    race!(bench, "3×3 blur", blurs = blur(x), vec![0.0; LEN])?;
    race!(bench, "transposition", transposes = transpose(x), vec![0.0; LEN])?;
    let particle =
        |&value| Particle { position: [value; 3], mass: value, velocity: [value; 3], age: 0.0 };
    race!(
        bench,
        "update of 32-byte structs",
        advances = advance(),
        x.iter().map(particle).collect()
    )?;
    let [x, twiddles] = [LEN, 8].map(|len| floats(2 * len, 3).as_chunks::<2>().0.to_vec());
    race!(bench, "a pass of an FFT", butterflies = butterfly(x, twiddles), vec![[0.0; 2]; LEN])?;
    race!(bench, "64-bit hash", hashes = hash(), (0..LEN as u64).collect())
}
