//! The variants of attention: what each needs, when it is the default, and how it is launched.
//!
//! No default for a GPU has been timed on one. `benchmark --variants` times them all.

use kernel_runtime::prelude::*;

use super::kernel::backward::{Gradients, Pass, flash_attention_backward};
use super::kernel::forward::flash_attention;
use super::kernel::heads::Heads;
use super::kernel::scores::{Results, Scores, Sequences};
use super::kernel::{cpu_backward, cpu_decode, cpu_prefill};
use crate::format::Vector;
use crate::tile::{Direct, Registers, Schedule, TensorCores};
use crate::variant::Kinds::{Cpu, Gpus, Software};
use crate::variant::{Row, Table};

/// What a choice depends on.
pub struct Sizes {
    /// For each key head.
    pub rows: usize,
    /// Of a key and of a value.
    pub dims: [usize; 2],
    /// Whether no input would lose bits on tensor cores that the caller has not given up.
    pub may_narrow: bool,
    /// Whether a backward pass will repeat the scores.
    pub is_repeated: bool,
}

impl Sizes {
    fn is_decoding(&self) -> bool {
        self.rows <= 8
    }

    fn is_prefill(&self) -> bool {
        !self.is_decoding()
    }

    fn is_wide(&self) -> bool {
        self.dims[1] > 64
    }
}

/// What the plan must know of a variant.
#[derive(Clone, Copy)]
pub struct Shape<L> {
    /// A workgroup's rows or keys, and the values of its slice.
    pub tile: [usize; 2],
    /// The workgroups that fill a device.
    pub groups: usize,
    /// How many times the usual work of a launch it may take.
    pub speed: u64,
    pub launch: Launch<L>,
}

/// The CPU's kernels are named where their element type is known, so that no others are compiled.
#[derive(Clone, Copy)]
pub enum Launch<L> {
    Tiles(L),
    CpuPrefill,
    CpuDecode,
}

type Erased<'a> = Host<'a, Heads<'static, Vector>>;

pub type Forward = for<'a> fn(
    &Device,
    Grid,
    Host<'a, Scores<'static>>,
    Host<'a, Sequences<'static>>,
    [Erased<'a>; 3],
    Host<'a, Results<'static>>,
) -> Result<(), Error>;

pub type Backward = for<'a> fn(
    &Device,
    Grid,
    Host<'a, Pass<'static>>,
    [[Erased<'a>; 2]; 2],
    Host<'a, Gradients<'static>>,
) -> Result<(), Error>;

macro_rules! tiles {
    ($kernel:ident, $name:ident, $kinds:ident, <$s:ty, $r:tt, $others:tt, $width:tt>, $groups:expr, $speed:expr, $suits:expr, $is_default:expr) => {
        Row {
            name: stringify!($name),
            kinds: $kinds,
            kernel: $kernel::Bindings::<$s, $r, $others, $width>::KERNEL,
            suits: $suits,
            is_default: $is_default,
            how: Shape {
                tile: [$r * <$s>::Y, $width * <$s>::X],
                groups: $groups,
                speed: $speed,
                launch: Launch::Tiles(tiles!($kernel<$s, $r, $others, $width>)),
            },
        }
    };
    (flash_attention<$($generic:tt),*>) => {
        |device, grid, scores, sequences, [q, k, v], results| {
            flash_attention::launch::<$($generic),*>(device, grid, scores, sequences, q, k, v, results)
        }
    };
    (flash_attention_backward<$($generic:tt),*>) => {
        |device, grid, pass, [own, others], gradients| {
            let of_keys = gradients.second.is_some();
            flash_attention_backward::launch::<$($generic),*>(device, grid, of_keys, pass, own, others, gradients)
        }
    };
}

type Cores16 = TensorCores<f16, 16, 32, 8, 64>;
type Cores8 = TensorCores<f16, 8, 16, 8, 32>;

/// After a variant's devices come its instance, its `groups` and its `speed`. Then come the problems
/// that it suits, and those for which it is the default.
#[rustfmt::skip]
pub static FORWARD: Table<Sizes, Shape<Forward>> = Table { operation: "attention", rows: &[
    tiles!(flash_attention, DecodeWide, Gpus, <Registers<4, 32, 32>, 1, 2, 4>, 1024, 1,
        |s| s.rows <= 256 && s.is_wide(), Sizes::is_decoding),
    tiles!(flash_attention, Decode, Gpus, <Registers<4, 32, 32>, 1, 2, 2>, 1024, 1,
        |s| s.rows <= 256, Sizes::is_decoding),
    tiles!(flash_attention, TensorCores16Wide, Gpus, <Cores16, 2, 8, 16>, 256, 8,
        |s| s.may_narrow && s.is_wide(), |_| true),
    tiles!(flash_attention, TensorCores16, Gpus, <Cores16, 2, 8, 8>, 256, 8, |s| s.may_narrow, |_| true),
    tiles!(flash_attention, TensorCores8, Gpus, <Cores8, 4, 4, 8>, 256, 1, |s| s.may_narrow, |_| true),
    tiles!(flash_attention, RegistersWide, Gpus, <Registers<16, 8, 16>, 4, 8, 16>, 256, 1, Sizes::is_wide, |_| true),
    tiles!(flash_attention, RegistersLarge, Gpus, <Registers<16, 8, 16>, 4, 8, 8>, 256, 1, |_| true, |_| true),
    tiles!(flash_attention, RegistersSmall, Gpus, <Registers<8, 16, 16>, 4, 4, 4>, 256, 1, |_| true, |_| true),
    tiles!(flash_attention, DirectLarge, Software, <Direct<8>, 16, 4, 8>, 16, 1, |_| true, Sizes::is_prefill),
    tiles!(flash_attention, DirectSmall, Software, <Direct<8>, 4, 4, 8>, 16, 1, |s| s.rows <= 256, |_| true),
    Row {
        name: "CpuDecode",
        kinds: Cpu,
        kernel: cpu_decode::cpu_decode::Bindings::<f32>::KERNEL,
        suits: |s| s.rows <= 128 && !s.is_repeated && s.dims.iter().all(|&dim| dim > 0 && dim % cpu_decode::GROUP == 0),
        is_default: |s| s.rows <= 4,
        how: Shape { tile: [1, cpu_decode::WIDTH], groups: 16, speed: 1, launch: Launch::CpuDecode },
    },
    Row {
        name: "CpuPrefill",
        kinds: Cpu,
        kernel: cpu_prefill::cpu_prefill::Bindings::<f32, 64>::KERNEL,
        suits: |_| true,
        is_default: |_| true,
        how: Shape { tile: [cpu_prefill::ROWS * cpu_prefill::LANES, 1024], groups: 16, speed: 1, launch: Launch::CpuPrefill },
    },
] };

/// As [`FORWARD`].
#[rustfmt::skip]
pub static BACKWARD: Table<Sizes, Shape<Backward>> = Table { operation: "attention_backward", rows: &[
    tiles!(flash_attention_backward, TensorCores16, Gpus, <Cores16, 2, 8, 8>, 256, 8, |s| s.may_narrow, Sizes::is_prefill),
    tiles!(flash_attention_backward, TensorCores8, Gpus, <Cores8, 4, 4, 8>, 256, 1, |s| s.may_narrow, Sizes::is_prefill),
    tiles!(flash_attention_backward, RegistersWide, Gpus, <Registers<8, 16, 16>, 4, 4, 8>, 256, 1,
        |s| s.dims[0].max(s.dims[1]) > 64, |_| true),
    tiles!(flash_attention_backward, RegistersSmall, Gpus, <Registers<8, 16, 16>, 4, 4, 4>, 256, 1, |_| true, |_| true),
    tiles!(flash_attention_backward, DirectSmall, Software, <Direct<8>, 4, 4, 8>, 16, 1, |_| true, |_| true),
    Row {
        name: "CpuPrefill",
        kinds: Cpu,
        kernel: cpu_backward::cpu_backward::Bindings::<false, 64, false>::KERNEL,
        suits: |_| true,
        is_default: |_| true,
        how: Shape { tile: [cpu_prefill::LANES, 1024], groups: 16, speed: 1, launch: Launch::CpuPrefill },
    },
] };
