//! Those benchmarks of `--tensors` for which Burn has one operation.

use burn::tensor::ops::{
    AvgPoolOptions, ConvOptions, ConvTransposeOptions, InterpolateMode, InterpolateOptions,
    MaxPoolOptions, PadMode,
};
use burn::tensor::{Device, Distribution, IndexingUpdateOp, Tensor, TensorData, module};

use crate::{EPS, Job, job};

pub fn prepare(device: &Device, name: &str, inputs: Vec<TensorData>) -> Option<Job> {
    macro_rules! job {
        (|$($x:ident: $rank:literal),*| $(with $($extra:ident = $value:expr),*;)? => $call:expr) => {{
            let mut inputs = inputs.into_iter();
            $(let $x = Tensor::<$rank>::from_data(inputs.next()?, device);)*
            $($(let $extra = $value;)*)?
            job(move || {
                $(#[allow(unused_variables)] let $x = $x.clone();)*
                $($(let $extra = $extra.clone();)*)?
                $call
            })
        }};
    }
    macro_rules! ids {
        ($x:ident) => {
            (($x.clone() + 1.0) * 512.0).int()
        };
    }
    let conv = |stride, groups| ConvOptions::new([stride; 2], [1; 2], [1; 2], groups);
    let resize =
        |mode| InterpolateOptions::new(mode).with_align_corners(false).with_output_size([112; 2]);
    Some(match name {
        "multiply by a number" => job!(|a: 2| => a * 0.5),
        "add a row" => job!(|a: 2, b: 1| => a + b.unsqueeze()),
        "exp" => job!(|a: 2| => a.exp()),
        "sin" => job!(|a: 2| => a.sin()),
        "erf" => job!(|a: 2| => a.erf()),
        "pow" => job!(|a: 2| => a.powf_scalar(3.0)),
        "clamp" => job!(|a: 2| => a.clamp(-0.5, 0.5)),
        "compare" => job!(|a: 2, b: 2| => a.lower(b).float()),
        "where" => {
            job!(|a: 2, b: 2| with mask = b.clone().greater_elem(0.0); => b.mask_where(mask, a))
        }
        "masked_fill" => {
            job!(|a: 2| with mask = a.clone().greater_elem(0.0); => a.mask_fill(mask, 2.0))
        }
        "var" => job!(|a: 2| => a.var(1)),
        "prod" => job!(|a: 2| => a.prod_dim(1)),
        "argmin" => job!(|a: 2| => a.argmin(1).float()),
        "mean of several axes" => job!(|a: 4| => a.mean_dims(&[0, 2, 3])),
        "index_select" => job!(|a: 2, b: 1| with ids = ids!(b); => a.select(0, ids)),
        "gather" => job!(|a: 2, b: 2| with ids = ids!(b); => a.gather(1, ids)),
        "scatter_add" => {
            job!(|a: 2, b: 2| with ids = ids!(b); => a.scatter(1, ids, b, IndexingUpdateOp::Add))
        }
        "index_add" => {
            job!(|a: 2, b: 2, c: 1| with ids = ids!(c); => a.select_assign(0, ids, b, IndexingUpdateOp::Add))
        }
        "pad" => job!(|a: 4| => a.pad((1, 1, 1, 1), PadMode::Constant(0.0))),
        "stack" => job!(|a: 2, b: 2| => Tensor::stack::<3>(vec![a, b], 1)),
        "flip" => job!(|a: 2| => a.flip([1])),
        "tril" => job!(|a: 3| => a.tril(0)),
        "cumsum of rows" => job!(|a: 2| => a.cumsum(1)),
        "sort of rows" => job!(|a: 2| => a.sort(1)),
        "sort" => job!(|a: 1| => a.sort(0)),
        "topk" => job!(|a: 2| => a.topk(50, 1)),
        "random, uniform" => job!(|a: 2| => a.random_like(Distribution::Default)),
        "random, normal" => job!(|a: 2| => a.random_like(Distribution::Normal(0.0, 1.0))),
        "conv2d" => job!(|x: 4, w: 4| => module::conv2d(x, w, None, conv(1, 1))),
        "conv2d, strided" => job!(|x: 4, w: 4| => module::conv2d(x, w, None, conv(2, 1))),
        "conv2d, depthwise" => job!(|x: 4, w: 4| => module::conv2d(x, w, None, conv(1, 128))),
        "conv2d, transposed" => {
            job!(|x: 4, w: 4| => module::conv_transpose2d(x, w, None, ConvTransposeOptions::new([2; 2], [1; 2], [0; 2], [1; 2], 1)))
        }
        "conv1d" => {
            job!(|x: 3, w: 3| => module::conv1d(x, w, None, ConvOptions::new([1], [1], [1], 1)))
        }
        "max pool" => {
            job!(|x: 4| => module::max_pool2d(x, MaxPoolOptions::new([3; 2]).with_stride([2; 2]).with_padding([1; 2])))
        }
        "average pool" => {
            job!(|x: 4| => module::avg_pool2d(x, AvgPoolOptions::new([3; 2]).with_stride([2; 2]).with_padding([1; 2])))
        }
        "batch norm" => {
            job!(|x: 4, b: 1| => module::batch_norm(x, b.clone(), b.clone(), b.clone(), b.abs(), EPS))
        }
        "resize, nearest" => {
            job!(|x: 4| => module::interpolate(x, resize(InterpolateMode::Nearest)))
        }
        "resize, bilinear" => {
            job!(|x: 4| => module::interpolate(x, resize(InterpolateMode::Bilinear)))
        }
        _ => return None,
    })
}
