//! Tensors of random numbers.

use kernel_runtime::prelude::*;

use super::rng::{Rng, normals, unit};
use crate::call::{Call, operation};
use crate::dtype::DType;
use crate::pointwise::access::Target;
use crate::pointwise::{Input, Operand, Output, Pointwise, Ternary};
use crate::{Real, Scalar, Tensor, increment};

/// A random number generator for tensors, which holds a seed and a count of the calls that have used it.
///
/// The `n`th call uses stream `n` of that seed's [`Rng`], and gets two elements from each position in the
/// stream. The count is on the device, so each replay of a [recording](Device::record) gets new numbers. The
/// count stops at 2³² - 1, after which calls repeat the same numbers.
///
/// ```
/// use kernels::{Device, Generator, Tensor};
///
/// let mut generator = Generator::new(&Device::new()?, 42)?;
/// let weight: Tensor = kernels::randn(&[64, 32], &mut generator)?;
/// # Ok::<(), kernels::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Generator {
    rng: Rng,
    calls: Tensor<u32>,
}

#[device]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Distribution {
    Bits,
    /// With a parameter of so many digits.
    Uniform,
    Normal,
    /// True where the bits reach the parameter.
    AtLeast,
    Gumbel,
}

#[kernel(workgroup_size = 64)]
pub(crate) fn draw(
    #[specialize] distribution: Distribution,
    parameter: u32,
    mut rng: Rng,
    calls: &[u32],
    mut y: Target<4>,
) {
    let (i, mut words) = (global_id().x, [0; 4]);
    rng.stream = calls[0];
    // As a loop, so that the shader has one copy of the rounds.
    for half in 0..2 {
        let bits = rng.at((2 * i + half) as u32).next_pair();
        let [first, second] = match distribution {
            Distribution::Bits => bits,
            Distribution::Uniform => bits.map(|bits| unit(bits, parameter).to_bits()),
            Distribution::Normal => normals(bits).map(f32::to_bits),
            Distribution::AtLeast => bits.map(|bits| u32::from(bits >= parameter)),
            Distribution::Gumbel => {
                bits.map(|bits| (-(-unit(bits | 1 << 8, 24).ln()).ln()).to_bits())
            }
        };
        words = [words[2], words[3], first, second];
    }
    if i < y.len() {
        y.set(i, words);
    }
}

impl Generator {
    /// Creates a generator on `device` from a seed.
    ///
    /// # Errors
    ///
    /// If the device has failed or is out of memory.
    pub fn new(device: &Device, seed: u64) -> Result<Self, Error> {
        Ok(Self { rng: Rng::new(seed, 0), calls: Tensor::zeros(device, &[1])? })
    }

    /// The device on which this generator creates tensors.
    pub fn device(&self) -> &Device {
        self.calls.device()
    }

    /// Gives `work` the next stream's numbers. The stream is used up only if that succeeds.
    pub(crate) fn with<T: Scalar, R>(
        &mut self,
        call: Call,
        (distribution, parameter): (Distribution, u32),
        shape: &[usize],
        work: impl FnOnce(Tensor<T>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        call.require(self.device() == call.device, || {
            "the generator and the tensor are on different devices".into()
        })?;
        call.check_copy::<T>("the result", shape)?;
        let mut y = Tensor::<T>::empty(call.device, shape)?;
        let (len, bytes) = (y.len(), y.bytes());
        let _operation = call.profile(|| ([len], [bytes]));
        if let Some(target) = Output::new(y.buffer_mut()?, T::DTYPE)?.target::<4>() {
            // It fills the buffer's padding too.
            let grid = Grid::threads(len.div_ceil(4));
            draw::launch(
                call.device,
                grid,
                distribution,
                parameter,
                self.rng,
                self.calls.view()?,
                target,
            )?;
        }
        let result = work(y)?;
        increment(&mut self.calls, 1).map(|()| result)
    }
}

/// A tensor of uniform random numbers that are at least 0 and less than 1. They are the same on every device.
///
/// # Errors
///
/// If the device cannot hold a tensor of `shape`.
pub fn rand<T: Real>(shape: &[usize], generator: &mut Generator) -> Result<Tensor<T>, Error> {
    // With no more digits than the type has, none is rounded up to 1.
    let digits = match T::DTYPE {
        DType::F16 => f16::MANTISSA_DIGITS,
        DType::Bf16 => bf16::MANTISSA_DIGITS,
        _ => f32::MANTISSA_DIGITS,
    };
    let device = generator.device().clone();
    generator.with(Call::on("rand", &device), (Distribution::Uniform, digits), shape, Ok)
}

/// A tensor of random numbers from the standard normal distribution. Their last bits can differ between
/// devices.
///
/// # Errors
///
/// If the device cannot hold a tensor of `shape`.
pub fn randn<T: Real>(shape: &[usize], generator: &mut Generator) -> Result<Tensor<T>, Error> {
    let device = generator.device().clone();
    generator.with(Call::on("randn", &device), (Distribution::Normal, 0), shape, Ok)
}

/// Applies dropout: zeroes each element with probability `p`, and divides the rest by `1 - p`.
///
/// It returns the result and a mask of the elements that were kept, for
/// [`dropout_backward`](fn@dropout_backward).
///
/// # Errors
///
/// If `p` is not between 0 and 1.
pub fn dropout<T: Real>(
    x: &Tensor<T>,
    p: f32,
    generator: &mut Generator,
) -> Result<(Tensor<T>, Tensor<bool>), Error> {
    let call = Call::new("dropout", x);
    let (scale, least) = (scale(call, p)?, (f64::from(p) * 2f64.powi(32)) as u32);
    generator.with(call, (Distribution::AtLeast, least), x.shape(), |mask: Tensor<bool>| {
        Ok((Ternary::Masked.of(call, [mask.__input(call)?, x.__input(call)?, scale])?, mask))
    })
}

operation! {
    /// The backward pass of [`dropout`], which returns the gradient of its input.
    ///
    /// # Errors
    ///
    /// If `p` is not between 0 and 1, or `mask` and `grad` differ in shape.
    dropout_backward, dropout_backward_into(grad; mask: &Tensor<bool>, p: f32) -> y: T = |call: Call| {
        call.check_shape("the mask", mask, grad.shape())?;
        Ternary::Masked.write(call, [mask.__input(call)?, grad.__input(call)?, scale(call, p)?], y)
    }
}

fn scale(call: Call, p: f32) -> Result<Input<'static>, Error> {
    call.check_setting("p", p, (0.0..=1.0, "from 0 to 1"))?;
    Ok(Input::constant(if p < 1.0 { (1.0 - p).recip() } else { 0.0 }))
}
