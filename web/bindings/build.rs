//! Keeps the relocations that tell the splitter which code and data each part needs.

fn main() {
    println!("cargo::rerun-if-changed=bindings/build.rs");
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg-cdylib=--emit-relocs");
    }
}
