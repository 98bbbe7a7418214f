use kernel_runtime::prelude::*;

#[device]
mod scaling {
    use kernel_runtime::prelude::*;

    pub const FACTOR: f32 = 2.0;

    #[kernel(workgroup_size = 64)]
    pub fn scale(x: &mut [f32]) {
        #[unroll]
        for i in 0..2 {
            x[2 * global_id().x + i] *= FACTOR;
        }
    }
}

fn main() {
    assert!(scaling::scale::WGSL.contains("* 2.0f"));
}
