//! Times ordinary kernels on one thread of the CPU device, beside the same functions in plain loops.
//!
//! `cargo bench --bench loops` runs them all, and a name after `--` picks some.

mod cooperative;
mod irregular;
mod regular;

use std::env;
use std::hint::black_box;
use std::time::Duration;

use kernel_benches::{Result, time};
use kernels::runtime::prelude::*;

/// The invocations of most kernels. Their data then lies in the caches, where instructions count.
const LEN: usize = 1 << 15;

/// Declares the kernel `$name`, whose invocation `i` calls `$function(i, ..inputs, y)`.
macro_rules! kernel_of {
    ($name:ident = $function:ident($($input:ident: $ty:ty),*) -> $output:ty) => {
        #[kernel(workgroup_size = 64)]
        fn $name($($input: &[$ty],)* y: &mut [$output]) {
            if global_id().x < y.len() {
                $function(global_id().x, $($input,)* y);
            }
        }
    };
}

/// Times such a kernel and its loop, on these vectors.
macro_rules! race {
    ($bench:expr, $title:literal, $name:ident = $function:ident($($input:ident),*), $initial:expr) => {{
        let on_device = ($($bench.device.upload(&$input)?,)*);
        $bench.race(
            $title,
            $initial,
            |y| {
                let ($($input,)*) = &on_device;
                $name::launch(&$bench.device, Grid::threads(y.len()), $($input,)* y)
            },
            |y| (0..y.len()).for_each(|i| $function(i, $(&$input,)* y)),
        )
    }};
}

pub(crate) use {kernel_of, race};

struct Bench {
    device: Device,
    only: Vec<String>,
}

impl Bench {
    /// Checks that both give the same bytes, and prints their times.
    fn race<T: Element>(
        &self,
        title: &str,
        mut y: Vec<T>,
        kernel: impl Fn(&mut Buffer<T>) -> std::result::Result<(), Error>,
        plain: impl Fn(&mut [T]),
    ) -> Result<()> {
        if !self.only.is_empty() && !self.only.iter().any(|part| title.contains(part)) {
            return Ok(());
        }
        let (mut on_device, len) = (self.device.upload(&y)?, y.len() as f64);
        kernel(&mut on_device)?;
        plain(&mut y);
        let bytes = |buffer: &Buffer<T>| buffer.view().cast::<u8>()?.to_vec();
        if bytes(&on_device)? != bytes(&self.device.upload(&y)?)? {
            return Err(format!("{title}: the kernel and the loop give different results").into());
        }
        let by_loop = || {
            plain(black_box(&mut y));
            Ok(())
        };
        let seconds = time(
            &mut [
                ("loop", Box::new(by_loop)),
                ("kernel", Box::new(|| Ok(kernel(&mut on_device)?))),
            ],
            [Duration::ZERO, Duration::from_millis(20)],
        )?;
        let [plain, kernel] =
            [0, 1].map(|index| seconds[index][seconds[index].len() / 2] * 1e9 / len);
        println!("| {title} | {plain:.2} | {kernel:.2} | {:.2} |", plain / kernel);
        Ok(())
    }
}

/// Seeded values from 0 to 1.
fn floats(len: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.f32()).collect()
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let only = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let bench = Bench { device: Device::cpu()?, only };
    println!("{}, in ns for each element\n", bench.device.info());
    println!("| kernel | the loop | the kernel | speed |\n| --- | --- | --- | --- |");
    regular::run(&bench)?;
    irregular::run(&bench)?;
    cooperative::run(&bench)
}
