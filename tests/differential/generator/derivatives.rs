//! Random functions of floats. The same text is differentiated on a device, and run on dual numbers.

use crate::code::list;

/// Each stands for a float, and `#` for its argument. They keep it within their domains.
const UNARY: &[&str] = &[
    "(-#)",
    "#.abs()",
    "#.sin()",
    "#.cos()",
    "#.tanh()",
    "#.atan()",
    "#.asinh()",
    "#.fract()",
    "#.floor()",
    "#.round()",
    "#.signum()",
    "#.powi(2)",
    "#.powi(3)",
    "wave(#).exp()",
    "wave(#).exp2()",
    "wave(#).exp_m1()",
    "wave(#).tan()",
    "wave(#).sinh()",
    "wave(#).cosh()",
    "positive(#).sqrt()",
    "positive(#).ln()",
    "positive(#).log2()",
    "positive(#).log10()",
    "positive(#).ln_1p()",
    "positive(#).cbrt()",
    "positive(#).recip()",
    "positive(#).powi(-2)",
    "(positive(#) + c(1.0)).acosh()",
    "wave(#).asin()",
    "wave(#).acos()",
    "wave(#).atanh()",
    "#.max(c(0.0)).sqrt()",
    "#.clamp(c(-0.5), c(0.75))",
    "(# % c(0.75))",
    "guarded(#)",
    "frozen(#)",
    "twice(#, |t| wave(t) * t)",
];

const BINARY: &[&str] = &[
    "(# + #)",
    "(# + #)",
    "(# - #)",
    "(# * #)",
    "(# * #)",
    "(# * #)",
    "(# / positive(#))",
    "#.min(#)",
    "#.max(#)",
    "#.hypot(#)",
    "#.atan2(#)",
    "#.copysign(#)",
    "#.midpoint(#)",
    "#.mul_add(#, #)",
    "positive(#).powf(wave(#))",
    "(# % positive(#))",
    "#.rem_euclid(positive(#))",
    "Pair { a: #, b: # }.at(#)",
    "mean(&Bump(#), #)",
    "mean(&Pair { a: #, b: # }, #)",
    "ratio(#, #).unwrap_or(#)",
];

/// Over `m`, which is under 4.
const RANGES: &[&str] = &[
    "0..m",
    "1..=m",
    "(0..m + 1).rev()",
    "(1..2 * m).step_by(2)",
    "0..3usize",
    "(m..7).step_by(m + 1)",
];

#[derive(Clone, Copy, PartialEq)]
enum Ty {
    Float,
    Vector,
    Array(usize),
    Index,
}

struct Generator {
    rng: fastrand::Rng,
    variables: Vec<(String, Ty)>,
    loops: Vec<String>,
    /// Whether a loop around has up to hundreds of passes.
    is_long: bool,
    names: usize,
}

/// Longer programs find no more, and take far longer to build.
const MOST_LETTERS: usize = 1200;

pub fn generate(seed: u64) -> String {
    let given = [
        ("s", Ty::Float),
        ("p.a", Ty::Float),
        ("p.b", Ty::Float),
        ("u", Ty::Vector),
        ("a", Ty::Array(3)),
        ("m", Ty::Index),
    ];
    let variables = given.map(|(name, ty)| (name.into(), ty)).into();
    let rng = fastrand::Rng::with_seed(seed);
    let mut generator = Generator { rng, variables, loops: Vec::new(), is_long: false, names: 0 };
    let mut statements = String::new();
    while statements.len() < MOST_LETTERS / 2 {
        let (count, next) = (generator.variables.len(), generator.statement(3));
        match statements.len() + next.len() <= MOST_LETTERS {
            true => statements += &next,
            false => generator.variables.truncate(count),
        }
    }
    let (own, other) = (generator.all(), generator.float(1));
    let run = format!(
        "pub fn run((mut s, mut u, mut a, mut p): Input, data: &[F], w: &[F], n: usize) -> (F, F) {{
            let m = n % 4;\n{statements}({own}, {other})\n}}"
    );
    format!(
        "mod d{seed} {{
            use kernel_differential::derivatives::{{self, on_device::*}};
            use kernel_runtime::prelude::*;
            #[device]\n{run}
            #[kernel(workgroup_size = 8)]
            fn both(rows: &[Row], data: &[f32], w: &[f32], grad: &[AtomicF32], out: &mut [[f32; 15]]) {{
                both_modes(|x, w, n| run(x, data, w, n), rows, w, grad, out);
            }}
            pub fn check(device: &Device, seed: u64) -> derivatives::Outcome {{
                derivatives::compare(device, seed, on_host::run, |grid, rows, data, w, grad, out| both::launch(device, grid, rows, data, w, grad, out))
            }}
            mod on_host {{ use kernel_differential::derivatives::on_host::*;\n{run} }}
        }}\n"
    )
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn bind(&mut self, ty: Ty) -> String {
        let name = self.name();
        self.variables.push((name.clone(), ty));
        name
    }

    fn variable(&mut self, fits: impl Fn(Ty) -> bool) -> (String, Ty) {
        let found = Vec::from_iter(self.variables.iter().filter(|(_, ty)| fits(*ty)));
        found[self.rng.usize(..found.len())].clone()
    }

    fn array(&mut self) -> (String, usize) {
        let (name, Ty::Array(length)) = self.variable(|ty| matches!(ty, Ty::Array(_))) else {
            unreachable!("it is an array")
        };
        (name, length)
    }

    /// A sum of every variable, so that no statement is dead.
    fn all(&self) -> String {
        let part = |(name, ty): &(String, Ty)| match ty {
            Ty::Float => Some(name.clone()),
            Ty::Vector => Some(format!("{name}.dot(v(c(0.5), c(-1.5), c(1.0)))")),
            Ty::Array(_) => Some(format!("weighted(&{name})")),
            Ty::Index => None,
        };
        Vec::from_iter(self.variables.iter().filter_map(part)).join(" - ")
    }

    fn index(&mut self, length: usize) -> String {
        match self.rng.u32(..6) {
            0 | 1 => self.rng.usize(..length).to_string(),
            2 => format!("slot({}) % {length}", self.variable(|ty| ty == Ty::Float).0),
            _ => format!(
                "({} + {}) % {length}",
                self.variable(|ty| ty == Ty::Index).0,
                self.rng.u32(..3)
            ),
        }
    }

    fn place(&mut self) -> String {
        match self.variable(|ty| ty != Ty::Index) {
            (name, Ty::Array(length)) => format!("{name}[{}]", self.index(length)),
            (name, Ty::Vector) if self.rng.bool() => format!("{name}[{}]", self.index(3)),
            (name, Ty::Vector) => format!("{name}.{}", self.pick(&["x", "y", "z"])),
            (name, _) => name,
        }
    }

    /// Replaces each `#` by a float, `@` by a vector and `?` by a condition.
    fn fill(&mut self, template: &str, depth: usize) -> String {
        let part = |letter: char| match letter {
            '#' => self.float(depth),
            '@' => self.vector(depth),
            '?' => self.condition(),
            other => other.into(),
        };
        template.chars().map(part).collect()
    }

    fn float(&mut self, depth: usize) -> String {
        let template = match self.rng.u32(..if depth == 0 { 8 } else { 32 }) {
            0 => return format!("c({:?})", self.rng.i32(-9..10) as f32 * 0.1875),
            1 => return format!("data[{}]", self.index(4)),
            2 => return format!("w[{}]", self.index(4)),
            3..10 => return self.place(),
            10..17 => self.pick(UNARY).into(),
            17..27 => self.pick(BINARY).into(),
            27 => self.pick(&["@.dot(@)", "@.length()", "@.y"]).into(),
            28 => "(if ? { # } else { # })".into(),
            29 => "(match choose(m, #, #) { Choice::One(t) => t * #, Choice::Two(t, r) if t > r => t * r, _ => # })".into(),
            _ => {
                let (name, _) = self.array();
                let step = self.pick(&["all * wave(t) + #", "all.max(t)", "all + t * #"]);
                let filter = self.pick(&["", ".filter(|t| *t > c(-0.25))", ".take(m)", ".rev()"]);
                format!("{name}.iter().copied(){filter}.fold(#, |all, t| {step})")
            }
        };
        self.fill(&template, depth - 1)
    }

    fn vector(&mut self, depth: usize) -> String {
        if depth == 0 || self.rng.u32(..3) == 0 {
            return self.variable(|ty| ty == Ty::Vector).0;
        }
        let templates = [
            "v(#, #, #)",
            "(@ + @)",
            "(@ * @)",
            "(@ * #)",
            "(@ / positive(#))",
            "@.cross(@)",
            "@.max(@)",
            "(if ? { @ } else { @ })",
        ];
        let template = self.pick(&templates);
        self.fill(template, depth - 1)
    }

    fn condition(&mut self) -> String {
        match self.rng.u32(..6) {
            0 => format!("{} % 3 == {}", self.variable(|ty| ty == Ty::Index).0, self.rng.u32(..3)),
            1 => {
                format!("({} {} {})", self.condition(), self.pick(&["&&", "||"]), self.condition())
            }
            _ => format!(
                "({} {} {})",
                self.place(),
                self.pick(&["<", ">", "<=", ">="]),
                self.float(1)
            ),
        }
    }

    fn block(&mut self, depth: usize) -> String {
        let count = self.variables.len();
        let mut block: String = (0..self.rng.u32(0..3)).map(|_| self.statement(depth)).collect();
        block += &self.assignment();
        self.variables.truncate(count);
        block
    }

    /// Over many passes, only small steps keep the early ones in sight and the result well conditioned.
    fn assignment(&mut self) -> String {
        let depth = self.rng.usize(1..3);
        let (value, place) = (self.float(depth), self.place());
        let forms = match self.is_long {
            true => &["$ += wave(t) * c(0.0625)", "$ *= c(1.0) + wave(t) * c(0.03125)"][..],
            false => {
                &["$ = t", "$ += t", "$ -= t", "$ *= t", "$ /= positive(t)", "nudge(&mut $, t)"]
            }
        };
        format!("{{ let t = {value}; {}; }}\n", self.pick(forms).replace('$', &place))
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.rng.u32(..if depth == 0 { 11 } else { 22 }) {
            0 | 1 => format!("let mut {1} = {0};\n", self.float(2), self.bind(Ty::Float)),
            2 => format!("let mut {1} = {0};\n", self.vector(2), self.bind(Ty::Vector)),
            3 => {
                let length = self.rng.usize(2..7);
                let elements = match self.rng.bool() {
                    true => format!("{}; {length}", self.float(1)),
                    false => list((0..length).map(|_| self.float(1))),
                };
                format!("let mut {} = [{elements}];\n", self.bind(Ty::Array(length)))
            }
            4 => {
                let (name, length) = self.array();
                format!("{name}.swap({}, {});\n", self.index(length), self.index(length))
            }
            5 if !self.is_long => {
                format!("{} = {};\n", self.variable(|ty| ty == Ty::Vector).0, self.vector(2))
            }
            6..9 if !self.loops.is_empty() => {
                let label = self.loops[self.rng.usize(..self.loops.len())].clone();
                let (jump, condition) = (self.pick(&["break", "continue"]), self.exit_condition());
                format!("if {condition} {{ {} {jump} {label}; }}\n", self.assignment())
            }
            9 => format!(
                "if {} {{ return ({}, {}); }}\n",
                self.exit_condition(),
                self.all(),
                self.float(1)
            ),
            5..11 => self.assignment(),
            11..14 => format!(
                "if {} {{\n{}}} else {{\n{}}}\n",
                self.condition(),
                self.block(depth - 1),
                self.block(depth - 1)
            ),
            14 => {
                let (loops, label) = (std::mem::take(&mut self.loops), self.name());
                let early = self.fill(&format!("if ? {{ break '{label} #; }}"), 1);
                let block =
                    format!("'{label}: {{ {early} {} {} }}", self.block(depth - 1), self.float(1));
                self.loops = loops;
                format!("let mut {} = {block};\n", self.bind(Ty::Float))
            }
            _ => self.repetition(depth - 1),
        }
    }

    /// Seldom true, so that what follows is reached.
    fn exit_condition(&mut self) -> String {
        let (index, period) =
            (self.variable(|ty| ty == Ty::Index).0, if self.is_long { 37 } else { 2 });
        format!("{index} % {period} == {} && {}", period - 1, self.condition())
    }

    fn repetition(&mut self, depth: usize) -> String {
        let (label, condition, was_long) =
            (format!("'{}", self.name()), self.condition(), self.is_long);
        let is_long = self.loops.is_empty() && !was_long && self.rng.u32(..3) == 0;
        let (counter, most) = (self.bind(Ty::Index), if is_long { "n" } else { "m + 1" });
        let head = match self.rng.u32(..6) {
            0 => format!(
                "let mut {counter} = 0usize; {label}: while {counter} < {most} && ({counter} < 2 || {condition}) {{ {counter} += 1;"
            ),
            1 => format!(
                "let mut {counter} = {most}; {label}: loop {{ if {counter} == 0 {{ break; }} {counter} -= 1;"
            ),
            2 => format!(
                "{label}: for k in -2..({most}) as i32 - 2 {{ let {counter} = (k + 2) as usize;"
            ),
            _ => format!(
                "{label}: for {counter} in {} {{",
                if is_long { "0..n" } else { self.pick(RANGES) }
            ),
        };
        self.is_long |= is_long;
        self.loops.push(label);
        let body = self.block(depth);
        (self.is_long, _, _) = (was_long, self.loops.pop(), self.variables.pop());
        format!("{head}\n{body}}}\n")
    }
}
