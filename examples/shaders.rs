//! Writes each shader of the library to a folder, as a `.wgsl` file.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

const USAGE: &str = "usage: cargo run --release --example shaders -- DIR";

fn main() -> ExitCode {
    match &Vec::from_iter(env::args_os().skip(1))[..] {
        [flag] if flag == "--help" || flag == "-h" => println!("{USAGE}"),
        [folder] if !folder.is_empty() && !folder.to_string_lossy().starts_with('-') => {
            let folder = Path::new(folder);
            if let Err(error) = write_all(folder) {
                eprintln!("error: writing to {}: {error}", folder.display());
                return ExitCode::FAILURE;
            }
            eprintln!("wrote {} shaders to {}", kernels::shaders().count(), folder.display());
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn write_all(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    kernels::shaders().try_for_each(|kernel| {
        // `staged<f32, 4>` becomes `staged-f32-4`.
        let name = kernel.name().replace(['<', ','], "-").replace([' ', '>'], "");
        fs::write(folder.join(name + ".wgsl"), kernel.wgsl())
    })
}
