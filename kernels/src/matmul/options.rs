//! What can be fused with a matmul.

use kernel_runtime::Error;

use super::instances::Standard;
use super::multiply::Matmul;
use super::plan::LONGEST_SUM;
use super::results::{Input, Inputs};
use crate::call::{Call, FINITE, NOT_NEGATIVE, pooled, write};
use crate::{Activation, Precision, Real, Tensor, Weight, Writable};

/// A matmul with a fused epilogue, which computes `activation(alpha · a·b + beta · addend + bias)`.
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
    /// A plain matmul, with no scale, addend, bias or activation.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scales `a·b` by `alpha`. As in BLAS, the operands' elements are not read if `alpha` is 0.
    pub fn alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }

    /// Adds `beta · addend`, which must broadcast to the result. As in `torch.addmm`, the addend's elements are
    /// not read if `beta` is 0.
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

    /// Sets how much the device may round the operands to run faster.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Computes [`matmul`](fn@crate::matmul) with this epilogue. `b` may have a different element type from
    /// `a`.
    ///
    /// # Errors
    ///
    /// As for [`matmul`](fn@crate::matmul), or if `alpha` or `beta` is not finite, or the addend or the bias
    /// does not broadcast to the result.
    pub fn matmul<W: Real>(self, a: &Tensor<T>, b: &Tensor<W>) -> Result<Tensor<T>, Error> {
        pooled(a.device(), |y| self.matmul_into(a, b, y))
    }

    /// Like [`Gemm::matmul`], but writes to the [output](crate#outputs) that you pass.
    pub fn matmul_into<W: Real>(
        self,
        a: &Tensor<T>,
        b: &Tensor<W>,
        y: &mut impl Writable<T>,
    ) -> Result<(), Error> {
        write("matmul", y, |y| self.prepare(Call::new("matmul", a))?.run((a, b, false), y))
    }

    /// Computes [`linear`](crate::linear), which is `x·weightᵀ`, with this epilogue.
    ///
    /// # Errors
    ///
    /// If the weight is not a matrix, or as for [`Gemm::matmul`].
    pub fn linear(self, x: &Tensor<T>, weight: &impl Weight) -> Result<Tensor<T>, Error> {
        pooled(x.device(), |y| self.linear_into(x, weight, y))
    }

    /// Like [`Gemm::linear`], but writes to the [output](crate#outputs) that you pass.
    pub fn linear_into(
        self,
        x: &Tensor<T>,
        weight: &impl Weight,
        y: &mut impl Writable<T>,
    ) -> Result<(), Error> {
        write("linear", y, |y| self.prepare(Call::new("linear", x))?.run((x, weight, true), y))
    }

    /// Applies [`rms_norm`](fn@crate::rms_norm) to `x`, with `norm` as the norm's weight, and then
    /// [`Gemm::linear`].
    ///
    /// The two are fused into one launch for up to 4 rows of up to 8,192 values, if the rows of `weight` are
    /// contiguous and `eps` is at least 10⁻³⁰. The normalised rows are then not rounded to `T`. If the CPU
    /// device rounds them to 8 bits, that takes a second launch.
    ///
    /// # Errors
    ///
    /// As for [`rms_norm`](fn@crate::rms_norm) and [`Gemm::linear`].
    pub fn rms_norm_linear(
        self,
        x: &Tensor<T>,
        (norm, eps): (&Tensor<T>, f32),
        weight: &impl Weight,
    ) -> Result<Tensor<T>, Error> {
        pooled(x.device(), |y| self.rms_norm_linear_into(x, (norm, eps), weight, y))
    }

    /// Like [`Gemm::rms_norm_linear`], but writes to the [output](crate#outputs) that you pass.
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
