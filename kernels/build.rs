//! Lists the library's kernels for `shaders.rs` and `prebuilt.rs`, from their declarations.
//!
//! A registry that the linker fills would do that too. But it would keep every shader in every
//! program, and wasm32 has none.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// A line that starts with one of these declares a kernel, whose name follows the next `fn`.
const DECLARATIONS: [&str; 5] =
    ["#[kernel(", "row_kernel!", "__map_kernel!", "map_operation!", "__matmul_kernel!"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    // Validation would be most of the macro's time in each user's build. The tests do it instead.
    println!("cargo::rustc-env=__KERNEL_SHADERS_ARE_VALIDATED=1");

    // Whoever optimises this crate in a debug build wants its native code optimised too.
    let is = |name, value| env::var(name).is_ok_and(|found| found == value);
    let is_optimised_alone = is("PROFILE", "debug") && !is("OPT_LEVEL", "0");
    println!("cargo::rustc-check-cfg=cfg(prebuilt)");
    if is("CARGO_FEATURE_PREBUILT", "1") || is("CARGO_FEATURE_CPU", "1") && is_optimised_alone {
        println!("cargo::rustc-cfg=prebuilt");
    }

    let mut kernels = Vec::new();
    find_kernels(Path::new("src"), "crate", &mut kernels)?;
    kernels.sort();
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(folder.join("kernels.rs"), format!("with_kernels![{}]", kernels.join(", ")))
}

/// Adds the path of each kernel in `folder`, which holds `module`.
fn find_kernels(folder: &Path, module: &str, kernels: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let module = match path.file_stem().and_then(|stem| stem.to_str()) {
            Some("lib" | "mod") => module.to_owned(),
            Some(stem) if !stem.starts_with('.') => format!("{module}::{stem}"),
            _ => continue,
        };
        if path.is_dir() {
            find_kernels(&path, &module, kernels)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(&path)?;
            kernels.extend(declared_in(&source).map(|name| format!("{module}::{name}")));
        }
    }
    Ok(())
}

fn declared_in(source: &str) -> impl Iterator<Item = &str> {
    let mut is_declaring = false;
    source.lines().filter(|line| !line.trim_start().starts_with("//")).filter_map(move |line| {
        is_declaring |= DECLARATIONS.iter().any(|start| line.starts_with(start));
        let (_, signature) = line.split_once("fn ").filter(|_| is_declaring)?;
        is_declaring = false;
        signature.split(['<', '(', ',']).next()
    })
}
