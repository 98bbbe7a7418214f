//! One random program: its types, its helpers, its kernel, and the call that compares it.

use crate::code::{Code, list};
use crate::scope::{Generator, Helper};
use crate::types::{Ty, U32};

/// As in the library: the words that each invocation reads, and its elements of the typed buffer.
pub const INPUTS: usize = 6;
pub const ELEMENTS: usize = 3;

pub fn generate(seed: u64) -> String {
    let mut generator = Generator::new(seed);
    let mut types = generator.data_types();
    if seed.is_multiple_of(3) {
        types += &generator.traits();
    }
    let helpers: String =
        (0..generator.rng.usize(0..4)).map(|index| generator.helper(index)).collect();
    let (parameter, element) = (generator.any_type(2), generator.stored_type());
    let is_alone = generator.one_in(4);
    let run = generator.run(&parameter, &element, is_alone);
    let [make_parameter, make_element] = [&parameter, &element].map(|ty| generator.maker(ty));
    let digest = element.digest(&Code::atom("element"));
    // Each divides the rows, and some leave a subgroup partly empty.
    let size = if is_alone { 1 } else { generator.pick(&[3, 8, 16, 24, 48]) };
    let rival = generator.rival_trait(&[&*types, &helpers, &run].concat());
    let mark = if seed % 3 == 1 { "#[specialize] " } else { "" };
    let (kernel, arguments) = generator.kernel(&parameter, &element, size, mark);
    format!(
        "mod p{seed} {{ use super::*;
{rival}{types}{helpers}{run}
{kernel}
pub fn check(device: &Device, seed: u64) -> Outcome {{
    let launch = |grid, parameter, inputs: &Buffer<u32>, elements: &mut Buffer<_>, outputs: &mut Buffer<u32>| {{
        program::launch(device, grid, {arguments})
    }};
    compare(device, seed, {make_parameter}, {make_element}, |element: {element}| {digest}, run, launch)
}} }}\n"
    )
}

impl Generator {
    fn data_types(&mut self) -> String {
        let (record, declaration) = self.record();
        self.declared.push(record.clone());
        let parts: Vec<_> = (0..3).map(|_| self.any_type(1)).collect();
        let [sum, namesake] = [(); 2].map(|()| {
            self.scoped(|generator| {
                generator.bind("self", &record, false);
                generator.bind("other", &record, false);
                generator.constructor(&record, 0)
            })
        });
        self.declared.push(Ty::Shape(parts.clone()));
        let [only, first, second] = [&parts[0], &parts[1], &parts[2]];
        format!(
            "#[device] mod types {{ use super::super::*;
#[derive(Clone, Copy, PartialEq)] {declaration}
#[derive(Clone, Copy, PartialEq)] pub enum Shape {{ Empty, One({only}), Two {{ first: {first}, second: {second} }} }}
impl std::ops::Add for Record {{ type Output = Self; fn add(self, other: Self) -> Self {{ {sum} }} }}
impl Record {{ pub fn add(self, other: Self) -> Self {{ {namesake} }} }}
}} use types::*;\n"
        )
    }

    fn helper(&mut self, index: usize) -> String {
        let depth = usize::from(self.one_in(2));
        let helper = Helper {
            name: format!("helper{index}"),
            mutates: self.one_in(3).then(|| self.any_type(1)),
            parameters: [U32]
                .into_iter()
                .chain((0..self.rng.usize(0..3)).map(|_| self.any_type(depth)))
                .collect(),
            result: self.any_type(depth),
        };
        self.result = Some(helper.result.clone());
        let code = self.scoped(|generator| {
            let mut parameters = Vec::new();
            for ty in &helper.parameters {
                let name = generator.unique_name();
                generator.bind(&name, ty, true);
                parameters.push(format!("mut {name}: {ty}"));
            }
            if let Some(ty) = &helper.mutates {
                generator.bind("(*target)", ty, true);
                parameters.push(format!("target: &mut {ty}"));
            }
            let (statements, tail) =
                (generator.statements(3, 2), generator.hinted(&helper.result, 2));
            format!(
                "#[device] fn {}({}) -> {} {{\n{statements}{tail} }}\n",
                helper.name,
                list(parameters),
                helper.result
            )
        });
        self.helpers.push(helper);
        code
    }

    /// An invocation that is alone in its workgroup can also use what a workgroup shares.
    fn run(&mut self, parameter: &Ty, element: &Ty, is_alone: bool) -> String {
        self.result = None;
        self.scoped(|generator| {
            let mut code = String::from("let mut trace = 0u32;\n");
            generator.bind("trace", &U32, true);
            generator.bind("parameter", parameter, false);
            (0..INPUTS).for_each(|index| generator.bind(format!("inputs[{index}]"), &U32, false));
            generator.bind(format!("elements[inputs[0] as usize % {ELEMENTS}]"), element, true);
            generator.bind("elements[0]", element, true);
            if is_alone {
                code += &generator.workgroup_memory();
            }
            // A `return` here would hide the variables' last values, so it is rare.
            generator.result = generator.one_in(4).then_some(U32);
            let (most, depth) = generator.pick(&[(8, 3), (8, 2), (5, 2), (3, 3)]);
            code += &generator.statements(most, depth);
            if generator.result.is_none() && generator.one_in(2) {
                let [before, after] = [(); 2].map(|()| generator.scoped(|inner| inner.statements(2, 2)));
                code += &format!("for _ in 0..=group_count().y {{ {{ {before} }} barrier(); {after} }}\n");
            }
            for variable in generator.visible(false).iter().filter(|variable| !variable.place.starts_with("inputs")) {
                code += &format!("trace = mix(trace, {});\n", variable.ty.digest(&Code::atom(&variable.place)));
            }
            format!("#[device] fn run(parameter: {parameter}, inputs: &[u32], elements: &mut [{element}]) -> u32 {{\n{code}trace }}\n")
        })
    }

    fn workgroup_memory(&mut self) -> String {
        let tile = Ty::Array(Box::new(self.any_type(1)), 4);
        let mut code = format!(
            "let tile: &mut {tile} = shared(); *tile = {}; barrier();\n",
            self.constructor(&tile, 0)
        );
        self.bind("(*tile)", &tile, true);
        code += "let counts: &[AtomicU32; 2] = shared(); counts.iter().for_each(|count| count.store(9, Ordering::Relaxed));\n";
        for _ in 0..3 {
            let method = self.pick(&[
                "fetch_add",
                "fetch_sub",
                "fetch_min",
                "fetch_max",
                "fetch_and",
                "fetch_or",
                "fetch_xor",
                "swap",
            ]);
            let (index, value) = (self.index(2, 1), self.expression(&U32, 1));
            code += &format!(
                "{{ let old = counts[{index}].{method}({value}, Ordering::Relaxed); trace = mix(trace, old); }}\n"
            );
        }
        code + "trace ^= subgroup::sum(counts[0].load(Ordering::Relaxed));\n"
    }

    /// A closure for the host, from a word to a value of `ty`.
    fn maker(&mut self, ty: &Ty) -> String {
        self.scoped(|generator| {
            generator.bind("word", &U32, false);
            format!("|word: u32| -> {ty} {{ {} }}", generator.constructor(ty, 0))
        })
    }
}
