use kernels::runtime::prelude::*;

#[device]
const STEPS: u32 = 64;

/// Draws the Julia set of z² + c.
#[kernel(workgroup_size = [16, 4])]
pub fn julia(c: [f32; 2], width: usize, pixels: &mut [u32]) {
    let (column, row) = (global_id().x, global_id().y);
    let height = pixels.len() / width;
    if column >= width || row >= height {
        return;
    }
    let zoom = 3.4 / width as f32;
    let mut x = (column as f32 - 0.5 * width as f32) * zoom;
    let mut y = (row as f32 - 0.5 * height as f32) * zoom;
    let mut glow = 0.0;
    for _ in 0..STEPS {
        let square = x * x + y * y;
        if square > 16.0 {
            break;
        }
        glow += (1.0 - square / 16.0).powi(8);
        (x, y) = (x * x - y * y + c[0], 2.0 * x * y + c[1]);
    }
    pixels[row * width + column] = colour(glow / 40.0);
}

/// From night blue through teal to gold, as RGBA bytes.
#[device]
fn colour(t: f32) -> u32 {
    let byte = |level: f32| (level.min(1.0) * 255.0) as u32;
    let red = byte(0.03 + 2.2 * t * t);
    let green = byte(0.04 + 1.5 * t - 0.7 * t * t);
    let blue = byte(0.10 + 2.4 * t - 2.6 * t * t);
    red | green << 8 | blue << 16 | 255 << 24
}
