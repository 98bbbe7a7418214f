@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if any((id.xy < vec2(2u)) | (id.xy + 2u >= vec2(n))) { return; }
    let centre = id.y * n + id.x;
    var sum = 0.0;
    for (var down = 0u; down < 5u; down++) {
        let first = centre - 2u * n - 2u + down * n;
        for (var across = 0u; across < 5u; across++) { sum += x[first + across]; }
    }
    y[centre] = sum * 0.04;
}
