//! How an operation gets hold of the tensors that it writes, so that a failure changes none of them.
//!
//! An operation's kernels see only a contiguous tensor that is alone on its buffer. That is the
//! caller's own where its layout allows, and otherwise a stand-in, which is committed at the end.

use kernel_runtime::{Device, Error, Storable};

use super::{Layout, Tensor, TensorMut, Writable};

pub struct Claim<'a, T: Storable> {
    operation: &'static str,
    target: TensorMut<'a, T>,
    /// The target's own layout, while it has that of a window.
    whole: Option<Layout>,
    stand_in: Option<Tensor<T>>,
}

impl<'a, T: Storable> Claim<'a, T> {
    /// For a tensor that the operation reads and writes.
    pub fn update(operation: &'static str, y: &'a mut impl Writable<T>) -> Result<Self, Error> {
        let mut claim = Self::new(operation, y.__target())?;
        if !claim.borrow_in_place(1)? {
            claim.check_movable()?;
            claim.stand_in = Some(claim.target.snapshot().copy()?);
        }
        Ok(claim)
    }

    /// For a tensor that the operation overwrites. Kernels can write it in vec4s.
    fn output(operation: &'static str, y: TensorMut<'a, T>) -> Result<Self, Error> {
        let mut claim = Self::new(operation, y)?;
        if claim.target.layout().len() == 0 || !claim.borrow_in_place(4)? {
            claim.check_movable()?;
            let target = &claim.target;
            claim.stand_in = Some(Tensor::empty(target.tensor.device(), target.shape())?);
        }
        Ok(claim)
    }

    fn new(operation: &'static str, target: TensorMut<'a, T>) -> Result<Self, Error> {
        target.tensor.check_not_view(operation)?;
        if !target.tensor.is_contiguous() {
            target.tensor.check_countable(operation)?;
        }
        Ok(Self { operation, target, whole: None, stand_in: None })
    }

    /// A whole tensor takes its stand-in's place at once, which a recording has not filled yet.
    fn check_movable(&self) -> Result<(), Error> {
        let TensorMut { tensor, window } = &self.target;
        if window.is_some() || tensor.is_empty() { Ok(()) } else { tensor.check_movable() }
    }

    /// Tells whether the target's own memory will do, if it starts at a multiple of `alignment`.
    fn borrow_in_place(&mut self, alignment: usize) -> Result<bool, Error> {
        let layout = *self.target.layout();
        let TensorMut { tensor, window } = &mut self.target;
        let is_fit = layout.is_contiguous()
            && layout.span().start.is_multiple_of(alignment)
            && !tensor.needs_compacting();
        if is_fit {
            tensor.make_writable(self.operation)?;
            self.whole = window.map(|window| std::mem::replace(&mut tensor.layout, window));
        }
        Ok(is_fit)
    }

    pub fn tensor(&mut self) -> &mut Tensor<T> {
        self.stand_in.as_mut().unwrap_or(self.target.tensor)
    }

    /// Gives the target what was written. It needs no memory.
    pub fn commit(mut self) -> Result<(), Error> {
        self.copy_back()?;
        self.take_over();
        Ok(())
    }

    /// A window cannot move, so it gets a copy of its stand-in.
    fn copy_back(&mut self) -> Result<(), Error> {
        let (Some(result), Some(window)) = (&self.stand_in, self.target.window) else {
            return Ok(());
        };
        if result.shape() != window.shape() {
            let message =
                format!("the output is {:?}, but must be {:?}", window.shape(), result.shape());
            return Err(Error::invalid_argument(self.operation, message));
        }
        self.target.copy_from(result)
    }

    /// A whole tensor becomes its stand-in.
    fn take_over(mut self) {
        let tensor = &mut *self.target.tensor;
        if let (Some(result), None) = (self.stand_in.take(), self.target.window)
            && !(result.is_empty() && result.shape() == tensor.shape())
        {
            tensor.replace(result);
        }
    }
}

impl<T: Storable> Drop for Claim<'_, T> {
    fn drop(&mut self) {
        if let Some(whole) = self.whole {
            self.target.tensor.layout = whole;
        }
    }
}

/// Lets `kernels` write an output. Once they have begun to, they must need no more memory.
pub fn write<T: Storable>(
    operation: &'static str,
    y: &mut impl Writable<T>,
    kernels: impl FnOnce(&mut Tensor<T>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut y = Claim::output(operation, y.__target())?;
    kernels(y.tensor())?;
    y.commit()
}

/// As [`write`], for several outputs. None of the work runs unless all of it can.
pub fn write_all<T: Storable, const N: usize>(
    operation: &'static str,
    outputs: [&mut impl Writable<T>; N],
    kernels: impl FnOnce([&mut Tensor<T>; N]) -> Result<(), Error>,
) -> Result<(), Error> {
    write_several(operation, outputs, false, kernels)
}

/// As [`write_all`] but cheaper, for `kernels` that write all outputs in their last launch.
pub fn write_fused<T: Storable, const N: usize>(
    operation: &'static str,
    outputs: [&mut impl Writable<T>; N],
    kernels: impl FnOnce([&mut Tensor<T>; N]) -> Result<(), Error>,
) -> Result<(), Error> {
    write_several(operation, outputs, true, kernels)
}

fn write_several<T: Storable, const N: usize>(
    operation: &'static str,
    outputs: [&mut impl Writable<T>; N],
    is_fused: bool,
    kernels: impl FnOnce([&mut Tensor<T>; N]) -> Result<(), Error>,
) -> Result<(), Error> {
    let claims = outputs.into_iter().map(|y| Claim::output(operation, y.__target()));
    let claims = claims.collect::<Result<Vec<_>, _>>()?;
    let mut claims: [_; N] = claims.try_into().unwrap_or_else(|_| unreachable!("there are N"));
    let device = claims[0].target.tensor.device().clone();
    let may_be_torn = |y: &Claim<T>| match y.stand_in {
        Some(_) => y.target.window.is_some(),
        None => !is_fused,
    };
    all_or_nothing_if(claims.iter().any(may_be_torn), &device, || {
        kernels(claims.each_mut().map(Claim::tensor))?;
        claims.iter_mut().try_for_each(Claim::copy_back)
    })?;
    claims.into_iter().for_each(Claim::take_over);
    Ok(())
}

/// For kernels that may need memory after their first write. It costs a recording, which is worth
/// it only if they overwrite elements of the caller's.
pub fn all_or_nothing_if(
    overwrites: bool,
    device: &Device,
    kernels: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    if overwrites { device.all_or_nothing(kernels) } else { kernels() }
}
