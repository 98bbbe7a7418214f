//! Prints the five likeliest of ImageNet's classes for each PNG or JPEG file.

use std::io::{Write, stdout};

use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader};
use kernels::{Device, Tensor};
use llama::Source;
use models::{ResNet, Result};

const SIZE: usize = 224;

/// The middle of the upright image, as timm prepares it.
fn read(device: &Device, path: &str) -> Result<Tensor<u8>> {
    let mut reader = ImageReader::open(path)?.with_guessed_format()?;
    reader.no_limits();
    let mut decoder = reader.into_decoder()?;
    let (orientation, mut image) = (decoder.orientation()?, DynamicImage::from_decoder(decoder)?);
    image.apply_orientation(orientation);
    let (side, margin) =
        (image.width().min(image.height()), |len: u32, side: u32| (len - side) / 2);
    let side = (side * 95).div_ceil(100);
    let middle =
        image.crop_imm(margin(image.width(), side), margin(image.height(), side), side, side);
    let pixels = middle.resize_exact(SIZE as u32, SIZE as u32, FilterType::CatmullRom).into_rgb8();
    Ok(Tensor::from_slice(device, &pixels, &[1, SIZE, SIZE, 3])?)
}

fn main() -> std::process::ExitCode {
    models::main("classify IMAGE...", |paths| {
        let device = Device::new()?;
        let images = paths
            .iter()
            .map(|path| read(&device, path).map_err(|cause| format!("{path}: {cause}").into()));
        let images = kernels::concat(&images.collect::<Result<Vec<_>>>()?, 0)?;
        let model = ResNet::load(&device, &Source::find(ResNet::NAME)?)?;
        let (shares, classes) = models::timed(|| {
            let (shares, classes) =
                kernels::topk(&kernels::softmax(&model.classify(&images)?, 1)?, 5, 1)?;
            Ok((shares.to_vec()?, classes.to_vec()?))
        })?;
        for (index, (share, class)) in shares.iter().zip(classes).enumerate() {
            writeln!(stdout(), "{share:.5}  class {class:3}  {}", paths[index / 5])?;
        }
        Ok(())
    })
}
