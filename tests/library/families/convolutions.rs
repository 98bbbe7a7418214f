//! Each variant of a convolution against the sum of its terms.

use kernel_tests::device;
use kernels::*;

use crate::variants::support::{Outcome, check, sample};
use crate::variants::tables::{Chosen, for_variants};

#[derive(Clone, Copy, Debug)]
struct Case {
    x: [usize; 4],
    weight: [usize; 4],
    /// The stride, the padding and the dilation.
    steps: [[usize; 2]; 3],
}

impl Case {
    fn options(self) -> Conv {
        let [stride, padding, dilation] = self.steps;
        Conv::new()
            .stride(stride)
            .padding(padding)
            .dilation(dilation)
            .groups(self.x[1] / self.weight[1])
    }

    fn shape(self) -> [usize; 4] {
        let [stride, padding, dilation] = self.steps;
        let len = |axis: usize| {
            (self.x[2 + axis] + 2 * padding[axis]
                - dilation[axis] * (self.weight[2 + axis] - 1)
                - 1)
                / stride[axis]
                + 1
        };
        [self.x[0], self.weight[0], len(0), len(1)]
    }

    /// Calls `term` with the places of each result, and of each input and weight that it multiplies.
    fn each_term(self, mut term: impl FnMut(usize, usize, usize)) {
        let (Self { x, weight, steps: [stride, padding, dilation] }, shape) = (self, self.shape());
        let (taps, in_group) = (weight[1] * weight[2] * weight[3], weight[0] * weight[1] / x[1]);
        for place in 0..shape.iter().product() {
            let (pixel, plane) =
                ([place / shape[3] % shape[2], place % shape[3]], place / shape[3] / shape[2]);
            for k in 0..taps {
                let tap = [k / weight[3] % weight[2], k % weight[3]];
                let [down, across] = [0, 1].map(|axis| {
                    (pixel[axis] * stride[axis] + tap[axis] * dilation[axis])
                        .wrapping_sub(padding[axis])
                });
                let channel = plane / shape[1] * x[1]
                    + plane % shape[1] / in_group * weight[1]
                    + k / weight[3] / weight[2];
                if down < x[2] && across < x[3] {
                    term(
                        place,
                        (channel * x[2] + down) * x[3] + across,
                        plane % shape[1] * taps + k,
                    );
                }
            }
        }
    }

    fn check<T: Real>(self, device: &Device, precision: Precision) -> Outcome {
        println!("{self:?}");
        // Multiples of 1/64, which tensor cores take exactly.
        let exact = |seed, shape: &[usize]| -> Outcome<_> {
            let tensor = (round(&sample::<f32>(device, seed, shape, 32.0).0)? / 64.0)?;
            Ok((tensor.to_dtype::<T>()?, crate::variants::support::values(&tensor)))
        };
        let (shape, options) = (self.shape(), self.options().precision(precision));
        let [x, weight, bias, grad] = [
            exact(1, &self.x)?,
            exact(2, &self.weight)?,
            exact(3, &shape[1..2])?,
            exact(4, &shape)?,
        ];
        let mut y = Vec::from_iter(
            (0..grad.1.len()).map(|place| bias.1[place / shape[3] / shape[2] % shape[1]]),
        );
        let (mut of_x, mut of_weight) = (vec![0.0; x.1.len()], vec![0.0; weight.1.len()]);
        self.each_term(|place, pixel, tap| {
            y[place] += x.1[pixel] * weight.1[tap];
            of_x[pixel] += grad.1[place] * weight.1[tap];
            of_weight[tap] += grad.1[place] * x.1[pixel];
        });
        check(&conv2d(&x.0, &weight.0, Some(&bias.0), options)?, &y, 1e-6);
        let grads = conv2d_backward(&grad.0, &x.0, &weight.0, options)?;
        check(&grads[0], &of_x, 1e-6);
        check(&grads[1], &of_weight, 1e-6);
        Ok(())
    }
}

const SAME: [[usize; 2]; 3] = [[1, 1]; 3];

fn each_shape(chosen: &Chosen) -> Outcome {
    let (device, precision) = (&chosen.device, chosen.precision());
    let cases = [
        Case { x: [2, 3, 9, 9], weight: [35, 3, 3, 3], steps: SAME },
        Case { x: [1, 6, 7, 11], weight: [10, 3, 2, 3], steps: [[2, 3], [3, 0], [2, 1]] },
        // K is long enough to be split, or to be packed in several runs.
        Case { x: [1, 231, 2, 3], weight: [3, 231, 3, 3], steps: SAME },
    ];
    cases.into_iter().enumerate().try_for_each(|(index, case)| {
        let (x, weight) =
            (Tensor::<f32>::zeros(device, &case.x)?, Tensor::zeros(device, &case.weight)?);
        let forward = || conv2d(&x, &weight, None, case.options().precision(precision)).map(drop);
        let is_half = index == 1 && device.as_wgpu().is_none();
        chosen.run(forward, || {
            if is_half {
                case.check::<f16>(device, precision)
            } else {
                case.check::<f32>(device, precision)
            }
        })
    })
}

for_variants!("conv", each_shape: on_tensor_cores = TensorCores, on_a_gpu = Gpu, on_a_software_driver = Software, on_the_cpu = Cpu);

#[test]
fn depthwise() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    Case { x: [1, 2, 1, 150], weight: [2, 1, 1, 5], steps: [[1, 1], [0, 2], [1, 1]] }
        .check::<f32>(&device, Precision::Highest)?;
    Case { x: [2, 3, 9, 10], weight: [6, 1, 3, 3], steps: SAME }
        .check::<f32>(&device, Precision::Highest)?;
    Case { x: [2, 2, 1100, 3], weight: [1, 2, 2, 2], steps: [[2, 1], [0, 1], [1, 2]] }
        .check::<f32>(&device, Precision::Highest)
}

#[test]
fn large_ones_are_cut_into_pieces() -> Outcome {
    let Some(device) = device().filter(|device| super::sizes(device, [1], 0) == [1]) else {
        return Ok(());
    };
    // Its patches are packed in parts, and its weight's gradient is too long for one running sum.
    Case { x: [1, 8, 130, 131], weight: [3, 8, 3, 3], steps: SAME }
        .check::<f32>(&device, Precision::Highest)
}
