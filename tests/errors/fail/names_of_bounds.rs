use kernel_runtime::device;

trait Mine: Copy {
    const EPSILON: Self;
    const MIN: Self;

    fn to_f32(self) -> f32;
}

impl Mine for u8 {
    const EPSILON: Self = 1;
    const MIN: Self = 2;

    fn to_f32(self) -> f32 {
        3.0
    }
}

// It has the name of the runtime's.
trait Float: Mine {}

#[device]
fn least<T: Float>() -> T {
    T::MIN
}

#[device]
fn widen<T: Float>(value: T) -> f32 {
    value.to_f32()
}

#[device]
fn without_number(value: u8) -> f32 {
    value.to_f32()
}

#[device]
fn is_tiny(value: u8) -> bool {
    matches!(value, u8::EPSILON)
}

fn main() {}
