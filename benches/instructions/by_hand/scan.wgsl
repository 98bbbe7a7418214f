@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;

var<workgroup> sums: array<u32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) own: u32) {
    var sum = 0u;
    if id.x < n { sum = x[id.x]; }
    for (var reach = 1u; reach < 256u; reach *= 2u) {
        sums[own] = sum;
        workgroupBarrier();
        if own >= reach { sum += sums[own - reach]; }
        workgroupBarrier();
    }
    if id.x < n { y[id.x] = sum; }
}
