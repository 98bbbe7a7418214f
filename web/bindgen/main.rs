//! Writes the JavaScript for a WebAssembly module. An installed `wasm-bindgen` would do the same,
//! but only in exactly the version that the module was built with.

use std::env;
use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let [module, folder, name] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("usage: web-bindgen MODULE FOLDER NAME".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name(name).web(true)?.typescript(true).demangle(false);
    bindgen.omit_default_module_path(false).remove_name_section(true);
    Ok(bindgen.remove_producers_section(true).generate(folder)?)
}
