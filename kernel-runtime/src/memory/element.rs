use half::{bf16, f16};

/// A type that a buffer can hold. Its bytes are copied to and from the device as they are.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    note = "elements have the same size on the host and the device: \
            use `u32` in place of `usize` or `bool`"
)]
pub trait Element: crate::DeviceValue + bytemuck::Pod + Send + Sync {}

impl Element for f32 {}
impl Element for u32 {}
impl Element for i32 {}
impl Element for f64 {}
impl Element for u64 {}
impl Element for i64 {}
impl Element for f16 {}
impl Element for bf16 {}
impl Element for u16 {}
impl Element for i16 {}
impl Element for u8 {}
impl Element for i8 {}
impl<T: Element, const N: usize> Element for [T; N] {}
