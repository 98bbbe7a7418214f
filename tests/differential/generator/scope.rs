//! What a random program may use at one point, so that it passes the borrow checker.

use crate::code::Code;
use crate::types::{LANES, Ty, U32};

pub struct Generator {
    pub rng: fastrand::Rng,
    /// Whether the program uses `f64`, which not every device has.
    pub has_f64: bool,
    /// The program's own struct and enums.
    pub declared: Vec<Ty>,
    /// The struct, if a buffer can hold it.
    pub stored_record: Option<Ty>,
    pub helpers: Vec<Helper>,
    pub variables: Vec<Variable>,
    /// Variables below this index are borrowed, and must not be written.
    pub frozen: usize,
    /// The labels of the loops around, innermost last.
    pub loops: Vec<String>,
    /// What `return` takes, where it is allowed.
    pub result: Option<Ty>,
    names: usize,
}

#[derive(Clone)]
pub struct Variable {
    /// How code names its place, such as `x` or `(*x)`.
    pub place: String,
    pub ty: Ty,
    pub is_mutable: bool,
}

#[derive(Clone)]
pub struct Helper {
    pub name: String,
    /// The type behind its last parameter, if that is a `&mut`.
    pub mutates: Option<Ty>,
    pub parameters: Vec<Ty>,
    pub result: Ty,
}

/// Some mean something in WGSL. They repeat, so they also shadow.
const NAMES: [&str; 12] =
    ["a", "b", "x", "t", "var", "array", "step", "min", "r#loop", "params", "result", "größe"];

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            has_f64: rng.u32(0..5) == 0,
            rng,
            declared: vec![Ty::Mode],
            stored_record: None,
            helpers: Vec::new(),
            variables: Vec::new(),
            frozen: 0,
            loops: Vec::new(),
            result: None,
            names: 0,
        }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(0..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(0..choices.len())].clone()
    }

    pub fn unique_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn name(&mut self) -> String {
        if self.one_in(3) { self.pick(&NAMES).into() } else { self.unique_name() }
    }

    pub fn bind(&mut self, place: impl Into<String>, ty: &Ty, is_mutable: bool) {
        self.variables.push(Variable { place: place.into(), ty: ty.clone(), is_mutable });
    }

    /// Binds a new immutable variable, and gives its name.
    pub fn fresh(&mut self, ty: &Ty) -> String {
        let name = self.unique_name();
        self.bind(&name, ty, false);
        name
    }

    /// The variables that nothing shadows, and that can be written if `writable`.
    pub fn visible(&self, writable: bool) -> Vec<Variable> {
        let is_usable = |&(index, variable): &(usize, &Variable)| {
            self.variables[index + 1..].iter().all(|later| later.place != variable.place)
                && (!writable || variable.is_mutable && index >= self.frozen)
        };
        self.variables
            .iter()
            .enumerate()
            .filter(is_usable)
            .map(|(_, variable)| variable.clone())
            .collect()
    }

    pub fn scoped<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.variables.len();
        let result = generate(self);
        self.variables.truncate(count);
        result
    }

    /// Generates code that writes no variable from outside it.
    pub fn read_only<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frozen, self.variables.len());
        let result = generate(self);
        self.frozen = outer;
        result
    }

    /// Generates a closure, which cannot leave the code around it.
    pub fn closure(&mut self, parameters: &[&Ty], result: &Ty, depth: usize) -> String {
        let outer = (std::mem::take(&mut self.loops), self.result.replace(result.clone()));
        let closure = self.scoped(|generator| {
            let names: Vec<_> =
                parameters.iter().map(|ty| format!("{}: {ty}", generator.fresh(ty))).collect();
            format!("|{}| -> {result} {{ {} }}", names.join(", "), generator.hinted(result, depth))
        });
        (self.loops, self.result) = outer;
        closure
    }

    /// A variable, or a part of one, for which `fits` holds.
    pub fn place(
        &mut self,
        writable: bool,
        depth: usize,
        fits: impl Fn(&Ty) -> bool,
    ) -> Option<(Code, Ty)> {
        let mut found = Vec::new();
        for variable in self.visible(writable) {
            paths(vec![Step::Text(variable.place)], &variable.ty, &fits, &mut found);
        }
        let (steps, ty) = self.rng.choice(found)?;
        let text = steps.iter().map(|step| match step {
            Step::Text(text) => text.clone(),
            // Writing a lane borrows the vector first, so its index may read nothing mutable.
            Step::Lane(count) if writable => {
                let mut words = self
                    .visible(false)
                    .into_iter()
                    .filter(|word| word.ty == U32 && !word.is_mutable);
                words
                    .next_back()
                    .map_or("[0]".into(), |word| format!("[{} as usize % {count}]", word.place))
            }
            Step::Index(length) | Step::Lane(length) => {
                format!("[{}]", self.read_only(|generator| generator.index(*length, depth)))
            }
        });
        Some((Code::atom(text.collect::<String>()), ty))
    }
}

#[derive(Clone)]
enum Step {
    Text(String),
    /// Into this many elements.
    Index(usize),
    Lane(usize),
}

fn paths(path: Vec<Step>, ty: &Ty, fits: &impl Fn(&Ty) -> bool, found: &mut Vec<(Vec<Step>, Ty)>) {
    let mut follow = |step, part: &Ty| paths([&path[..], &[step]].concat(), part, fits, found);
    match ty {
        Ty::Array(element, length) => follow(Step::Index(*length), element),
        Ty::Vector(lane, count) => {
            follow(Step::Lane(*count), lane);
            follow(Step::Text(format!(".{}", LANES[count - 1])), lane);
        }
        Ty::Tuple(fields) | Ty::Record(fields) => {
            let prefix = if matches!(ty, Ty::Record(_)) { "f" } else { "" };
            fields
                .iter()
                .enumerate()
                .for_each(|(i, field)| follow(Step::Text(format!(".{prefix}{i}")), field));
        }
        _ => {}
    }
    if fits(ty) {
        found.push((path, ty.clone()));
    }
}
