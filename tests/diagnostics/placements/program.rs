//! Random control flow around barriers, written in Rust and in WGSL at once.

use fastrand::Rng;

const HELPERS: usize = 2;

#[derive(Clone, Default)]
pub struct Code {
    pub rust: String,
    pub wgsl: String,
}

/// Fills each `@` of the two templates with the next part.
fn fill(rust: &str, wgsl: &str, parts: &[Code]) -> Code {
    let fill = |template: &str, language: fn(&Code) -> &str| {
        let parts = parts.iter().map(language).chain([""]);
        template.split('@').zip(parts).flat_map(<[&str; 2]>::from).collect()
    };
    Code { rust: fill(rust, |part| &part.rust), wgsl: fill(wgsl, |part| &part.wgsl) }
}

fn same(template: &str, parts: &[Code]) -> Code {
    fill(template, template, parts)
}

struct Generator {
    rng: Rng,
    /// The helpers that may be called.
    helpers: usize,
    is_kernel: bool,
    loops: usize,
}

impl Generator {
    fn variable(&mut self) -> Code {
        same(["a", "b"][self.rng.usize(..2)], &[])
    }

    /// Most are uniform, or hardly any program would be accepted.
    fn value(&mut self, depth: usize) -> Code {
        match self.rng.u32(..if depth == 0 { 12 } else { 17 }) {
            0..4 => same("n", &[]),
            4..6 => fill("(group_id().x as u32)", "group", &[]),
            6..10 => self.variable(),
            10..12 => fill("(local_id().x as u32)", "lane", &[]),
            12 => fill("x[@ as usize]", "x[@]", &[self.value(depth - 1)]),
            13 => match self.rng.bool() {
                true => fill("y[@ as usize]", "y[@]", &[self.value(depth - 1)]),
                false => fill("tile[@ as usize]", "tile[@]", &[self.value(depth - 1)]),
            },
            _ => same("(@ + @)", &[self.value(depth - 1), self.value(depth - 1)]),
        }
    }

    fn condition(&mut self, depth: usize) -> Code {
        match self.rng.u32(..if depth == 0 { 6 } else { 9 }) {
            0..6 => same(&format!("@ < {}", self.rng.u32(1..9)), &[self.value(1)]),
            6 => same("(@) && (@)", &[self.condition(depth - 1), self.condition(depth - 1)]),
            7 => same("(@) || (@)", &[self.condition(depth - 1), self.condition(depth - 1)]),
            _ if self.helpers == 0 => self.condition(0),
            _ => same("(@) && (@ < 5)", &[self.condition(0), self.call()]),
        }
    }

    fn call(&mut self) -> Code {
        let name = format!("helper_{}", self.rng.usize(..self.helpers));
        let (rust, wgsl) = (format!("{name}(@, x, y, tile)"), format!("{name}(@, lane, group)"));
        fill(&rust, &wgsl, &[self.value(0)])
    }

    fn exit(&mut self) -> Code {
        match self.rng.u32(..if self.loops == 0 { 1 } else { 4 }) {
            0 if self.is_kernel => same("return;", &[]),
            0 => same("return @;", &[self.value(1)]),
            1 => same("continue;", &[]),
            _ => same("break;", &[]),
        }
    }

    fn block(&mut self, depth: usize) -> Code {
        let statements = Vec::from_iter((0..self.rng.usize(1..4)).map(|_| self.statement(depth)));
        same(&"@\n".repeat(statements.len()), &statements)
    }

    fn arm(&mut self, depth: usize) -> Code {
        match self.rng.u32(..5) {
            0 => self.exit(),
            1 => same("@ @", &[self.block(depth), self.exit()]),
            _ => self.block(depth),
        }
    }

    fn body(&mut self, depth: usize) -> Code {
        self.loops += 1;
        let body = self.block(depth);
        self.loops -= 1;
        body
    }

    fn statement(&mut self, depth: usize) -> Code {
        let inner = depth.saturating_sub(1);
        match self.rng.u32(..if depth == 0 { 7 } else { 16 }) {
            0..2 if self.rng.u32(..3) > 0 => fill("barrier();", "workgroupBarrier();", &[]),
            0..3 => fill("y[a as usize] = b;", "y[a] = b;", &[]),
            3 => fill("tile[b as usize] = a;", "tile[b] = a;", &[]),
            4 if self.helpers > 0 => same("@ = @;", &[self.variable(), self.call()]),
            4..7 => same("@ = @;", &[self.variable(), self.value(1)]),
            7..10 => same("if @ {\n@}", &[self.condition(1), self.arm(inner)]),
            10..12 => same(
                "if @ {\n@} else {\n@}",
                &[self.condition(1), self.arm(inner), self.block(inner)],
            ),
            12 => fill(
                "match @ { 1 => {\n@} 2 | 3 => {\n@} _ => {} }",
                // A `break` in a `switch` would mean another thing.
                "{ let m = @; if m == 1 {\n@} else if m == 2 || m == 3 {\n@} }",
                &[self.value(1), self.arm(inner), self.arm(inner)],
            ),
            13 => fill(
                "for _ in 0..@ {\n@}",
                "{ let end = @; for (var i = 0u; i < end; i++) {\n@} }",
                &[self.value(1), self.body(inner)],
            ),
            14 => same("while @ {\n@}", &[self.condition(1), self.body(inner)]),
            _ => same(
                "loop {\n@ if @ { break; }\n@}",
                &[self.body(inner), self.condition(0), self.body(0)],
            ),
        }
    }

    fn function(&mut self, depth: usize) -> Code {
        let parts = [self.block(depth)];
        fill("let (mut a, mut b) = (n, n + 1);\n@", "var a = n; var b = n + 1;\n@", &parts)
    }
}

const DECLARATIONS: &str = "
@group(0) @binding(0) var<uniform> parameter: u32;
@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
var<workgroup> tile: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) id: vec3u) {
    kernel(parameter, lane, id.x);
}
";

/// Some helpers, and then a kernel.
pub fn generate(seed: u64) -> Code {
    let mut generator =
        Generator { rng: Rng::with_seed(seed), helpers: 0, is_kernel: false, loops: 0 };
    let mut items = vec![Code { rust: String::new(), wgsl: DECLARATIONS.into() }];
    for index in 0..HELPERS {
        let head = format!("fn helper_{index}(n: u32, ");
        items.push(fill(
            &format!(
                "#[device] {head}x: &[u32], y: &mut [u32], tile: &mut [u32; 64]) -> u32 {{\n@ a }}"
            ),
            &format!("{head}lane: u32, group: u32) -> u32 {{\n@ return a; }}"),
            &[generator.function(2)],
        ));
        generator.helpers += 1;
    }
    generator.is_kernel = true;
    // One program in three is a call, so that a helper's exits are often all that matters.
    let start = if seed.is_multiple_of(3) {
        same("a = @;", &[generator.call()])
    } else {
        generator.block(3)
    };
    items.push(fill(
        "#[kernel(workgroup_size = 64)] fn placed(n: u32, x: &[u32], y: &mut [u32]) {
let tile: &mut [u32; 64] = shared();
let (mut a, mut b) = (n, n + 1);\n@ @ }",
        "fn kernel(n: u32, lane: u32, group: u32) {\nvar a = n; var b = n + 1;\n@ @ }",
        &[start, generator.block(1)],
    ));
    same(&"@\n".repeat(items.len()), &items)
}
