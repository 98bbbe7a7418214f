//! The one kernel of arithmetic, comparisons, casts and the functions of one number.

use kernel_runtime::prelude::*;
use kernel_runtime::{DeviceKind, DeviceValue, Parameter};

use super::access::{Reading, Source, Target};
use super::functions::{Binary, Cast, Function, Ternary, Unary};
use super::input::{Input, Output};
use super::rows::{Arithmetic, RowSource, arithmetic_rows, pointwise_rows};
use crate::call::{Call, Claim, pooled, write};
use crate::dtype::DType;
use crate::tensor::runs::in_rows;
use crate::tensor::{Layout, all};
use crate::{Scalar, Tensor, Writable};

#[kernel(
    workgroup_size = 64,
    cpu = W == 1,
    instances((F, N) = [(Cast, 1), (Unary, 1), (Binary, 2), (Ternary, 3)], W = [1, 4])
)]
pub(crate) fn pointwise<F: Function<N>, const N: usize, const W: usize>(
    #[specialize] function: F,
    inputs: [Source<W>; N],
    mut y: Target<W>,
) {
    let i = global_id().x;
    if i < y.len() {
        let words =
            function.apply(inputs.map(|input| input.get(i, &y)), [inputs[N - 1].dtype, y.dtype]);
        y.set(i, words);
    }
}

/// A function that the kernel has an instance for.
pub(crate) trait Pointwise<const N: usize>:
    Function<N> + DeviceValue + for<'a> Parameter<ParameterHostType<'a> = Self> + 'static
{
    /// The same function, if the CPU device has a faster kernel for it.
    fn arithmetic(self) -> Option<Arithmetic> {
        None
    }

    /// Its results, for inputs that broadcast together.
    fn of<U: Scalar>(self, call: Call, inputs: [Input; N]) -> Result<Tensor<U>, Error> {
        pooled(call.device, |y| self.write(call, inputs, y))
    }

    fn write<U: Scalar>(
        self,
        call: Call,
        inputs: [Input; N],
        y: &mut impl Writable<U>,
    ) -> Result<(), Error> {
        let shape = call.broadcast(&inputs.each_ref().map(Input::shape))?;
        write(call.name, y, |y| {
            let y = call.output(y, &shape)?;
            self.run(call, &inputs, *y.layout(), Output::new(y.open()?, U::DTYPE)?)
        })
    }

    /// Replaces the elements of `y`, for which an input of [`Reading::InPlace`] stands.
    fn update<'a, T: Scalar>(
        self,
        name: &'static str,
        y: &mut impl Writable<T>,
        inputs: impl FnOnce(Call, Input<'a>) -> Result<[Input<'a>; N], Error>,
    ) -> Result<(), Error> {
        let mut claim = Claim::update(name, y)?;
        let (device, y) = (claim.tensor().device().clone(), claim.tensor());
        let (call, layout) = (Call::on(name, &device), Layout::new(name, y.shape())?);
        call.check_device(y)?;
        let inputs = inputs(call, Input::made(Reading::InPlace, T::DTYPE))?;
        for input in &inputs {
            Layout::new(name, input.shape())?.expand(name, "an argument", y.shape())?;
        }
        self.run(call, &inputs, layout, Output::new(y.view_mut()?, T::DTYPE)?)?;
        claim.commit()
    }

    /// The inputs must broadcast to `layout`, which is that of `y`.
    fn run(
        self,
        call: Call,
        inputs: &[Input; N],
        layout: Layout,
        mut y: Output,
    ) -> Result<(), Error> {
        let written = (layout.len() * y.dtype.size()) as u64;
        let _operation =
            call.profile(|| ([layout.len()], [inputs.iter().map(Input::bytes).sum(), written]));
        let (device, walks) =
            (y.device(), inputs.iter().filter_map(|input| Some(input.walk(layout)?.1)));
        if let Some((width, grid)) = in_rows(device, layout.len(), walks) {
            let (none, mut sources) = (device.empty(0)?, [None; N]);
            for (source, input) in sources.iter_mut().zip(inputs) {
                *source = Some(input.row_source(layout, width, none.view())?);
            }
            let Some((sources, y)) = all(sources).zip(y.target()) else { return Ok(()) };
            let is_plain = |x: &Host<RowSource<'static>>| {
                x.dtype == DType::F32
                    && matches!(
                        (x.reading, x.rows.step),
                        (Reading::Adjacent, 1) | (Reading::Repeated | Reading::Constant, _)
                    )
            };
            return match self
                .arithmetic()
                .filter(|_| y.dtype == DType::F32 && sources.iter().all(is_plain))
            {
                Some(function) => arithmetic_rows::launch(
                    device,
                    grid,
                    function,
                    width,
                    std::array::from_fn(|k| sources[k.min(N - 1)]),
                    y.words.cast()?,
                ),
                None => pointwise_rows::launch::<Self, N>(device, grid, self, width, sources, y),
            };
        }
        let is_cpu = device.info().kind == DeviceKind::Cpu;
        if layout.len() > 0 && (is_cpu || !self.launch::<4>(inputs, layout, &mut y)?) {
            self.launch::<1>(inputs, layout, &mut y)?;
        }
        Ok(())
    }

    /// Tells whether the layouts allow `W` elements at a time.
    fn launch<const W: usize>(
        self,
        inputs: &[Input; N],
        layout: Layout,
        y: &mut Output,
    ) -> Result<bool, Error> {
        let (device, mut sources) = (y.device(), [None; N]);
        let none = device.empty(0)?;
        for (source, input) in sources.iter_mut().zip(inputs) {
            *source = input.source::<W>(layout, none.view())?;
        }
        let (Some(sources), Some(y)) = (all(sources), y.target::<W>()) else {
            return Ok(false);
        };
        pointwise::launch::<Self, N, W>(device, Grid::threads(layout.len() / W), self, sources, y)
            .map(|()| true)
    }
}

impl Pointwise<1> for Cast {}
impl Pointwise<1> for Unary {}

impl Pointwise<2> for Binary {
    fn arithmetic(self) -> Option<Arithmetic> {
        match self {
            Self::Add => Some(Arithmetic::Add),
            Self::Sub => Some(Arithmetic::Sub),
            Self::Mul => Some(Arithmetic::Mul),
            Self::Div => Some(Arithmetic::Div),
            _ => None,
        }
    }
}

impl Pointwise<3> for Ternary {
    fn arithmetic(self) -> Option<Arithmetic> {
        match self {
            Self::MulAdd => Some(Arithmetic::MulAdd),
            Self::Clamp => Some(Arithmetic::Clamp),
            _ => None,
        }
    }
}
