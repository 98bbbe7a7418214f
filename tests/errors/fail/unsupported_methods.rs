use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point {
    x: f32,
}

impl Point {
    fn norm(self) -> f32 {
        self.x
    }
}

impl core::ops::Neg for Point {
    type Output = Self;

    fn neg(self) -> Self {
        self
    }
}

#[kernel(workgroup_size = 1)]
fn methods(point: Point, x: &mut [f32]) {
    x[0] = *x.first().unwrap();
    x[1] = x[0].to_bits().to_string().len() as f32;
    x[2] = (0..4).flat_map(|i| 0..i).count() as f32;
    x[3] = point.norm() + point.clone().x + (-point).x;
}

fn main() {}
