//! Lesson 12: automatic differentiation. Gradient descent fits rounded boxes to a picture.
//!
//! One function draws the scene from signed distances. `backward` has the compiler derive its backward
//! pass, through the loop over the shapes, and add each pixel's contribution to the shapes' gradients.
//!
//! Given a file path, it fits a larger picture, and writes the target, the initial guess and the fit there as a PNG.

use kernel_runtime::autodiff::{backward, requires_grad};
use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Shape {
    centre: Vec2<f32>,
    half_size: Vec2<f32>,
    rounding: f32,
    angle: f32,
    colour: Vec3<f32>,
}

/// The distance to the shape's edge, negative inside. `abs`, `max` and the length of a zero vector
/// need no special care to be differentiated.
#[device]
fn signed_distance(shape: &Shape, point: Vec2<f32>) -> f32 {
    let local = Vec2::from_angle(-shape.angle).rotate(point - shape.centre);
    let beyond = local.abs() - shape.half_size;
    beyond.max(Vec2::ZERO).length() + beyond.max_element().min(0.0) - shape.rounding
}

/// Paints each shape over the earlier ones. A hard edge has no useful gradient, so `blur` softens it.
#[device]
fn paint(shapes: &[Shape], point: Vec2<f32>, blur: f32) -> Vec3<f32> {
    let mut colour = Vec3::ONE;
    for shape in shapes {
        let cover = 0.5 - 0.5 * (signed_distance(shape, point) / blur).tanh();
        colour = colour.lerp(shape.colour, cover);
    }
    colour
}

#[device]
fn point_of(pixel: usize, side: usize) -> Vec2<f32> {
    (vec2(pixel % side, pixel / side).as_vec2() + 0.5) / side as f32
}

#[kernel(workgroup_size = 64)]
fn draw(shapes: &[Shape], side: usize, blur: f32, image: &mut [Vec3<f32>]) {
    if let Some(pixel) = image.get_mut(global_id().x) {
        *pixel = paint(shapes, point_of(global_id().x, side), blur);
    }
}

/// `gradient` has one number for each number of `shapes`.
#[kernel(workgroup_size = 64)]
fn add_gradient(
    shapes: &[Shape],
    side: usize,
    blur: f32,
    picture: &[Vec3<f32>],
    gradient: &[AtomicF32],
) {
    let pixel = global_id().x;
    if pixel < picture.len() {
        backward(|| {
            let painted = paint(requires_grad(shapes, gradient), point_of(pixel, side), blur);
            painted.distance_squared(picture[pixel])
        });
    }
}

/// An Adam-like update, which divides the mean gradient by its recent magnitude. It also zeroes the
/// gradient for the next step.
#[kernel(workgroup_size = 64)]
fn descend(rate: f32, values: &mut [f32], gradient: &mut [f32], moments: &mut [Vec2<f32>]) {
    let i = global_id().x;
    if i < values.len() {
        let slope = std::mem::replace(&mut gradient[i], 0.0);
        moments[i] = moments[i].lerp(vec2(slope, slope * slope), 0.3);
        values[i] -= rate * moments[i].x / (moments[i].y.sqrt() + 1e-6);
    }
}

/// A sun over a hill, with a house. It is not made of boxes, so the fit can only approximate it.
fn landscape(point: Vec2<f32>) -> Vec3<f32> {
    let Vec2 { x, y } = point;
    if (0.55..0.8).contains(&x) && (0.5..0.75).contains(&y) {
        vec3(0.75, 0.25, 0.2)
    } else if y < 0.5 && (x - 0.675).abs() < y - 0.32 {
        vec3(0.3, 0.2, 0.2)
    } else if y > 0.7 + 0.06 * (5.0 * x).sin() {
        vec3(0.25, 0.6, 0.25)
    } else if point.distance(vec2(0.25, 0.25)) < 0.13 {
        vec3(1.0, 0.8, 0.1)
    } else {
        vec3(0.6, 0.8, 1.0)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1);
    let (side, across, steps) = if path.is_some() { (128, 5, 400) } else { (16, 3, 30) };
    let picture = Vec::from_iter((0..side * side).map(|pixel| landscape(point_of(pixel, side))));
    let start = Vec::from_iter((0..across * across).map(|place| Shape {
        centre: point_of(place, across),
        half_size: Vec2::splat(0.25 / across as f32),
        rounding: 0.2 / across as f32,
        angle: 0.0,
        colour: Vec3::splat(0.5),
    }));

    let device = Device::new()?;
    let (target, mut shapes) = (device.upload(&picture)?, device.upload(&start)?);
    let numbers = size_of_val(&start[..]) / size_of::<f32>();
    let (mut gradient, mut moments) = (device.zeros(numbers)?, device.zeros(numbers)?);
    let (pixels, sharp) = (Grid::threads(picture.len()), 0.5 / side as f32);
    let drawn = |shapes: &Buffer<Shape>| {
        let mut image = device.empty(picture.len())?;
        draw::launch(&device, pixels, shapes, side, sharp, &mut image)?;
        image.to_vec()
    };

    let before = drawn(&shapes)?;
    for step in 0..steps {
        // A wide blur and large steps first move the shapes into place. Then both shrink, to refine the outlines.
        let left = 1.0 - step as f32 / steps as f32;
        let (blur, rate) = (sharp + 0.03 * left * left, 0.3 * left / (steps as f32).sqrt());
        add_gradient::launch(&device, pixels, &shapes, side, blur, &target, &mut gradient)?;
        let values = shapes.view_mut().cast::<f32>()?;
        descend::launch(
            &device,
            Grid::threads(numbers),
            rate,
            values,
            &mut gradient,
            &mut moments,
        )?;
    }
    let after = drawn(&shapes)?;

    let [first, last] = [&before, &after].map(|image| {
        let squares = image.iter().zip(&picture).map(|(a, &b)| a.distance_squared(b));
        squares.sum::<f32>() / picture.len() as f32
    });
    assert!(last < 0.25 * first, "the error has only gone from {first} to {last}");
    println!("The mean squared error has gone from {first:.4} to {last:.4}, on {}.", device.info());

    if let Some(path) = path {
        let rows = (0..side)
            .flat_map(|row| [&picture, &before, &after].map(|it| &it[row * side..][..side]));
        let bytes = Vec::from_iter(
            rows.flatten().flat_map(|pixel| pixel.to_array().map(|it| (255.0 * it) as u8)),
        );
        let mut file = Vec::new();
        let mut png = png::Encoder::new(&mut file, 3 * side as u32, side as u32);
        png.set_color(png::ColorType::Rgb);
        png.write_header()?.write_image_data(&bytes)?;
        std::fs::write(&path, file)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}
