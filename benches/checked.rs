//! Times matrix products on the checked device, and gives the memory that each takes.

use std::fs;
use std::time::Instant;

use kernel_benches::Result;
use kernels::{Device, Tensor};

/// The most memory that the process has had, in MiB. Only Linux tells.
fn peak() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
}

fn main() -> Result<()> {
    let device = Device::checked()?;
    println!("{:>6} {:>10} {:>12} {:>10}", "size", "seconds", "buffers MiB", "peak MiB");
    for size in [128, 256, 512] {
        let ones = Tensor::from_slice(&device, &vec![1.0; size * size], &[size, size])?;
        let start = Instant::now();
        let product = kernels::matmul(&ones, &ones)?;
        let seconds = start.elapsed().as_secs_f64();
        if product.to_vec()?.iter().any(|&sum| sum != size as f32) {
            return Err("the product is wrong".into());
        }
        let buffers = device.memory_stats().live_bytes as f64 / f64::from(1 << 20);
        println!("{size:>6} {seconds:>10.3} {buffers:>12.2} {:>10.1}", peak().unwrap_or(f64::NAN));
    }
    Ok(())
}
