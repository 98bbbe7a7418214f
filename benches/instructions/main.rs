//! Prints the instructions that Mesa's compiler makes of each pair, and of any WGSL files that are
//! named. `run` starts it on that driver.

mod driver;
mod ours;
mod pairs;

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::{env, fs};

use kernel_runtime::{Device, Features};

use pairs::PAIRS;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1));
    // The driver prints its statistics, so each shader is compiled by a process of its own.
    if let [flag, overrides @ ..] = &arguments[..]
        && flag == "--compile"
    {
        return driver::compile(&io::read_to_string(io::stdin())?, overrides);
    }
    println!(
        "| kernel | by hand | ours | ratio | ours with a uniform | ours with all its checks |"
    );
    println!("| --- | --- | --- | --- | --- | --- |");
    let (device, mut products) = (Device::checked()?, [1.0f64; 3]);
    for pair in PAIRS {
        let (launches, _) = device.traffic(|| pair.launch(&device))?;
        let uniform = pair.kernel.wgsl_for(Features::F16 | Features::INT16);
        let launched: &[_] = if launches[0].failed_bounds_test { &[] } else { &["in_bounds"] };
        let (by_hand, wgsl) = (count(pair.by_hand, &[])?, as_on_vulkan(uniform));
        let all = [count(&wgsl, launched)?, count(uniform, launched)?, count(&wgsl, &[])?];
        let ([ours, uniform, checked], name) = (all, pair.kernel.name());
        println!(
            "| `{name}` | {by_hand} | {ours} | {:.2} | {uniform} | {checked} |",
            ours / by_hand
        );
        products.iter_mut().zip(all).for_each(|(product, ours)| *product *= ours / by_hand);
    }
    let [ours, uniform, checked] = products.map(|product| product.powf(1.0 / PAIRS.len() as f64));
    println!("| geometric mean of the ratios | | | {ours:.2} | {uniform:.2} | {checked:.2} |");
    for path in arguments {
        let instructions = count(&as_on_vulkan(&fs::read_to_string(&path)?), &["specialized"])?;
        println!("{path}: {instructions}, with each specialisation constant 0");
    }
    Ok(())
}

/// The runtime passes a launch's record as immediates there, unless the shader needs its grid's size.
fn as_on_vulkan(wgsl: &str) -> String {
    let count = usize::from(!wgsl.contains("params.group_count"));
    wgsl.replacen("@group(0) @binding(0) var<uniform>", "var<immediate>", count)
}

/// `overrides` are those to set to true.
fn count(wgsl: &str, overrides: &[&str]) -> Result<f64> {
    let mut command = Command::new(env::current_exe()?);
    command.arg("--compile").args(overrides);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("it has no input")?.write_all(wgsl.as_bytes())?;
    let output = child.wait_with_output()?;
    let said = String::from_utf8([output.stdout, output.stderr].concat())?;
    match said.lines().find_map(|line| line.strip_prefix("Instructions: ")) {
        Some(count) => Ok(count.parse()?),
        None => Err(format!("the driver counted nothing, and said: {said}").into()),
    }
}
