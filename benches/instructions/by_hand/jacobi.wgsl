@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * n + id.x;
    if all((id.xy > vec2(0u)) & (id.xy < vec2(n - 1u))) {
        y[i] = 0.25 * (x[i - 1u] + x[i + 1u] + x[i - n] + x[i + n]);
    }
}
