//! What kernels can call and name, beyond Rust's own types and methods.
//!
//! Each item has a body for the host too, where a `#[device]` function runs as the only invocation
//! of the only workgroup.

mod atomic;
pub mod autodiff;
pub mod cooperative;
mod element;
pub(crate) mod field;
mod float_math;
mod geometry;
mod invocation;
mod lane;
mod mask;
pub mod math;
mod matrix;
pub mod native;
mod number;
pub mod packed;
mod quaternion;
pub(crate) mod resolution;
mod strided;
pub mod subgroup;
pub(crate) mod value;
mod vector;
pub mod workgroup;

pub use atomic::AtomicF32;
pub use element::{Element, Storable};
pub use invocation::{
    barrier, global_id, group_count, group_id, local_id, local_index, shared, workgroup_size,
};
pub use matrix::{Mat2, Mat3, Mat4};
pub use number::{Float, Number};
pub use strided::{Strided, StridedMut};
pub use value::DeviceValue;
pub use vector::{Vec2, Vec3, Vec4, vec2, vec3, vec4};
