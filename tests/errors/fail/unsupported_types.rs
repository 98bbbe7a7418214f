use kernel_runtime::prelude::*;

#[device]
fn types(_: u128, _: &str, _: *const f32, _: fn(), _: &dyn Fn(), _: &core::sync::atomic::AtomicU64) {}

#[device]
struct Defaulted<T = f32>(T);

#[device]
#[repr(C, packed)]
struct Packed(u32);

#[device]
enum Never {}

#[device]
#[repr(u64)]
enum Wide {
    Large = 0x1_0000_0000,
}

fn main() {}
