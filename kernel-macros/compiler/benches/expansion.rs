//! Times the kernel compiler on kernels of growing size, naga's validation included.
//!
//! `cargo bench --bench expansion` shows an optimised macro, and `--profile dev` a default one.

use std::time::Instant;

use kernel_compiler::{Targets, expand};
use proc_macro2::TokenStream;

const SIZES: [usize; 3] = [100, 400, 1600];
const ROUNDS: usize = 3;

/// Makes a kernel's body of about this many steps.
type Shape = fn(usize) -> String;

const SHAPES: [(&str, Shape); 5] = [
    ("statements", |size| repeat(size, |i| format!("sum = sum * x[{i}] + 1.0;"))),
    ("variables", |size| {
        repeat(size, |i| format!("let v{i} = x[{i}];")) + &repeat(size, |i| format!("sum += v{i};"))
    }),
    ("branches", |size| repeat(size, |i| format!("if sum < x[{i}] {{ sum += 1.0; }}"))),
    ("helpers", |size| {
        repeat(size, |i| format!("fn f{i}(x: &[f32]) -> f32 {{ x[{i}] }} sum += f{i}(x);"))
    }),
    ("unrolled iterations", |size| {
        format!("#[unroll] for i in 0..{} {{ sum += x[i] * x[i + 1]; }}", size / 2)
    }),
];

fn repeat(size: usize, step: fn(usize) -> String) -> String {
    (0..size).map(step).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{:20} {}", "µs a step, at", SIZES.map(|size| format!("{size:>8}")).concat());
    for (name, shape) in SHAPES {
        print!("{name:20} ");
        for size in SIZES {
            let body = shape(size);
            // What the last macro of a link chain gets, for a kernel that imports nothing.
            let input: TokenStream = format!(
                "((runtime) kernel(workgroup_size = 1)
                fn sample(x: &[f32], y: &mut [f32]) {{ let mut sum = x[0]; {body} y[0] = sum; }})"
            )
            .parse()?;
            let mut least = f64::INFINITY;
            for _ in 0..ROUNDS {
                let start = Instant::now();
                let output = expand::link(input.clone(), Targets::DEFAULT);
                least = least.min(start.elapsed().as_secs_f64());
                if !output.to_string().contains("@compute") {
                    return Err(format!(
                        "{size} {name} gave no shader: {:.200}",
                        output.to_string()
                    )
                    .into());
                }
            }
            print!("{:8.0}", least * 1e6 / size as f64);
        }
        println!();
    }
    Ok(())
}
