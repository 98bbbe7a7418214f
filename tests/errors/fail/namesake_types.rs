use kernel_runtime::math;

struct Complex;

fn main() {
    let _: Complex = math::Complex::new(1.0f32, 0.0);
}
