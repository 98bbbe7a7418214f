//! Times `kernels::matmul` beside two products in hand-written WGSL, on one device.
//!
//! `cargo bench --bench gemm [-- SIZE]` multiplies square matrices of `SIZE`, otherwise 1024.

mod by_hand;
mod shaders;

use std::time::Instant;

use kernels::runtime::DeviceKind;
use kernels::{Device, Tensor};

use by_hand::ByHand;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 9;

/// One way to multiply the two matrices.
trait Product {
    /// Computes the product, and waits for it.
    fn run(&mut self) -> Result<()>;
    fn read(&self) -> Result<Vec<f32>>;
}

struct Library {
    factors: [Tensor; 2],
    product: Option<Tensor>,
}

impl Product for Library {
    fn run(&mut self) -> Result<()> {
        let [a, b] = &self.factors;
        self.product = None;
        self.product = Some(kernels::matmul(a, b)?);
        Ok(a.device().sync()?)
    }

    fn read(&self) -> Result<Vec<f32>> {
        Ok(self.product.as_ref().ok_or("nothing has run")?.to_vec()?)
    }
}

fn main() -> Result<()> {
    let size = size()?;
    let (raw, queue) = by_hand::open()?;
    let device = Device::from_wgpu(raw.clone(), queue.clone())?;
    println!("{size}×{size}×{size} in f32 on {}", device.info());

    let mut random = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..size * size).map(|_| random.f32() - 0.5)));
    let upload = |values: &[f32]| Tensor::from_slice(&device, values, &[size, size]);
    let by_hand = |shader| Box::new(ByHand::new(&raw, &queue, shader, size, [&a, &b]));
    let library = Library { factors: [upload(&a)?, upload(&b)?], product: None };
    let mut products: Vec<(&str, Box<dyn Product>)> = vec![
        ("kernels::matmul", Box::new(library)),
        ("one invocation an output", by_hand(shaders::naive())),
    ];
    // Elsewhere the library picks another tiling.
    if device.info().kind == DeviceKind::Software && device.info().subgroup_size == Some(8..=8) {
        products.push(("the same tiling by hand", by_hand(shaders::tiled())));
    }

    let expected = reference(size, &a, &b);
    for (name, product) in &mut products {
        product.run()?;
        check(name, size, &product.read()?, &expected)?;
    }
    let mut seconds = vec![Vec::new(); products.len()];
    for _ in 0..ROUNDS {
        for ((_, product), times) in products.iter_mut().zip(&mut seconds) {
            let start = Instant::now();
            product.run()?;
            times.push(start.elapsed().as_secs_f64());
        }
    }
    report(size, products.iter().map(|(name, _)| *name), seconds);
    Ok(())
}

fn size() -> Result<usize> {
    // Cargo adds `--bench`.
    let Some(text) = std::env::args().skip(1).find(|argument| argument != "--bench") else {
        return Ok(1024);
    };
    let size = text.parse().ok().filter(|size| (64..=4096).contains(size) && size % 64 == 0);
    Ok(size.ok_or(format!("the size must be a multiple of 64 up to 4096, not `{text}`"))?)
}

fn reference(size: usize, a: &[f32], b: &[f32]) -> Vec<f64> {
    let mut c = vec![0.0; size * size];
    for (a_row, c_row) in a.chunks(size).zip(c.chunks_mut(size)) {
        for (&a, b_row) in a_row.iter().zip(b.chunks(size)) {
            c_row.iter_mut().zip(b_row).for_each(|(c, &b)| *c += f64::from(a) * f64::from(b));
        }
    }
    c
}

fn check(name: &str, size: usize, actual: &[f32], expected: &[f64]) -> Result<()> {
    let tolerance = size as f64 * f64::from(f32::EPSILON);
    let is_close = |&i: &usize| (f64::from(actual[i]) - expected[i]).abs() <= tolerance;
    match (0..expected.len()).find(|i| !is_close(i)) {
        Some(i) => Err(format!("{name}: output {i} is {}, not {}", actual[i], expected[i]).into()),
        None => Ok(()),
    }
}

fn report<'a>(size: usize, names: impl Iterator<Item = &'a str>, mut seconds: Vec<Vec<f64>>) {
    seconds.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    let ours = seconds[0][ROUNDS / 2];
    println!("{:26} {:>10} {:>19} {:>8} {:>14}", "", "median ms", "range", "GFLOP/s", "matmul is");
    for (name, times) in names.zip(&seconds) {
        let median = times[ROUNDS / 2];
        let range = format!("{:.1} to {:.1}", times[0] * 1e3, times[ROUNDS - 1] * 1e3);
        let rate = 2.0 * (size as f64).powi(3) / median / 1e9;
        let ratio = format!("{:.2}× as fast", median / ours);
        println!("{name:26} {:>10.1} {range:>19} {rate:>8.2} {ratio:>14}", median * 1e3);
    }
}
