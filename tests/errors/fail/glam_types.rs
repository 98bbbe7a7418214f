use glam::IVec2;
use kernel_runtime::prelude::*;

/// Stands for the crate.
mod glam {
    pub struct Vec3(pub f32);
    pub struct IVec2(pub i32);
    pub struct Quat(pub f32);
}

#[kernel(workgroup_size = 1)]
fn by_path(y: &mut [f32]) {
    y[0] = glam::Quat(3.0).0;
}

#[kernel(workgroup_size = 1)]
fn imported(y: &mut [i32]) {
    y[0] = IVec2(2).0;
}

/// The error names a hash of where the hidden item is, so that is here and not in the prelude.
#[device]
mod ours {
    pub struct Vec3(pub f32);
}

mod over_a_glob {
    use super::glam::Vec3;
    use super::ours::*;

    #[kernel_runtime::device]
    struct Particle {
        position: Vec3,
    }
}

fn main() {}
