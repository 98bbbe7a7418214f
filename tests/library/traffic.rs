//! How the GPU variants use memory, on a checked device with subgroups of 32.
//!
//! The sizes are whole tiles, as those of a model are. `--nocapture` prints the figures.

use std::collections::BTreeMap;

use kernels::runtime::checked::{Access, Space, Traffic};
use kernels::{
    Adam, Attention, Conv, CrossEntropy, Device, Error, Gemm, Generator, Interpolation, Precision,
    Quantization, Quantized, Real, Rope, Sgd, Tensor, bf16, f16,
};

use crate::support::random;

const LEAST_USED: f64 = 0.9;
const MOST_WAYS: f64 = 2.0;

fn check(options: &str, calls: impl FnOnce(&Device) -> Result<(), Error>) -> Result<(), Error> {
    let device = Device::checked_with(&options.parse()?)?;
    let (launches, ()) = device.traffic(|| calls(&device))?;
    assert!(!launches.is_empty());
    let (mut worst, mut failures) = (BTreeMap::new(), String::new());
    for launch in &launches {
        assert!(kernels::shaders().any(|kernel| kernel.name() == launch.kernel), "{launch}");
        let [read, written] = [Access::Read, Access::Write].map(|access| used(launch, access));
        let ways = ways(launch);
        if read < LEAST_USED || ways > MOST_WAYS {
            failures += &format!("{launch}\n");
        }
        let entry = worst.entry(&launch.kernel).or_insert([1.0f64; 3]);
        *entry = [entry[0].min(read), entry[1].min(written), entry[2].max(ways)];
    }
    for (kernel, [read, written, ways]) in worst {
        println!("{kernel:50} reads {read:.2}, writes {written:.2}, {ways:.1}-way");
    }
    assert!(failures.is_empty(), "{failures}");
    Ok(())
}

/// The share of the sectors that the launch could not have done without.
fn used(launch: &Traffic, access: Access) -> f64 {
    let lines =
        launch.lines.iter().filter(|line| (line.space, line.access) == (Space::Global, access));
    let [least, cost] = lines.fold([0, 0], |[a, b], line| [a + line.least_cost, b + line.cost]);
    if cost == 0 { 1.0 } else { least as f64 / cost as f64 }
}

/// The worst bank conflict.
fn ways(launch: &Traffic) -> f64 {
    let shared = launch.lines.iter().filter(|line| line.space == Space::Shared);
    shared.map(|line| line.excess()).fold(1.0, f64::max)
}

/// Runs `calls` with a variant that suits them.
fn with<T>(
    device: &Device,
    name: &str,
    calls: impl FnOnce() -> Result<T, Error>,
) -> Result<(), Error> {
    device.with_candidate(name, calls).map(|(is_taken, _)| assert!(is_taken, "{name}"))
}

fn matmuls<T: Real, W: Real>(device: &Device, sizes: &[(&str, usize, usize)]) -> Result<(), Error> {
    sizes.iter().try_for_each(|&(variant, rows, depth)| {
        let (a, b) = (random::<T>(device, &[rows, depth])?, random::<W>(device, &[128, depth])?);
        with(device, variant, || kernels::linear(&a, &b))?;
        with(device, variant, || kernels::linear(&a, &b.reshape(&[depth, 128])?.transpose(0, 1)?))
    })
}

#[test]
fn matmuls_in_registers() -> Result<(), Error> {
    check("matrices=none", |device| {
        let sizes = [
            ("Gemv", 1, 512),
            ("Gemv", 4, 512),
            ("RegistersSmall", 64, 64),
            ("RegistersLarge", 128, 32),
        ];
        matmuls::<f32, f32>(device, &sizes).and_then(|()| matmuls::<f32, bf16>(device, &sizes))?;
        let x = random::<f32>(device, &[128, 128])?;
        kernels::matmul(&x.transpose(0, 1)?, &x)?;
        Gemm::new().beta(1.0, &x).bias(&random(device, &[128])?).matmul(&x, &x).map(drop)
    })
}

#[test]
fn matmuls_on_tensor_cores() -> Result<(), Error> {
    check("", |device| {
        matmuls::<f16, f16>(
            device,
            &[("TensorCores16", 128, 64), ("TensorCores16Small", 64, 64), ("TensorCores8", 64, 64)],
        )?;
        matmuls::<f32, f32>(device, &[("TensorCores8F32", 64, 64)])
    })
}

#[test]
fn quantised_matmuls() -> Result<(), Error> {
    for quantization in [Quantization::Int8, Quantization::Int4] {
        check("matrices=none", |device| {
            let weight = Quantized::new(&random::<f32>(device, &[64, 1024])?, quantization)?;
            for rows in [1, 4] {
                let x = random::<f32>(device, &[rows, 1024])?;
                kernels::linear(&x, &weight)
                    .and(Gemm::new().precision(Precision::Medium).linear(&x, &weight))?;
            }
            weight.dequantize::<f32>().map(drop)
        })?;
    }
    Ok(())
}

fn attention<T: Real>(device: &Device, dim: usize) -> Result<(), Error> {
    let kv = random::<T>(device, &[1, 1, 64, dim])?;
    for queries in [64, 1] {
        let q = random::<T>(device, &[1, 1, queries, dim])?;
        kernels::attention(&q, &kv, &kv, Attention::new().causal())?;
    }
    Ok(())
}

#[test]
fn attention_forward() -> Result<(), Error> {
    check("", |device| {
        [64, 128, 256].into_iter().try_for_each(|dim| attention::<f32>(device, dim))?;
        attention::<f16>(device, 64)
    })
}

#[test]
fn attention_backward() -> Result<(), Error> {
    check("", |device| {
        [64, 128].into_iter().try_for_each(|dim| {
            let x = random::<f32>(device, &[1, 1, 64, dim])?;
            kernels::attention_backward(&x, &x, &x, &x, Attention::new().causal()).map(drop)
        })
    })
}

#[test]
fn rows() -> Result<(), Error> {
    check("", |device| {
        let (x, weight) = (random::<f32>(device, &[4, 1024])?, random(device, &[1024])?);
        let targets = Tensor::zeros(device, &[4])?;
        for team in ["Subgroup", "QuadsOfSubgroup", "Of128", "QuadsOf256"] {
            with(device, team, || {
                kernels::softmax_backward(&x, &kernels::softmax(&x, -1)?, -1)?;
                kernels::layer_norm(&x, &weight, &weight, 1e-5)?;
                kernels::layer_norm_backward(&x, &x, &weight, 1e-5)?;
                kernels::cross_entropy(&x, &targets, CrossEntropy::new())?;
                kernels::sum(&x, -1)
            })?;
        }
        kernels::sum(&x, 0).map(drop)
    })
}

fn elements<T: Real>(device: &Device) -> Result<(), Error> {
    let (x, heads) = (random::<T>(device, &[32, 128])?, random::<T>(device, &[1, 2, 16, 128])?);
    kernels::add(&x, &x).and(kernels::mul(&x, &random(device, &[128])?))?;
    kernels::gelu_backward(&x, &kernels::gelu(&x)?)?;
    kernels::swiglu_backward(&x, &x, &kernels::swiglu(&x, &x)?)?;
    kernels::rope(&heads, Rope::new(1e4))
        .and(kernels::rope(&heads, Rope::new(1e4).interleaved()))?;
    heads.transpose(1, 2)?.contiguous().and(x.to_dtype::<f16>())?;
    let ids = Tensor::from_slice(device, &[5, 1, 5, 9], &[4])?;
    kernels::embedding_backward(&kernels::embedding(&ids, &x)?, &ids, 32)?;
    let (mut m, mut v) = (Tensor::zeros(device, x.shape())?, Tensor::zeros(device, x.shape())?);
    kernels::adam_step(&mut x.clone(), &x, &mut m, &mut v, Adam::new(0.1), 1)?;
    kernels::sgd_step(&mut x.clone(), &x, &mut m, Sgd::new(0.1).momentum(0.9))
}

#[test]
fn elementwise() -> Result<(), Error> {
    check("", |device| elements::<f32>(device).and_then(|()| elements::<bf16>(device)))
}

#[test]
fn tensor_maths_and_moving_data() -> Result<(), Error> {
    check("", |device| {
        let (x, ids) = (random::<f32>(device, &[32, 128])?, Tensor::arange(device, 0, 32, 1)?);
        let mask = kernels::gt(&x, 0.0)?;
        kernels::where_cond(&mask, kernels::exp(&x)?, 1.0).and(kernels::var(&x, -1))?;
        kernels::index_select(&x, 0, &ids).and(kernels::flip(&x, None))?;
        kernels::dropout(&x, 0.5, &mut Generator::new(device, 0)?).map(drop)
    })
}

#[test]
fn scans() -> Result<(), Error> {
    ["", "subgroup=none"].into_iter().try_for_each(|options| {
        check(options, |device| {
            let x = random::<f32>(device, &[16, 4096])?;
            kernels::cumsum(&x, 0).and(kernels::cumsum(&x.narrow(0, 0, 2)?, 1)).map(drop)
        })
    })
}

/// These go where their data says, look up small tables, or read windows that overlap. So some have bounds of their own.
#[test]
fn sorts_transforms_and_windows() -> Result<(), Error> {
    let device = Device::checked_with(&"".parse()?)?;
    let (x, weight) = (random::<f32>(&device, &[1, 4, 16, 32])?, random(&device, &[64, 4, 3, 3])?);
    let (ids, rows, same) =
        (Tensor::arange(&device, 0, 64, 1)?, x.reshape(&[64, 32])?, Conv::new().padding(1));
    let (launches, ()) = device.traffic(|| {
        with(&device, "RadixTiles", || kernels::sort(&x.reshape(&[2048])?, 0))?;
        kernels::histc(&x, 64, -0.5, 0.5).and(kernels::index_add(&rows, 0, &ids, &rows))?;
        kernels::fft(&x.reshape(&[1024, 2])?).and(kernels::conv2d(&x, &weight, None, same))?;
        kernels::conv2d(&x, &weight.narrow(0, 0, 4)?.narrow(1, 0, 1)?, None, same.groups(4))?;
        kernels::interpolate(&x, [32, 64], Interpolation::Bilinear).map(drop)
    })?;
    for launch in &launches {
        let (least_used, most_ways) = match launch.kernel.split('<').next().unwrap() {
            "move_tile" => (LEAST_USED, 4.0),
            "transform_lines" | "resize" => (0.8, MOST_WAYS),
            "find_segments" | "matmul" => (0.35, MOST_WAYS),
            _ => (LEAST_USED, MOST_WAYS),
        };
        println!(
            "{:50} reads {:.2}, {:.1}-way",
            launch.kernel,
            used(launch, Access::Read),
            ways(launch)
        );
        assert!(used(launch, Access::Read) >= least_used && ways(launch) <= most_ways, "{launch}");
    }
    Ok(())
}
