@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<atomic<u32>>;

var<workgroup> bins: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_index) own: u32,
    @builtin(num_workgroups) groups: vec3u,
) {
    atomicStore(&bins[own], 0u);
    workgroupBarrier();
    for (var i = id.x; i < n; i += groups.x * 256u) { atomicAdd(&bins[x[i] % 256u], 1u); }
    workgroupBarrier();
    atomicAdd(&y[own], atomicLoad(&bins[own]));
}
