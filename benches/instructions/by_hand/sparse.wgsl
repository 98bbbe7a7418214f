@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> starts: array<u32>;
@group(0) @binding(2) var<storage> columns: array<u32>;
@group(0) @binding(3) var<storage> a: array<f32>;
@group(0) @binding(4) var<storage> x: array<f32>;
@group(0) @binding(5) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= n { return; }
    let end = starts[id.x + 1u];
    var sum = 0.0;
    for (var entry = starts[id.x]; entry < end; entry++) { sum += a[entry] * x[columns[entry]]; }
    y[id.x] = sum;
}
