use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1, instances(T = [f32, f64]))]
fn exponential<T: Float>(y: &mut [T]) {
    y[0] = y[0].sqrt().exp();
}

trait Root {
    fn sqrt(self) -> Self;
}

impl Root for f16 {
    fn sqrt(self) -> Self {
        self
    }
}

#[device]
fn own_root(x: f16) -> f16 {
    x.sqrt()
}

fn main() {}
