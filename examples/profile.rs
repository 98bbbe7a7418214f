//! Records one feed-forward layer, replays it under a profile, and prints where the time went.
//!
//! `cargo run --release --example profile -- trace.json` also writes a trace for Perfetto.

use kernels::{Device, Error, Tensor};

const TOKENS: usize = 64;
const WIDTH: usize = 256;
const HIDDEN: usize = 512;

fn wave(device: &Device, shape: &[usize]) -> Result<Tensor, Error> {
    let values = (0..shape.iter().product()).map(|i: usize| (i as f32).sin() / 16.0);
    Tensor::from_slice(device, &Vec::from_iter(values), shape)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new()?;
    let (gain, up) = (wave(&device, &[WIDTH])?, wave(&device, &[HIDDEN, WIDTH])?);
    let down = wave(&device, &[WIDTH, HIDDEN])?;
    let layer = |x: &Tensor| {
        let hidden = kernels::linear(&kernels::rms_norm(x, &gain, 1e-5)?, &up)?;
        kernels::add(x, &kernels::linear(&kernels::silu(&hidden)?, &down)?)
    };

    // The input is made first. Each replay reads it as it is then, and overwrites the output.
    let mut x = Tensor::zeros(&device, &[TOKENS, WIDTH])?;
    let (recording, y) = device.record(|| layer(&x))?;
    // Some drivers finish compiling only when a kernel first runs.
    recording.replay()?;

    let profiler = device.profile()?;
    let mut result = Vec::new();
    for round in 1..=5 {
        x.view_mut()?.write(&vec![round as f32; TOKENS * WIDTH])?;
        recording.replay()?;
        result = y.to_vec()?;
    }
    let profile = profiler.finish()?;
    assert_eq!(result, layer(&x)?.to_vec()?);

    println!("on {}\n\n{profile}", device.info());
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(&path, profile.trace_json())
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}
