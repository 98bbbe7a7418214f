//! The same functions for the CPU device, along rows.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::access::{Reading, Target};
use super::functions::{Binary, Cast, Function, Ternary, Unary, clamp};
use crate::dtype::DType;
use crate::tensor::runs::{LANES, Rows, column_at, run_of};

/// An input. Its three slices are the same memory.
#[device]
#[derive(Clone, Copy)]
pub struct RowSource<'a> {
    pub(crate) words: &'a [u32],
    pub(crate) halves: &'a [u16],
    pub(crate) bytes: &'a [u8],
    pub(crate) dtype: DType,
    pub(crate) reading: Reading,
    pub(crate) rows: Rows,
}

#[device]
fn read<const W: usize>(input: &RowSource, places: [usize; W]) -> [u32; W] {
    match input.dtype.size() {
        4 => places.map(|place| input.words[place]),
        2 => input.dtype.widen(places.map(|place| input.halves[place].into())),
        _ => input.dtype.widen(places.map(|place| input.bytes[place].into())),
    }
}

/// Each round takes four vectors, which share the tests of the types and of the function.
#[kernel(
    workgroup_size = LANES,
    beyond_default_limits,
    instances((F, N) = [(Cast, 1), (Unary, 1), (Binary, 2), (Ternary, 3)])
)]
pub(crate) fn pointwise_rows<F: Function<N>, const N: usize>(
    function: F,
    width: usize,
    inputs: [RowSource; N],
    mut y: Target<1>,
) {
    let ([first, end], row) = (run_of(width), group_id().y * width);
    // Of an input that is the same along a row, its word. Of any other, its first place.
    let starts = inputs.map(|input| match input.reading {
        Reading::Repeated => read(&input, [input.rows.start() as usize])[0],
        _ => input.rows.start(),
    });
    for round in (first..end).step_by(4 * LANES) {
        let vectors: [_; 4] = from_fn(|n| column_at(round + n * LANES, end));
        let (columns, are_new) =
            (vectors.map(|(column, _)| column), vectors.map(|(_, is_new)| is_new));
        let words = from_fn(|k| match inputs[k].reading {
            Reading::Adjacent => {
                read(&inputs[k], columns.map(|column| inputs[k].rows.place(starts[k], column)))
            }
            Reading::Repeated | Reading::Constant => [starts[k]; 4],
            Reading::Position => columns.map(|column| inputs[k].dtype.of_position(row + column)),
            Reading::InPlace => y.get_each(columns.map(|column| row + column), are_new),
        });
        let results = function.apply(words, [inputs[N - 1].dtype, y.dtype]);
        y.set_each(columns.map(|column| row + column), are_new, results);
    }
}

/// The most used functions of `f32`.
#[device]
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    MulAdd,
    Clamp,
}

/// For inputs whose rows are adjacent or one word. Each function has a loop of its own, which is short
/// enough to keep memory busy.
#[kernel(workgroup_size = LANES, beyond_default_limits)]
pub(crate) fn arithmetic_rows(
    function: Arithmetic,
    width: usize,
    inputs: [RowSource; 3],
    y: &mut [f32],
) {
    match function {
        Arithmetic::Add => each_float(width, inputs, y, |[a, b, _]| a + b),
        Arithmetic::Sub => each_float(width, inputs, y, |[a, b, _]| a - b),
        Arithmetic::Mul => each_float(width, inputs, y, |[a, b, _]| a * b),
        Arithmetic::Div => each_float(width, inputs, y, |[a, b, _]| a / b),
        Arithmetic::MulAdd => each_float(width, inputs, y, |[a, b, c]| a.mul_add(b, c)),
        Arithmetic::Clamp => each_float(width, inputs, y, clamp),
    }
}

#[device]
fn each_float(
    width: usize,
    inputs: [RowSource; 3],
    y: &mut [f32],
    function: impl Fn([f32; 3]) -> f32,
) {
    let ([first, end], row) = (run_of(width), group_id().y * width);
    let starts = inputs.map(|input| match input.reading {
        Reading::Repeated => input.words[input.rows.start() as usize],
        _ => input.rows.start(),
    });
    let value = |column: usize| {
        let word = |k: usize| {
            if inputs[k].reading == Reading::Adjacent {
                inputs[k].words[starts[k] as usize + column]
            } else {
                starts[k]
            }
        };
        function(from_fn(|k| f32::from_bits(word(k))))
    };
    let whole = end - end % LANES;
    for column in (first..whole).step_by(LANES).map(|column| column + local_index()) {
        y[row + column] = value(column);
    }
    if whole + local_index() < end {
        y[row + whole + local_index()] = value(whole + local_index());
    }
}
