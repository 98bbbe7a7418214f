//! Each operation against what `recorded.py` got from PyTorch, also on views and in a half type.

#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::{assert_close, device};
use kernels::*;

use crate::variants::support::{Outcome, rounding, scrambled};

type Values = (Vec<usize>, Vec<f64>);
type Case = (String, Vec<isize>, Vec<Values>, Vec<Values>);

/// The tensors as `f32`.
macro_rules! all {
    ($($tensor:expr),* $(,)?) => { vec![$($tensor.to_dtype::<f32>()?),*] };
}

macro_rules! each {
    ($arguments:tt: $($name:ident)*) => { all![$($name $arguments?),*] };
}

fn maths<T: Real>(
    name: &str,
    options: &[isize],
    inputs: &[Tensor<T>],
) -> Outcome<Option<Vec<Tensor>>> {
    let reduction = || [Reduction::Mean, Reduction::Sum, Reduction::None][options[0] as usize];
    Ok(Some(match (name, inputs) {
        ("anywhere", [x]) => {
            each!((x): abs neg sign square floor ceil round trunc exp exp2 expm1 sin cos tan atan sinh cosh asinh erf erfc)
        }
        ("positive", [x]) => {
            [each!((x): sqrt rsqrt reciprocal log log2 log10 log1p), all![pow(x, 1.5)?]].concat()
        }
        ("inverse", [x, above]) => all![asin(x)?, acos(x)?, atanh(x)?, acosh(above)?],
        ("binary", [a, b]) => {
            each!((a, b): add sub mul div floor_divide remainder fmod maximum minimum atan2 hypot eq ne lt le gt ge)
        }
        ("operators", [a, b]) => all![
            (a + 2.0)?,
            (2.0 - a)?,
            (a * b)?,
            (3.0 / b)?,
            (-a)?,
            clamp(a, -0.5, 0.25)?,
            where_cond(&gt(a, b)?, a, b)?,
            masked_fill(a, &lt(a, 0.0)?, 9.0)?,
        ],
        ("arange", [x]) => all![
            Tensor::arange(x.device(), -1.0f32, 0.7, 0.25)?,
            Tensor::arange(x.device(), 0.0f32, 0.3, 0.1)?
        ],
        ("statistics", [x]) => {
            let (variance, average) = var_mean(x, 0, 0)?;
            let rest = all![prod(x, 1)?, argmin(x, 2)?, var(x, keepdim(1))?, variance, average];
            [each!((x, [0, 2]): sum mean var std logsumexp max min), rest].concat()
        }
        ("norms", [x]) => {
            let of_order = |order| vector_norm(x, order, [0, 2]);
            all![
                norm(x, 2)?,
                of_order(0.0)?,
                of_order(1.0)?,
                of_order(3.0)?,
                of_order(f32::INFINITY)?,
                of_order(f32::NEG_INFINITY)?
            ]
        }
        ("truth", [x]) => {
            all![any(&gt(x, 1.0)?, 2)?, all(&gt(x, -1.0)?, 2)?, sum(&gt(x, 0.0)?, 0)?]
        }
        ("mse", [x, target, grad]) => all![
            mse_loss(x, target, reduction())?,
            mse_loss_backward(&grad.to_dtype()?, x, target, reduction())?
        ],
        ("bce", [x, target, grad]) => all![
            binary_cross_entropy_with_logits(x, target, reduction())?,
            binary_cross_entropy_with_logits_backward(&grad.to_dtype()?, x, target, reduction())?,
        ],
        ("linear", [x, weight, bias, grad]) => {
            let [of_x, of_weight, of_bias] = linear_backward(grad, x, weight)?;
            all![Gemm::new().bias(bias).linear(x, weight)?, of_x, of_weight, of_bias]
        }
        _ => return Ok(None),
    }))
}

fn moves<T: Real>(
    name: &str,
    options: &[isize],
    inputs: &[Tensor<T>],
) -> Outcome<Option<Vec<Tensor>>> {
    let axis = options.first().copied().unwrap_or(0);
    Ok(Some(match (name, inputs) {
        ("gather", [x, ids, source]) => {
            let ids = &scrambled(&ids.to_dtype()?);
            all![
                gather(x, axis, ids)?,
                scatter(x, axis, ids, source)?,
                scatter_add(x, axis, ids, source)?
            ]
        }
        ("index", [x, ids, source]) => all![
            index_select(x, axis, &ids.to_dtype()?)?,
            index_add(x, axis, &ids.to_dtype()?, source)?
        ],
        ("pad", [x]) => {
            let with = |padding| pad(x, &[1, 2, 2, 0], padding);
            all![
                with(Padding::Constant(T::from_f32(7.0)))?,
                with(Padding::Reflect)?,
                with(Padding::Replicate)?,
                with(Padding::Circular)?
            ]
        }
        ("arrange", [x]) => {
            let (stacked, parts) =
                (stack(&[x.select(0, 0)?, x.select(0, 1)?], -1)?, x.split(3, 2)?);
            all![
                stacked,
                parts[0],
                parts[1],
                flip(x, [0, 2])?,
                flip(x, 1)?,
                tril(x, 0)?,
                tril(x, -1)?,
                triu(x, 2)?
            ]
        }
        ("ordered", [x]) => {
            let (up, down) = (sort(x, axis)?, sort_descending(x, axis)?);
            all![
                cumsum(x, axis)?,
                cumprod(x, axis)?,
                up.0,
                up.1,
                down.0,
                down.1,
                topk(x, 2, axis)?.0
            ]
        }
        ("counted", [x]) => {
            let (kept, count) = compact(x, &gt(&x.select(0, 0)?, 0.0)?)?;
            all![
                kept.narrow(0, 0, count.item()? as usize)?,
                histc(x, 6, -1.5, 1.5)?,
                bincount(&(abs(x)? * 2.0)?.to_dtype::<u8>()?, 9)?
            ]
        }
        _ => return Ok(None),
    }))
}

fn signals<T: Real>(
    name: &str,
    options: &[isize],
    inputs: &[Tensor<T>],
) -> Outcome<Option<Vec<Tensor>>> {
    let option = |index: usize| options[index] as usize;
    let sizes = |first| {
        if name.ends_with("1d") {
            PerAxis::from(option(first))
        } else {
            [option(first), option(first + 1)].into()
        }
    };
    let conv =
        || Conv::new().stride(sizes(0)).padding(sizes(2)).dilation(sizes(4)).groups(option(8));
    let pool = || {
        Pool::new(option(0))
            .stride(option(1))
            .padding(option(2))
            .ceil_mode(option(3) == 1)
            .count_include_pad(option(4) == 1)
    };
    Ok(Some(match (name, inputs) {
        ("conv2d", [x, weight, bias, grad]) => {
            let [of_x, of_weight, of_bias] = conv2d_backward(grad, x, weight, conv())?;
            all![conv2d(x, weight, Some(bias), conv())?, of_x, of_weight, of_bias]
        }
        ("conv1d", [x, weight, bias, grad]) => {
            let [of_x, of_weight, of_bias] = conv1d_backward(grad, x, weight, conv())?;
            all![conv1d(x, weight, Some(bias), conv())?, of_x, of_weight, of_bias]
        }
        ("conv_transpose2d", [x, weight, bias]) => {
            all![conv_transpose2d(x, weight, Some(bias), conv().output_padding(sizes(6)))?]
        }
        ("conv_transpose1d", [x, weight, bias]) => {
            all![conv_transpose1d(x, weight, Some(bias), conv().output_padding(sizes(6)))?]
        }
        ("max_pool2d", [x, grad]) => {
            all![max_pool2d(x, pool())?, max_pool2d_backward(grad, x, pool())?]
        }
        ("avg_pool2d", [x, grad]) => {
            all![avg_pool2d(x, pool())?, avg_pool2d_backward(grad, x, pool())?]
        }
        ("pool1d", [x]) => all![max_pool1d(x, pool().dilation(2))?, avg_pool1d(x, pool())?],
        ("channel_norms", [x, mean, var, weight, bias]) => {
            all![
                batch_norm(x, mean, var, weight, bias, 0.1)?,
                group_norm(x, 1, weight, bias, 0.1)?,
                group_norm(x, 2, weight, bias, 0.1)?
            ]
        }
        ("interpolate", [x]) => {
            use Interpolation::*;
            let by = |mode| interpolate(x, sizes(0), mode);
            all![
                by(Nearest)?,
                by(NearestExact)?,
                by(Bilinear)?,
                by(Area)?,
                by(BilinearAligned)?,
                adaptive_avg_pool2d(x, sizes(0))?
            ]
        }
        ("fft", [x]) => {
            all![fft(x)?, ifft(x)?, rfft(&x.select(-1, 0)?)?, irfft(x, 6)?, irfft(x, 7)?]
        }
        _ => return Ok(None),
    }))
}

type Family<T> = fn(&str, &[isize], &[Tensor<T>]) -> Outcome<Option<Vec<Tensor>>>;

fn check<T: Real>(device: &Device, family: Family<T>, as_views: bool) -> Outcome<usize> {
    let fixture: serde_json::Value = serde_json::from_str(include_str!("recorded.json")).unwrap();
    let mut count = 0;
    for (name, options, inputs, expected) in
        serde_json::from_value::<Vec<Case>>(fixture["cases"].clone()).unwrap()
    {
        let upload = |(shape, values): &Values| {
            let x = Tensor::from_slice(
                device,
                &Vec::from_iter(values.iter().map(|&x| T::from_f32(x as f32))),
                shape,
            )
            .unwrap();
            // Its elements start at an odd place, too.
            if as_views && !shape.is_empty() {
                scrambled(&stack(&[&x, &x], 0).unwrap()).select(0, 1).unwrap()
            } else {
                x
            }
        };
        let Some(actual) = family(&name, &options, &Vec::from_iter(inputs.iter().map(upload)))?
        else {
            continue;
        };
        assert_eq!(actual.len(), expected.len(), "{name}");
        for (index, (actual, (shape, values))) in actual.iter().zip(expected).enumerate() {
            println!("{name} {options:?}, result {index}");
            assert_eq!(actual.shape(), shape);
            assert_close(&actual.to_vec()?, &values, 1e-5 + rounding::<T>());
        }
        count += 1;
    }
    Ok(count)
}

macro_rules! tests {
    ($($name:ident: $family:ident, $cases:literal;)*) => {$(
        #[test]
        fn $name() -> Outcome {
            let Some(device) = device() else { return Ok(()) };
            assert_eq!(check::<f32>(&device, $family, false)?, $cases);
            // A driver compiles for each type and layout, which takes long.
            if device.as_wgpu().is_none() {
                check::<f32>(&device, $family, true)?;
                check::<f16>(&device, $family, true)?;
            }
            Ok(())
        }
    )*};
}

tests! {
    the_maths_is_pytorchs: maths, 16;
    the_data_moves_as_in_pytorch: moves, 11;
    vision_and_audio_are_pytorchs: signals, 29;
}
