use kernel_runtime::Shader;
use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::gpu;

use super::SAXPY;
use crate::support::{Outcome, assert_error, or_skip};

/// Mistakes are found before the device is asked, so the CPU will do.
fn load(source: &str) -> Result<Shader, Error> {
    Shader::new(&Device::cpu()?, "a.wgsl", source)
}

#[test]
fn a_mistake_has_its_line_and_column() {
    let main = |body| format!("@compute @workgroup_size(1)\nfn main() {{\n{body}\n}}");
    let cases = [
        (main("  /* größe */ let x = missing;"), "a.wgsl:3:23: ", "`missing`"),
        (main("  let x = 1 +;"), "a.wgsl:3:14: ", "expected expression"),
        (main("  var x = 1u;\n\tlet y = x + true;"), "a.wgsl:4:", "let y = x + true;"),
        (format!("{}\nvar<workgroup> a: atomic<f32>;", main("")), "a.wgsl:5:", "FLOAT32_ATOMIC"),
        (main("  /* open"), "a.wgsl:3:3: ", "never ends"),
        (format!("{}\noverride size: u32;", main("")), "a.wgsl:5:1: ", "needs a default"),
        (
            format!(
                "{}\n@group(0) @binding(0) var t: texture_2d<f32>;",
                main("let d = textureDimensions(t);")
            ),
            "a.wgsl:5:",
            "`t` is not a storage buffer or a uniform",
        ),
    ];
    for (source, place, text) in cases {
        assert_error(load(&source), &[place, text]);
    }
    let Err(Error::Wgsl { line, column, message, .. }) = load(&main("  nothing();")) else {
        panic!()
    };
    assert_eq!((line, column), (3, 3));
    assert!(message.ends_with("\n  |   nothing();\n  |   ^^^^^^^"), "{message}");
}

#[test]
fn what_a_device_cannot_run_is_refused() -> Outcome {
    assert_error(load(SAXPY), &["a.wgsl", "needs a device from `Device::gpu`"]);
    assert_error(load(""), &["no `@compute` entry point"]);
    assert_error(load(&" ".repeat(2 << 20)), &["2097152 bytes", "limit of 1048576"]);
    let device = or_skip!(gpu());
    let wide = "@compute @workgroup_size(1024, 64) fn main() {}";
    assert_error(Shader::new(&device, "wide", wide), &["wide", "65536 invocations"]);
    let large = "var<workgroup> a: array<u32, 1000000>; @compute @workgroup_size(1) fn main() { a[0] = 1; }";
    assert_error(Shader::new(&device, "large", large), &["4000000 bytes of workgroup memory"]);
    device.sync()
}

fn chains(count: usize) -> [String; 6] {
    let main =
        |body: String| format!("@compute @workgroup_size(1) fn main() {{ var x = 1; {body} }}");
    let (link, constants) = (|i| format!("const c{i} = c{};", i + 1), 2 * count.max(995));
    [
        main(format!("x = x{};", " + x".repeat(count))),
        main(format!("var v = vec2(x); v = v{};", ".yx".repeat(count))),
        main(format!("if x == 0 {{}}{}", " else if x == 1 {}".repeat(count))),
        main(format!("x = {}x{};", "(".repeat(count), ")".repeat(count))),
        main(format!("x = {}x;", "- ".repeat(count))),
        main("x = c0;".into())
            + &String::from_iter((0..constants).map(link))
            + &format!("const c{constants} = 1;"),
    ]
}

#[test]
fn a_long_chain_loads_or_is_refused_and_never_overflows_the_stack() -> Outcome {
    for source in chains(20_000) {
        assert!(matches!(load(&source), Err(Error::Wgsl { .. })));
    }
    let device = or_skip!(gpu());
    let longest = if cfg!(target_arch = "wasm32") { 95 } else { 995 };
    let results = chains(longest).map(|source| Shader::new(&device, "chain", &source));
    assert!(results[0].is_ok() && results[5].is_ok(), "{results:?}");
    device.sync()
}

#[test]
fn no_damage_to_a_shader_causes_a_panic() -> Outcome {
    let device = kernel_tests::device().unwrap_or(Device::cpu()?);
    let pieces = [
        "@",
        "(",
        ")",
        "{",
        "/*",
        "//",
        "override",
        "enable subgroups",
        "@binding",
        "é",
        ";",
        "@id",
    ];
    let (mut random, mut located) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..2000 {
        let mut source = SAXPY.to_owned();
        let start = random.usize(..source.len());
        let end = source.len().min(start + random.usize(..8));
        source.replace_range(start..end, pieces[random.usize(..pieces.len())]);
        if let Err(Error::Wgsl { line, .. }) = Shader::new(&device, "damaged", &source) {
            assert!(line as usize <= source.lines().count());
            located += 1;
        }
    }
    assert!(located > 1000, "{located}");
    device.sync()
}
