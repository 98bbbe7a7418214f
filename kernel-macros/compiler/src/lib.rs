//! The compiler behind `#[kernel]` and `#[device]`, as an ordinary library.
//!
//! Programs use it through `kernel-runtime`. Its interface here serves the macros and their tests,
//! and may change in any release.
//!
//! The stages, one folder each: `syntax` → `link` → `infer` → `lower` (to `ir`) → `optimize` →
//! `check` → `emulate` → `emit`. `stdlib` holds Rust's own methods, written in the kernel language.

extern crate proc_macro;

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

pub use sources::Variant;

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
    pub checked: CheckedProgram,
    /// Invocations along each axis of a workgroup.
    pub workgroup_size: [u32; 3],
    /// Shared memory, as WebGPU counts it.
    pub shared_bytes: u32,
    /// The constants of the runtime's `Features` that `wgsl` needs.
    pub features: Vec<&'static str>,
    /// Each buffer's name, and whether it is written.
    pub buffers: Vec<(String, bool)>,
    /// The size of the launch parameters, in 4-byte words.
    pub parameter_words: u32,
    /// The words that are specialisation constants.
    pub specialized: Vec<usize>,
    /// What its cooperative matrices need of a launch.
    alignments: check::alignment::Alignments,
}

/// A kernel for the checked device's interpreter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckedProgram {
    /// The declarations and the instructions.
    pub code: String,
    /// The names, files and messages to which `code` refers.
    pub texts: Vec<String>,
}
