//! Lesson 2: a 2D grid, your own types, and helpers that the host can call too.
//!
//! One kernel paints rings, and another blurs them more and more from left to right.
//! `cargo run --release --example 02_image -- rings.png` also writes the picture.

use kernel_runtime::prelude::*;

/// `#[device]` lets kernels use an item. A type and its methods go together in a module.
#[device]
mod picture {
    use kernel_runtime::prelude::*;

    /// Red, green, blue and opacity. A buffer of these has the bytes that a PNG encoder takes.
    pub type Pixel = [u8; 4];

    #[derive(Clone, Copy)]
    pub struct Size {
        pub width: usize,
        pub height: usize,
    }

    impl Size {
        pub fn contains(self, x: usize, y: usize) -> bool {
            x < self.width && y < self.height
        }

        pub fn index(self, x: usize, y: usize) -> usize {
            y * self.width + x
        }
    }

    pub fn to_pixel(colour: Vec4<f32>) -> Pixel {
        colour.to_array().map(|channel| channel.round() as u8)
    }
}

use picture::{Pixel, Size, to_pixel};

/// A parameter that is not a slice, such as `size`, is passed by value to every invocation.
#[kernel(workgroup_size = [16, 16])]
fn paint(size: Size, pixels: &mut [Pixel]) {
    let Vec3 { x, y, .. } = global_id();
    if size.contains(x, y) {
        let centre = vec2(size.width as f32, size.height as f32) / 2.0;
        let ring = (vec2(x as f32, y as f32).distance(centre) / 12.0) as u32;
        pixels[size.index(x, y)] = match ring % 3 {
            0 => [240, 80, 60, 255],
            1 => [250, 230, 190, 255],
            _ => [30, 70, 120, 255],
        };
    }
}

/// A Gaussian blur: the weighted mean of the pixels around `(x, y)`.
#[device]
fn blurred(size: Size, pixels: &[Pixel], x: usize, y: usize) -> Pixel {
    let reach = 6 * x / size.width;
    let (mut sum, mut total) = (Vec4::<f32>::ZERO, 0.0f32);
    for row in y.saturating_sub(reach)..size.height.min(y + reach + 1) {
        for column in x.saturating_sub(reach)..size.width.min(x + reach + 1) {
            let square = column.abs_diff(x).pow(2) + row.abs_diff(y).pow(2);
            let weight = (-2.0 * square as f32 / (reach * reach + 1) as f32).exp();
            sum += Vec4::from_array(pixels[size.index(column, row)].map(f32::from)) * weight;
            total += weight;
        }
    }
    to_pixel(sum / total)
}

/// The result needs its own buffer, since other invocations still read the old pixels.
#[kernel(workgroup_size = [16, 16])]
fn blur(size: Size, sharp: &[Pixel], soft: &mut [Pixel]) {
    let Vec3 { x, y, .. } = global_id();
    if size.contains(x, y) {
        soft[size.index(x, y)] = blurred(size, sharp, x, y);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new()?;
    let size = Size { width: 300, height: 200 };
    let (grid, len) = (Grid::threads([size.width, size.height]), size.width * size.height);

    // Launches run in order, so the second sees everything that the first wrote.
    let (mut sharp, mut soft) = (device.empty(len)?, device.empty(len)?);
    paint::launch(&device, grid, size, &mut sharp)?;
    blur::launch(&device, grid, size, &sharp, &mut soft)?;
    let (sharp, soft) = (sharp.to_vec()?, soft.to_vec()?);

    // The helper is still ordinary Rust. A device's `exp` may differ in its last bits.
    assert_ne!(sharp, soft);
    for (index, actual) in soft.iter().enumerate() {
        let expected = blurred(size, &sharp, index % size.width, index / size.width);
        assert!(actual.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1), "pixel {index}");
    }
    println!("All {len} pixels match the host's, on {}.", device.info());

    if let Some(path) = std::env::args_os().nth(1) {
        let mut image = Vec::new();
        let mut png = png::Encoder::new(&mut image, size.width as u32, size.height as u32);
        png.set_color(png::ColorType::Rgba);
        png.write_header()?.write_image_data(soft.as_flattened())?;
        std::fs::write(&path, image)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}
