@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

var<workgroup> tile: array<array<f32, 17>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) own: vec3u) {
    let source = group.xy * 16u + own.xy;
    if all(source < vec2(n)) { tile[own.y][own.x] = x[source.y * n + source.x]; }
    workgroupBarrier();
    let goal = group.yx * 16u + own.xy;
    if all(goal < vec2(n)) { y[goal.y * n + goal.x] = tile[own.x][own.y]; }
}
