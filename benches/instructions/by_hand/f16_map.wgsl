enable f16;

@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<f16>;
@group(0) @binding(2) var<storage, read_write> y: array<f16>;

// WGSL's conversion may round either way, where Rust's rounds to the nearest.
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < n { y[id.x] = f16(2.5 * f32(x[id.x]) + f32(y[id.x])); }
}
