//! Lesson 9: traits, and structs that hold buffers.
//!
//! A path tracer renders spheres and triangles, which it finds through a bounding volume hierarchy.
//! `cargo run --release --example 09_path_tracer -- scene.png` also writes the picture.

use kernel_runtime::prelude::*;

/// A trait and its `impl`s go in a module, as a type and its methods do.
#[device]
mod geometry {
    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy)]
    pub struct Ray {
        pub origin: Vec3<f32>,
        pub direction: Vec3<f32>,
    }

    #[derive(Clone, Copy)]
    #[repr(u32)]
    pub enum Finish {
        Matte,
        Mirror,
        Lamp,
    }

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Material {
        pub colour: Vec3<f32>,
        pub finish: Finish,
    }

    #[derive(Clone, Copy)]
    pub struct Hit {
        pub distance: f32,
        pub normal: Vec3<f32>,
        pub material: Material,
    }

    pub trait Shape {
        /// Where the ray first meets the shape, if that is nearer than `limit`.
        fn hit(&self, ray: Ray, limit: f32) -> Option<Hit>;

        fn bounds(&self) -> Bounds;
    }

    /// The minimum distance of a hit, so that a ray does not hit the surface that it has just left.
    const NEAREST: f32 = 1e-3;

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Bounds {
        pub min: Vec3<f32>,
        pub max: Vec3<f32>,
    }

    impl Bounds {
        pub fn union(self, other: Self) -> Self {
            Self { min: self.min.min(other.min), max: self.max.max(other.max) }
        }

        pub fn is_crossed(&self, ray: Ray, limit: f32) -> bool {
            let [a, b] = [self.min, self.max].map(|corner| (corner - ray.origin) / ray.direction);
            a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(limit)
        }
    }

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Sphere {
        pub centre: Vec3<f32>,
        pub radius: f32,
        pub material: Material,
    }

    impl Shape for Sphere {
        fn hit(&self, ray: Ray, limit: f32) -> Option<Hit> {
            let offset = self.centre - ray.origin;
            let middle = offset.dot(ray.direction);
            let square = self.radius.powi(2) - offset.length_squared() + middle * middle;
            let distance = middle - square.max(0.0).sqrt();
            (square > 0.0 && (NEAREST..limit).contains(&distance)).then(|| Hit {
                distance,
                normal: (ray.direction * distance - offset) / self.radius,
                material: self.material,
            })
        }

        fn bounds(&self) -> Bounds {
            Bounds { min: self.centre - self.radius, max: self.centre + self.radius }
        }
    }

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Triangle {
        pub corners: [Vec3<f32>; 3],
        pub material: Material,
    }

    impl Shape for Triangle {
        fn hit(&self, ray: Ray, limit: f32) -> Option<Hit> {
            let [a, b, c] = self.corners.map(|corner| corner - ray.origin);
            let normal = (b - a).cross(c - a).normalize();
            let distance = a.dot(normal) / ray.direction.dot(normal);
            // The ray is inside if it passes all three edges on the same side.
            let sides = [a.cross(b), b.cross(c), c.cross(a)].map(|edge| edge.dot(ray.direction));
            let is_inside = sides.iter().all(|side| side * sides[0] > 0.0);
            (is_inside && (NEAREST..limit).contains(&distance)).then(|| Hit {
                distance,
                normal: normal * -ray.direction.dot(normal).signum(),
                material: self.material,
            })
        }

        fn bounds(&self) -> Bounds {
            let [a, b, c] = self.corners;
            Bounds { min: a.min(b).min(c), max: a.max(b).max(c) }
        }
    }

    /// Two shapes together are a shape.
    impl<A: Shape, B: Shape> Shape for (A, B) {
        fn hit(&self, ray: Ray, limit: f32) -> Option<Hit> {
            let first = self.0.hit(ray, limit);
            self.1.hit(ray, first.map_or(limit, |hit| hit.distance)).or(first)
        }

        fn bounds(&self) -> Bounds {
            self.0.bounds().union(self.1.bounds())
        }
    }
}

#[device]
mod hierarchy {
    use super::geometry::{Bounds, Hit, Ray, Shape};

    /// A bounding box in the tree. Its descendants follow it in the buffer, so traversal needs no stack.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Node {
        bounds: Bounds,
        /// The number of nodes in its subtree, including itself.
        size: u32,
        /// For a leaf, the index of its shape.
        shape: u32,
    }

    /// A bounding volume hierarchy. It holds two buffers, but a kernel takes it as one parameter.
    pub struct Bvh<'a, S> {
        pub nodes: &'a [Node],
        pub shapes: &'a [S],
    }

    impl<S: Shape> Shape for Bvh<'_, S> {
        fn hit(&self, ray: Ray, mut limit: f32) -> Option<Hit> {
            let (mut nearest, mut next) = (None, 0);
            while let Some(node) = self.nodes.get(next) {
                if !node.bounds.is_crossed(ray, limit) {
                    next += node.size as usize;
                    continue;
                }
                if node.size == 1
                    && let Some(hit) = self.shapes[node.shape as usize].hit(ray, limit)
                {
                    (nearest, limit) = (Some(hit), hit.distance);
                }
                next += 1;
            }
            nearest
        }

        fn bounds(&self) -> Bounds {
            self.nodes[0].bounds
        }
    }

    impl Node {
        /// Sorts the shapes, and makes their tree. It uses the heap, so it stays on the host.
        pub fn tree<S: Shape>(shapes: &mut [S], first: usize) -> Vec<Node> {
            let Some(bounds) = shapes.iter().map(S::bounds).reduce(Bounds::union) else {
                return Vec::new();
            };
            let mut nodes = vec![Node { bounds, size: 1, shape: first as u32 }];
            if shapes.len() > 1 {
                let axis = (bounds.max - bounds.min).max_position();
                shapes.sort_by(|a, b| a.bounds().min[axis].total_cmp(&b.bounds().min[axis]));
                let (left, right) = shapes.split_at_mut(shapes.len() / 2);
                nodes.extend(Self::tree(left, first));
                nodes.extend(Self::tree(right, first + left.len()));
                nodes[0].size = nodes.len() as u32;
            }
            nodes
        }
    }
}

#[device]
mod tracing {
    use std::f32::consts::TAU;

    use kernel_runtime::prelude::*;

    use super::geometry::{Finish, Ray, Shape};

    const BOUNCES: u32 = 5;

    struct Random(u32);

    impl Random {
        /// A random number from 0 up to, but not including, 1.
        fn fraction(&mut self) -> f32 {
            self.0 = self.0.wrapping_add(0x9e37_79b9);
            let mixed = (self.0 ^ self.0 >> 16).wrapping_mul(0x21f0_aaad);
            ((mixed ^ mixed >> 15).wrapping_mul(0x735a_2d97) >> 8) as f32 / (1 << 24) as f32
        }

        fn direction(&mut self) -> Vec3<f32> {
            let z = 2.0 * self.fraction() - 1.0;
            (Vec2::from_angle(TAU * self.fraction()) * (1.0 - z * z).sqrt()).extend(z)
        }
    }

    /// The light that arrives along a ray.
    fn trace(scene: &impl Shape, mut ray: Ray, random: &mut Random) -> Vec3<f32> {
        let mut tint = Vec3::ONE;
        for _ in 0..BOUNCES {
            let Some(hit) = scene.hit(ray, f32::MAX) else {
                return tint * vec3(0.9, 0.8, 0.7).lerp(vec3(0.2, 0.4, 0.8), ray.direction.y.abs());
            };
            tint *= hit.material.colour;
            ray.origin += ray.direction * hit.distance;
            ray.direction = match hit.material.finish {
                Finish::Matte => (hit.normal + random.direction()).normalize_or(hit.normal),
                Finish::Mirror => ray.direction.reflect(hit.normal),
                Finish::Lamp => return tint,
            };
        }
        Vec3::ZERO
    }

    pub fn pixel(scene: &impl Shape, at: [usize; 2], size: [usize; 2], samples: u32) -> [u8; 4] {
        let mut random = Random(((at[0] * size[1] + at[1]) as u32).wrapping_mul(0x2c9277b5));
        let [at, size] = [at, size].map(|[row, column]| vec2(column, row).as_vec2());
        let sample = |_| {
            let point = (at + vec2(random.fraction(), random.fraction()) - size / 2.0) / size.x;
            let direction = vec3(point.x, -0.22 - point.y, -1.0).normalize();
            trace(scene, Ray { origin: vec3(0.0, 2.6, 9.0), direction }, &mut random)
        };
        let light = (0..samples).map(sample).sum::<Vec3<f32>>() / samples as f32;
        light.sqrt().extend(1.0).map(|channel| (255.0 * channel) as u8).to_array()
    }
}

use geometry::{Finish, Material, Shape, Sphere, Triangle};
use hierarchy::{Bvh, Node};

/// Renders any `Shape`. `instantiate!` compiles it for a concrete type, in this crate or in another.
#[kernel(workgroup_size = [8, 8])]
fn render<S: Shape>(scene: S, samples: u32, mut image: StridedMut<[u8; 4], 2>) {
    let (at, size) = ([global_id().y, global_id().x], image.shape());
    if let Some(pixel) = image.get_mut(at) {
        *pixel = tracing::pixel(&scene, at, size, samples);
    }
}

instantiate!(render_scene = render<(Bvh<Sphere>, Bvh<Triangle>)>);

fn scene() -> (Vec<Sphere>, Vec<Triangle>) {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut spheres = Vec::from_iter((0..80).map(|i| {
        let (angle, radius) = (i as f32 * 2.4, 0.12 + 0.16 * rng.f32());
        let place = Vec2::from_angle(angle) * (1.6 + 0.04 * i as f32);
        let colour = vec3(rng.f32(), rng.f32(), rng.f32());
        let material = match i % 8 {
            0 => Material { colour: colour * 3.0 + 1.0, finish: Finish::Lamp },
            1 | 2 => Material { colour: colour * 0.4 + 0.6, finish: Finish::Mirror },
            _ => Material { colour: colour * colour, finish: Finish::Matte },
        };
        Sphere { centre: vec3(place.x, radius, place.y), radius, material }
    }));
    let material = Material { colour: Vec3::splat(0.9), finish: Finish::Mirror };
    spheres.push(Sphere { centre: Vec3::Y, radius: 1.0, material });

    let material = Material { colour: Vec3::splat(0.45), finish: Finish::Matte };
    let rim =
        |i: usize| (Vec2::from_angle(i as f32 * std::f32::consts::TAU / 9.0) * 6.0).extend(0.0);
    let floor = (0..9)
        .map(|i| Triangle { corners: [Vec3::ZERO, rim(i).xzy(), rim(i + 1).xzy()], material });
    (spheres, floor.collect())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1);
    let (size @ [height, width], samples) =
        if path.is_some() { ([360, 640], 32) } else { ([36, 64], 4) };
    let (mut spheres, mut triangles) = scene();
    let (sphere_tree, triangle_tree) = (Node::tree(&mut spheres, 0), Node::tree(&mut triangles, 0));

    let device = Device::new()?;
    let (balls, ball_nodes) = (device.upload(&spheres)?, device.upload(&sphere_tree)?);
    let (floor, floor_nodes) = (device.upload(&triangles)?, device.upload(&triangle_tree)?);
    let mut image = device.empty(height * width)?;
    // A launch takes a struct's host type, `Host<..>`, which has a buffer view in place of each slice.
    let scene = (
        Host::<Bvh<Sphere>> { nodes: ball_nodes.view(), shapes: balls.view() },
        Host::<Bvh<Triangle>> { nodes: floor_nodes.view(), shapes: floor.view() },
    );
    render_scene::launch(
        &device,
        Grid::threads([width, height]),
        scene,
        samples,
        image.shaped_mut(size)?,
    )?;
    let image = image.to_vec()?;

    // The same code runs on the host. A rounding difference can change a ray's path, so a few pixels differ.
    let scene = (
        Bvh { nodes: &sphere_tree, shapes: &spheres },
        Bvh { nodes: &triangle_tree, shapes: &triangles },
    );
    let places = (0..image.len()).step_by(image.len() / 1000);
    let agrees = |&place: &usize| {
        let expected = tracing::pixel(&scene, [place / width, place % width], size, samples);
        image[place].iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 3)
    };
    let (right, all) = (places.clone().filter(agrees).count(), places.count());
    assert!(right * 100 >= all * 98, "only {right} of {all} pixels match the host's");
    println!("{right} of {all} pixels match the host's, on {}.", device.info());

    if let Some(path) = path {
        let mut file = Vec::new();
        let mut png = png::Encoder::new(&mut file, width as u32, height as u32);
        png.set_color(png::ColorType::Rgba);
        png.write_header()?.write_image_data(image.as_flattened())?;
        std::fs::write(&path, file)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}
