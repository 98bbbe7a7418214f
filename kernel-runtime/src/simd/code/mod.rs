//! The operations that a kernel's native code is made of. All are safe, whatever their arguments.
//!
//! Each value is made of 32-bit words. A word that is the same in all invocations of a subgroup is
//! a `u32`, and any other is [`Lanes`]. A `bool` has no bit set, or all.
//!
//! An operation is not forced inline, which would give unoptimised builds huge frames. It turns on
//! its own instruction set instead, so it is fast whether the optimiser inlines it or not.
//! It uses neither `array::from_fn` nor an array's `map`: those leave calls into other codegen
//! units, which hide their operands from the optimiser until it is too late.

// Only the macro reads these names, and each says what it does.
#![allow(missing_docs)]

/// Evaluates an expression with the instructions of a level turned on.
macro_rules! vectorized {
    ($lanes:ty, $simd:expr, $body:expr) => {
        <$lanes>::vectorize(
            $simd,
            #[inline(always)]
            move || $body,
        )
    };
}

mod access;
mod array;
mod float;
mod lanes;
mod lanewise;
mod memory;
mod packed;
mod parked;
mod racy;
mod ramp;
mod sharing;
mod subgroup;
mod transpose;
pub mod wide;
mod word;

pub use std::hint::black_box;

pub use super::job::{Groups, Job, Program};
pub use super::pace::Pace;
pub use array::{Array, ArrayOfLanes};
pub use float::Functions;
pub use lanes::{Lanes, lane_count};
pub(super) use lanes::{Vector, map_lanes};
pub use lanewise::{f32s, f64s, i32s, i64s, u32s, u64s};
pub use memory::{Memory, shared, table};
pub use packed::Packed;
pub use parked::{Parked, per_subgroup};
pub use ramp::Ramp;
pub use sharing::{Contended, ReadOnly};
pub use subgroup::Subgroup;
pub use word::Word;
