@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < n { y[id.x] += 2.5 * x[id.x]; }
}
