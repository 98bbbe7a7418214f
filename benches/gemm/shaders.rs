//! The baselines. They take only square, row-major matrices of whole tiles, so they check no edge.

pub struct Shader {
    pub wgsl: String,
    /// The outputs of a workgroup, along the grid's x and y.
    pub tile: [usize; 2],
}

fn bindings(element: &str) -> String {
    format!(
        "@group(0) @binding(0) var<uniform> size: u32;
        @group(0) @binding(1) var<storage, read> a: array<{element}>;
        @group(0) @binding(2) var<storage, read> b: array<{element}>;
        @group(0) @binding(3) var<storage, read_write> c: array<{element}>;"
    )
}

pub fn naive() -> Shader {
    let main = "
        @compute @workgroup_size(16, 16)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            var sum = 0.0;
            for (var k = 0u; k < size; k++) {
                sum += a[id.y * size + k] * b[k * size + id.x];
            }
            c[id.y * size + id.x] = sum;
        }";
    Shader { wgsl: bindings("f32") + main, tile: [16, 16] }
}

/// The library's tile for lavapipe: each of a subgroup's 8 lanes owns 32 rows by 8 columns, loads
/// 4 of those rows of A, and broadcasts them. It is unrolled in the source, as the library's is.
pub fn tiled() -> Shader {
    let each =
        |count: usize, line: &dyn Fn(usize) -> String| String::from_iter((0..count).map(line));
    let sums = each(32, &|i| format!("var left{i} = vec4f(); var right{i} = vec4f();"));
    let rows_of_b = each(4, &|step| {
        let at = format!("(4u * k + {step}u) * quads + column");
        format!("let b_left{step} = b[{at}]; let b_right{step} = b[{at} + 1u];")
    });
    let rows_of_a = each(4, &|i| format!("let a{i} = a[(row + {i}u * 8u + lane) * quads + k];"));
    let products = each(32, &|i| {
        let steps = each(4, &|step| {
            format!(
                "left{i} = fma(vec4f(x[{step}]), b_left{step}, left{i});
                right{i} = fma(vec4f(x[{step}]), b_right{step}, right{i});"
            )
        });
        format!("{{ let x = subgroupBroadcast(a{}, {}u); {steps} }}", i / 8, i % 8)
    });
    let stores = each(32, &|i| {
        let at = format!("(row + {i}u) * quads + column");
        format!("c[{at}] = left{i}; c[{at} + 1u] = right{i};")
    });
    let main = format!(
        "@compute @workgroup_size(8)
        fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {{
            let quads = size / 4u;
            let row = group.x * 32u;
            let column = (group.y * 8u + lane) * 2u;
            {sums}
            for (var k = 0u; k < quads; k++) {{ {rows_of_b} {rows_of_a} {products} }}
            {stores}
        }}"
    );
    Shader { wgsl: bindings("vec4f") + &main, tile: [32, 64] }
}
