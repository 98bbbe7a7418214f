//! The benchmarks of `--tensors`: the operations that a transformer does not need.
//!
//! They have no reference in `f64`. Their implementations must agree with one another.

use kernel_benches::Result;
use kernels::*;

use crate::benchmark::{Benchmark, EPS, Operation};
use crate::library::{Job, Output};

/// Each has its name, by which the peers know it, and its inputs' shapes. `n` is the first size of
/// most, which grows with the work.
macro_rules! benchmarks {
    (|$n:ident, $x:ident, $ids:ident, $mask:ident, $generator:ident| $($name:literal $([$($size:expr),*])+ => $call:expr;)*) => {
        pub fn all($n: usize) -> Vec<Benchmark> {
            vec![$(Benchmark::new($name, Operation::Tensor, &[$(&[$($size),*]),+])),*]
        }

        pub fn prepare(name: &str, $x: Vec<Tensor>) -> Result<Job> {
            // From the last input: indices under 1,024, and a mask.
            let last = &$x[$x.len() - 1];
            let ($ids, $mask) = (((last + 1.0)? * 512.0)?.to_dtype::<u32>()?, gt(last, 0.0)?);
            let mut $generator = Generator::new(last.device(), 0)?;
            Ok(match name {
                $($name => Box::new(move || Ok(Output::new($call))),)*
                _ => return Err(format!("there is no benchmark `{name}`").into()),
            })
        }
    };
}

fn same() -> Conv {
    Conv::new().padding(1)
}

fn overlapping() -> Pool {
    Pool::new(3).stride(2).padding(1)
}

benchmarks! { |n, x, ids, mask, generator|
    "multiply by a number" [512 * n, 1024] => (&x[0] * 0.5)?;
    "add a row" [512 * n, 1024] [1024] => (&x[0] + &x[1])?;
    "exp" [512 * n, 1024] => exp(&x[0])?;
    "sin" [512 * n, 1024] => sin(&x[0])?;
    "erf" [512 * n, 1024] => erf(&x[0])?;
    "pow" [512 * n, 1024] => pow(&x[0], 3.0)?;
    "clamp" [512 * n, 1024] => clamp(&x[0], -0.5, 0.5)?;
    "compare" [512 * n, 1024] [512 * n, 1024] => lt(&x[0], &x[1])?;
    "where" [512 * n, 1024] [512 * n, 1024] => where_cond(&mask, &x[0], &x[1])?;
    "cast" [512 * n, 1024] => x[0].to_dtype::<bf16>()?;
    "arange" [512 * n, 1024] => Tensor::arange(x[0].device(), 0, x[0].len() as i32, 1)?;
    "var" [512 * n, 1024] => var(&x[0], -1)?;
    "prod" [512 * n, 1024] => prod(&x[0], -1)?;
    "argmin" [512 * n, 1024] => argmin(&x[0], -1)?;
    "logsumexp" [512 * n, 1024] => logsumexp(&x[0], -1)?;
    "norm" [512 * n, 1024] => norm(&x[0], -1)?;
    "mean of several axes" [n, 64, 56, 56] => mean(&x[0], [0, 2, 3])?;
    "MSE loss" [512 * n, 1024] [512 * n, 1024] => mse_loss(&x[0], &x[1], Reduction::Mean)?;
    "BCE loss" [512 * n, 1024] [512 * n, 1024] => binary_cross_entropy_with_logits(&x[0], &x[1], Reduction::Mean)?;
    "linear backward" [16 * n, 1536] [16 * n, 576] [1536, 576] => linear_backward(&x[0], &x[1], &x[2])?[1].clone();
    "index_select" [1024, 1024] [512 * n] => index_select(&x[0], 0, &ids)?;
    "gather" [512 * n, 1024] [512 * n, 1024] => gather(&x[0], 1, &ids)?;
    "scatter" [512 * n, 1024] [512 * n, 256] => scatter(&x[0], 1, &ids, &x[1])?;
    "scatter_add" [512 * n, 1024] [512 * n, 256] => scatter_add(&x[0], 1, &ids, &x[1])?;
    "index_add" [1024, 1024] [512 * n, 1024] [512 * n] => index_add(&x[0], 0, &ids, &x[1])?;
    "masked_fill" [512 * n, 1024] => masked_fill(&x[0], &mask, 2.0)?;
    "pad" [n, 64, 56, 56] => pad(&x[0], &[1; 4], Padding::Constant(0.0))?;
    "stack" [256 * n, 1024] [256 * n, 1024] => stack(&x, 1)?;
    "flip" [512 * n, 1024] => flip(&x[0], -1)?;
    "tril" [n, 512, 1024] => tril(&x[0], 0)?;
    "cumsum of rows" [512 * n, 1024] => cumsum(&x[0], -1)?;
    "cumsum" [524_288 * n] => cumsum(&x[0], 0)?;
    "masked_select" [524_288 * n] => masked_select(&x[0], &mask)?;
    "sort of rows" [128 * n, 1024] => sort(&x[0], -1)?.0;
    "sort" [131_072 * n] => sort(&x[0], 0)?.0;
    "topk" [4 * n, 49_152] => topk(&x[0], 50, -1)?.0;
    "histogram" [524_288 * n] => histc(&x[0], 256, -1.0, 1.0)?;
    "random, uniform" [512 * n, 1024] => rand::<f32>(x[0].shape(), &mut generator)?;
    "random, normal" [512 * n, 1024] => randn::<f32>(x[0].shape(), &mut generator)?;
    "random, dropout" [512 * n, 1024] => dropout(&x[0], 0.1, &mut generator)?.0;
    "random, multinomial" [512 * n, 1024] => multinomial(&abs(&x[0])?, 1, false, &mut generator)?;
    "conv2d" [n, 64, 56, 56] [64, 64, 3, 3] => conv2d(&x[0], &x[1], None, same())?;
    "conv2d, strided" [n, 128, 28, 28] [256, 128, 3, 3] => conv2d(&x[0], &x[1], None, same().stride(2))?;
    "conv2d, depthwise" [n, 128, 56, 56] [128, 1, 3, 3] => conv2d(&x[0], &x[1], None, same().groups(128))?;
    "conv2d, backward" [n, 64, 28, 28] [n, 64, 28, 28] [64, 64, 3, 3] => conv2d_backward(&x[0], &x[1], &x[2], same())?[1].clone();
    "conv2d, transposed" [n, 128, 28, 28] [128, 64, 4, 4] => conv_transpose2d(&x[0], &x[1], None, same().stride(2))?;
    "conv1d" [1, 80, 375 * n] [384, 80, 3] => conv1d(&x[0], &x[1], None, same())?;
    "max pool" [n, 64, 56, 56] => max_pool2d(&x[0], overlapping())?;
    "average pool" [n, 64, 56, 56] => avg_pool2d(&x[0], overlapping())?;
    "batch norm" [n, 64, 56, 56] [64] => batch_norm(&x[0], &x[1], &abs(&x[1])?, &x[1], &x[1], EPS)?;
    "group norm" [n, 64, 56, 56] [64] => group_norm(&x[0], 8, &x[1], &x[1], EPS)?;
    "resize, nearest" [n, 16, 56, 56] => interpolate(&x[0], 112, Interpolation::Nearest)?;
    "resize, bilinear" [n, 16, 56, 56] => interpolate(&x[0], 112, Interpolation::Bilinear)?;
    "FFT of rows" [128 * n, 1024, 2] => fft(&x[0])?;
    "FFT" [131_072 * n, 2] => fft(&x[0])?;
    "FFT, prime" [32 * n, 1009, 2] => fft(&x[0])?;
    "FFT, real" [375 * n, 400] => rfft(&x[0])?;
    "FFT, real inverse" [375 * n, 201, 2] => irfft(&x[0], 400)?;
}
