//! The instances of the matmul kernel that each epilogue gets, and the library's own epilogue.

use kernel_runtime::Parameter;
use kernel_runtime::prelude::*;

use super::loops::epilogue::{BuiltIn, MainLoop, Output};
use super::problem::INPUTS;
use crate::Activation;
use crate::format::Values;

/// The main loops, each with the sizes of its tile.
#[device]
#[allow(missing_docs)]
pub mod main {
    use kernel_runtime::prelude::*;

    use crate::format::Values;
    use crate::matmul::loops::gemm::Gemm;
    use crate::matmul::loops::gemv::Gemv;
    use crate::matmul::loops::gemv_cpu::{AlongK, AlongN, Packed};
    use crate::matmul::loops::gemv_gpu::{Floats, Int8Dots};
    use crate::matmul::loops::integers::Integers;
    use crate::matmul::loops::panels::{HalfPanels, PackedPanels, Panels, ROWS, SHORT_ROWS};
    use crate::matmul::loops::patches::Patches;
    use crate::matmul::loops::shifted::Shifted;
    use crate::matmul::loops::small::Small;
    use crate::matmul::loops::split_k::SplitK;
    use crate::tile::{Direct, Matrix, Registers, TensorCores};

    pub type TensorCores16 = Gemm<'static, Matrix<'static>, TensorCores<f16, 16, 16, 16, 32>, 8, 8>;
    pub type TensorCores16Small =
        Gemm<'static, Matrix<'static>, TensorCores<f16, 16, 8, 16, 32>, 8, 4>;
    pub type TensorCores8 = Gemm<'static, Matrix<'static>, TensorCores<f16, 8, 16, 8, 32>, 4, 8>;
    pub type TensorCores8F32 = Gemm<'static, Matrix<'static>, TensorCores<f32, 8, 16, 8, 32>, 4, 8>;
    pub type RegistersLarge = Gemm<'static, Matrix<'static>, Registers<16, 16, 32>, 8, 8>;
    pub type RegistersSmall = Gemm<'static, Matrix<'static>, Registers<16, 16, 32>, 4, 4>;
    pub type DirectLarge = Gemm<'static, Matrix<'static>, Direct<8>, 16, 8>;
    pub type DirectSmall = Gemm<'static, Matrix<'static>, Direct<8>, 4, 4>;
    pub type PatchesOnTensorCores =
        Gemm<'static, Patches<'static>, TensorCores<f16, 16, 8, 16, 32>, 8, 4>;
    pub type PatchesLarge = Gemm<'static, Patches<'static>, Registers<16, 16, 32>, 8, 8>;
    pub type PatchesSmall = Gemm<'static, Patches<'static>, Registers<16, 16, 32>, 4, 4>;
    pub type Rows<const R: usize, const SIZE: usize> =
        Gemv<Matrix<'static>, Floats<'static, SIZE, 4>, R, 4, 1, 4>;
    pub type LaneRow = Gemv<Matrix<'static>, Floats<'static, 8, 8>, 1, 4, 1, 4>;
    pub type Int8Row = Gemv<Matrix<'static>, Int8Dots<'static>, 1, 8, 1, 4>;
    pub type Dots<T, const R: usize, const W: usize> =
        Gemv<Values<'static>, AlongK<'static, T, W>, R, 4, 16, 1>;
    pub type Sweep<T> = Gemv<Values<'static>, AlongN<'static, T>, 1, 1, 256, 1>;
    pub type PackedRows<const R: usize> = Gemv<Values<'static>, Packed<'static>, R, 1, 16, 1>;
    pub type IntegerRow = Integers<'static, 1, 1>;
    pub type IntegerTile = Integers<'static, 4, 2>;
    pub type InPlace = Small<'static>;
    pub type WidePanels = Panels<'static, PackedPanels<'static, 16, 4>, ROWS, 16, 4>;
    pub type WideShifted = Panels<'static, Shifted<'static>, ROWS, 16, 4>;
    pub type NarrowPanels = Panels<'static, PackedPanels<'static, 8, 2>, ROWS, 8, 2>;
    pub type ShortPanels = Panels<'static, HalfPanels<'static>, SHORT_ROWS, 4, 2>;
    pub type NarrowShifted = Panels<'static, Shifted<'static>, ROWS, 8, 2>;
    pub type Splits = SplitK<'static>;
}

/// The arguments that follow a main loop's.
#[allow(missing_docs)]
pub struct Target<'a> {
    pub device: &'a Device,
    pub inputs: [Option<Host<'a, Values<'static>>>; INPUTS],
    pub built_in: BuiltIn,
    pub output: Host<'a, Output<'static>>,
}

/// An epilogue's parameters, with its instances of the kernel.
pub trait Instances {
    /// Launches the instance that has this main loop.
    fn launch<'a, L: MainLoop + Parameter + 'static>(
        &self,
        grid: Grid,
        main: Host<'a, L>,
        target: Target<'a>,
    ) -> Result<(), Error>;
}

/// Declares the kernel `$name` with an epilogue, and `$holder`, which holds its parameters.
#[doc(hidden)]
#[macro_export]
macro_rules! __matmul_kernel {
    (
        $visibility:vis fn $name:ident, $holder:ident($types:ty), $count:tt, $is_standard:tt, $finish:tt
        $(, $more:ty)*
    ) => {
        $crate::runtime::instantiate! {
            $visibility $name<L: $crate::__private::MainLoop> =
                $crate::__private::matmul_with<L, $types, $count, $is_standard> $finish,
            instances(L = [
                $crate::__private::main::TensorCores16, $crate::__private::main::TensorCores16Small,
                $crate::__private::main::TensorCores8, $crate::__private::main::TensorCores8F32,
                $crate::__private::main::RegistersLarge, $crate::__private::main::RegistersSmall,
                $crate::__private::main::DirectLarge, $crate::__private::main::DirectSmall,
                $crate::__private::main::Rows<1, 256>, $crate::__private::main::Rows<4, 128>,
                $crate::__private::main::LaneRow,
                $crate::__private::main::Dots<f32, 1, 64>, $crate::__private::main::Dots<f32, 4, 1>,
                $crate::__private::main::Dots<$crate::f16, 1, 64>,
                $crate::__private::main::Dots<$crate::f16, 4, 1>,
                $crate::__private::main::Dots<$crate::bf16, 1, 64>,
                $crate::__private::main::Dots<$crate::bf16, 4, 1>,
                $crate::__private::main::Sweep<f32>, $crate::__private::main::Sweep<$crate::f16>,
                $crate::__private::main::Sweep<$crate::bf16>,
                $crate::__private::main::WidePanels, $crate::__private::main::NarrowPanels,
                $crate::__private::main::ShortPanels,
                $crate::__private::main::InPlace, $crate::__private::main::Splits $(, $more)*
            ])
        }

        $visibility struct $holder($visibility $types);

        impl $crate::__private::Instances for $holder {
            fn launch<'a, L: $crate::__private::MainLoop + $crate::runtime::Parameter + 'static>(
                &self,
                grid: $crate::runtime::Grid,
                main: $crate::runtime::Host<'a, L>,
                $crate::__private::Target { device, inputs, built_in, output }: $crate::__private::Target<'a>,
            ) -> ::core::result::Result<(), $crate::Error> {
                let inputs = ::core::array::from_fn(|index| inputs[index]);
                $name::launch::<L>(device, grid, main, inputs, self.0, built_in, output)
            }
        }
    };
}

/// `activation(alpha · sum + beta · addend + bias)`.
#[device]
fn standard(
    sum: f32,
    [addend, bias, _, _]: [f32; 4],
    (alpha, beta, activation): (f32, f32, Activation),
) -> f32 {
    // As in `torch.addmm`, with a `beta` of 0 not even a NaN in the addend counts.
    let value = alpha * sum + if beta == 0.0 { bias } else { beta.mul_add(addend, bias) };
    if activation == Activation::Identity { value } else { activation.apply(value) }
}

__matmul_kernel!(
    pub fn matmul, Standard((f32, f32, Activation)), 4, true, (standard),
    main::Int8Row, main::PackedRows<1>, main::PackedRows<4>, main::IntegerRow, main::IntegerTile,
    main::PatchesOnTensorCores, main::PatchesLarge, main::PatchesSmall, main::WideShifted, main::NarrowShifted
);
