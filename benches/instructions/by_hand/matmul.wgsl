@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> a: array<f32>;
@group(0) @binding(2) var<storage> b: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4f>;

var<workgroup> a_tile: array<array<vec4f, 16>, 16>;
var<workgroup> b_tile: array<array<vec4f, 16>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) own: vec3u) {
    let width = n / 4u;
    var sums = mat4x4f();
    for (var first = 0u; first < n; first += 16u) {
        let at = 4u * id.y * n + first + own.x;
        a_tile[own.x][own.y] = vec4(a[at], a[at + n], a[at + 2u * n], a[at + 3u * n]);
        b_tile[own.y][own.x] = b[(first + own.y) * width + id.x];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) {
            let left = a_tile[k][own.y];
            let right = b_tile[k][own.x];
            sums += mat4x4(left.x * right, left.y * right, left.z * right, left.w * right);
        }
        workgroupBarrier();
    }
    for (var i = 0u; i < 4u; i++) { y[(4u * id.y + i) * width + id.x] = sums[i]; }
}
