@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;

fn widen(pair: u32) -> vec2f {
    return bitcast<vec2f>(vec2(pair << 16u, pair & 0xffff0000u));
}

// To the nearest, with ties to even. A NaN must not carry into the sign.
fn narrow(values: vec2f) -> u32 {
    let bits = bitcast<vec2u>(values);
    let is_nan = (bits & vec2(0x7fffffffu)) > vec2(0x7f800000u);
    let rounded = select(bits + 0x7fffu + ((bits >> vec2(16u)) & vec2(1u)), vec2(0x7fc00000u), is_nan);
    return (rounded.x >> 16u) | (rounded.y & 0xffff0000u);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < n { y[id.x] = narrow(2.5 * widen(x[id.x]) + widen(y[id.x])); }
}
