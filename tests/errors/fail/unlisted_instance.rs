use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 64, instances(T = [f32, f16]))]
fn clear<T: Number + Element>(x: &mut [T]) {
    x[global_id().x] = T::ZERO;
}

const _: &str = clear::Bindings::<u32>::KERNEL.wgsl();

fn main() {}
