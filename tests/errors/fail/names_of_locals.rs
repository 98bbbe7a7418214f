use kernel_runtime::prelude::*;

#[device]
fn gain(x: f32) -> f32 {
    x
}

macro_rules! with_gain {
    ($value:expr) => {
        #[device]
        fn amplified() -> f32 {
            let gain = |x: f32| x * 2.0;
            gain(3.0) + $value
        }
    };
}

with_gain!(gain(1.0));

fn main() {}
