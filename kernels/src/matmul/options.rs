//! What can be fused with a matmul.

use kernel_runtime::Error;

use super::instances::Standard;
use super::multiply::Matmul;
use super::plan::LONGEST_SUM;
use super::results::{Input, Inputs};
use crate::call::{Call, FINITE, NOT_NEGATIVE, pooled, write};
use crate::{Activation, Precision, Real, Tensor, Weight, Writable};

/// A matmul with an epilogue: `activation(alpha · a·b + beta · addend + bias)`.
///
/// ```
/// use kernels::{Activation, Device, Gemm, Tensor};
///
/// let device = Device::new()?;
/// let x = Tensor::<f32>::from_slice(&device, &[1.0, 2.0], &[1, 2])?;
/// let weight = Tensor::<f32>::from_slice(&device, &[1.0, 1.0, 1.0, -1.0], &[2, 2])?;
/// let bias = Tensor::full(&device, &[2], 0.5)?;
/// let y = Gemm::new().bias(&bias).activation(Activation::Relu).linear(&x, &weight)?;
/// assert_eq!(y.to_vec()?, [3.5, 0.0]);
/// # Ok::<(), kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Gemm<'a, T: Real = f32> {
    alpha: f32,
    addend: Option<(f32, &'a Tensor<T>)>,
    bias: Option<&'a Tensor<T>>,
    activation: Activation,
    precision: Precision,
}

impl<T: Real> Default for Gemm<'_, T> {
    fn default() -> Self {
        Self {
            alpha: 1.0,
            addend: None,
            bias: None,
            activation: Activation::Identity,
            precision: Precision::Highest,
        }
    }
}

impl<'a, T: Real> Gemm<'a, T> {
    /// The product alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scales the product. As in BLAS, with an `alpha` of 0 the operands' elements are not read.
    pub fn alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }

    /// Adds `beta · addend`, which must broadcast to the result. As in `torch.addmm`, with a `beta`
    /// of 0 its elements are not read.
    pub fn beta(self, beta: f32, addend: &'a Tensor<T>) -> Self {
        Self { addend: Some((beta, addend)), ..self }
    }

    /// Adds `bias`, which must broadcast to the result.
    pub fn bias(self, bias: &'a Tensor<T>) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Applies `activation` last.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Lets the device round operands, to be faster.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// As [`matmul`](fn@crate::matmul). `b` may have another type than `a`.
    ///
    /// # Errors
    ///
    /// As for that, or if a scale is not finite, or the addend or the bias does not broadcast.
    pub fn matmul<W: Real>(self, a: &Tensor<T>, b: &Tensor<W>) -> Result<Tensor<T>, Error> {
        pooled(a.device(), |y| self.matmul_into(a, b, y))
    }

    /// [`Gemm::matmul`], into your [output](crate#outputs).
    pub fn matmul_into<W: Real>(
        self,
        a: &Tensor<T>,
        b: &Tensor<W>,
        y: &mut impl Writable<T>,
    ) -> Result<(), Error> {
        write("matmul", y, |y| self.prepare(Call::new("matmul", a))?.run((a, b, false), y))
    }

    /// As [`linear`](crate::linear).
    ///
    /// # Errors
    ///
    /// If the weight is not a matrix, or as for [`Gemm::matmul`].
    pub fn linear(self, x: &Tensor<T>, weight: &impl Weight) -> Result<Tensor<T>, Error> {
        pooled(x.device(), |y| self.linear_into(x, weight, y))
    }

    /// [`Gemm::linear`], into your [output](crate#outputs).
    pub fn linear_into(
        self,
        x: &Tensor<T>,
        weight: &impl Weight,
        y: &mut impl Writable<T>,
    ) -> Result<(), Error> {
        write("linear", y, |y| self.prepare(Call::new("linear", x))?.run((x, weight, true), y))
    }

    /// [`Gemm::linear`] of the [`rms_norm`](fn@crate::rms_norm) of `x`, whose weight is `norm`.
    ///
    /// Up to 4 rows of up to 8,192 values take one launch, and are not rounded to their type between.
    /// For that, the weight's rows must be contiguous, and `eps` at least 10⁻³⁰. Where the CPU device
    /// rounds them to 8 bits, that takes another.
    ///
    /// # Errors
    ///
    /// As for those two.
    pub fn rms_norm_linear(
        self,
        x: &Tensor<T>,
        (norm, eps): (&Tensor<T>, f32),
        weight: &impl Weight,
    ) -> Result<Tensor<T>, Error> {
        pooled(x.device(), |y| self.rms_norm_linear_into(x, (norm, eps), weight, y))
    }

    /// [`Gemm::rms_norm_linear`], into your [output](crate#outputs).
    pub fn rms_norm_linear_into(
        self,
        x: &Tensor<T>,
        (norm, eps): (&Tensor<T>, f32),
        weight: &impl Weight,
        y: &mut impl Writable<T>,
    ) -> Result<(), Error> {
        let call = Call::new("rms_norm_linear", x);
        call.check_setting("eps", eps, NOT_NEGATIVE)?;
        let (mut matmul, operand) = (self.prepare(call)?, weight.operand(call)?);
        // Only a GEMV over all of K can normalise, and it does not scale up a row whose squares vanish.
        let half_a_binding = call.device.info().limits.max_binding_bytes / 2;
        let can_fuse = matches!((norm.shape(), &operand.dimensions[..]), (&[len @ 1..=LONGEST_SUM], &[_, (_, stride)])
            if x.shape().last() == Some(&len)
                && x.len() <= 4 * len
                && (stride == 1 || operand.elements.format.is_quantized())
                && 16 * x.layout().span().len() as u64 <= half_a_binding);
        if !can_fuse || eps < 1e-30 || matmul.is_zero {
            return self.linear_into(&crate::rms_norm(x, norm, eps)?, weight, y);
        }
        matmul.inputs.set_norm(call, norm, eps)?;
        write(call.name, y, |y| matmul.run((x, weight, true), y))
    }

    fn prepare<'c>(self, call: Call<'c>) -> Result<Matmul<'c, Standard>, Error>
    where
        'a: 'c,
    {
        let Self { alpha, addend, bias, activation, precision } = self;
        let (call, beta) = (call.cutting(), addend.map_or(0.0, |(beta, _)| beta));
        call.check_setting("alpha", alpha, FINITE)?;
        call.check_setting("beta", beta, FINITE)?;
        let mut inputs = Inputs::default();
        inputs.all[0] = addend.map(|(_, x)| Input::new(call, "the addend", x)).transpose()?;
        inputs.all[1] = bias.map(|x| Input::new(call, "the bias", x)).transpose()?;
        let is_plain = activation == Activation::Identity && (addend.is_none() || beta == 1.0);
        inputs.built_in.plain_scale = is_plain.then_some(alpha);
        let matmul = Matmul::new(call, Standard((alpha, beta, activation)), inputs);
        Ok(Matmul { precision, is_zero: alpha == 0.0, ..matmul })
    }
}
