//! Snapshots of the WGSL, for a person to read. `INSTA_UPDATE=always` rewrites them.

use std::array::from_fn;

use insta::assert_snapshot;
use kernel_runtime::prelude::*;

#[device]
const GROUP: usize = 64;

#[device]
fn smoothstep(t: f32) -> f32 {
    t * t * (3.0 - 2.0 * t)
}

#[test]
fn a_pure_helper_stays_a_function() {
    #[kernel(workgroup_size = 256)]
    fn blend(amount: f32, x: &[f32], y: &mut [f32]) {
        let i = global_id().x;
        if i < y.len() {
            y[i] += smoothstep(amount) * x[i];
        }
    }
    assert_snapshot!("blend", blend::WGSL);
}

#[device]
fn reduce(value: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let tile: &mut [f32; GROUP] = shared();
    let lane = local_id().x;
    tile[lane] = value;
    let mut step = GROUP / 2;
    while step > 0 {
        barrier();
        if lane < step {
            tile[lane] = combine(tile[lane], tile[lane + step]);
        }
        step /= 2;
    }
    barrier();
    tile[0]
}

#[test]
fn closures_and_shared_memory_are_inlined() {
    #[kernel(workgroup_size = GROUP)]
    fn softmax(x: &[f32], y: &mut [f32]) {
        let i = global_id().x;
        let logit = x.get(i).copied().unwrap_or(f32::NEG_INFINITY);
        let weight = (logit - reduce(logit, native::max)).exp();
        y[i] = weight / reduce(weight, |a, b| a + b);
    }
    assert_snapshot!("softmax", softmax::WGSL);
}

#[test]
fn an_unrolled_tile_is_plain_variables() {
    #[kernel(workgroup_size = 8, instances(T = [bf16], ROWS = [2]))]
    fn tile<T: Float, const ROWS: usize>(
        depth: usize,
        a: &[f32],
        b: &[[T; 2]],
        c: &mut [[f32; 2]],
    ) {
        let mut sums = [[0.0f32; 2]; ROWS];
        for k in 0..depth {
            let right = b[k].map(T::to_f32);
            #[unroll]
            for row in 0..ROWS {
                let left = a[row * depth + k];
                sums[row] = from_fn(|column| left.mul_add(right[column], sums[row][column]));
            }
        }
        #[unroll]
        for (row, sum) in sums.into_iter().enumerate() {
            c[row] = sum;
        }
    }
    assert_snapshot!("tile", tile::INSTANCES[0].wgsl());
}

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Particle {
    position: Vec3<f32>,
    mass: f32,
}

#[device]
#[derive(Clone, Copy)]
#[allow(dead_code)]
enum Edge {
    Wrap,
    Stop { at: f32 },
}

#[test]
fn structs_and_enums_are_their_scalars() {
    #[kernel(workgroup_size = 64)]
    fn drift(wind: Vec3<f32>, edge: Edge, particles: &mut [Particle]) {
        let Some(particle) = particles.get_mut(global_id().x) else { return };
        let Particle { position, mass } = *particle;
        let mut moved = position + wind / mass;
        moved.x = match edge {
            Edge::Wrap => moved.x - moved.x.floor(),
            Edge::Stop { at } if moved.x > at => at,
            Edge::Stop { .. } => moved.x,
        };
        *particle = Particle { position: moved, mass };
    }
    assert_snapshot!("drift", drift::WGSL);
}

#[test]
fn labelled_exits_become_flags() {
    #[kernel(workgroup_size = 1)]
    fn search(width: usize, cells: &[u8], found: &[AtomicU32]) {
        'rows: for row in 0..cells.len() / width {
            for &cell in &cells[row * width..][..width] {
                if cell == 0 {
                    continue 'rows;
                }
            }
            found[0].fetch_add(1, Ordering::Relaxed);
        }
    }
    assert_snapshot!("search", search::WGSL);
}

#[test]
fn only_sums_that_would_cancel_are_hidden() {
    #[kernel(workgroup_size = 1)]
    fn kahan(x: &[f32], y: &mut [f32]) {
        let (mut sum, mut lost) = (0.0, 0.0);
        for &term in x {
            let corrected = term - lost;
            let next = sum + corrected;
            lost = (next - sum) - corrected;
            sum = next;
        }
        y[0] = sum;
        y[1] = if sum.is_finite() { sum.midpoint(lost) } else { f32::NAN };
    }
    assert_snapshot!("kahan", kahan::WGSL);

    #[kernel(workgroup_size = 1)]
    fn ordinary(u: &[f32], v: &[Vec2<f32>], y: &mut [f32]) {
        let (mut mean, mut squares) = (0.0, 0.0);
        for i in 1..u.len() {
            y[i] = u[i - 1] + u[i + 1] - u[i] - u[i];
            let step = u[i] - mean;
            mean += step / i as f32;
            squares += step * (u[i] - mean);
        }
        y[0] = (v[0] + v[1]).x - v[0].y + v[0].lerp(v[1], squares).x;
    }
    assert!(!ordinary::WGSL.contains("params.hidden_zero"), "{}", ordinary::WGSL);
}

/// FXC refuses a store through such an index.
#[test]
fn no_lane_is_stored_by_a_run_time_index() {
    #[kernel(workgroup_size = 1)]
    fn lanes(i: usize, j: usize, vectors: &mut [Vec4<f32>], matrices: &mut [Mat2]) {
        let (mut own, tile): ([Vec3<u32>; 2], &mut Mat2) = ([Vec3::ZERO; 2], shared());
        own[i][j] = 1;
        tile.columns[i][j] = 2.0;
        vectors[i][j] = own[j].x as f32;
        matrices[i].columns[i][j] = tile.columns[0].y;
    }
    assert_snapshot!("lanes", lanes::WGSL);
}
