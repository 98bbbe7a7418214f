//! What random programs share: device helpers from another crate, and the comparison.

pub mod derivatives;

use kernel_runtime::prelude::*;
use kernel_tests::block_on;

pub use helpers::*;

/// Generic helpers that random programs call.
#[device]
#[allow(missing_docs)]
mod helpers {
    use kernel_runtime::{Mat2, Number};

    pub const LIMIT: u32 = 2 * 3 - 1;

    #[derive(Clone, Copy, PartialEq)]
    #[repr(u8)]
    pub enum Mode {
        A,
        B = 5,
        C,
    }

    pub fn mix(all: u32, part: u32) -> u32 {
        (all.rotate_left(5) ^ part).wrapping_mul(0x9e37_79b1)
    }

    /// Keeps a float where sums and products are exact.
    pub fn tame(x: f32) -> f32 {
        (x * 4.0).trunc().clamp(-1024.0, 1024.0) * 0.25
    }

    /// With entries so small that a determinant of a product is exact.
    pub fn bytes_as_matrix(word: u32) -> Mat2 {
        Mat2::from_fn(|row, column| (word >> (8 * row + 16 * column) & 15) as f32)
    }

    pub fn choose<T>(first: bool, a: T, b: T) -> T {
        if first { a } else { b }
    }

    pub fn apply<T, U, F: FnOnce(T) -> U>(value: T, function: F) -> U {
        function(value)
    }

    pub fn twice<T>(value: T, mut step: impl FnMut(T) -> T) -> T {
        let once = step(value);
        step(once)
    }

    pub fn total<T: Number>(values: &[T]) -> T {
        let mut sum = T::ZERO;
        for &value in values {
            sum += value;
        }
        sum
    }

    pub fn rotate<T: Copy>(values: &mut [T]) {
        for i in 1..values.len() {
            values.swap(i - 1, i);
        }
    }
}

const ROWS: usize = 48;
const INPUTS: usize = 6;
const ELEMENTS: usize = 3;

/// `Ok(None)` if the device and the host agree, and else how they differ.
pub type Outcome = Result<Option<String>, Error>;

/// Runs the program of this seed.
pub type Check = fn(&Device, u64) -> Outcome;

/// Small, extreme and arbitrary words, so that branches go both ways and edges are met.
fn word(seed: u64, index: usize) -> u32 {
    let random = mix(mix(seed as u32, index as u32), 1);
    match mix(random, 2) >> 29 {
        0..3 => random >> 29,
        3 => [0x7f, 0x80, 0xffff, 0x7fff_ffff, 0x8000_0000, u32::MAX, 0x8000, 32]
            [random as usize >> 29],
        _ => random ^ random >> 15,
    }
}

/// Runs `run` on the host for each row and `launch` once, from the same data.
pub fn compare<P: Copy, E: Storable + Copy>(
    device: &Device,
    seed: u64,
    make_parameter: impl Fn(u32) -> P,
    make_element: impl Fn(u32) -> E,
    digest: impl Fn(E) -> u32,
    run: impl Fn(P, &[u32], &mut [E]) -> u32,
    launch: impl Fn(Grid, P, &Buffer<u32>, &mut Buffer<E>, &mut Buffer<u32>) -> Result<(), Error>,
) -> Outcome {
    let parameter = make_parameter(word(seed, 1000));
    let inputs: Vec<_> = (0..ROWS * INPUTS).map(|index| word(seed, index)).collect();
    // The kernel gets a view from element 1 on, and the first must stay as it is.
    let mut elements: Vec<_> =
        (0..=ROWS * ELEMENTS).map(|index| make_element(word(seed, 2000 + index))).collect();
    let (mut on_device, mut outputs) = (device.upload(&elements)?, device.zeros(ROWS)?);
    launch(Grid::threads(ROWS), parameter, &device.upload(&inputs)?, &mut on_device, &mut outputs)?;

    let rows = inputs.chunks(INPUTS).zip(elements[1..].chunks_mut(ELEMENTS));
    let mut expected: Vec<_> =
        rows.map(|(inputs, elements)| run(parameter, inputs, elements)).collect();
    expected.extend(elements.into_iter().map(&digest));
    let mut actual = block_on(outputs.to_vec_async())?;
    actual.extend(block_on(on_device.to_vec_async())?.into_iter().map(&digest));
    let wrong: Vec<_> =
        (0..expected.len()).filter(|&index| actual[index] != expected[index]).collect();
    Ok((!wrong.is_empty()).then(|| format!("wrong at {wrong:?}, where elements start at {ROWS}")))
}
