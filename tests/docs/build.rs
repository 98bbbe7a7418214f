//! Makes an item of each page, whose documentation is that page. So no new page is left out.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    println!("cargo::rerun-if-changed={}", root.join("docs").display());

    let readmes =
        [".", "kernel-runtime", "kernels"].map(|folder| root.join(folder).join("README.md"));
    let mut pages = Vec::from(readmes);
    for entry in fs::read_dir(root.join("docs"))? {
        pages.push(entry?.path());
    }
    let mut items = String::new();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|end| end == "md")) {
        let name = page.strip_prefix(&root)?.to_string_lossy().to_lowercase();
        let name = name.replace(|c: char| !c.is_alphanumeric(), "_");
        writeln!(items, "#[doc = include_str!({page:?})] mod {name} {{}}")?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("pages.rs"), items)?)
}
