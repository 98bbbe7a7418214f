//! Spares each user's build the validation of the library's shaders, which would be most of the
//! macro's time. The library's tests validate them all.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=__KERNEL_SHADERS_ARE_VALIDATED=1");
}
