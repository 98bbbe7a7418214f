@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> y: array<vec4f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= n { return; }
    let own = x[id.x].xyz;
    var pull = vec3f();
    for (var j = 0u; j < n; j++) {
        let other = x[j];
        let apart = other.xyz - own;
        let closeness = inverseSqrt(dot(apart, apart) + 0.01);
        pull += apart * (other.w * closeness * closeness * closeness);
    }
    y[id.x] = vec4(pull, 0.0);
}
