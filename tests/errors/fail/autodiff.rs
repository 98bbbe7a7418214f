use kernel_runtime::autodiff::*;
use kernel_runtime::prelude::*;

#[device]
fn doubled(x: f32) -> f32 {
    f32::from_bits(x.to_bits() + (1 << 23))
}

#[kernel(workgroup_size = 1)]
fn bits(x: &mut [f32]) {
    x[0] = value_and_grad(doubled, x[0]).1;
}

#[kernel(workgroup_size = 8)]
fn collective(x: &mut [f32]) {
    let waiting = |x: f32| {
        shared::<[f32; 8]>()[local_index()] = x;
        barrier();
        x
    };
    x[0] = jvp(waiting, x[0], 1.0).1;
}

#[kernel(workgroup_size = 1)]
fn atomic(total: &[AtomicF32]) {
    value_and_grad(|x| total[0].fetch_add(x, Ordering::Relaxed), 1.0);
}

#[kernel(workgroup_size = 1)]
fn reference(x: &[f32], y: &mut [f32]) {
    y[0] = value_and_grad(|x: &[f32]| x[0], x).0;
}

#[kernel(workgroup_size = 1)]
fn integer(x: &mut [f32]) {
    x[0] = value_and_grad(|n| n as f32, 3u32).0;
}

#[kernel(workgroup_size = 1)]
fn marked_outside(weights: &[f32], gradient: &[AtomicF32]) {
    let weights = requires_grad(weights, gradient);
    backward(|| weights[0]);
}

#[kernel(workgroup_size = 1)]
fn marked_in_forward_mode(weights: &[f32], gradient: &[AtomicF32]) {
    jvp(|x| requires_grad(weights, gradient)[0] * x, 1.0f32, 1.0);
}

#[kernel(workgroup_size = 1)]
fn slope_for_tangent(x: &mut [f32]) {
    x[0] = value_and_grad(|x| custom_jvp(doubled, |_, _, _| 2.0, x), x[0]).1;
}

#[kernel(workgroup_size = 1)]
fn not_linear(x: &mut [f32]) {
    x[0] = value_and_grad(|x| custom_jvp(doubled, |_, _, dx| dx.clamp(-1.0, 1.0), x), x[0]).1;
}

#[kernel(workgroup_size = 1)]
fn missing_tangent(x: &mut [f32]) {
    let product = |x| custom_jvp(|(a, b): (f32, f32)| a * b, |(a, b), _, (da, _)| da * b + a, x);
    x[0] = value_and_grad(product, (x[0], x[1])).1.1;
}

fn main() {}
