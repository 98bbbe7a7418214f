//! Kernels in which the data decides what each invocation reads, and for how long it runs.

use kernel_benches::Result;
use kernels::runtime::prelude::*;

use crate::{Bench, LEN, floats, kernel_of, race};

#[device]
fn mandelbrot(i: usize, y: &mut [u32]) {
    let c = vec2((i % 256) as f32 / 100.0 - 2.0, (i / 256) as f32 / 100.0);
    let (mut z, mut steps) = (c, 0);
    while steps < 64 && z.x * z.x + z.y * z.y < 4.0 {
        (z, steps) = (vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c, steps + 1);
    }
    y[i] = steps;
}

#[device]
fn sparse_row(i: usize, starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    let mut sum = 0.0;
    for at in starts[i] as usize..starts[i + 1] as usize {
        sum += values[at] * x[columns[at] as usize];
    }
    y[i] = sum;
}

#[device]
fn search(i: usize, sorted: &[f32], wanted: &[f32], y: &mut [u32]) {
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = (low + high) / 2;
        (low, high) = if sorted[middle] < wanted[i] { (middle + 1, high) } else { (low, middle) };
    }
    y[i] = low as u32;
}

/// A node of a tree of intervals. A leaf has no children.
#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Node {
    bounds: [f32; 2],
    children: [u32; 2],
}

/// Counts the leaves near a point.
#[device]
fn walk(i: usize, nodes: &[Node], points: &[f32], y: &mut [u32]) {
    let (mut stack, mut depth, mut count) = ([0u32; 24], 1, 0);
    while depth > 0 {
        depth -= 1;
        let Node { bounds: [low, high], children } = nodes[stack[depth] as usize];
        if points[i] + 0.0005 < low || points[i] - 0.0005 > high {
            continue;
        }
        if children[0] == 0 {
            count += 1;
        } else {
            [stack[depth], stack[depth + 1]] = children;
            depth += 2;
        }
    }
    y[i] = count;
}

/// Along each side of the grid in which the points are sorted.
#[device]
const CELLS: usize = 80;

#[device]
fn cell(point: Vec2<f32>) -> [usize; 2] {
    [(point.y * CELLS as f32) as usize, (point.x * CELLS as f32) as usize]
}

#[device]
fn neighbours(i: usize, points: &[Vec2<f32>], starts: &[u32], y: &mut [u32]) {
    let (own, mut count) = (points[i], 0);
    let [row, column] = cell(own);
    for row in row.saturating_sub(1)..(row + 2).min(CELLS) {
        for column in column.saturating_sub(1)..(column + 2).min(CELLS) {
            for other in starts[row * CELLS + column]..starts[row * CELLS + column + 1] {
                let apart = points[other as usize] - own;
                count += u32::from(apart.x * apart.x + apart.y * apart.y < 1e-4);
            }
        }
    }
    y[i] = count;
}

/// Follows one ray among rough mirror balls, each of which is its centre and its radius.
#[device]
fn trace(i: usize, balls: &[Vec4<f32>], y: &mut [f32]) {
    let dot = |a: Vec3<f32>, b: Vec3<f32>| a.x * b.x + a.y * b.y + a.z * b.z;
    let mut direction = vec3((i % 256) as f32 / 256.0, (i / 256) as f32 / 128.0, 0.8);
    let (mut origin, mut light, mut seed) = (Vec3::ZERO, 1.0, i as u32);
    for _ in 0..8 {
        direction /= dot(direction, direction).sqrt();
        let (mut nearest, mut hit) = (100.0, balls.len());
        for (index, ball) in balls.iter().enumerate() {
            let apart = vec3(ball.x, ball.y, ball.z) - origin;
            let along = dot(apart, direction);
            let inside = ball.w * ball.w - dot(apart, apart) + along * along;
            if inside > 0.0 && along > inside.sqrt() + 0.001 && along - inside.sqrt() < nearest {
                (nearest, hit) = (along - inside.sqrt(), index);
            }
        }
        if hit == balls.len() {
            break;
        }
        origin += direction * nearest;
        let normal = (origin - vec3(balls[hit].x, balls[hit].y, balls[hit].z)) / balls[hit].w;
        seed = seed.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        direction += normal * ((seed >> 24) as f32 / 256.0 - 2.0 * dot(direction, normal));
        light *= 0.7;
    }
    y[i] = light;
}

kernel_of!(mandelbrots = mandelbrot() -> u32);
kernel_of!(sparse_rows = sparse_row(starts: u32, columns: u32, values: f32, x: f32) -> f32);
kernel_of!(searches = search(sorted: f32, wanted: f32) -> u32);
kernel_of!(walks = walk(nodes: Node, points: f32) -> u32);
kernel_of!(all_neighbours = neighbours(points: Vec2<f32>, starts: u32) -> u32);
kernel_of!(traces = trace(balls: Vec4<f32>) -> f32);

/// Adds the tree over sorted points, and gives its root.
fn grow(nodes: &mut Vec<Node>, points: &[f32]) -> u32 {
    let own = nodes.len();
    nodes.push(Node { bounds: [points[0], points[points.len() - 1]], children: [0; 2] });
    if points.len() > 1 {
        let (left, right) = points.split_at(points.len() / 2);
        nodes[own].children = [grow(nodes, left), grow(nodes, right)];
    }
    own as u32
}

pub fn run(bench: &Bench) -> Result<()> {
    let (mut random, x) = (fastrand::Rng::with_seed(1), floats(LEN, 1));
    race!(bench, "Mandelbrot set", mandelbrots = mandelbrot(), vec![0; LEN])?;

    let mut starts = vec![0];
    (0..LEN).for_each(|row| starts.push(starts[row] + random.u32(1..=15)));
    let values = floats(starts[LEN] as usize, 2);
    let columns = Vec::from_iter(values.iter().map(|_| random.u32(..LEN as u32)));
    race!(
        bench,
        "CSR rows of 1 to 15",
        sparse_rows = sparse_row(starts, columns, values, x),
        vec![0.0; LEN]
    )?;

    let (mut sorted, mut nodes) = (floats(4096, 3), Vec::new());
    sorted.sort_by(f32::total_cmp);
    race!(bench, "binary search", searches = search(sorted, x), vec![0; LEN])?;
    grow(&mut nodes, &sorted);
    race!(bench, "tree walk with a stack", walks = walk(nodes, x), vec![0; LEN])?;

    let mut points = Vec::from_iter(x.iter().map(|&x| vec2(x, random.f32())));
    points.sort_by_key(|&point| cell(point));
    let start = |at| points.partition_point(|&point| cell(point) < [at / CELLS, at % CELLS]) as u32;
    let starts = Vec::from_iter((0..=CELLS * CELLS).map(start));
    race!(bench, "neighbour search", all_neighbours = neighbours(points, starts), vec![0; LEN])?;

    let ball = |_| vec4(4.0 * random.f32(), 4.0 * random.f32(), 2.0 + 2.0 * random.f32(), 0.6);
    let balls = Vec::from_iter((0..12).map(ball));
    race!(bench, "path tracer", traces = trace(balls), vec![0.0; LEN])
}
