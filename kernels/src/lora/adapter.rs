//! What the operations on adapters share.

use kernel_runtime::Error;

use crate::call::{Call, FINITE, pooled};
use crate::matmul::instances::Standard;
use crate::matmul::multiply::Matmul;
use crate::matmul::results::{Input, Inputs};
use crate::{Real, Tensor};

/// An adapter that has been checked against a weight's shape.
pub struct Adapter<'a, T: Real> {
    pub call: Call<'a>,
    pub a: &'a Tensor<T>,
    pub b: &'a Tensor<T>,
    pub scale: f32,
}

impl<'a, T: Real> Adapter<'a, T> {
    pub fn new(
        call: Call<'a>,
        weight: &[usize],
        a: &'a Tensor<T>,
        b: &'a Tensor<T>,
        scale: f32,
    ) -> Result<Self, Error> {
        [a, b].into_iter().try_for_each(|x| call.check_device(x))?;
        let fits = matches!((a.shape(), b.shape()), (&[rank, inputs], &[outputs, other])
            if rank == other && weight == [outputs, inputs]);
        call.require(fits, || {
            let (a, b) = (a.shape(), b.shape());
            format!(
                "a is {a:?} and b is {b:?}, but they must be [rank, in] and [out, rank], where \
                 [out, in] is {weight:?}"
            )
        })?;
        call.check_setting("the scale", scale, FINITE)?;
        Ok(Self { call, a, b, scale })
    }

    pub fn check_input(&self, x: &Tensor<T>) -> Result<(), Error> {
        let inputs = self.a.shape()[1];
        self.call.require(x.shape().last() == Some(&inputs), || {
            format!(
                "x is {:?}, but its last axis must match the weight's {inputs} inputs",
                x.shape()
            )
        })
    }

    /// `scale·x·aᵀ`.
    pub fn down(&self, x: &Tensor<T>) -> Result<Tensor, Error> {
        product(self.call, x, &self.a.transpose(0, 1)?, self.scale)
    }
}

/// The shape of the identity that `x` could be multiplied by.
pub fn identity_for<T: Real>(call: Call, x: &Tensor<T>) -> Result<[usize; 2], Error> {
    Ok([x.shape()[x.layout().axis(call.name, -1)?]; 2])
}

/// `scale·a·b`, left in `f32`.
pub fn product<A: Real, B: Real>(
    call: Call,
    a: &Tensor<A>,
    b: &Tensor<B>,
    scale: f32,
) -> Result<Tensor, Error> {
    pooled(call.device, |y| Matmul::scaled(call, scale, Inputs::default()).run((a, b, false), y))
}

/// `alpha · sum + addend`.
pub fn adding<'a, T: Real>(
    call: Call<'a>,
    alpha: f32,
    addend: &'a Tensor<T>,
) -> Result<Matmul<'a, Standard>, Error> {
    let mut inputs = Inputs::default();
    inputs.all[0] = Some(Input::new(call.cutting(), "the addend", addend)?);
    Ok(Matmul::scaled(call, alpha, inputs))
}

/// `factor`, of `[columns, rank]`. If `x` has many rows, each reads all of it, and so it is
/// worth putting neighbouring columns side by side.
pub fn for_columns<T: Real>(factor: &Tensor<T>, x: &Tensor<T>) -> Result<Tensor<T>, Error> {
    match x.shape().iter().rev().skip(1).product::<usize>() {
        ..=16 => Ok(factor.clone()),
        _ => factor.transpose(0, 1)?.contiguous()?.transpose(0, 1),
    }
}
