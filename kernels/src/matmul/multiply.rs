//! From tensors to problems: the checks, and the choice of which operand is which.

use kernel_runtime::{DeviceKind, Error};

use super::instances::{Instances, Standard};
use super::launch::{IS_WASM, launch, panel_width};
use super::plan::{Launch, Plan};
use super::problem::INPUTS;
use super::results::{Inputs, Results};
use super::shape::Shapes;
use super::table::{SMALL, TABLE};
use super::weight::{Operand, Sealed, Weight};
use crate::call::{Call, Destination};
use crate::erased::ErasedMut;
use crate::format::Format;
use crate::{Activation, Precision, Real, Tensor};

/// A matmul's settings, and the epilogue that ends it.
pub struct Matmul<'a, I> {
    pub call: Call<'a>,
    pub instances: I,
    pub inputs: Inputs<'a>,
    pub precision: Precision,
    /// As in BLAS, with an `alpha` of 0 the operands are not read, and so neither is a NaN in them.
    pub is_zero: bool,
}

impl<'a, I: Instances> Matmul<'a, I> {
    pub fn new(call: Call<'a>, instances: I, inputs: Inputs<'a>) -> Self {
        Self {
            call: call.cutting(),
            instances,
            inputs,
            precision: Precision::Highest,
            is_zero: false,
        }
    }

    /// Writes what the epilogue makes of `a·b` or, if `is_transposed`, of `a·bᵀ` for one matrix `b`.
    pub fn run<A: Real, W: Weight, U: Real>(
        self,
        (a, b, is_transposed): (&Tensor<A>, &W, bool),
        y: &mut Tensor<U>,
    ) -> Result<(), Error> {
        let Self { call, instances, inputs, precision, is_zero } = self;
        let (a, mut b) = (a.operand(call)?, b.operand(call)?);
        let shapes = match_axes(call, &a, &mut b, is_transposed)?;
        let y = call.output(y, &shapes.output)?;
        let _operation =
            call.profile(|| ([2, y.len(), shapes.depth()], [a.bytes, b.bytes, y.bytes()]));
        let launches: [Launch; 2] =
            [&|step, piece| launch::<I, W::Stored>(&instances, step, piece), &|step, piece| {
                launch::<I, Tensor<A>>(&instances, step, piece)
            }];
        let mut job = Job { call, inputs, precision, launches, shapes };
        job.broadcast_inputs()?;
        job.run([a, b], is_zero, y)
    }
}

impl<'a> Matmul<'a, Standard> {
    /// `alpha · sum + addend`, with any of `inputs`.
    pub fn scaled(call: Call<'a>, alpha: f32, mut inputs: Inputs<'a>) -> Self {
        inputs.built_in.plain_scale = Some(alpha);
        Self {
            is_zero: alpha == 0.0,
            ..Self::new(call, Standard((alpha, 1.0, Activation::Identity)), inputs)
        }
    }
}

fn match_axes(
    call: Call,
    a: &Operand,
    b: &mut Operand,
    is_transposed: bool,
) -> Result<Shapes, Error> {
    if is_transposed {
        call.require(b.shape.len() == 2, || {
            format!("the weight must be [N, K], but its shape is {:?}", b.shape)
        })?;
        b.dimensions.reverse();
    }
    Shapes::new(&a.dimensions, &b.dimensions).map_err(|why| {
        let role = if is_transposed { "the [out, in] weight " } else { "" };
        call.refuse(format!("cannot multiply {:?} and {role}{:?}: {why}", a.shape, b.shape))
    })
}

/// A matmul whose operands have been checked.
struct Job<'a> {
    call: Call<'a>,
    inputs: Inputs<'a>,
    precision: Precision,
    /// For the operands as they are, and swapped.
    launches: [Launch<'a>; 2],
    shapes: Shapes,
}

impl Job<'_> {
    fn broadcast_inputs(&mut self) -> Result<(), Error> {
        for index in 0..INPUTS {
            if let Some(input) = &self.inputs.all[index] {
                self.shapes.add_input(index, &input.broadcast(self.call, &self.shapes.output)?);
            }
        }
        Ok(())
    }

    fn run<U: Real>(
        self,
        operands: [Operand; 2],
        is_zero: bool,
        y: Destination<U>,
    ) -> Result<(), Error> {
        if y.len() == 0 {
            return y.open().map(drop);
        }
        let (overwrites, y) = (y.has_elements(), ErasedMut::new(y.open()?)?);
        self.write(operands, is_zero, overwrites, y)
    }

    fn write(
        mut self,
        [a, b]: [Operand; 2],
        is_zero: bool,
        overwrites: bool,
        y: ErasedMut,
    ) -> Result<(), Error> {
        let (device, info) = (self.call.device, self.call.device.info());
        // The kernels suit few rows better than few columns.
        let narrow = if info.kind == DeviceKind::Cpu { panel_width(info) / 4 } else { 16 };
        let is_small = info.kind == DeviceKind::Cpu && self.shapes.is_small(SMALL);
        let may_swap =
            !is_small && !b.elements.format.is_quantized() && self.inputs.built_in.eps.is_none();
        // With four lanes, packing a weight takes as long as multiplying it by two dozen rows.
        let spares_packing = IS_WASM
            && info.kind == DeviceKind::Cpu
            && b.elements.format == Format::F32
            && self.shapes.has_few_rows();
        let (zero, zeros);
        let (operands, is_swapped) = if is_zero || self.shapes.depth() == 0 {
            // Zero bits are a zero in each type.
            zero = Tensor::<f32>::zeros(device, &[1])?;
            zeros = zero.erased()?.with_format(a.elements.format);
            self.shapes.read_zeros();
            ([&zeros, &zeros], true)
        } else if may_swap && (self.shapes.is_narrow(narrow) || spares_packing) {
            ([&b.elements, &a.elements], true)
        } else {
            ([&a.elements, &b.elements], false)
        };
        if is_swapped && self.inputs.built_in.has_low_rank {
            self.inputs.all.swap(2, 3);
            self.shapes.swap_inputs(2, 3);
        }
        let plan = Plan {
            table: &TABLE,
            operands,
            precision: self.precision,
            launch: self.launches[usize::from(is_swapped)],
        };
        let mut problems = self.shapes.problems();
        Results { device, y, inputs: Some(&self.inputs), overwrites }.in_several(
            problems.len() > 1,
            |results| {
                problems.try_for_each(|problem| {
                    plan.run(if is_swapped { problem.transposed() } else { problem }, results)
                })
            },
        )
    }
}
