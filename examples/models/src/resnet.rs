//! Image classes from a ResNet of basic blocks, such as timm's ResNet-18.

use kernels::{Conv, Device, Gemm, Pool, Tensor, relu};
use llama::Source;

use crate::Result;
use crate::layers::Weights;

/// A classifier of ImageNet's 1,000 classes.
pub struct ResNet(Weights);

impl ResNet {
    /// The usual model.
    pub const NAME: &str = "timm/resnet18.a1_in1k";

    /// Downloads it if need be.
    pub fn load(device: &Device, source: &Source) -> Result<Self> {
        Weights::load(device, source).map(Self)
    }

    /// The logits of `[batch, height, width, 3]` pixels of red, green and blue.
    pub fn classify(&self, pixels: &Tensor<u8>) -> Result<Tensor> {
        let of_channels = |values: [f32; 3]| {
            Tensor::from_slice(&self.0.device, &values.map(|value| 255.0 * value), &[3, 1, 1])
        };
        let x = (pixels.permute(&[0, 3, 1, 2])?.to_dtype::<f32>()?
            - of_channels([0.485, 0.456, 0.406])?)?;
        let x = self.convolve(["conv1", "bn1"], &(x / of_channels([0.229, 0.224, 0.225])?)?, 2)?;
        let mut x = relu(&kernels::max_pool2d(&x, Pool::new(3).stride(2).padding(1))?)?;
        for stage in 1..=4 {
            let blocks = (0..).map(|block| format!("layer{stage}.{block}"));
            for block in blocks.take_while(|block| self.0.find(block, "conv1.weight").is_some()) {
                x = self.block(&block, x)?;
            }
        }
        self.0.linear("fc", Gemm::new(), &kernels::mean(&x, [2, 3])?)
    }

    fn block(&self, block: &str, x: Tensor) -> Result<Tensor> {
        let shrinks = self.0.find(block, "downsample.0.weight").is_some();
        let convolve = |[conv, norm]: [&str; 2], x, stride| {
            self.convolve([&format!("{block}.{conv}"), &format!("{block}.{norm}")], x, stride)
        };
        let hidden = relu(&convolve(["conv1", "bn1"], &x, if shrinks { 2 } else { 1 })?)?;
        let shortcut =
            if shrinks { convolve(["downsample.0", "downsample.1"], &x, 2)? } else { x.clone() };
        Ok(relu(&(convolve(["conv2", "bn2"], &hidden, 1)? + shortcut)?)?)
    }

    /// A convolution and its batch norm.
    fn convolve(&self, [conv, norm]: [&str; 2], x: &Tensor, stride: usize) -> Result<Tensor> {
        let weight = self.0.get(conv, "weight")?;
        let padding = weight.shape().last().map_or(0, |size| size / 2);
        let y = kernels::conv2d(x, weight, None, Conv::new().stride(stride).padding(padding))?;
        let [mean, var, weight, bias] =
            ["running_mean", "running_var", "weight", "bias"].map(|part| self.0.get(norm, part));
        Ok(kernels::batch_norm(&y, mean?, var?, weight?, bias?, 1e-5)?)
    }
}
