//! The rotary position embedding.
//!
//! An `f32` angle is off by 0.01 radians at position 131,071. So angles are counted in integer
//! steps, of which a turn has 2³²: whole turns wrap away, and lose nothing.

mod options;

use std::array::from_fn;

use kernel_runtime::prelude::*;

use crate::call::{Call, operation};
use crate::{Real, Tensor};
pub use options::Rope;

#[device]
const STEPS_PER_TURN: f32 = 4_294_967_296.0;

/// How many heads share one sine and cosine.
#[device]
const HEADS: usize = 4;

/// The sizes or the strides of a tensor.
#[device]
#[derive(Clone, Copy)]
pub(crate) struct Axes {
    batch: usize,
    head: usize,
    token: usize,
    dim: usize,
}

#[device]
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    sizes: Axes,
    start: u32,
    /// Between the positions of one sequence and the next.
    position_stride: usize,
    interleaved: bool,
    backwards: bool,
}

#[device]
fn angle(position: u32, [whole, fraction]: [u32; 2]) -> u32 {
    let carried = (position as f32 * f32::from_bits(fraction)) as u32;
    position.wrapping_mul(whole).wrapping_add(carried)
}

/// In steps, the nearest quarter turn comes off exactly. That is most of the work of `f32::sin`.
#[device]
fn sin_cos(angle: u32) -> (f32, f32) {
    let quarters = angle.wrapping_add(1 << 29) >> 30;
    let x =
        angle.wrapping_sub(quarters << 30) as i32 as f32 * (std::f32::consts::TAU / STEPS_PER_TURN);
    let series = |divisors: [f32; 4]| {
        divisors.into_iter().fold(1.0, |sum: f32, divisor| 1.0 - sum * (x * x) * divisor.recip())
    };
    let (sin, cos) = (x * series([72.0, 42.0, 20.0, 6.0]), series([56.0, 30.0, 12.0, 2.0]));
    let (sin, cos) = if quarters & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quarters & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}

#[device]
fn widen_pair<T: Float, const W: usize>(pair: [T; W]) -> [f32; 2] {
    [pair[0].to_f32(), pair[W - 1].to_f32()]
}

/// An invocation takes one pair of one token, in several heads. If `x` is absent, `y` is the input.
/// With a `W` of 2, each element is a pair.
#[kernel(workgroup_size = [32, 2], instances(T = [f32, f16, bf16], W = [1, 2]))]
pub(crate) fn rotate<T: Float, const W: usize>(
    turn: Turn,
    strides: Axes,
    frequencies: &[[u32; 2]],
    positions: &[u32],
    x: &[[T; W]],
    y: &mut [[T; W]],
) {
    let (pair, token, sizes, pairs) = (global_id().x, global_id().y, turn.sizes, frequencies.len());
    if token >= sizes.token || 2 * pair >= sizes.dim {
        return;
    }
    let runs = sizes.head.div_ceil(HEADS);
    let (batch, first) = (group_id().z / runs, group_id().z % runs * HEADS);
    let position = match positions.is_empty() {
        true => token as u32,
        false => positions[batch * turn.position_stride + token],
    };
    let angle = angle(turn.start + position, frequencies[pair.min(pairs - 1)]);
    let (sin, cos) = sin_cos(if turn.backwards { angle.wrapping_neg() } else { angle });
    // The pairs past the last frequency are only copied.
    let turns = pair < pairs;
    let (i, j) = match turns && !turn.interleaved {
        true => (pair, pair + pairs),
        false => (2 * pair, (2 * pair + 1).min(sizes.dim - 1)),
    };
    for head in first..sizes.head.min(first + HEADS) {
        let from = batch * strides.batch + head * strides.head + token * strides.token;
        let to = ((batch * sizes.head + head) * sizes.token + token) * sizes.dim;
        let [a, b] = match (W, x.is_empty()) {
            (2, true) => widen_pair(y[to / 2 + pair]),
            (2, false) => widen_pair(x[from / 2 + pair]),
            (_, true) => [i, j].map(|at| y[to + at][0].to_f32()),
            (_, false) => [i, j].map(|at| x[from + at * strides.dim][0].to_f32()),
        };
        let turned = if turns { [a * cos - b * sin, a * sin + b * cos] } else { [a, b] };
        if W == 2 {
            y[to / 2 + pair] = from_fn(|n| T::from_f32(turned[n]));
        } else {
            [y[to + i][0], y[to + j][0]] = turned.map(T::from_f32);
        }
    }
}

operation! {
    /// Turns the pairs of `x`, which is `[batch, heads, seq, dim]`, by angles that grow with the
    /// position along `seq`. Any number of axes may come before `seq`.
    ///
    /// # Errors
    ///
    /// If the turned part of `dim` is odd, a position is 2³² or more, the positions have the wrong
    /// shape, or the frequencies are not finite or not one for each pair.
    rope, rope_into(x; options: Rope) -> y: T = |call| out_of_place(call, x, &options, false, y)
}

operation! {
    /// The gradient of the input of [`rope`], from that of its result: the opposite turn.
    ///
    /// # Errors
    ///
    /// As for [`rope`].
    rope_backward, rope_backward_into(grad; options: Rope) -> grad_x: T =
        |call| out_of_place(call, grad, &options, true, grad_x)
}

/// [`rope`], with no new buffer if `x` is contiguous and alone on its own.
///
/// # Errors
///
/// As for [`rope`].
pub fn rope_in_place<T: Real>(x: &mut Tensor<T>, options: Rope) -> Result<(), Error> {
    let absent = Tensor::placeholder(x.device())?;
    let call = Call::new("rope_in_place", &absent);
    let rotation = Rotation::new(call, x.shape(), &options, false)?;
    let _operation = call.profile(|| ([3, x.len()], [x.bytes(); 2]));
    rotation.launch(&absent, x.view_mut()?)
}

fn out_of_place<T: Real>(
    call: Call,
    x: &Tensor<T>,
    options: &Rope,
    backwards: bool,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let rotation = Rotation::new(call, x.shape(), options, backwards)?;
    let y = call.output(y, x.shape())?;
    let _operation = call.profile(|| ([3, x.len()], [x.bytes(), y.bytes()]));
    let Axes { batch, head, token, dim } = rotation.turn.sizes;
    rotation.launch(&x.reshape(&[batch, head, token, dim])?, y.open()?)
}

/// The options, checked against a shape.
struct Rotation {
    turn: Turn,
    frequencies: Tensor<[u32; 2]>,
    positions: Tensor<u32>,
}

impl Rotation {
    fn new(call: Call, shape: &[usize], options: &Rope, backwards: bool) -> Result<Self, Error> {
        let &[ref outer @ .., token, dim] = shape else {
            return Err(call.refuse(format!("x is {shape:?}, but must be [.., seq, dim]")));
        };
        let turned = options.rotary_dim.unwrap_or(dim);
        call.require(turned.is_multiple_of(2) && turned <= dim && (turned > 0 || dim == 0), || {
            format!("x is {shape:?}, and {turned} of each head are to turn, which must be even and from 2 to dim")
        })?;
        let (batch, head) =
            outer.split_first().map_or((1, 1), |(&n, rest)| (n, rest.iter().product()));
        let (positions, last) = match &options.positions {
            Some(positions) => {
                call.check_device(positions)?;
                let given = positions.shape();
                call.require(given == [token] || given == [1, token] || given == [batch, token], || {
                    format!("the positions are {given:?}, but must be [seq] or [batch, seq] of {shape:?}")
                })?;
                (positions.contiguous()?, 0)
            }
            None => (Tensor::placeholder(call.device)?, token.saturating_sub(1)),
        };
        let start = options.start;
        call.require(
            start.checked_add(last).is_some_and(|end| u32::try_from(end).is_ok()),
            || format!("{token} tokens from position {start} pass {}", u32::MAX),
        )?;
        let turn = Turn {
            sizes: Axes { batch, head, token, dim },
            start: start as u32,
            position_stride: if positions.len() > token { token } else { 0 },
            interleaved: options.interleaved,
            backwards,
        };
        // A tensor of no elements may have any `dim`, and needs no table.
        let frequencies = match shape.contains(&0) {
            true => Tensor::placeholder(call.device)?,
            false => options.table(call, turned / 2)?,
        };
        Ok(Self { turn, frequencies, positions })
    }

    /// `x` has four axes, or is absent.
    fn launch<T: Real>(&self, x: &Tensor<T>, mut y: ViewMut<T>) -> Result<(), Error> {
        let (sizes, table) = (self.turn.sizes, self.frequencies.view()?);
        let [batch, head, token, dim] = x.strides().try_into().unwrap_or([0; 4]);
        let runs = sizes.batch * sizes.head.div_ceil(HEADS);
        let grid = Grid::threads([sizes.dim.div_ceil(2), sizes.token, runs]);
        let (strides, positions) = (Axes { batch, head, token, dim }, self.positions.view()?);
        let are_even = [batch, head, token, sizes.dim].iter().all(|count| count.is_multiple_of(2));
        let has_pairs = self.turn.interleaved && are_even && (dim == 1 || x.is_empty());
        let (device, turn, x) = (y.device(), self.turn, x.storage()?);
        match (x.cast(), y.reborrow().cast()) {
            (Ok(x), Ok(y)) if has_pairs => {
                rotate::launch::<T, 2>(device, grid, turn, strides, table, positions, x, y)
            }
            _ => rotate::launch::<T, 1>(
                device,
                grid,
                turn,
                strides,
                table,
                positions,
                x.cast()?,
                y.cast()?,
            ),
        }
    }
}
