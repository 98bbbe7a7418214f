//! The names that most programs need: `use kernel_runtime::prelude::*;`.

pub use core::sync::atomic::{AtomicI32, AtomicU32, Ordering};

pub use crate::{
    AtomicF32, Buffer, Device, Element, Error, Float, Grid, Host, Mat2, Mat3, Mat4, Number,
    Storable, Strided, StridedMut, Vec2, Vec3, Vec4, View, ViewMut, barrier, bf16, cooperative,
    device, f16, global_id, group_count, group_id, instantiate, kernel, local_id, local_index,
    native, packed, shared, subgroup, vec2, vec3, vec4, workgroup, workgroup_size,
};
