//! Lining up the operands of an elementwise kernel.

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::tensor::{Layout, Walk};

/// An input, as a kernel reads it: `W` elements at a time, in the order of the output.
pub struct Operand<'a, const W: usize> {
    pub walk: Walk,
    pub values: View<'a, [f32; W]>,
}

impl<'a> Operand<'a, 1> {
    /// `x` repeated to fill `output`.
    pub fn new(x: &'a Tensor<f32>, output: &Layout) -> Result<Self, Error> {
        Ok(Self { walk: x.layout().broadcast(*output).walk(), values: x.storage()?.cast()? })
    }

    /// The operand in accesses of 16 bytes, if its layout allows them.
    pub fn in_quads(&self) -> Option<Operand<'a, 4>> {
        Some(Operand { walk: self.walk.in_quads()?, values: self.values.cast().ok()? })
    }
}

/// The shape that both broadcast to: aligned at their ends, with a size of 1 stretching to any.
pub fn common_shape(operation: &str, a: &[usize], b: &[usize]) -> Result<Vec<usize>, Error> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            let message = format!("shapes {a:?} and {b:?} do not broadcast");
            return Err(Error::invalid_argument(operation, message));
        }
    }
    Ok(shape)
}
