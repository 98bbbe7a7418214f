use kernel_runtime::prelude::*;

trait Area {
    fn area(self) -> f32;
}

impl Area for f32 {
    fn area(self) -> f32 {
        self * self
    }
}

#[device]
fn by_bound<T: Area>(value: T) -> f32 {
    value.area()
}

#[device]
fn by_method(value: f32) -> f32 {
    value.area()
}

fn main() {}
