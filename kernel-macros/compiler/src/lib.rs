//! The compiler behind `#[kernel]` and `#[device]`, as an ordinary library.
//!
//! Programs use it through `kernel-runtime`. Its interface here serves the macros and their tests,
//! and may change in any release.
//!
//! The stages, one folder each: `syntax` → `link` → `infer` → `lower` (to `ir`), with `autodiff` → `check` →
//! `optimize`, with `analysis` → `emulate` → `emit`. `stdlib` holds Rust's own methods, written in the
//! kernel language.

extern crate proc_macro;

mod analysis;
mod autodiff;
mod check;
mod compile;
mod diagnostic;
mod emit;
mod emulate;
pub mod expand;
mod infer;
mod ir;
mod limits;
mod link;
mod lower;
mod optimize;
mod scalar;
mod sources;
mod stdlib;
mod syntax;

pub use analysis::loops::Loops;

/// What to make of a kernel, beside its WGSL.
#[derive(Clone, Copy, Debug)]
pub struct Targets {
    /// Native code.
    pub cpu: bool,
    /// A program for the checked device.
    pub checked: Option<Form>,
}

impl Targets {
    /// Those of the runtime's default features.
    pub const DEFAULT: Self = Self { cpu: true, checked: Some(Form::Source) };
}

/// What the checked device runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The kernel as it is written.
    Source,
    /// What a GPU runs, with a check of each index that the optimiser has left bare.
    Shader,
}

/// One compiled instance of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader {
    /// The kernel's name, with its generic arguments.
    pub name: String,
    /// The shader.
    pub wgsl: String,
    /// The same for devices with more features. The first that a device can run is the best.
    pub variants: Vec<Variant>,
    /// The items of a Rust module, if the instance can run on the CPU device.
    pub cpu_code: Option<String>,
    /// The same for the checked device.
    pub checked: Option<CheckedProgram>,
    /// Invocations along each axis of a workgroup.
    pub workgroup_size: [u32; 3],
    /// The least and the most that it is written for.
    pub subgroup_sizes: [u32; 2],
    /// Shared memory, as WebGPU counts it.
    pub shared_bytes: u32,
    /// The constants of the runtime's `Features` that `wgsl` needs.
    pub features: Vec<&'static str>,
    /// Each buffer's name, whether it is written, and the bytes of one element.
    pub buffers: Vec<(String, bool, u32)>,
    /// The worst of the loops in any of its sources.
    pub loops: Loops,
    /// Whether it calls `group_count()`.
    pub reads_group_count: bool,
    /// The program by which a launch tells whether the shader may skip some checks.
    pub bounds_test: Vec<u8>,
    /// The size of the launch parameters, in 4-byte words.
    pub parameter_words: u32,
    /// The words that are specialisation constants.
    pub specialized: Vec<usize>,
    /// What its cooperative matrices need of a launch.
    alignments: check::alignment::Alignments,
}

/// A source that replaces the portable one on a device with more features.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The constants of the runtime's `Features` that it needs, beyond the portable source's.
    pub features: Vec<&'static str>,
    /// The shader.
    pub wgsl: String,
}

/// A kernel for the checked device's interpreter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckedProgram {
    /// The declarations and the instructions.
    pub code: String,
    /// The names, files and messages to which `code` refers.
    pub texts: Vec<String>,
}
