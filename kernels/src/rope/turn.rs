//! The kernel that turns the pairs.

use std::array::from_fn;

use kernel_runtime::prelude::*;

/// How many heads share one sine and cosine.
#[device]
pub const HEADS: usize = 4;

/// How many tokens ahead the kernel asks for memory.
#[device]
const AHEAD: usize = 4;

/// The sizes or the strides of a tensor.
#[device]
#[derive(Clone, Copy)]
pub struct Axes {
    pub batch: usize,
    pub head: usize,
    pub token: usize,
    pub dim: usize,
}

/// An input of any layout. With a `W` of 2 each element is a pair, but the strides count values.
#[device]
#[derive(Clone, Copy)]
pub struct Heads<'a, T, const W: usize> {
    pub data: &'a [[T; W]],
    pub strides: Axes,
}

pub use on_device::Turn;

#[device]
mod on_device {
    use super::Axes;
    use crate::turns::{angle, sin_cos};

    #[derive(Clone, Copy)]
    pub struct Turn {
        pub sizes: Axes,
        pub start: u32,
        #[specialize]
        pub interleaved: bool,
        pub backwards: bool,
    }

    impl Turn {
        /// The places of a pair in its head, and its sine and cosine. A pair past the last frequency
        /// does not turn.
        pub fn of_pair(
            self,
            pair: usize,
            position: u32,
            frequencies: &[[u32; 2]],
        ) -> ([usize; 2], Option<(f32, f32)>) {
            let pairs = frequencies.len();
            let angle = angle(self.start.wrapping_add(position), frequencies[pair.min(pairs - 1)]);
            let turn = sin_cos(if self.backwards { angle.wrapping_neg() } else { angle });
            let places = match pair < pairs && !self.interleaved {
                true => [pair, pair + pairs],
                false => [2 * pair, (2 * pair + 1).min(self.sizes.dim - 1)],
            };
            (places, if pair < pairs { Some(turn) } else { None })
        }
    }
}

#[device]
fn widen_pair<T: Float, const W: usize>(pair: [T; W]) -> [f32; 2] {
    [pair[0].to_f32(), pair[W - 1].to_f32()]
}

/// An invocation takes one pair of one token, in several heads. With no `x`, `y` is the input.
/// With a `W` of 2, each element is a pair.
#[kernel(workgroup_size = [32, 2], instances(T = [f32, f16, bf16], W = [1, 2]))]
pub fn rotate<T: Float, const W: usize>(
    turn: Turn,
    frequencies: &[[u32; 2]],
    positions: Option<Strided<u32, 2>>,
    x: Option<Heads<T, W>>,
    y: &mut [[T; W]],
) {
    let (pair, token, sizes) = (global_id().x, global_id().y, turn.sizes);
    if token >= sizes.token || 2 * pair >= sizes.dim {
        return;
    }
    let runs = sizes.head.div_ceil(HEADS);
    let (batch, first) = (group_id().z / runs, group_id().z % runs * HEADS);
    let position = positions.map_or(token as u32, |positions| positions[[batch, token]]);
    let ([i, j], angle) = turn.of_pair(pair, position, frequencies);
    for head in first..sizes.head.min(first + HEADS) {
        let from = |x: Axes| batch * x.batch + head * x.head + token * x.token;
        let to = ((batch * sizes.head + head) * sizes.token + token) * sizes.dim;
        // A processor does not foresee so many short runs.
        #[unroll]
        for at in [i, j] {
            native::prefetch(y, (to + at + AHEAD * sizes.dim) / W);
            if let Some(x) = x {
                native::prefetch(x.data, (from(x.strides) + at + AHEAD * x.strides.token) / W);
            }
        }
        let [a, b] = match (W, x) {
            (2, None) => widen_pair(y[to / 2 + pair]),
            (2, Some(x)) => widen_pair(x.data[from(x.strides) / 2 + pair]),
            (_, None) => [i, j].map(|at| y[to + at][0].to_f32()),
            (_, Some(x)) => {
                [i, j].map(|at| x.data[from(x.strides) + at * x.strides.dim][0].to_f32())
            }
        };
        let turned = angle.map_or([a, b], |(sin, cos)| [a * cos - b * sin, a * sin + b * cos]);
        if W == 2 {
            y[to / 2 + pair] = from_fn(|n| T::from_f32(turned[n]));
        } else {
            [y[to + i][0], y[to + j][0]] = turned.map(T::from_f32);
        }
    }
}
