//! Writes the JavaScript for a WebAssembly module, and splits the package's module into parts. An
//! installed `wasm-bindgen` would do the first, but only in exactly the version that the module was
//! built with.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use wasm_bindgen_cli_support::Bindgen;
use wasm_split_cli_support::Options;

const USAGE: &str = "usage: web-bindgen bind MODULE FOLDER NAME | split MODULE FOLDER";

fn main() -> Result<(), Box<dyn Error>> {
    match &Vec::from_iter(env::args().skip(1))[..] {
        [command, module, folder, name] if command == "bind" => bind(module, folder, name),
        [command, module, folder] if command == "split" => split(module, Path::new(folder)),
        _ => Err(USAGE.into()),
    }
}

fn bind(module: &str, folder: &str, name: &str) -> Result<(), Box<dyn Error>> {
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name(name).web(true)?.typescript(true).demangle(false);
    // The parts import the core's table and globals.
    bindgen.keep_lld_exports(true).omit_default_module_path(false);
    bindgen.remove_name_section(true).remove_producers_section(true);
    let mut output = bindgen.generate_output()?;
    output.wasm_mut().customs.remove_raw("table");
    Ok(output.emit(folder)?)
}

/// Writes `core.wasm` and the chunks, and prints a line for each part: its name, then its chunks.
fn split(module: &str, folder: &Path) -> Result<(), Box<dyn Error>> {
    let (bytes, core) = (fs::read(module)?, folder.join("core.wasm"));
    let mut options = Options::new(&bytes);
    (options.output_dir, options.main_out_path) = (folder, &core);
    options.link_name = "./loaders.js";
    let split = wasm_split_cli_support::transform(options)?;
    // Writing a chunk again drops its names, its unused types and the padding of its relocations.
    let mut config = walrus::ModuleConfig::new();
    config.generate_name_section(false).generate_producers_section(false);
    for path in split.split_modules {
        let mut chunk = config.parse_file(&path)?;
        chunk.customs.remove_raw("target_features");
        walrus::passes::gc::run(&mut chunk);
        chunk.emit_wasm_file(&path)?;
    }
    for (part, chunks) in split.prefetch_map {
        println!("{part} {}", chunks.join(" "));
    }
    Ok(())
}
