//! Writes each shader of the library to a folder, as a `.wgsl` file. A kernel that has another form
//! for devices with `f16` gets a second file, whose name ends in `-native-f16`.
//!
//! Matmuls, convolutions and attention are specialised for their operands' types and layouts. Each
//! of their variants is therefore written as a driver would receive it, for a few typical calls.
//! The same goes for `add`, as an example of the functions that share the kernel `pointwise`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use kernel_runtime::Features;
use kernels::{
    Attention, Conv, Device, Gemm, Precision, Quantization, Quantized, Real, Tensor, Weight, bf16,
    f16,
};

const USAGE: &str = "usage: cargo run --release --example shaders -- DIR";

/// The hardware that the checked device emulates, to record the calls.
const HARDWARE: [&str; 2] = ["kind=discrete", "kind=software,subgroup=8"];

/// The kernels that the variants are made of.
const SPECIALISED: [&str; 2] = ["matmul<", "flash_attention"];

struct Call {
    operation: &'static str,
    name: String,
    run: Box<dyn Fn() -> Result<(), kernels::Error>>,
}

fn main() -> ExitCode {
    match &Vec::from_iter(env::args_os().skip(1))[..] {
        [flag] if flag == "--help" || flag == "-h" => println!("{USAGE}"),
        [folder] if !folder.is_empty() && !folder.to_string_lossy().starts_with('-') => {
            let folder = Path::new(folder);
            match write_all(folder) {
                Ok(count) => eprintln!("wrote {count} shaders to {}", folder.display()),
                Err(error) => {
                    eprintln!("error: writing to {}: {error}", folder.display());
                    return ExitCode::FAILURE;
                }
            }
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn is_specialised(kernel: &str) -> bool {
    SPECIALISED.iter().any(|start| kernel.starts_with(start))
}

fn write_all(folder: &Path) -> Result<usize, Box<dyn Error>> {
    fs::create_dir_all(folder)?;
    let mut files = BTreeMap::new();
    for kernel in kernels::shaders().filter(|kernel| !is_specialised(kernel.name())) {
        // `adam<f32, 4>` becomes `adam-f32-4`.
        let name = kernel.name().replace(['<', ','], "-").replace([' ', '>'], "");
        let (portable, native) = (kernel.wgsl(), kernel.wgsl_for(Features::F16));
        files.extend((native != portable).then(|| (format!("{name}-native-f16"), native.into())));
        files.insert(name, String::from(portable));
    }
    let x = Tensor::<f32>::zeros(&Device::checked_with(&HARDWARE[0].parse()?)?, &[4])?;
    let (recording, _sum) = x.device().record(|| kernels::add(&x, &x))?;
    files.extend(recording.shaders().into_iter().map(|(_, wgsl)| ("add-f32".into(), wgsl)));
    for hardware in HARDWARE {
        add_variants(&Device::checked_with(&hardware.parse()?)?, &mut files)?;
    }
    files
        .iter()
        .try_for_each(|(name, wgsl)| fs::write(folder.join(format!("{name}.wgsl")), wgsl))?;
    Ok(files.len())
}

/// Adds a file for each variant and each call that it suits, such as `matmul-TensorCores16-f16`.
fn add_variants(
    device: &Device,
    files: &mut BTreeMap<String, String>,
) -> Result<(), kernels::Error> {
    let calls = calls(device)?;
    for variant in kernels::variants().filter(|variant| variant.runs_on(device)) {
        for Call { name: case, run, .. } in
            calls.iter().filter(|call| call.operation == variant.operation)
        {
            let (is_taken, (recording, ())) =
                device.with_candidate(variant.name, || device.record(run))?;
            // The last launch of a backward pass is the one for the keys.
            let own = recording.shaders().into_iter().rfind(|(name, _)| is_specialised(name));
            if let Some((_, wgsl)) =
                own.filter(|(_, wgsl)| is_taken && !files.values().any(|other| other == wgsl))
            {
                files.insert(format!("{}-{}-{case}", variant.operation, variant.name), wgsl);
            }
        }
    }
    Ok(())
}

/// The calls to record. They allow reduced precision, so that every variant suits at least one of them.
fn calls(device: &Device) -> Result<Vec<Call>, kernels::Error> {
    let single = Tensor::<f32>::zeros(device, &[128, 128])?;
    let (half, brain) = (single.to_dtype::<f16>()?, single.to_dtype::<bf16>()?);
    let mut all = vec![
        linear("f32", &single, single.clone()),
        linear("f16", &half, half.clone()),
        linear("bf16", &brain, brain.clone()),
        linear("f32-n-major", &single, single.transpose(0, 1)?),
        linear("f16-int4", &half, Quantized::new(&half, Quantization::Int4)?),
        linear("f32-1-row", &single.narrow(0, 0, 1)?, single.clone()),
        linear("f32-1-row-n-major", &single.narrow(0, 0, 1)?, single.transpose(0, 1)?),
        linear("f32-4-rows", &single.narrow(0, 0, 4)?, single.clone()),
    ];
    for (name, bits) in [("int8-1-row", Quantization::Int8), ("int4-1-row", Quantization::Int4)] {
        all.push(linear(name, &single.narrow(0, 0, 1)?, Quantized::new(&single, bits)?));
    }
    all.extend([conv("f32", &single)?, conv("f16", &half)?]);
    for dim in [64, 128] {
        all.extend(attention("f32", single.narrow(1, 0, dim)?.reshape(&[1, 1, 128, dim])?));
        all.extend(attention("f16", half.narrow(1, 0, dim)?.reshape(&[1, 1, 128, dim])?));
    }
    Ok(all)
}

fn linear<T: Real>(name: &str, x: &Tensor<T>, weight: impl Weight + 'static) -> Call {
    let x = x.clone();
    let run = move || Gemm::new().precision(Precision::Medium).linear(&x, &weight).map(drop);
    Call { operation: "matmul", name: name.into(), run: Box::new(run) }
}

fn conv<T: Real>(name: &str, values: &Tensor<T>) -> Result<Call, kernels::Error> {
    let (x, weight) = (values.reshape(&[1, 16, 32, 32])?, values.reshape(&[256, 16, 2, 2])?);
    let run = move || {
        kernels::conv2d(&x, &weight, None, Conv::new().precision(Precision::High)).map(drop)
    };
    Ok(Call { operation: "conv", name: name.into(), run: Box::new(run) })
}

fn attention<T: Real>(ty: &str, x: Tensor<T>) -> [Call; 2] {
    let (name, y) = (format!("{ty}-head-{}", x.shape()[3]), x.clone());
    let options = || Attention::new().causal().precision(Precision::High);
    let forward = move || kernels::attention(&x, &x, &x, options()).map(drop);
    let backward = move || kernels::attention_backward(&y, &y, &y, &y, options()).map(drop);
    [
        Call { operation: "attention", name: name.clone(), run: Box::new(forward) },
        Call { operation: "attention_backward", name, run: Box::new(backward) },
    ]
}
