//! Kernels as a user would first write them. Each has a namesake in `by_hand`.

use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 256, cpu = false)]
pub fn saxpy(n: usize, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    if i < n {
        y[i] += 2.5 * x[i];
    }
}

#[kernel(workgroup_size = [16, 16], cpu = false)]
pub fn jacobi(n: usize, x: &[f32], y: &mut [f32]) {
    let (column, row) = (global_id().x, global_id().y);
    let i = row * n + column;
    if column > 0 && column < n - 1 && row > 0 && row < n - 1 {
        y[i] = 0.25 * (x[i - 1] + x[i + 1] + x[i - n] + x[i + n]);
    }
}

#[kernel(workgroup_size = [16, 16], cpu = false)]
pub fn blur(n: usize, x: &[f32], y: &mut [f32]) {
    let (column, row) = (global_id().x, global_id().y);
    if column < 2 || row < 2 || column + 2 >= n || row + 2 >= n {
        return;
    }
    let mut sum = 0.0;
    for down in 0..5 {
        for across in 0..5 {
            sum += x[(row + down - 2) * n + column + across - 2];
        }
    }
    y[row * n + column] = sum * 0.04;
}

#[kernel(workgroup_size = 64, cpu = false)]
pub fn bodies(n: usize, x: &[Vec4<f32>], y: &mut [Vec4<f32>]) {
    let i = global_id().x;
    if i < n {
        let (own, mut pull) = (x[i].truncate(), Vec3::ZERO);
        for other in &x[..n] {
            let apart = other.truncate() - own;
            let closeness = native::inverse_sqrt(apart.dot(apart) + 0.01);
            pull += apart * (other.w * closeness * closeness * closeness);
        }
        y[i] = pull.extend(0.0);
    }
}

/// `n` is a multiple of 64.
#[kernel(workgroup_size = [16, 16], cpu = false)]
pub fn matmul(n: usize, a: &[f32], b: &[f32], y: &mut [f32]) {
    let [a_tile, b_tile]: [&mut [[f32; 64]; 16]; 2] = [shared(), shared()];
    let (across, down) = (local_id().x, local_id().y);
    let (left, top) = (group_id().x * 64, group_id().y * 64);
    let mut sums = [[0.0f32; 4]; 4];
    for first in (0..n).step_by(16) {
        for i in 0..4 {
            a_tile[across][4 * down + i] = a[(top + 4 * down + i) * n + first + across];
            b_tile[down][4 * across + i] = b[(first + down) * n + left + 4 * across + i];
        }
        barrier();
        for k in 0..16 {
            for i in 0..4 {
                for j in 0..4 {
                    sums[i][j] += a_tile[k][4 * down + i] * b_tile[k][4 * across + j];
                }
            }
        }
        barrier();
    }
    for i in 0..4 {
        for j in 0..4 {
            y[(top + 4 * down + i) * n + left + 4 * across + j] = sums[i][j];
        }
    }
}

#[kernel(workgroup_size = [16, 16], cpu = false)]
pub fn transpose(n: usize, x: &[f32], y: &mut [f32]) {
    let tile: &mut [[f32; 17]; 16] = shared();
    let (across, down) = (local_id().x, local_id().y);
    let (left, top) = (group_id().x * 16, group_id().y * 16);
    if left + across < n && top + down < n {
        tile[down][across] = x[(top + down) * n + left + across];
    }
    barrier();
    if top + across < n && left + down < n {
        y[(left + down) * n + top + across] = tile[across][down];
    }
}

#[kernel(workgroup_size = 256, cpu = false)]
pub fn histogram(n: usize, x: &[u32], y: &[AtomicU32]) {
    let (bins, own): (&[AtomicU32; 256], _) = (shared(), local_index());
    bins[own].store(0, Ordering::Relaxed);
    barrier();
    for i in (global_id().x..n).step_by(group_count().x * 256) {
        bins[x[i] as usize % 256].fetch_add(1, Ordering::Relaxed);
    }
    barrier();
    y[own].fetch_add(bins[own].load(Ordering::Relaxed), Ordering::Relaxed);
}

#[kernel(workgroup_size = 256, cpu = false)]
pub fn scan(n: usize, x: &[u32], y: &mut [u32]) {
    let sums: &mut [u32; 256] = shared();
    let (i, own) = (global_id().x, local_index());
    sums[own] = if i < n { x[i] } else { 0 };
    let mut reach = 1;
    while reach < 256 {
        barrier();
        let before = if own >= reach { sums[own - reach] } else { 0 };
        barrier();
        sums[own] += before;
        reach *= 2;
    }
    if i < n {
        y[i] = sums[own];
    }
}

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Particle {
    position: Vec3<f32>,
    mass: f32,
    velocity: Vec3<f32>,
    age: f32,
}

#[kernel(workgroup_size = 64, cpu = false)]
pub fn particles(n: usize, x: &[Vec4<f32>], y: &mut [Particle]) {
    let i = global_id().x;
    if i < n {
        let particle = &mut y[i];
        particle.velocity += x[i].truncate() * (0.125 * particle.mass);
        particle.position += particle.velocity * 0.125;
        particle.age += 0.125;
    }
}

/// Row `i` has the entries from `starts[i]` to `starts[i + 1]`.
#[kernel(workgroup_size = 64, cpu = false)]
pub fn sparse(n: usize, starts: &[u32], columns: &[u32], a: &[f32], x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    if i < n {
        let entries = starts[i] as usize..starts[i + 1] as usize;
        y[i] = entries.map(|entry| a[entry] * x[columns[entry] as usize]).sum();
    }
}

#[kernel(workgroup_size = 256, cpu = false)]
pub fn f16_map(n: usize, x: &[f16], y: &mut [f16]) {
    let i = global_id().x;
    if i < n {
        y[i] = f16::from_f32(2.5 * x[i].to_f32() + y[i].to_f32());
    }
}

#[kernel(workgroup_size = 256, cpu = false)]
pub fn bf16_map(n: usize, x: &[[bf16; 2]], y: &mut [[bf16; 2]]) {
    let i = global_id().x;
    if i < n {
        for lane in 0..2 {
            y[i][lane] = bf16::from_f32(2.5 * x[i][lane].to_f32() + y[i][lane].to_f32());
        }
    }
}
