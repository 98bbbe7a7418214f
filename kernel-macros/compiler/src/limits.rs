//! The sizes past which the compiler refuses a kernel. `docs/language.md` lists them for users.

/// Brackets, blocks and chained operators, as counted on raw tokens before parsing.
pub const TOKEN_NESTING: usize = 600;
/// Expressions, patterns and types within one another, in one function.
pub const NESTING: usize = 128;
/// The same, through every helper that is being inlined.
pub const INLINED_NESTING: usize = 384;
/// Branches and loops within one another in the WGSL, which allows 127 levels of its own kind.
pub const CONTROL_NESTING: usize = 60;
/// Names from outside one item. Each costs one level of rustc's default recursion limit of 128.
pub const IMPORTS: usize = 100;
/// Parts of one type.
pub const TYPE_PARTS: usize = 256;
/// Types and constants that are defined through one another.
pub const DEFINITION_NESTING: usize = 32;
/// `impl`s that one search for a trait may try.
pub const TRAIT_STEPS: usize = 10_000;
/// Scalars in one value or local variable.
pub const VALUE_SCALARS: u64 = 4096;
/// Iterations of one unrolled loop.
pub const UNROLLED_ITERATIONS: u64 = 1024;
/// Expressions evaluated for one instance, after inlining and unrolling.
pub const STEPS: usize = 500_000;
/// Instructions of one instance, with each call counted as its helper's, since a driver inlines all.
pub const INSTRUCTIONS: usize = 40_000;
/// Instances of one generic kernel.
pub const INSTANCES: usize = 256;
/// 4-byte words of launch parameters.
pub const PARAMETER_WORDS: usize = 256;

/// What WebGPU grants without being asked. A kernel passes these only if its attribute says so.
pub mod webgpu {
    pub const WORKGROUP_DEPTH: u64 = 64;
    pub const INVOCATIONS: u64 = 256;
    pub const SHARED_BYTES: u64 = 16 * 1024;
    pub const BUFFERS: u64 = 8;
    /// The largest subgroup. No attribute raises this one.
    pub const SUBGROUP_LANES: u32 = 128;
}
