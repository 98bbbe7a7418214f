//! Each kernel with its hand-written namesake, and a launch of the two.

use kernel_runtime::Kernel;
use kernel_runtime::prelude::*;

use crate::ours;

/// The size of each problem, or of its side.
pub const N: usize = 128;

/// How to fill a buffer.
#[derive(Clone, Copy)]
pub enum Data {
    /// Small whole `f32`s, whose sums are exact in any order.
    Floats,
    /// Words whose halves are such values as `f16`s and as `bf16`s.
    Halves,
    /// Numbers under [`N`].
    Indices,
    /// Multiples of 3.
    Starts,
}

type Launch = fn(&Device, Grid, &mut [Buffer<u32>]) -> Result<(), Error>;

pub struct Pair {
    pub kernel: &'static Kernel,
    pub by_hand: &'static str,
    pub groups: [usize; 2],
    /// The last is the output, `y`.
    pub buffers: &'static [(&'static str, Data)],
    launch: Launch,
}

macro_rules! pairs {
    ($($name:ident $groups:tt ($($input:ident: $data:ident),*) -> $output:ident;)*) => {
        pub const PAIRS: &[Pair] = &[$(Pair {
            kernel: ours::$name::KERNEL,
            by_hand: include_str!(concat!("by_hand/", stringify!($name), ".wgsl")),
            groups: $groups,
            buffers: &[$((stringify!($input), Data::$data),)* ("y", Data::$output)],
            launch: |device, grid, buffers| {
                let [$($input,)* y] = buffers else { unreachable!("it has the pair's buffers") };
                ours::$name::launch(device, grid, N, $($input.view().cast()?,)* y.view_mut().cast()?)
            },
        }),*];
    };
}

pairs! {
    saxpy [1, 1] (x: Floats) -> Floats;
    jacobi [N / 16, N / 16] (x: Floats) -> Floats;
    blur [N / 16, N / 16] (x: Floats) -> Floats;
    bodies [N / 64, 1] (x: Floats) -> Floats;
    matmul [N / 64, N / 64] (a: Floats, b: Floats) -> Floats;
    transpose [N / 16, N / 16] (x: Floats) -> Floats;
    histogram [1, 1] (x: Indices) -> Indices;
    scan [1, 1] (x: Indices) -> Indices;
    particles [N / 64, 1] (x: Floats) -> Floats;
    sparse [N / 64, 1] (starts: Starts, columns: Indices, a: Floats, x: Floats) -> Floats;
    f16_map [1, 1] (x: Halves) -> Halves;
    bf16_map [1, 1] (x: Halves) -> Halves;
}

impl Pair {
    pub fn upload(&self, device: &Device) -> Result<Vec<Buffer<u32>>, Error> {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word = |data, index: usize| match data {
            Data::Floats => (rng.u32(..8) as f32).to_bits(),
            Data::Halves => 0x4000_4000 | rng.u32(..) & 0x0300_0300,
            Data::Indices => rng.u32(..N as u32),
            Data::Starts => 3 * index as u32,
        };
        let upload =
            |&(_, data): &_| device.upload(&Vec::from_iter((0..N * N).map(|i| word(data, i))));
        self.buffers.iter().map(upload).collect()
    }

    /// Launches our kernel, and gives its buffers.
    pub fn launch(&self, device: &Device) -> Result<Vec<Buffer<u32>>, Error> {
        let mut buffers = self.upload(device)?;
        (self.launch)(device, Grid::groups(self.groups), &mut buffers)?;
        Ok(buffers)
    }
}

#[cfg(test)]
#[test]
fn the_two_of_each_pair_compute_the_same() -> Result<(), Error> {
    let Some(device) = kernel_tests::gpu() else { return Ok(()) };
    let has_f16 = device.info().features.contains(kernel_runtime::Features::F16);
    for pair in PAIRS.iter().filter(|pair| has_f16 || !pair.by_hand.contains("enable f16")) {
        let shader = kernel_runtime::Shader::new(&device, pair.kernel.name(), pair.by_hand)?;
        let mut buffers = pair.upload(&device)?;
        let (y, inputs) = buffers.split_last_mut().unwrap();
        let before = y.to_vec()?;
        let mut bindings =
            shader.bindings().uniform("n", N as u32).output("y", y.view_mut().cast::<u8>()?);
        for (input, (name, _)) in inputs.iter().zip(pair.buffers) {
            bindings = bindings.input(name, input.view().cast::<u8>()?);
        }
        bindings.launch(Grid::groups(pair.groups))?;
        let (expected, ours) = (y.to_vec()?, pair.launch(&device)?.pop().unwrap().to_vec()?);
        // Only the forces between bodies depend on the order of their sums.
        let slack = if pair.kernel.name() == "bodies" { 1e-4 } else { 0.0 };
        let agree = |(&a, &b): (&u32, &u32)| {
            a == b || (f32::from_bits(a) - f32::from_bits(b)).abs() < slack
        };
        assert!(
            expected != before && expected.iter().zip(&ours).all(agree),
            "{}",
            pair.kernel.name()
        );
    }
    Ok(())
}
