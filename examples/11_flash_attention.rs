//! Lesson 11: flash attention. Two tile matmuls have an online softmax between them, which never
//! holds a whole row of scores.
//!
//! `cargo run --release --example 11_flash_attention`

use std::array::from_fn;

use kernel_runtime::prelude::*;
use kernels::tile::{Load, Matrix, Registers, Schedule, TensorCores, Tile};
use kernels::{Attention, Tensor};

#[device]
type Cores = TensorCores<f16, 16, 16, 8, 64>;
#[device]
type Anywhere = Registers<16, 8, 16>;

/// The number of queries per workgroup, the number of keys per iteration, and the largest head dimension.
#[device]
const BLOCK: usize = 64;

/// Causal attention on tensors of shape `[heads, tokens, dim]`. The grid has the queries along x
/// and the heads along y.
#[kernel(workgroup_size = S::THREADS, beyond_default_limits, instances(S = [Cores, Anywhere]))]
fn attend<S: Schedule>(q: Matrix, k: Matrix, v: Matrix, mut y: StridedMut<f32, 3>) {
    let (first, head) = (BLOCK * group_id().x, group_id().y);
    let (q, k, v) = (q.select(head), k.select(head), v.select(head));
    let scale = (q.shape()[1] as f32).sqrt().recip();

    // Each invocation has four rows. For each, it keeps the running maximum score and the sum of the weights.
    let (mut peaks, mut totals) = ([f32::MIN; 4], [0.0f32; 4]);
    let mut sums = Tile::<S, 4, 8>::zeros([first, 0]);
    for keys in (0..first + BLOCK).step_by(BLOCK) {
        let mut dots = Tile::<S, 4, 8>::zeros([first, keys]);
        dots.mma(&q, &k.transposed());
        let scores =
            dots.map(|dot, [query, key]| if key <= query { dot * scale } else { f32::MIN });

        // When the maximum rises, the earlier weights must be scaled down by `kept`.
        let greatest = scores.reduce_rows(f32::max);
        let kept: [f32; 4] = from_fn(|i| (peaks[i] - peaks[i].max(greatest[i])).exp());
        peaks = from_fn(|i| peaks[i].max(greatest[i]));
        let weights = scores.map_rows(peaks, |score, peak| (score - peak).exp());
        let added = weights.reduce_rows(|a, b| a + b);
        totals = from_fn(|i| totals[i] * kept[i] + added[i]);

        // Rescale the output so far, and add `weights · v`, using the rows of `v` for this block of keys.
        sums = sums.map_rows(kept, |sum, kept| sum * kept);
        sums.mma_tile(&weights, &v);
    }
    sums.map_rows(totals, |sum, total| sum / total).for_each(|mean, [query, column]| {
        if let Some(place) = y.get_mut([head, query, column]) {
            *place = mean;
        }
    });
}

fn main() -> Result<(), Error> {
    let (device, shape @ [heads, tokens, _]) = (Device::new()?, [2, 100, 48]);
    let [q, k, v] = [(); 3].map(|()| {
        let values =
            (0..shape.iter().product()).map(|_| f16::from_f32(2.0 * fastrand::f32() - 1.0));
        Tensor::from_slice(&device, &Vec::from_iter(values), &shape)
    });
    let (q, k, v) = (q?, k?, v?);

    let has_cores = device.supports(attend::Bindings::<Cores>::KERNEL);
    let launch = if has_cores { attend::launch::<Cores> } else { attend::launch::<Anywhere> };
    let (grid, mut y) =
        (Grid::groups([tokens.div_ceil(BLOCK), heads]), Tensor::empty(&device, &shape)?);
    launch(&device, grid, q.matrix()?, k.matrix()?, v.matrix()?, y.strided_mut()?)?;

    let (q, k, v) = (q.to_dtype::<f32>()?.unsqueeze(0)?, k.unsqueeze(0)?, v.unsqueeze(0)?);
    let expected = kernels::attention(&q, &k, &v, Attention::new().causal())?.to_vec()?;
    assert!(y.to_vec()?.iter().zip(expected).all(|(own, other)| (own - other).abs() < 1e-3));
    println!("{heads} heads of {tokens} tokens match the library's attention");
    Ok(())
}
