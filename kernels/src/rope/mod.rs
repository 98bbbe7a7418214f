//! The rotary position embedding.
//!
//! An `f32` angle is off by 0.01 radians at position 131,071. So angles are counted in integer
//! steps, of which a turn has 2³²: whole turns wrap away, and lose nothing.

mod options;
#[cfg(test)]
mod tests;

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::rows::Rows;
use crate::work::work;
pub use options::Rope;

const NAME: &str = "rope";

#[device]
const STEPS_PER_TURN: f32 = 4_294_967_296.0;

/// How many heads share one sine and cosine.
#[device]
const HEADS: usize = 8;

#[device]
fn angle(position: u32, [whole, fraction]: [u32; 2]) -> f32 {
    let carried = (position as f32 * f32::from_bits(fraction)) as u32;
    let steps = position.wrapping_mul(whole).wrapping_add(carried);
    steps as i32 as f32 * (std::f32::consts::TAU / STEPS_PER_TURN)
}

/// An invocation turns one pair of one token, in several heads.
#[kernel(workgroup_size = 64)]
fn rotate(
    shape: [usize; 2],
    start: usize,
    interleaved: bool,
    rows: Rows,
    frequencies: &[[u32; 2]],
    x: &[f32],
    y: &mut [f32],
) {
    let ([heads, tokens], pairs) = (shape, frequencies.len());
    let (token, pair) = (global_id().x / pairs, global_id().x % pairs);
    if token >= tokens {
        return;
    }
    let (sin, cos) = angle((start + token) as u32, frequencies[pair]).sin_cos();
    let (i, j) = if interleaved { (2 * pair, 2 * pair + 1) } else { (pair, pair + pairs) };
    let first = group_id().y * HEADS;
    for head in first..heads.min(first + HEADS) {
        let index = head * tokens + token;
        let (row, y) = (rows.row(index), &mut y[index * 2 * pairs..]);
        let (a, b) = (x[row.at(i)], x[row.at(j)]);
        y[i] = a * cos - b * sin;
        y[j] = a * sin + b * cos;
    }
}

/// Turns the pairs of `x`, which is `[batch, heads, seq, dim]`, by angles that grow with the
/// position along `seq`. Any number of axes may come before `seq`.
///
/// # Errors
///
/// If `dim` is odd, a position is 2³² or more, or the frequencies are not finite or not `dim / 2`.
pub fn rope(x: &Tensor<f32>, options: Rope) -> Result<Tensor<f32>, Error> {
    let (device, shape, start) = (x.device(), x.shape(), options.start);
    let (outer, tokens, pairs) = match shape {
        [outer @ .., tokens, dim] if dim % 2 == 0 => (outer, *tokens, dim / 2),
        _ => {
            let message = format!("x is {shape:?}, but must be [.., seq, dim] with an even dim");
            return Err(Error::invalid_argument(NAME, message));
        }
    };
    if u32::try_from(start.saturating_add(tokens.saturating_sub(1))).is_err() {
        let message = format!("{tokens} tokens from position {start} pass {}", u32::MAX);
        return Err(Error::invalid_argument(NAME, message));
    }
    let mut y = Tensor::output(NAME, device, shape)?;
    if y.is_empty() {
        return Ok(y);
    }
    let _operation = device.operation(NAME, || work(&[3, y.len()], [x.bytes(), y.bytes()]));
    let (heads, table) = (outer.iter().product::<usize>(), options.table(device, pairs)?);
    rotate::launch(
        device,
        Grid::threads([tokens * pairs, heads.div_ceil(HEADS)]),
        [heads, tokens],
        start,
        options.interleaved,
        Rows::along(x.layout(), shape.len() - 1),
        table.view()?,
        x.storage()?,
        y.view_mut()?,
    )?;
    Ok(y)
}
