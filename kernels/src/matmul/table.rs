//! The variants of a matmul: what each needs, and when it is the default.

use kernel_runtime::Kernel;

use super::instances::main;
use super::instances::matmul::Bindings;
use crate::Precision;
use crate::format::Format::{self, Int4, Int8, Scaled4, Scaled8};
use crate::variant::Kinds::{Cpu, CpuAndSoftware, Drivers, Gpus, Software};
use crate::variant::{Kinds, Row, Table};

/// Up to this size along each axis, the CPU does not pack a matrix.
pub const SMALL: usize = 31;

/// What a choice depends on.
pub struct Sizes {
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Of A and of B.
    pub formats: [Format; 2],
    /// Those of B along N and along K.
    pub strides: [usize; 2],
    pub precision: Precision,
    /// Only a GEMV can normalise A.
    pub has_norm: bool,
}

impl Sizes {
    fn suits_tiles(&self) -> bool {
        !self.has_norm
    }

    /// Whether no operand would lose bits that the caller has not given up.
    fn may_narrow(&self) -> bool {
        let has_f32 = self.formats.contains(&Format::F32);
        self.suits_tiles() && (!has_f32 || self.precision >= Precision::High)
    }

    fn fills_tensor_cores(&self) -> bool {
        self.m > 8 && self.n.min(self.k) >= 32
    }

    /// Large tiles pay only when there are enough of them to fill a chip.
    fn fills_large_tiles(&self) -> bool {
        self.m.min(self.n) > 64 && self.batch * self.m.div_ceil(128) * self.n.div_ceil(128) >= 128
    }

    fn is_quantized(&self) -> bool {
        self.formats[1].is_quantized()
    }

    /// Whether A may be rounded to 8 bits.
    fn may_round(&self) -> bool {
        self.is_quantized() && self.precision >= Precision::Medium
    }
}

/// A main loop, or a few that differ only in their rows or their types.
#[derive(Clone, Copy, PartialEq)]
pub enum Loop {
    TensorCores16,
    TensorCores16Small,
    TensorCores8,
    TensorCores8F32,
    RegistersLarge,
    RegistersSmall,
    DirectLarge,
    DirectSmall,
    Gemv,
    GemvInt8,
    GemvLanes,
    GemvAlongK,
    GemvAlongN,
    GemvPacked,
    Integers,
    Small,
    Panels,
}

/// What the plan must know of a variant.
#[derive(Clone, Copy)]
pub struct Shape {
    pub main: Loop,
    /// The rows and the columns of a workgroup.
    pub tile: [usize; 2],
    /// The running sums among which it divides K.
    pub sums: usize,
    /// With under the first number of workgroups, K is split to make the second, in parts of at
    /// least the third.
    pub splits: [usize; 3],
}

const NEVER: [usize; 3] = [0, 0, 1];
const TILES: [usize; 3] = [256, 256, 1024];
/// A split costs a launch, which a model's usual layers should not pay.
const ROWS: [usize; 3] = [32, 256, 2048];

macro_rules! table {
    ($($name:ident: $kinds:ident, $main:ty, $tile:expr, $sums:expr, $splits:expr, $suits:expr, $is_default:expr;)*) => {
        &[$(row(
            (stringify!($name), $kinds, Bindings::<$main>::KERNEL),
            Shape { main: Loop::$name, tile: $tile, sums: $sums, splits: $splits },
            [$suits, $is_default],
        )),*]
    };
}

const fn row(
    (name, kinds, kernel): (&'static str, Kinds, &'static Kernel),
    how: Shape,
    [suits, is_default]: [fn(&Sizes) -> bool; 2],
) -> Row<Sizes, Shape> {
    Row { name, kinds, kernel, suits, is_default, how }
}

/// No default for a GPU has been timed on one. `benchmark --variants` times them all.
#[rustfmt::skip]
pub static TABLE: Table<Sizes, Shape> = Table { operation: "matmul", rows: table! {
    // Each has its devices, the kernel that tells its needs, and its `Shape`. Then come the
    // problems that it suits, and those for which it is the default.
    GemvInt8: Gpus, main::Int8Row, [1, 64], 32, ROWS,
        |s| s.may_round() && s.m <= 8 && matches!(s.formats[1], Int8 | Int4 | Scaled8 | Scaled4), |_| true;
    TensorCores16: Gpus, main::TensorCores16, [128, 128], 1, TILES,
        Sizes::may_narrow, |s| s.fills_tensor_cores() && s.fills_large_tiles();
    TensorCores16Small: Gpus, main::TensorCores16Small, [64, 64], 1, TILES,
        Sizes::may_narrow, Sizes::fills_tensor_cores;
    TensorCores8: Gpus, main::TensorCores8, [64, 64], 1, TILES,
        Sizes::may_narrow, Sizes::fills_tensor_cores;
    TensorCores8F32: Gpus, main::TensorCores8F32, [64, 64], 1, TILES,
        Sizes::suits_tiles, Sizes::fills_tensor_cores;
    RegistersLarge: Gpus, main::RegistersLarge, [128, 128], 1, NEVER,
        |s| s.suits_tiles() && s.m > 32, Sizes::fills_large_tiles;
    RegistersSmall: Gpus, main::RegistersSmall, [64, 64], 1, TILES,
        Sizes::suits_tiles, |s| s.m > 8;

    Integers: Cpu, main::IntegerTile, [4, 32], 32, NEVER, Sizes::may_round, |_| true;
    Small: Cpu, main::InPlace, [4, 16], 1, NEVER,
        |s| s.suits_tiles() && !s.is_quantized() && s.m.max(s.n).max(s.k) <= 2 * SMALL, |s| s.m.max(s.n).max(s.k) <= SMALL;
    GemvPacked: CpuAndSoftware, main::PackedRows<4>, [4, 256], 64, NEVER,
        |s| s.is_quantized() && s.m <= 16, |_| true;
    GemvAlongN: CpuAndSoftware, main::Sweep<f32>, [1, 4096], 1, [16, 16, 128],
        |s| !s.is_quantized() && s.strides[0] == 1 && s.m <= 2, |_| true;
    GemvLanes: Software, main::LaneRow, [1, 32], 1, NEVER, |s| s.m <= 4, |s| s.m == 1 || s.has_norm;
    GemvAlongK: Cpu, main::Dots<f32, 4, 1>, [4, 64], 4, NEVER,
        |s| !s.is_quantized() && (s.strides[1] == 1 || s.k == 1) && s.m <= 16, |_| true;
    Panels: Cpu, main::NarrowPanels, [6, 16], 1, NEVER, Sizes::suits_tiles, |_| true;
    DirectLarge: Software, main::DirectLarge, [16, 64], 1, NEVER, Sizes::suits_tiles, |s| s.m > 8;
    DirectSmall: Software, main::DirectSmall, [4, 32], 1, NEVER, Sizes::suits_tiles, |_| true;
    Gemv: Drivers, main::Rows<4, 128>, [4, 16], 32, ROWS, |s| s.m <= 32, |_| true;
} };

/// The same for a B of patches.
#[rustfmt::skip]
pub static CONVOLUTIONS: Table<Sizes, Shape> = Table { operation: "conv", rows: table! {
    TensorCores16Small: Gpus, main::PatchesOnTensorCores, [64, 64], 1, TILES,
        Sizes::may_narrow, Sizes::fills_tensor_cores;
    RegistersLarge: Gpus, main::PatchesLarge, [128, 128], 1, NEVER, |s| s.m > 32, Sizes::fills_large_tiles;
    RegistersSmall: Gpus, main::PatchesSmall, [64, 64], 1, TILES, |_| true, |_| true;
    Panels: Cpu, main::NarrowPanels, [6, 16], 1, NEVER, |_| true, |_| true;
    DirectLarge: Software, main::DirectLarge, [16, 64], 1, NEVER, |_| true, |_| true;
} };
